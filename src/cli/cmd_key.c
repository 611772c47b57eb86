#include "cli.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_checkpoint) identity = { 0 };
	const char *file = atl_value(cli, "--new");

	if (file ? !atl_ledger_new_key(&identity.key, file, &cli->err)
		 : !atl_ledger_identity(&identity, &cli->store.ledger, &cli->err))
		return false;
	atl_json_put_text(cli->result, "key", identity.key.data);
	atl_say(cli, ATL_PLAIN, "%s", identity.key.data);
	if (file)
		atl_tell(&cli->observer, ATL_EVENT_NOTE, "keep %s secret, and name it in " ATL_KEY_VARIABLE, file);
	return true;
}

static const struct atl_option options[] = {
	{ "--new", "FILE", "Make a key for " ATL_KEY_VARIABLE " instead", false },
	{ 0 },
};

const struct atl_command atl_cmd_key = {
	.name = "key",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.usage = "[--new FILE]",
	.summary = "Print the public key that signs the ledger",
	.details = "An auditor passes it to recordcheck.py as --key.",
	.example = "atl key",
	.options = options,
};
