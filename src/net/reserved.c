/* The ports of this machine to which the porter sends something secret. A job that listened on one would be handed it.
 */
#include "atl/task/hosts.h"
#include "porter.h"

static void reserve(struct atl_ports *out, uint16_t port)
{
	atl_autofree char *text = atl_format("%u", (unsigned)port);
	struct atl_error ignored;

	atl_ports_add(out, text, &ignored);
}

static bool is_loopback(const char *name)
{
	struct atl_address address;

	return atl_address_parse(&address, name) ? atl_streq(atl_address_class(&address), "loopback")
						 : atl_streq(name, "localhost");
}

/* It gets the proxy's password, and whatever is sent to a host in plain HTTP. */
static void reserve_company_proxy(struct atl_ports *out, bool tls)
{
	ATL_AUTO(atl_list) variables = { 0 };
	ATL_AUTO(atl_upstream) proxy = { 0 };
	struct atl_error ignored;

	atl_upstream_variables(&variables);
	if (atl_upstream_for(&proxy, &variables, tls, "", 0, &ignored) && proxy.host && is_loopback(proxy.host))
		reserve(out, proxy.port);
}

/* Over TLS a job could not pass for the upstream, and plain HTTP is taken only for loopback. */
void atl_net_reserved_ports(struct atl_ports *out, const struct atl_net *net)
{
	atl_each (route, &net->routes) {
		ATL_AUTO(atl_url) url = { 0 };

		if (!atl_url_parse(&url, route->upstream) && !url.tls)
			reserve(out, atl_url_port(&url));
	}
	reserve_company_proxy(out, true);
	reserve_company_proxy(out, false);
}
