#include "cli.h"

void atl_report_checkpoint(struct atl_cli *cli, const struct atl_checkpoint *checkpoint)
{
	atl_json_put_text(cli->result, "checkpoint", checkpoint->note.data);
	atl_json_put_text(cli->result, "origin", checkpoint->origin);
	atl_json_put_int(cli->result, "size", (int64_t)checkpoint->size);
	atl_json_put_text(cli->result, "key", checkpoint->key.data);
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_checkpoint) checkpoint = { 0 };

	if (!atl_ledger_checkpoint(&checkpoint, &cli->store.ledger, &cli->err))
		return false;
	atl_report_checkpoint(cli, &checkpoint);
	atl_put_exact(cli, &checkpoint.note);
	return true;
}

const struct atl_command atl_cmd_checkpoint = {
	.name = "checkpoint",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.usage = "",
	.summary = "Sign the ledger as it stands, and print the signed note",
	.details = "Whoever keeps the note can later tell if anything before it was rewritten.",
	.example = "atl checkpoint >> checkpoints.txt",
};
