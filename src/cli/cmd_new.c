#include "cli.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_buf) typed = { 0 };
	const char *folder = atl_value(cli, "-C");
	atl_autofree char *path =
		cli->arguments.len ? atl_strdup(atl_argument(cli)) : atl_path_join(folder ? folder : "", "task.json");

	if (!atl_task_write_starter(path, &cli->err))
		return false;
	atl_json_put_path(cli->result, "file", path);
	atl_buf_add_shell_word(&typed, path);
	atl_say(cli, ATL_PLAIN, "Wrote %s. Edit it, then: atl run %s", path, typed.data);
	return true;
}

const struct atl_command atl_cmd_new = {
	.name = "new",
	.run = run,
	.most_arguments = 1,
	.usage = "[FILE]",
	.summary = "Write a starter task file",
	.details = "FILE is task.json unless you name it. An existing file is never overwritten.",
	.example = "atl new receipts.json",
};
