/* The user's own way out: a company's proxy, and its certificates. */
#include <strings.h>

#include "dial.h"
#include "porter.h"

enum { V4_BITS_AT = 96, ADDRESS_BITS = 128 };

void atl_upstream_variables(struct atl_list *out)
{
	ATL_AUTO(atl_list) proxies = { 0 }, certificates = { 0 };

	atl_profile_section(&proxies, ATL_NETWORK_PROFILE, "upstream");
	atl_profile_section(&certificates, ATL_NETWORK_PROFILE, "certificates");
	atl_each (name, &proxies)
		if (getenv(*name))
			atl_variable_set(out, *name, getenv(*name));
	atl_each (name, &certificates) {
		const char *path = getenv(*name);
		/* The porter has another current folder. */
		atl_autofree char *whole = path && *path && *path != '/' ? atl_path_resolve(path) : NULL;

		if (path && *path)
			atl_variable_set(out, *name, whole ? whole : path);
	}
}

/* The first of the names that is set to something, or NULL. */
static const char *first_set(const struct atl_list *variables, const char *const *names)
{
	for (; *names; names++) {
		const char *value = atl_variable_get(variables, *names);

		if (value && *value)
			break;
	}
	return *names;
}

static bool is_in_network(const struct atl_host *host, const char *network, const char *length)
{
	struct atl_address start;
	uint64_t bits;

	if (!host->is_address || !atl_address_parse(&start, network) || !atl_parse_number(&bits, length, 10) ||
	    bits > ADDRESS_BITS)
		return false;
	bits += strchr(network, ':') ? 0 : V4_BITS_AT;
	for (uint64_t bit = 0; bit < bits; bit++)
		if (bit == ADDRESS_BITS || ((start.bytes[bit / 8] ^ host->address.bytes[bit / 8]) & (0x80 >> bit % 8)))
			return false;
	return true;
}

/* As most programs read no_proxy, a name stands for all below it too. */
static bool exempts(char *entry, const struct atl_host *host)
{
	struct atl_host exempt;
	char *slash = strchr(entry, '/');

	if (slash) {
		*slash = '\0';
		return is_in_network(host, entry, slash + 1);
	}
	if (atl_host_parse(&exempt, entry + (*entry == '.')))
		return atl_streq(entry, "*");
	atl_autofree char *domain = atl_format(".%s", exempt.name);

	return (!exempt.port || exempt.port == host->port) &&
	       (atl_streq(host->name, exempt.name) || atl_ends_with(host->name, domain));
}

static bool is_direct(const struct atl_list *variables, const struct atl_host *host)
{
	const char *name = first_set(variables, (const char *[]){ "no_proxy", "NO_PROXY", NULL });
	const char *class = host->is_address ? atl_address_class(&host->address) : NULL;
	atl_autofree char *entries = atl_strdup(name ? atl_variable_get(variables, name) : "");
	char *rest = NULL;

	/* Another machine's loopback is never what is meant. */
	if (atl_streq(host->name, "localhost") || (class && atl_streq(class, "loopback")))
		return true;
	for (char *entry = strtok_r(entries, ", \t", &rest); entry; entry = strtok_r(NULL, ", \t", &rest))
		if (exempts(entry, host))
			return true;
	return false;
}

/* The value is never shown, since it may hold a password. */
static bool read_proxy(struct atl_upstream *out, const char *name, const char *value, struct atl_error *err)
{
	ATL_AUTO(atl_url) url = { 0 };
	atl_autofree char *whole = atl_format("%s%s", strstr(value, "://") ? "" : "http://", value);

	if (atl_url_parse(&url, atl_trim(whole)) || url.tls || url.host.wildcard || strlen(url.rest) > 1 ||
	    (url.credentials && !atl_unpercent(url.credentials))) {
		atl_error_set(err, ATL_E_INPUT, "%s does not name a proxy that atl can use", name);
		return atl_next(err, "Set it to http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, or unset it. "
				     "SOCKS, and TLS to the proxy itself, are not supported.");
	}
	out->host = atl_strdup(url.host.name);
	out->port = atl_url_port(&url);
	if (url.credentials)
		out->credentials = atl_format("%s%s", url.credentials, strchr(url.credentials, ':') ? "" : ":");
	return true;
}

bool atl_upstream_for(struct atl_upstream *out, const struct atl_list *variables, bool tls, const char *host,
		      uint16_t port, struct atl_error *err)
{
	const char *names[] = { tls ? "https_proxy" : "http_proxy", tls ? "HTTPS_PROXY" : "HTTP_PROXY", "all_proxy",
				"ALL_PROXY", NULL };
	const char *name = first_set(variables, names);
	struct atl_host target;
	bool known = !atl_host_parse(&target, host);

	*out = (struct atl_upstream){ 0 };
	target.port = port;
	return !name || (known && is_direct(variables, &target)) ||
	       read_proxy(out, name, atl_variable_get(variables, name), err);
}

void atl_upstream_release(struct atl_upstream *upstream)
{
	free(upstream->host);
	free(upstream->credentials);
	*upstream = (struct atl_upstream){ 0 };
}
