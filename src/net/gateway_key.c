/* Rebuilds a job's request with the real key. The key goes only where a credential belongs, and never into a body. */
#include <strings.h>

#include "gateway.h"

static const char *const key_fields[] = { "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Private-Token" };
static const char *const key_parameters[] = { "key", "api_key", "access_token", "private_token" };
static const char *const schemes[] = { "Bearer", "Token" };

/* Other credentials, what would make a server take the request for another, and what would hide the reply. */
static const char *const dropped[] = { "Cookie",	   "Proxy-",
				       "Accept-Encoding",  "Forwarded",
				       "X-Forwarded-",	   "X-Original-",
				       "X-Rewrite-",	   "X-Host",
				       "X-HTTP-Method",	   "X-Method-",
				       "X-Goog-FieldMask", "X-Goog-Iam-",
				       "X-Auth-Token",	   "X-Amz-Security-Token",
				       "Job-Token",	   "Destination" };

struct rebuild {
	struct atl_outgoing *out;
	const struct atl_route *route;
	bool shown; /* the placeholder */
};

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

static bool is_dropped(const char *name)
{
	for (size_t i = 0; i < ATL_COUNT(dropped); i++)
		if (!strncasecmp(name, dropped[i], strlen(dropped[i])))
			return true;
	return false;
}

/* True if the key is to stand in for this text. A model on this machine may need none. */
static bool takes_key(struct rebuild *r, const char *text)
{
	bool same = atl_is_same_secret(text, r->route->placeholder);

	r->shown |= same;
	return same && *r->route->key;
}

static void add_basic(struct rebuild *r, const char *encoded)
{
	ATL_AUTO(atl_buf) again = { 0 };
	atl_autofree char *user = atl_alloc(strlen(encoded) + 1);
	atl_autofree char *login = NULL;

	if (sodium_base642bin((unsigned char *)user, strlen(encoded), encoded, strlen(encoded), NULL, NULL, NULL,
			      sodium_base64_VARIANT_ORIGINAL) ||
	    !strchr(user, ':'))
		return;
	char *password = strchr(user, ':');

	*password++ = '\0';
	if (takes_key(r, password))
		login = atl_format("%s:%s", user, r->route->key);
	else if (takes_key(r, user))
		login = atl_format("%s:%s", r->route->key, password);
	else
		return;
	atl_buf_add_base64(&again, login, strlen(login));
	atl_mask_add(&r->out->mask, again.data);
	atl_list_take(&r->out->fields, atl_format("Authorization: Basic %s", again.data));
}

static void add_authorization(struct rebuild *r, const char *value)
{
	size_t len = strcspn(value, " ");
	atl_autofree char *scheme = atl_strndup(value, len);
	const char *given = value + len + strspn(value + len, " ");

	if (!strcasecmp(scheme, "Basic"))
		add_basic(r, given);
	else if (is_one_of(scheme, schemes, ATL_COUNT(schemes)) && takes_key(r, given))
		atl_list_take(&r->out->fields, atl_format("Authorization: %s %s", scheme, r->route->key));
	else if (takes_key(r, value))
		atl_list_take(&r->out->fields, atl_format("Authorization: %s", r->route->key));
}

static void add_field(struct rebuild *r, const struct atl_http_field *field)
{
	/* Some servers read X_Api_Key as X-Api-Key. */
	atl_autofree char *name = atl_strdup(field->name);

	for (char *c = name; (c = strchr(c, '_'));)
		*c = '-';
	if (!strcasecmp(name, "Authorization"))
		add_authorization(r, field->value);
	else if (!is_one_of(name, key_fields, ATL_COUNT(key_fields)) && !is_dropped(name) && *field->value)
		atl_list_take(&r->out->fields, atl_format("%s: %s", field->name, field->value));
	else if (!is_dropped(name) && takes_key(r, field->value))
		atl_list_take(&r->out->fields, atl_format("%s: %s", name, r->route->key));
}

static void add_query(struct rebuild *r, const char *query)
{
	atl_autofree char *copy = atl_strdup(query);
	char joint = '?';

	for (char *rest = copy, *pair; (pair = atl_split(&rest, '&'));) {
		size_t len = strcspn(pair, "=");
		atl_autofree char *name = atl_url_decoded(pair, len);

		if (!is_one_of(name, key_parameters, ATL_COUNT(key_parameters))) {
			atl_buf_addf(&r->out->url, "%c%s", joint, pair);
		} else if (pair[len] && takes_key(r, pair + len + 1)) {
			atl_buf_addf(&r->out->url, "%c%s=", joint, name);
			atl_buf_add_url_part(&r->out->url, r->route->key);
		} else {
			continue;
		}
		joint = '&';
	}
}

bool atl_outgoing_make(struct atl_outgoing *out, const struct atl_route *route, const char *rest,
		       const struct atl_http_head *head)
{
	struct rebuild r = { out, route, false };
	size_t path_len = strcspn(rest, "?");

	*out = (struct atl_outgoing){ .mask.cover = route->placeholder };
	atl_mask_add(&out->mask, route->key);
	atl_buf_addf(&out->url, "%s%.*s", route->upstream, (int)path_len, rest);
	if (rest[path_len])
		add_query(&r, rest + path_len + 1);
	atl_each (field, &head->fields)
		if (!atl_http_is_local_field(head, field->name))
			add_field(&r, field);
	return r.shown;
}

void atl_outgoing_release(struct atl_outgoing *outgoing)
{
	atl_buf_release(&outgoing->url);
	atl_list_release(&outgoing->fields);
	atl_mask_release(&outgoing->mask);
}
