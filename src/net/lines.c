#include "lines.h"

#include "atl/task/lines.h"
#include "dial.h"

/* NAT64 and 6to4 addresses lead to the IPv4 address that follows their prefix. */
static bool carries(const struct atl_address *address, const struct atl_address *v4)
{
	static const uint8_t nat64[12] = { 0, 0x64, 0xff, 0x9b }, six_to_four[2] = { 0x20, 0x02 };
	const uint8_t *inner = !memcmp(address->bytes, nat64, sizeof(nat64)) ? address->bytes + sizeof(nat64)
			       : !memcmp(address->bytes, six_to_four, sizeof(six_to_four))
				       ? address->bytes + sizeof(six_to_four)
				       : NULL;

	return inner && atl_address_is_v4(v4) && !memcmp(inner, v4->bytes + sizeof(nat64), 4);
}

static bool covers(const struct atl_host *line, const struct atl_host *host)
{
	atl_autofree char *domain = atl_format(".%s", line->name);

	if (line->port && line->port != host->port)
		return false;
	if (line->wildcard)
		return !host->is_address && atl_ends_with(host->name, domain);
	return atl_streq(line->name, host->name) ||
	       (line->is_address && host->is_address && carries(&host->address, &line->address));
}

/* A line that cannot be read might cover anything. */
bool atl_lines_cover(const struct atl_list *lines, const struct atl_host *host)
{
	struct atl_host line;

	atl_each (text, lines)
		if (atl_host_parse(&line, *text) || covers(&line, host))
			return true;
	return false;
}

static bool has_address(const struct atl_list *lines)
{
	struct atl_host line;

	atl_each (text, lines)
		if (!atl_host_parse(&line, *text) && line.is_address)
			return true;
	return false;
}

bool atl_lines_bar(struct atl_host *out, const struct atl_list *lines, const struct atl_host *host)
{
	ATL_AUTO(atl_addresses) addresses = { 0 };

	*out = *host;
	if (atl_lines_cover(lines, host))
		return true;
	if (!has_address(lines) || atl_resolve(&addresses, host))
		return false;
	atl_each (address, &addresses) {
		*out = atl_host_at(address, host->port);
		if (atl_lines_cover(lines, out))
			return true;
	}
	return false;
}

bool atl_lines_bar_route(struct atl_host *out, const struct atl_list *lines, const struct atl_route *route)
{
	ATL_AUTO(atl_url) url = { 0 };

	if (!lines->len)
		return false;
	bool unreadable = atl_url_parse(&url, route->upstream);

	url.host.port = atl_url_port(&url);
	*out = url.host;
	return unreadable || atl_lines_bar(out, lines, &url.host);
}

bool atl_net_check_lines(const struct atl_net *net, const struct atl_task *task, struct atl_error *err)
{
	struct atl_host barred;

	atl_each (route, &net->routes) {
		if (!atl_lines_bar_route(&barred, &net->lines, route))
			continue;
		atl_autofree char *host = atl_host_text(&barred), *why = atl_hard_lines_objection(task, "host", host);

		return atl_fail(err, ATL_E_HARD_LINE, "%s would be sent to %s: %s", route->name, host,
				why ? why : "it " ATL_BEHIND_A_LINE);
	}
	return true;
}
