#include <inttypes.h>

#include "cli.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_checkpoint) checkpoint = { 0 };
	ATL_AUTO(atl_buf) typed = { 0 };
	const char *folder = atl_argument(cli);

	if (!atl_export(&checkpoint, &cli->store, folder, &cli->err))
		return false;
	atl_json_put_path(cli->result, "export", folder);
	atl_report_checkpoint(cli, &checkpoint);
	atl_buf_add_shell_word(&typed, folder);
	atl_say(cli, ATL_BOLD, "Exported %" PRIu64 " %s, of all projects and clients, to %s", checkpoint.size,
		checkpoint.size == 1 ? "entry" : "entries", folder);
	atl_say(cli, ATL_PLAIN, "Check it with: python3 %s/recordcheck.py %s --key \"$(atl key)\"", typed.data,
		typed.data);
	return true;
}

static const struct atl_option options[] = { { .name = "--client" }, { .name = "--task" }, { 0 } };

const struct atl_command atl_cmd_export = {
	.name = "export",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.least_arguments = 1,
	.most_arguments = 1,
	.usage = "DIR",
	.summary = "Write the whole ledger, and its verifier, to a new folder",
	.details = "It holds tasks, names and hashes, and never a file's content or a job's output.",
	.example = "atl export ../record-2026",
	.options = options,
};
