/* Lists what a step uses. Links are followed here, with the job's own rights, so that the supervisor follows none. */
#include <strings.h>

#include "atl/agent/channel.h"
#include "atl/task/hosts.h"
#include "hook_step.h"

/* What lies beyond these is left to the fence. */
enum { MOST_BYTES = 256000, MOST_LOOKS = 10000, MOST_LINKS = 40 };

static void add(struct atl_step *step, cJSON *use)
{
	ATL_AUTO(atl_buf) text = { 0 };

	atl_json_print(&text, use);
	bool wanted = step->count < ATL_STEP_MOST_USES && step->bytes + text.len < MOST_BYTES;

	atl_json_each (earlier, step->uses)
		wanted = wanted && !cJSON_Compare(earlier, use, true);
	if (!wanted) {
		cJSON_Delete(use);
		return;
	}
	step->count++;
	step->bytes += text.len;
	atl_json_put(step->uses, NULL, use);
}

static cJSON *new_use(const char *name)
{
	cJSON *use = atl_json_object();

	atl_json_put_text(use, "use", name);
	return use;
}

/* Unlike realpath(), it follows a link that leads nowhere, as one to a hidden file does. */
static bool descend(struct atl_step *step, char **at, const char *path, bool follow_last, int *links_left)
{
	atl_autofree char *parts = atl_strdup(path);

	if (path[0] == '/')
		atl_replace(at, atl_strdup("/"));
	for (char *rest = parts, *part; (part = atl_split(&rest, '/'));) {
		if (++step->looks > MOST_LOOKS)
			return false;
		atl_autofree char *next = *part && !atl_streq(part, ".") && !atl_streq(part, "..")
						  ? atl_path_join(*at, part)
						  : atl_path_absolute(*at, part);
		/* Those in /dev and /proc would tell of this process, not of the step. */
		bool follow = (rest || follow_last) && !atl_path_below(next, "/dev") && !atl_path_below(next, "/proc");
		atl_autofree char *target = follow && *part ? atl_read_link(AT_FDCWD, next) : NULL;

		if (!target)
			atl_replace(at, atl_take(&next));
		else if (--*links_left < 0 || !descend(step, at, target, true, links_left))
			return false;
	}
	return strlen(*at) <= ATL_MAX_PATH;
}

char *atl_step_locate(struct atl_step *step, const char *path, bool follow_last)
{
	if (!*path || strlen(path) > ATL_MAX_PATH || (path[0] != '/' && !step->cwd))
		return NULL;
	atl_autofree char *at = atl_strdup(step->cwd ? step->cwd : "/");
	int links_left = MOST_LINKS;

	return descend(step, &at, path, follow_last, &links_left) ? atl_take(&at) : NULL;
}

void atl_step_path(struct atl_step *step, const char *use, const char *path)
{
	atl_autofree char *place =
		step->count < ATL_STEP_MOST_USES ? atl_step_locate(step, path, !atl_streq(use, "remove")) : NULL;

	if (!place)
		return;
	cJSON *row = new_use(use);

	atl_json_put_path(row, "path", place);
	if (step->shell)
		atl_json_put_bool(row, "shell", true);
	add(step, row);
}

void atl_step_stem(struct atl_step *step, const char *path, size_t known)
{
	while (known && path[known - 1] != '/')
		known--;
	atl_autofree char *stem = atl_strndup(path, known);

	atl_step_path(step, "read", stem);
}

void atl_step_patch(struct atl_step *step, const char *patch)
{
	static const struct {
		const char *start, *use;
	} headers[] = { { "*** Add File: ", "write" },
			{ "*** Update File: ", "write" },
			{ "*** Move to: ", "write" },
			{ "*** Delete File: ", "remove" } };
	atl_autofree char *lines = atl_strdup(patch);
	bool shell = step->shell;

	/* A patch says just what it changes, even in a command line. */
	step->shell = false;
	for (char *rest = lines, *line; (line = atl_split(&rest, '\n'));)
		for (size_t i = 0; i < ATL_COUNT(headers); i++)
			if (atl_starts_with(line, headers[i].start))
				atl_step_path(step, headers[i].use, atl_trim(line + strlen(headers[i].start)));
	step->shell = shell;
}

static cJSON *new_web_use(const struct atl_step *step, const char *name)
{
	cJSON *use = new_use(name);

	if (*step->grant)
		atl_json_put_text(use, "grant", step->grant);
	return use;
}

void atl_step_web(struct atl_step *step)
{
	add(step, new_web_use(step, "web"));
}

/* Only the host and the port are sent on, since the rest of a URL may be secret. */
static void fetch(struct atl_step *step, const char *after_scheme, uint16_t usual_port)
{
	atl_autofree char *authority = atl_strndup(after_scheme, strcspn(after_scheme, "/\\?#,)<>\"' \t\r\n"));
	const char *user_end = strrchr(authority, '@');
	struct atl_host host;

	if (atl_host_parse(&host, user_end ? user_end + 1 : authority) || host.wildcard) {
		atl_step_web(step);
		return;
	}
	host.port = host.port ? host.port : usual_port;
	atl_autofree char *text = atl_host_text(&host);
	cJSON *row = new_web_use(step, "fetch");

	atl_json_put_text(row, "host", text);
	add(step, row);
}

void atl_step_urls(struct atl_step *step, const char *text)
{
	size_t found = 0;

	for (const char *at = text; *at && found < ATL_STEP_MOST_USES; at++) {
		bool secure = strncasecmp(at, "https://", strlen("https://")) == 0;

		if (!secure && strncasecmp(at, "http://", strlen("http://")) != 0)
			continue;
		fetch(step, strchr(at, '/') + 2, secure ? 443 : 80);
		found++;
		/* A URL within a URL is only its argument. */
		at += strcspn(at, " \t\r\n") - 1;
	}
	if (!found)
		atl_step_web(step);
}
