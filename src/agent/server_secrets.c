/* Spots a secret in a tool server's command or variables. It is a net for mistakes, not a guarantee. */
#include "private.h"

#define ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define ENDS " \t\n;&,\"'"

enum { OPAQUE = 16, SHORTEST_TOKEN = 6, LONGEST_LOOK = 200 };

static bool is_path(const char *text)
{
	return *text == '/' || atl_starts_with(text, "./") || atl_starts_with(text, "~/");
}

/* As in ${TOKEN}, $TOKEN or {env:TOKEN}. */
static bool is_reference(const char *text)
{
	return atl_starts_with(text, "${") || atl_starts_with(text, "{env:") ||
	       (*text == '$' && text[1] >= 'A' && text[1] <= 'Z');
}

/* Names do not always tell, so a long run of letters and digits counts, unless it is in a path or pins a version. */
static bool has_opaque_run(const char *text)
{
	static const char *const pins[] = { "sha256:", ".git@", ".git#" };

	for (const char *at = text; *at;) {
		size_t run = strspn(at, ALNUM);

		if (run >= OPAQUE && strcspn(at, "0123456789") < run)
			return true;
		if (is_path(at) && (at == text || strchr(ENDS "=", at[-1])))
			run = strcspn(at, ENDS);
		for (size_t i = 0; i < ATL_COUNT(pins); i++)
			if (atl_starts_with(at, pins[i]))
				run = strlen(pins[i]) + strspn(at + strlen(pins[i]), ALNUM);
		at += run ? run : 1;
	}
	return false;
}

static char *first_word(const char *text)
{
	size_t len = 0;

	while (len < LONGEST_LOOK && !strchr(ENDS, text[len]))
		len++;
	return atl_strndup(text, len);
}

static bool is_secret_pair(const char *spelling, const char *text)
{
	static const char *const always[] = { "password", "passwd", "pwd", "authorization", "cookie", "bearer" };
	static const char *const schemes[] = { "bearer", "basic", "token" };
	atl_autofree char *name = atl_text_fold(spelling);
	atl_autofree char *value = first_word(text);
	atl_autofree char *scheme = atl_text_fold(value);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (atl_name_index(scheme, schemes, ATL_COUNT(schemes)) >= 0 && text[strlen(value)] == ' ' &&
	    atl_ends_with(name, "authorization"))
		atl_replace(&value, first_word(text + strlen(value) + 1));
	if (!*value || is_reference(value) || is_path(value))
		return false;
	for (size_t i = 0; i < ATL_COUNT(always); i++)
		if (atl_ends_with(name, always[i]))
			return true;
	return atl_variable_is_secret(name, value) || (atl_ends_with(name, "token") && strlen(value) >= SHORTEST_TOKEN);
}

/* As in "--api-key VALUE", "password=VALUE", "Authorization: VALUE" or "Bearer VALUE", anywhere in the text. */
static bool has_secret_pair(const char *text)
{
	for (const char *at = text; *at;) {
		size_t len = strspn(at, ALNUM "_-"), gap = len ? strspn(at + len, " \t=:\"'") : 0;
		atl_autofree char *name = atl_strndup(at, len);
		const char *value = at + len + gap;
		/* After a slash, a colon starts an image's tag. */
		bool joined =
			memchr(at + len, '=', gap) || (memchr(at + len, ':', gap) && (at == text || at[-1] != '/'));
		bool follows = gap && *value != '-' && (*at == '-' || atl_streq(name, "Bearer"));

		if ((joined || follows) && is_secret_pair(name, value))
			return true;
		at += len ? len : 1;
	}
	return false;
}

bool atl_server_text_is_secret(const char *text)
{
	return atl_variable_is_secret("", text) || has_opaque_run(text) || has_secret_pair(text);
}
