/* Tells secrets from ordinary text. It is a net for mistakes, not a guarantee. */
#include "atl/task.h"

#define ALNUM "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { LARGEST_RAW_KEY = 8192 };

static bool holds(const struct atl_buf *content, const char *text)
{
	return memmem(atl_buf_text(content), content->len, text, strlen(text));
}

/* True if the setting has a value of its own, not just the name of a variable. */
static bool sets_literal(const char *text, const char *setting)
{
	for (const char *at = text; (at = strstr(at, setting));) {
		at += strlen(setting);
		size_t gap = strspn(at, " \t=:\"'");

		if (gap && at[gap] && !strchr("$\r\n", at[gap]))
			return true;
	}
	return false;
}

bool atl_content_is_secret(const char *name, const struct atl_buf *content)
{
	static const char *const settings[] = { "_authToken", "_auth", "_password", "npmAuthToken", "npmAuthIdent" };
	atl_autofree char *folded = atl_text_fold(name);
	ATL_AUTO(atl_buf) decoded = { 0 };
	struct atl_error ignored;
	const struct atl_buf *text = atl_text_decode(&decoded, content, &ignored) ? &decoded : content;

	if (holds(text, "PRIVATE KEY") || holds(text, "AGE-SECRET-KEY-") || holds(text, "-----BEGIN OpenVPN "))
		return true;
	for (size_t i = 0; i < ATL_COUNT(settings); i++)
		if (sets_literal(atl_buf_text(text), settings[i]))
			return true;
	/* A raw key has no marker. A Keynote deck, also ".key", is far larger. */
	return (atl_ends_with(folded, ".key") || atl_ends_with(folded, ".pem")) && content->len <= LARGEST_RAW_KEY &&
	       !holds(text, "-----BEGIN ");
}

static bool has_password_in_url(const char *text)
{
	for (const char *at = text; (at = strstr(at, "://"));) {
		at += 3;
		size_t user = strcspn(at, ":/@ \n"), authority = strcspn(at, "/@ \n");

		if (at[authority] == '@' && at[user] == ':' && authority > user + 1 && at[user + 1] != '$')
			return true;
	}
	return false;
}

bool atl_text_has_token(const char *text)
{
	static const struct {
		const char *prefix;
		size_t least; /* characters after it */
	} shapes[] = {
		{ "sk-", 24 },	{ "sk_live_", 16 },    { "ghp_", 20 },	 { "gho_", 20 },  { "ghs_", 20 },
		{ "ghu_", 20 }, { "github_pat_", 20 }, { "glpat-", 18 }, { "xoxb-", 16 }, { "xoxp-", 16 },
		{ "AKIA", 16 }, { "AIza", 30 },	       { "npm_", 36 },	 { "hf_", 30 },
	};

	for (size_t i = 0; i < ATL_COUNT(shapes); i++) {
		for (const char *at = text; (at = strstr(at, shapes[i].prefix)); at++) {
			const char *rest = at + strlen(shapes[i].prefix);
			size_t len = strspn(rest, ALNUM "_-");

			if ((at == text || !strchr(ALNUM "_-", at[-1])) && len >= shapes[i].least &&
			    strcspn(rest, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") < len)
				return true;
		}
	}
	return has_password_in_url(text);
}

bool atl_variable_is_secret(const char *name, const char *value)
{
	static const char *const words[] = { "token",  "secret",     "password", "passwd",     "pass",	     "key",
					     "apikey", "credential", "auth",	 "passphrase", "credentials" };
	atl_autofree char *folded = atl_text_fold(name);

	if (atl_text_has_token(value) || strstr(value, "PRIVATE KEY-----"))
		return true;
	/* Switches and paths, such as AUTH=off or KEY_FILE=./dev.key, are not secrets. */
	if (strlen(value) < 6 || value[0] == '/' || atl_starts_with(value, "./"))
		return false;
	const char *last = strrchr(folded, '_');

	return atl_name_index(last ? last + 1 : folded, words, ATL_COUNT(words)) >= 0 || strstr(folded, "secret") ||
	       strstr(folded, "password");
}
