#include "cli.h"

static bool run(struct atl_cli *cli)
{
	return atl_fail(&cli->err, ATL_E_UNSUPPORTED, "this version of atl does not have `atl ask`");
}

const struct atl_command atl_cmd_ask = {
	.name = "ask",
	.run = run,
	.usage = "",
	.summary = "Not in this version",
	.example = "atl ask",
};
