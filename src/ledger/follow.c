#include "atl/ledger/follow.h"

#include <errno.h>

#include "private.h"

bool atl_ledger_follow(cJSON *entries, int64_t *bookmark, const struct atl_ledger *ledger, const char *job,
		       struct atl_error *err)
{
	struct stat st;
	atl_autoclose int fd = atl_open_file(&st, ledger->dir, ATL_LEDGER_FILE);
	const char *line;
	size_t len;

	if (fd < 0)
		return errno == ENOENT || atl_fail_errno(err, ATL_E_IO, "cannot read %s", ATL_LEDGER_FILE);
	ATL_AUTO(atl_lines) lines = { .fd = fd, .offset = (uint64_t)*bookmark, .end = (uint64_t)st.st_size };

	while (atl_lines_next(&line, &len, &lines, err)) {
		/* A last line that is still being written is read next time. */
		if (!len || (line[len - 1] != '\n' && len <= ATL_MAX_LINE))
			return true;
		*bookmark += (int64_t)len;
		atl_autojson *entry = memmem(line, len, job, strlen(job)) ? atl_line_entry(line, len) : NULL;

		if (atl_streq(atl_json_text(atl_json_get(entry, "body"), "job"), job))
			atl_json_put(entries, NULL, atl_take(&entry));
	}
	return false;
}
