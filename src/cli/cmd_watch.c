#include "cli.h"

static bool run(struct atl_cli *cli)
{
	return atl_fail(&cli->err, ATL_E_UNSUPPORTED, "this version of atl does not have `atl watch`");
}

const struct atl_command atl_cmd_watch = {
	.name = "watch",
	.run = run,
	.usage = "",
	.summary = "Not in this version",
	.example = "atl watch",
};
