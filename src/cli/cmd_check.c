#include "cli.h"

static bool run(struct atl_cli *cli)
{
	return atl_fail(&cli->err, ATL_E_UNSUPPORTED, "this version of atl does not have `atl check`");
}

const struct atl_command atl_cmd_check = {
	.name = "check",
	.run = run,
	.usage = "",
	.summary = "Not in this version",
	.example = "atl check",
};
