#include <inttypes.h>

#include "atl/audit.h"

static char *finished(const cJSON *body)
{
	const char *why = atl_json_text(body, *atl_json_text(body, "failure") ? "failure" : "stopped_by");
	atl_autofree char *how = *why ? atl_strdup(why) : atl_format("exit %" PRId64, atl_json_int(body, "exit"));

	return atl_format("%s (%s), %" PRId64 " changed", atl_json_text(body, "outcome"), how,
			  atl_json_int(body, "files"));
}

char *atl_entry_summary(const cJSON *entry)
{
	const cJSON *body = atl_json_get(entry, "body");
	const char *type = atl_json_text(entry, "type");
	const char *client = atl_json_text(body, "client_name"), *anyway = atl_json_text(body, "anyway");
	int64_t files = atl_json_int(body, "files");

	if (atl_streq(type, "task.locked"))
		return atl_format("v%" PRId64 " %.16s%s%s", atl_json_int(body, "version"),
				  atl_json_text(body, "fingerprint"), *client ? " for " : "", client);
	if (atl_streq(type, "job.opened"))
		return atl_format("%s fence, %" PRId64 " hidden", atl_json_text(body, "tier"),
				  atl_json_int(body, "hidden_count"));
	if (atl_streq(type, "job.finished"))
		return finished(body);
	if (atl_streq(type, "job.refusal"))
		return atl_format("%s %s, seen by the %s", atl_json_text(body, "kind"), atl_json_text(body, "what"),
				  atl_json_text(body, "seen_by"));
	if (atl_starts_with(type, "agent."))
		return atl_format("%s %.16s", atl_json_text(body, "agent"), atl_json_text(body, "sha256"));
	if (atl_starts_with(type, "login."))
		return atl_strdup(atl_json_text(body, "agent"));
	if (atl_streq(type, "job.not_started"))
		return atl_strdup(atl_json_text(body, "reason"));
	if (atl_streq(type, "keep.rolled_back"))
		return atl_format("%s, cause: %s", atl_json_text(body, "of"), atl_json_text(body, "cause"));
	if (atl_streq(type, "ledger.recovered"))
		return atl_format("%" PRId64 " torn bytes set aside", atl_json_int(body, "bytes"));
	if (atl_json_get(body, "files"))
		return atl_format("%" PRId64 " path%s%s%s", files, atl_plural((uint64_t)files),
				  *anyway ? ", anyway: " : "", anyway);
	return atl_strdup("");
}
