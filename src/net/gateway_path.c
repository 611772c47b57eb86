/* What a request's path asks for, read as the most forgiving server would. */
#include <ctype.h>

#include "gateway.h"

/* Servers behind one another may each decode a path. */
enum { MOST_DECODINGS = 3 };

static const struct ending {
	const char *path;
	enum atl_model_dialect dialect;
	bool metered;
} endings[] = {
	{ "/messages", ATL_ANTHROPIC, true },
	{ "/messages/count_tokens", ATL_ANTHROPIC, false },
	{ "/responses", ATL_RESPONSES, true },
	{ "/responses/compact", ATL_RESPONSES, true },
	{ "/responses/input_tokens", ATL_RESPONSES, false },
	{ "/chat/completions", ATL_CHAT, true },
	{ ":generatecontent", ATL_GEMINI, true },
	{ ":streamgeneratecontent", ATL_GEMINI, true },
	{ ":counttokens", ATL_GEMINI, false },
};

static const char *const unmeterable[] = { "/batches",		 "/completions", "/complete",
					   "/embeddings",	 "/generations", "/interactions",
					   ":embedcontent",	 ":predict",	 ":batchgeneratecontent",
					   ":batchembedcontents" };

char *atl_url_decoded(const char *text, size_t len)
{
	struct atl_buf out = { 0 };

	for (size_t i = 0; i < len; i++) {
		bool escape = text[i] == '%' && i + 2 < len && isxdigit((unsigned char)text[i + 1]) &&
			      isxdigit((unsigned char)text[i + 2]);
		long code = escape ? strtol((char[]){ text[i + 1], text[i + 2], '\0' }, NULL, 16) : 0;

		atl_buf_addc(&out, (char)(code ? code : text[i]));
		i += code ? 2 : 0;
	}
	return atl_buf_detach(&out);
}

/* Adds the path in small letters, without empty parts and ;parameters. False if a part of it could lead upwards. */
static bool add_plain_path(struct atl_buf *out, const char *path, size_t len)
{
	atl_autofree char *text = atl_strndup(path, len);

	for (int round = 0;; round++) {
		size_t before = strlen(text);

		atl_replace(&text, atl_url_decoded(text, before));
		if (strlen(text) == before)
			break;
		if (round == MOST_DECODINGS)
			return false;
	}
	if (strstr(text, "%00") || strstr(text, "%u") || !atl_utf8_valid(text, strlen(text)))
		return false;
	for (char *c = text; *c; c++) {
		if ((unsigned char)*c < ' ' || *c == '\\')
			return false;
		*c = (char)tolower((unsigned char)*c);
	}
	for (char *rest = text, *part; (part = atl_split(&rest, '/'));) {
		part[strcspn(part, ";?#")] = '\0';
		if (*part && !part[strspn(part, ". ")])
			return false;
		if (*part)
			atl_buf_addf(out, "/%s", part);
	}
	return true;
}

/* Passes over parts such as /v1, /v1beta and /api. */
static const char *after_version(const char *path)
{
	while (atl_starts_with(path, "/api/") || atl_starts_with(path, "/openai/") ||
	       (atl_starts_with(path, "/v") && isdigit((unsigned char)path[2])))
		path += 1 + strcspn(path + 1, "/");
	return path;
}

/* Gemini takes a request's fields, and a choice of the reply's, from the query too. */
static bool has_plain_query(const char *rest)
{
	static const char *const names[] = { "", "alt", "api-version", "beta", "key" };
	atl_autofree char *query = atl_strdup(strchr(rest, '?') ? strchr(rest, '?') + 1 : "");

	for (char *left = query, *pair; (pair = atl_split(&left, '&'));) {
		pair[strcspn(pair, "=")] = '\0';
		if (atl_name_index(pair, names, ATL_COUNT(names)) < 0)
			return false;
	}
	return true;
}

/* `whole` includes the upstream's own path, and `own` is the job's part. */
static void classify(struct atl_endpoint *out, const struct ending *ending, const char *whole, const char *own)
{
	const char *name = strrchr(whole, '/') + 1;

	out->dialect = ending->dialect;
	out->metered = ending->metered;
	if (ending->dialect == ATL_GEMINI)
		out->model = atl_strndup(name, strlen(name) - strlen(ending->path));
	atl_autofree char *expected = out->model ? atl_format("/models/%s", name) : atl_strdup(ending->path);

	out->known = !*own || atl_streq(after_version(own), expected);
}

bool atl_endpoint_read(struct atl_endpoint *out, const char *method, const char *upstream, const char *rest)
{
	ATL_AUTO(atl_buf) path = { 0 };
	const char *host = strstr(upstream, "://") + 3, *base = host + strcspn(host, "/");

	*out = (struct atl_endpoint){ 0 };
	if (strchr(rest, '#') || !add_plain_path(&path, base, strlen(base)))
		return false;
	size_t base_len = path.len;

	if (!add_plain_path(&path, rest, strcspn(rest, "?")))
		return false;
	const char *whole = atl_buf_text(&path), *own = whole + base_len;

	if (atl_streq(method, "GET") || atl_streq(method, "HEAD")) {
		own = after_version(own);
		out->known = atl_streq(own, "/models") || atl_starts_with(own, "/models/");
		return true;
	}
	for (size_t i = 0; i < ATL_COUNT(endings) && !out->dialect; i++)
		if (atl_ends_with(whole, endings[i].path))
			classify(out, &endings[i], whole, own);
	for (size_t i = 0; i < ATL_COUNT(unmeterable) && !out->dialect; i++)
		out->unmeterable |= atl_ends_with(whole, unmeterable[i]);
	out->known = out->known && atl_streq(method, "POST") && has_plain_query(rest) &&
		     strcspn(rest, "%;") >= strcspn(rest, "?");
	return true;
}

void atl_endpoint_release(struct atl_endpoint *endpoint)
{
	free(atl_take(&endpoint->model));
}
