#include <inttypes.h>

#include "cli.h"

enum { REFUSALS_SHOWN = 10 };

void atl_print_refusals(struct atl_cli *cli, const struct atl_job *job)
{
	int64_t shown = 0, more = job->unlisted_refusals;

	atl_json_each (row, job->refusals) {
		int64_t count = atl_json_int(row, "count");
		atl_autofree char *times = count > 1 ? atl_format(", %" PRId64 " times", count) : atl_strdup("");

		if (shown++ < REFUSALS_SHOWN || !(cli->command->traits & ATL_WRAPS_JOB))
			atl_say(cli, ATL_YELLOW, "refused: %s %s (seen by the %s%s)", atl_json_text(row, "kind"),
				atl_json_text(row, "what"), atl_json_text(row, "seen_by"), times);
		else
			more++;
	}
	if (more)
		atl_say(cli, ATL_YELLOW, "refused: %" PRId64 " more", more);
}
