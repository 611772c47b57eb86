/* The proxy: decides where a request may go, and opens the way there. */
#include "proxy.h"

#include <errno.h>
#include <strings.h>

#include "dial.h"
#include "lines.h"

static bool has_pass(const struct atl_net *net, const struct atl_http *http)
{
	ATL_AUTO(atl_buf) expected = { 0 };
	atl_autofree char *credentials = atl_format(ATL_PROXY_USER ":%s", net->pass);
	const char *given = atl_http_field(&http->head, "Proxy-Authorization");

	atl_buf_add_base64(&expected, credentials, strlen(credentials));
	return given && !strncasecmp(given, "Basic ", strlen("Basic ")) &&
	       atl_is_same_secret(given + strlen("Basic "), expected.data);
}

/* As it would be granted. */
static char *grant_for(struct atl_host host)
{
	host.port = host.port == 80 || host.port == 443 ? 0 : host.port;
	return atl_host_text(&host);
}

static void record(struct atl_host host)
{
	atl_autofree char *what = atl_host_for_record(host);

	atl_porter_tell_refusal("host", "proxy", what);
}

/* Many programs show only a tunnel's status line, so the reason is there too. */
static void refuse(const struct atl_passage *p, const struct atl_host *host, const char *text)
{
	atl_autofree char *reply = atl_format("HTTP/1.1 403 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
					      "Connection: close\r\n\r\n%s\n",
					      text, strlen(text) + 1, text);

	record(*host);
	atl_socket_send(p->client->fd, reply, strlen(reply));
}

static void forbid(const struct atl_passage *p, const struct atl_host *host, const char *why)
{
	atl_autofree char *grant = grant_for(*host);
	atl_autofree char *text = atl_format("atl: %s. The user can grant it %swith --allow-host %s", why,
					     p->asks ? "now (see `atl asks`), or " : "", grant);

	refuse(p, host, text);
}

/* `barred` is the request's host, or an address of it. */
static bool hold_line(const struct atl_passage *p, const struct atl_host *barred)
{
	atl_autofree char *what = grant_for(*barred);
	atl_autofree char *text =
		atl_streq(barred->name, p->host.name)
			? atl_format("atl: %s " ATL_BEHIND_A_LINE, what)
			: atl_format("atl: %s leads to %s, and that " ATL_BEHIND_A_LINE, p->host.name, what);

	refuse(p, barred, text);
	return false;
}

void atl_proxy_fail(const struct atl_passage *p, const char *why)
{
	atl_autofree char *host = grant_for(p->host);

	atl_porter_tell_trouble("the job could not reach %s: %s", host, why);
	atl_http_refuse(p->client, 502, "cannot reach %s: %s", host, why);
}

/* Leaves the addresses that may be used. Where there is none, it refuses the request. */
static bool sift(struct atl_addresses *addresses, const struct atl_passage *p)
{
	const char *first_class = NULL;
	size_t kept = 0;

	atl_each (address, addresses) {
		struct atl_host literal = atl_host_at(address, p->host.port);
		const char *class = atl_address_class(address);

		if (atl_lines_cover(&p->lines, &literal))
			return hold_line(p, &literal);
		class = !class && atl_address_is_own(address) ? "local" : class;
		first_class = first_class ? first_class : class;
		if (!class || atl_reach_grants(&literal))
			addresses->at[kept++] = *address;
	}
	if (!kept) {
		struct atl_host literal = atl_host_at(&addresses->at[0], p->host.port);
		atl_autofree char *why = atl_format("%s leads to the %s address %s, which this job was not granted",
						    p->host.name, first_class, literal.name);

		forbid(p, &literal, why);
	}
	addresses->len = kept;
	return kept;
}

static bool reach_upstream(struct atl_passage *p)
{
	ATL_AUTO(atl_addresses) addresses = { 0 };
	struct atl_host proxy;
	const char *flaw = atl_host_parse(&proxy, p->upstream.host);

	flaw = flaw ? flaw : atl_resolve(&addresses, &proxy);
	p->server.fd = flaw ? -1 : atl_dial(&addresses, p->upstream.port);
	if (p->server.fd >= 0)
		return true;
	atl_autofree char *why = atl_format("the upstream proxy does not answer (%s)", flaw ? flaw : strerror(errno));

	atl_proxy_fail(p, why);
	return false;
}

/* A company's proxy resolves names itself: behind one, outside names often do not resolve here. */
static bool reach(struct atl_passage *p, const struct atl_orders *orders, bool tunnel)
{
	ATL_AUTO(atl_addresses) addresses = { 0 };
	struct atl_host barred;
	struct atl_error err;

	if (!atl_upstream_for(&p->upstream, &orders->variables, tunnel, p->host.name, p->host.port, &err)) {
		atl_proxy_fail(p, err.message);
		return false;
	}
	if (p->upstream.host)
		return atl_lines_bar(&barred, &p->lines, &p->host) ? hold_line(p, &barred) : reach_upstream(p);
	const char *flaw = atl_resolve(&addresses, &p->host);

	if (!flaw && !sift(&addresses, p))
		return false;
	p->server.fd = flaw ? -1 : atl_dial(&addresses, p->host.port);
	if (p->server.fd < 0)
		atl_proxy_fail(p, flaw ? flaw : strerror(errno));
	return p->server.fd >= 0;
}

static const char *read_target(struct atl_host *host, struct atl_url *url, const struct atl_http_head *head,
			       bool tunnel)
{
	const char *flaw = tunnel ? atl_host_parse(host, head->target) : atl_url_parse(url, head->target);

	if (flaw)
		return flaw;
	if (!tunnel) {
		*host = url->host;
		host->port = atl_url_port(url);
	}
	if (url->tls)
		return "an https URL needs a CONNECT tunnel";
	if (url->credentials)
		return "credentials belong in a header";
	if (tunnel && (head->chunked || head->length > 0))
		return "CONNECT takes no body";
	return host->wildcard ? "it is a wildcard" : !host->port ? "it has no port" : NULL;
}

static void atl_passage_release(struct atl_passage *p)
{
	atl_close(&p->server.fd);
	atl_http_release(&p->server);
	atl_upstream_release(&p->upstream);
	atl_list_release(&p->lines);
}

void atl_proxy_serve(const struct atl_orders *orders, struct atl_http *http)
{
	static const char no_pass[] = "atl: this proxy serves one job. Use the whole URL in its HTTPS_PROXY\n";
	ATL_AUTO(atl_passage) p = { .client = http, .server.fd = -1, .asks = orders->net.asks };
	ATL_AUTO(atl_url) url = { 0 };
	bool tunnel = atl_streq(http->head.method, "CONNECT");
	const char *flaw = read_target(&p.host, &url, &http->head, tunnel);

	atl_reach_lines(&p.lines);
	if (!orders->net.own_loopback && !has_pass(&orders->net, http))
		atl_http_reply(http, 407, "Proxy-Authenticate: Basic realm=\"atl\"\r\n", no_pass, strlen(no_pass));
	else if (flaw)
		atl_http_refuse(http, 400, "this request's target cannot be used: %s", flaw);
	else if (atl_lines_cover(&p.lines, &p.host))
		hold_line(&p, &p.host);
	else if (!atl_reach_grants(&p.host))
		forbid(&p, &p.host, "this job was not granted that host and port");
	else if (reach(&p, orders, tunnel))
		tunnel ? atl_proxy_tunnel(&p) : atl_proxy_relay(&p, url.rest);
}
