/* Tells secrets from ordinary text. It is a net for mistakes, not a guarantee. */
#include <ctype.h>

#include "atl/task.h"
#include "atl/task/secrets.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define ALNUM LOWER UPPER DIGITS
#define BASE64 ALNUM "+/="

enum { LARGEST_RAW_KEY = 8192, FARTHEST_LOOK = 256, LONGEST_NAME = 80 };
enum { SHORTEST_VALUE = 6, SHORTEST_RUN = 16, WIDEST_GAP = 200 };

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

/* As strspn, but hostile text cannot make it look far ahead again and again. */
static size_t span(const char *text, const char *set, bool within)
{
	size_t len = 0;

	while (len < FARTHEST_LOOK && text[len] && !strchr(set, text[len]) != within)
		len++;
	return len;
}

static bool has_any(const char *text, size_t len, const char *set)
{
	for (size_t i = 0; i < len; i++)
		if (strchr(set, text[i]))
			return true;
	return false;
}

/* A stretch of text, by its distance from where the search stands. It is empty if nothing was found. */
struct stretch {
	size_t start, end;
};

static struct stretch password_in_url(const char *at)
{
	if (*at != ':' || !atl_starts_with(at, "://"))
		return (struct stretch){ 0 };
	size_t user = 3 + strcspn(at + 3, ":/@ \n"), end = 3 + strcspn(at + 3, "/@ \n");

	if (at[end] != '@' || at[user] != ':' || end <= user + 1 || at[user + 1] == '$')
		return (struct stretch){ 0 };
	/* People leave an @ in a password unescaped. */
	for (size_t more; at[end + 1 + (more = strcspn(at + end + 1, "/@ \t\n\"',"))] == '@';)
		end += 1 + more;
	return (struct stretch){ user + 1, end };
}

static size_t token_length(const char *at)
{
	static const struct {
		const char *prefix;
		size_t least; /* characters after it */
	} shapes[] = {
		{ "sk-", 24 },	  { "sk_live_", 16 }, { "rk_live_", 16 },
		{ "ghp_", 20 },	  { "gho_", 20 },     { "ghs_", 20 },
		{ "ghu_", 20 },	  { "ghr_", 20 },     { "github_pat_", 20 },
		{ "glpat-", 18 }, { "xoxb-", 16 },    { "xoxp-", 16 },
		{ "AKIA", 16 },	  { "AIza", 30 },     { "npm_", 36 },
		{ "hf_", 30 },	  { "pypi-Ag", 40 },  { "AGE-SECRET-KEY-", 40 },
	};

	for (size_t i = 0; i < ATL_COUNT(shapes); i++) {
		if (*at != *shapes[i].prefix || !atl_starts_with(at, shapes[i].prefix))
			continue;
		const char *rest = at + strlen(shapes[i].prefix);
		size_t len = span(rest, ALNUM "_-", true);

		if (len >= shapes[i].least && has_any(rest, len, DIGITS UPPER))
			return (size_t)(rest - at) + strspn(rest, ALNUM "_-");
	}
	return 0;
}

bool atl_text_has_token(const char *text)
{
	for (const char *at = text; *at; at++)
		if (((at == text || !strchr(ALNUM "_-", at[-1])) && token_length(at)) || password_in_url(at).end)
			return true;
	return false;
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

/* What follows "Bearer" or "Basic", or a JSON web token. */
static struct stretch credential(const char *at)
{
	size_t start = atl_starts_with(at, "Bearer ") ? 7 : atl_starts_with(at, "Basic ") ? 6 : 0;

	if (!start && !atl_starts_with(at, "eyJ"))
		return (struct stretch){ 0 };
	size_t len = span(at + start, BASE64 "._-", true);

	if (len < SHORTEST_RUN || !has_any(at + start, len, start ? DIGITS "=" : "."))
		return (struct stretch){ 0 };
	return (struct stretch){ start, start + strspn(at + start, BASE64 "._-") };
}

enum hint { NO_HINT, WEAK_HINT, STRONG_HINT };

/* In code, "key" and "token" mostly name other things. */
static enum hint hint_of(const char *name, size_t len)
{
	static const char *const strong[] = { "password", "passwd",    "passphrase", "secret",	 "secretkey",
					      "apikey",	  "accesskey", "authtoken",  "apitoken", "accesstoken" };
	static const char *const weak[] = { "token", "key", "auth", "pass", "pwd", "credential", "credentials" };
	char letters[LONGEST_NAME + 1] = "";
	size_t count = 0;
	bool shouted = !has_any(name, len, LOWER);

	for (size_t i = 0; i < len && count < LONGEST_NAME; i++)
		if (isalpha((unsigned char)name[i]))
			letters[count++] = (char)tolower((unsigned char)name[i]);
	for (size_t i = 0; i < ATL_COUNT(strong); i++)
		if (atl_ends_with(letters, strong[i]))
			return STRONG_HINT;
	for (size_t i = 0; i < ATL_COUNT(weak); i++)
		if (atl_ends_with(letters, weak[i]))
			return shouted ? STRONG_HINT : WEAK_HINT;
	return strstr(letters, "secret") ? WEAK_HINT : NO_HINT;
}

/* Without quotes, only a digit or the look of a settings file tells a value from an expression. */
static bool is_bare_value(const char *value, size_t len, bool tight)
{
	char after = value[len + span(value + len, " \t\r", true)];

	if (has_any(value, len, "([{"))
		return false;
	if (tight || has_any(value, len, DIGITS))
		return true;
	return !has_any(value, len, ".,;)") && (!after || after == '\n') && hint_of(value, len) == NO_HINT;
}

/* The name before an = or a colon. */
static const char *name_before(size_t *len, const char *text, const char *sign)
{
	const char *end = sign;

	while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	end -= end > text && (end[-1] == '"' || end[-1] == '\'');
	for (*len = 0; *len < LONGEST_NAME && end - *len > text && strchr(ALNUM "_-", *(end - *len - 1));)
		++*len;
	return end - *len;
}

/* From the sign, the value in NAME=value, "name": "value" and the like. */
static struct stretch setting(const char *text, const char *at)
{
	size_t name_len, start = atl_starts_with(at, ":=") || atl_starts_with(at, "=>") ? 2 : 1;
	const char *name = name_before(&name_len, text, at);

	start += span(at + start, " \t", true);
	bool quoted = at[start] == '"' || at[start] == '\'';
	const char closers[] = { at[start], '\r', '\n', '\0' }, *ends = quoted ? closers : " \t\r\n\"'&";
	const char *value = at + start + quoted;
	enum hint hint = hint_of(name, name_len);
	size_t len = hint == NO_HINT ? 0 : span(value, ends, false);

	if (len < SHORTEST_VALUE || strchr("$/=:<,)", *value) || atl_starts_with(value, "./") ||
	    atl_starts_with(value, "{{") || atl_starts_with(value, "-----BEGIN ") || memmem(value, len, "$(", 2) ||
	    (hint == WEAK_HINT && (!has_any(value, len, DIGITS) || has_any(value, len, " "))) ||
	    (!quoted && !is_bare_value(value, len, value == name + name_len + 1 && !has_any(name, name_len, LOWER))))
		return (struct stretch){ 0 };
	return (struct stretch){ start + quoted, start + quoted + strcspn(value, ends) };
}

static size_t key_header_length(const char *at)
{
	if (*at != '-' || !atl_starts_with(at, "-----BEGIN "))
		return 0;
	size_t len = 5 + span(at + 5, ALNUM " ", true);

	return memmem(at, len, "PRIVATE KEY", 11) || memmem(at, len, "OpenVPN", 7) ? len : 0;
}

/*
 * Goes through a key's body, also one that is spelt as strings in code or has lost its last line, and gives where it
 * ends. The short run that ends a body is told from a word by coming right after a long one.
 */
static const char *add_key_body(struct atl_buf *out, const char *at)
{
	const char *last = at;
	bool after_long = false;

	while (*at && at - last < WIDEST_GAP && !atl_starts_with(at, "-----END ")) {
		size_t len = strspn(at, BASE64);
		bool wordy = len && has_any(at, len, ALNUM);

		if (len >= SHORTEST_RUN || (wordy && after_long && strchr("\r\n\"'\\-", at[len]))) {
			atl_buf_adds(out, ATL_SCRUBBED);
			last = at + len;
		} else {
			len = len ? len : atl_starts_with(at, "\\n") || atl_starts_with(at, "\\r") ? 2 : 1;
			atl_buf_add(out, at, len);
		}
		after_long = wordy ? len >= SHORTEST_RUN : after_long;
		at += len;
	}
	return at;
}

static struct stretch secret_at(const char *text, const char *at)
{
	bool escaped = at - text >= 2 && at[-2] == '\\';
	struct stretch found = password_in_url(at);

	if (!found.end && (*at == '=' || *at == ':'))
		return setting(text, at);
	if (!isalpha((unsigned char)*at) || (at > text && isalnum((unsigned char)at[-1]) && !escaped))
		return found;
	found.end = token_length(at);
	return found.end ? found : credential(at);
}

void atl_buf_add_scrubbed(struct atl_buf *out, const char *text)
{
	for (const char *at = text; *at;) {
		size_t header = key_header_length(at);
		struct stretch secret = secret_at(text, at);

		if (header) {
			atl_buf_add(out, at, header);
			at = add_key_body(out, at + header);
		} else if (secret.end) {
			atl_buf_add(out, at, secret.start);
			atl_buf_adds(out, ATL_SCRUBBED);
			at += secret.end;
		} else {
			atl_buf_addc(out, *at++);
		}
	}
}
