/* Readers note the file's size under a shared lock, and read only that far. */
#include <errno.h>
#include <inttypes.h>

#include "private.h"

/* With no file, the size is 0 and *fd is -1. The caller holds the lock. */
static bool open_lines(int *fd, uint64_t *size, int dir, struct atl_error *err)
{
	struct stat st;

	*fd = atl_open_file(&st, dir, ATL_LEDGER_FILE);
	*size = *fd < 0 ? 0 : (uint64_t)st.st_size;
	return *fd >= 0 || errno == ENOENT || atl_fail_errno(err, ATL_E_IO, "cannot read %s", ATL_LEDGER_FILE);
}

bool atl_ledger_read(struct atl_reading *reading, const struct atl_ledger *ledger, struct atl_error *err)
{
	ATL_AUTO(atl_checkpoint) checkpoint = { 0 };
	ATL_AUTO(atl_scan) scan = { 0 };
	atl_autoclose int lock = -1, fd = -1;
	uint64_t size;

	if (!atl_disk_lock(&lock, ledger->dir, ATL_LEDGER_LOCK, ATL_LOCK_SHARED, err) ||
	    !open_lines(&fd, &size, ledger->dir, err))
		return false;
	if (!size && atl_ledger_is_unbegun(ledger->dir))
		return true;
	if (!atl_checkpoint_load(&checkpoint, ledger->dir, err)) {
		reading->verdict = ATL_BAD_CHECKPOINT;
		return false;
	}
	atl_close(&lock);
	scan.at = atl_cursor_start(checkpoint.origin);
	if (!atl_scan_run(&scan, reading, fd, size, &checkpoint, err))
		return false;
	if (!scan.torn.len)
		return true;
	reading->verdict = ATL_TORN;
	atl_error_set(err, ATL_E_LEDGER,
		      "the ledger ends in a torn line, as a crash leaves it; the %" PRIu64
		      " entries before it are sound",
		      reading->entries);
	return atl_next(err, "Run `atl checkpoint`: it sets the torn bytes aside, and records that it did.");
}

bool atl_ledger_bookmark(int64_t *out, const struct atl_ledger *ledger, struct atl_error *err)
{
	atl_autoclose int fd = -1;
	uint64_t size;

	if (!open_lines(&fd, &size, ledger->dir, err))
		return false;
	/* The last line may be torn or half written, and give way to the next one. */
	*out = size > ATL_MAX_LINE ? (int64_t)(size - ATL_MAX_LINE) : 0;
	return true;
}

bool atl_ledger_find(cJSON **out, const struct atl_ledger *ledger, int64_t bookmark, const char *type, const char *key,
		     const char *value, struct atl_error *err)
{
	ATL_AUTO(atl_lines) lines = { .offset = (uint64_t)bookmark };
	atl_autoclose int lock = -1, fd = -1;
	const char *line;
	size_t len;

	*out = NULL;
	if (!atl_disk_lock(&lock, ledger->dir, ATL_LEDGER_LOCK, ATL_LOCK_SHARED, err) ||
	    !open_lines(&fd, &lines.end, ledger->dir, err))
		return false;
	for (lines.fd = fd; atl_lines_next(&line, &len, &lines, err);) {
		if (!len)
			return true;
		atl_autojson *entry = atl_line_entry(line, len);
		const cJSON *body = atl_json_get(entry, "body");

		if (!atl_streq(atl_json_text(entry, "type"), type) || !atl_streq(atl_json_text(body, key), value))
			continue;
		/* Its writer may have died before syncing, and the caller is about to act on it. */
		if (!atl_disk_sync(fd, err))
			return false;
		*out = cJSON_Duplicate(body, true);
		return true;
	}
	return false;
}
