#include <inttypes.h>

#include "layout.h"

struct logger {
	struct atl_cli *cli;
	cJSON *entries;
	int64_t first;
	char day[sizeof("2026-10-18")]; /* of the entry before */
};

/* On a terminal the date gets a line of its own, which leaves room for the words. */
static const char *time_to_show(struct logger *log, const char *ts)
{
	size_t len = sizeof(log->day) - 1;

	if (atl_columns(log->cli->stream) == SIZE_MAX || strlen(ts) <= len)
		return ts;
	if (memcmp(log->day, ts, len) != 0) {
		memcpy(log->day, ts, len);
		atl_say(log->cli, ATL_BOLD, "%s", log->day);
	}
	return ts + len + 1;
}

static bool print_entry(void *context, const struct atl_line *line, struct atl_error *err)
{
	struct logger *log = context;
	const cJSON *entry = line->entry;
	const char *job = atl_json_text(atl_json_get(entry, "body"), "job");

	(void)err;
	if (atl_json_int(entry, "seq") < log->first)
		return true;
	if (log->cli->json) {
		atl_json_put_text(atl_json_put_copy(log->entries, NULL, entry), "hash", atl_hash_hex(&line->hash).text);
		return true;
	}
	atl_autofree char *summary = atl_entry_summary(entry);
	const char *id = *job ? job : atl_json_text(entry, "task"), *ts = time_to_show(log, atl_json_text(entry, "ts"));

	atl_put(log->cli, ATL_DIM, "%3" PRId64 " %s ", atl_json_int(entry, "seq"), ts);
	atl_put(log->cli, ATL_CYAN, "%-16s ", atl_json_text(entry, "type"));
	atl_hang(log->cli);
	atl_put(log->cli, ATL_DIM, "%s%s", id, *id && *summary ? " " : "");
	atl_put(log->cli, ATL_PLAIN, "%s", summary);
	atl_end_line(log->cli);
	return true;
}

static bool run(struct atl_cli *cli)
{
	struct logger log = { .cli = cli };
	struct atl_reading reading = { 0 };
	const char *count = atl_value(cli, "-n");
	uint64_t last;

	if (count && !atl_parse_number(&last, count, 10))
		return atl_usage(cli, "-n takes a whole number, not \"%s\"", count);
	/* Any damage is met again, and reported, below. */
	if (count) {
		atl_ledger_read(&reading, &cli->store.ledger, &cli->err);
		log.first = (int64_t)(reading.entries - ATL_MIN(last, reading.entries));
	}
	log.entries = atl_json_put(cli->result, "entries", atl_json_array());
	reading = (struct atl_reading){ .visit = print_entry, .context = &log };
	if (!atl_ledger_read(&reading, &cli->store.ledger, &cli->err))
		return false;
	if (!reading.entries)
		atl_say(cli, ATL_PLAIN, "Nothing is recorded yet.");
	return true;
}

static const struct atl_option options[] = {
	{ "-n", "COUNT", "Only the newest entries", false },
	{ 0 },
};

const struct atl_command atl_cmd_log = {
	.name = "log",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.usage = "[-n COUNT]",
	.summary = "Read the ledger of all projects, oldest first",
	.details = "It checks the chain as it goes, and stops where that is broken.",
	.example = "atl log -n 10",
	.options = options,
};
