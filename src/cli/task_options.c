#include "cli.h"

static bool is_task_option(const char *name)
{
	static const struct atl_option options[] = { ATL_TASK_OPTIONS };

	for (size_t i = 0; i < ATL_COUNT(options); i++)
		if (atl_streq(options[i].name, name))
			return true;
	return false;
}

bool atl_has_task_options(const struct atl_cli *cli)
{
	atl_each (given, &cli->given)
		if (is_task_option(given->name))
			return true;
	return false;
}

bool atl_lock_from_options(struct atl_task *out, bool *fresh, struct atl_cli *cli, const char *file)
{
	ATL_AUTO(atl_task) draft = { 0 };

	if (file && !atl_task_read_file(&draft, file, &cli->project, &cli->err))
		return false;
	atl_each (given, &cli->given)
		if (is_task_option(given->name) &&
		    !atl_task_add_option(&draft, given->name + 2, given->value, &cli->project, &cli->err))
			return false;
	for (size_t i = 0; !file && i < cli->rest.len; i++)
		if (!atl_task_add_option(&draft, "command", cli->rest.at[i], &cli->project, &cli->err))
			return false;
	return atl_task_lock(out, fresh, &draft, file, &cli->store, &cli->project, &cli->err);
}
