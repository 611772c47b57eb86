/* Carries a granted request: as a tunnel, or as plain HTTP that is written anew. */
#include <inttypes.h>
#include <strings.h>

#include "proxy.h"

enum { IDLE_MS = 60 * 60 * 1000, MOST_INTERIM_REPLIES = 8 };

static void add_upstream_credentials(struct atl_buf *head, const struct atl_upstream *upstream)
{
	if (!upstream->credentials)
		return;
	atl_buf_adds(head, "Proxy-Authorization: Basic ");
	atl_buf_add_base64(head, upstream->credentials, strlen(upstream->credentials));
	atl_buf_adds(head, "\r\n");
}

static bool await_reply(struct atl_passage *p)
{
	for (int i = 0; i < MOST_INTERIM_REPLIES && atl_http_read_reply(&p->server, atl_ticks_ms() + IDLE_MS); i++)
		if (p->server.head.status >= 200)
			return true;
	atl_proxy_fail(p, p->upstream.host ? "the upstream proxy gave no proper reply" : "it gave no proper reply");
	return false;
}

/* The proxy's own page is held back, since some repeat the request with its credentials. */
static void fail_upstream(const struct atl_passage *p)
{
	int status = p->server.head.status;
	atl_autofree char *why = atl_format("the upstream proxy answered %d%s", status,
					    status == 407 ? ", and wants other credentials in its URL" : "");

	atl_proxy_fail(p, why);
}

static bool tunnel_upstream(struct atl_passage *p)
{
	ATL_AUTO(atl_buf) head = { 0 };
	atl_autofree char *host = atl_host_text(&p->host);

	atl_buf_addf(&head, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", host, host);
	add_upstream_credentials(&head, &p->upstream);
	atl_buf_adds(&head, "\r\n");
	atl_socket_send(p->server.fd, head.data, head.len);
	if (!await_reply(p))
		return false;
	if (p->server.head.status / 100 != 2)
		fail_upstream(p);
	return p->server.head.status / 100 == 2;
}

static void join(struct atl_passage *p, const char *reply)
{
	if (atl_socket_send(p->client->fd, reply, strlen(reply)) &&
	    atl_socket_send(p->client->fd, p->server.early.data, p->server.early.len) &&
	    atl_socket_send(p->server.fd, p->client->early.data, p->client->early.len))
		atl_socket_join(p->client->fd, p->server.fd, IDLE_MS);
}

void atl_proxy_tunnel(struct atl_passage *p)
{
	if (!p->upstream.host || tunnel_upstream(p))
		join(p, "HTTP/1.1 200 Connection established\r\n\r\n");
}

static void add_fields(struct atl_buf *out, const struct atl_http_head *head)
{
	atl_each (field, &head->fields)
		if (!atl_http_is_local_field(head, field->name))
			atl_buf_addf(out, "%s: %s\r\n", field->name, field->value);
	if (head->chunked)
		atl_buf_adds(out, "Transfer-Encoding: chunked\r\n");
	if (head->length >= 0)
		atl_buf_addf(out, "Content-Length: %" PRId64 "\r\n", head->length);
	atl_buf_adds(out, "Connection: close\r\n\r\n");
}

/* Host comes from the URL that was checked, whatever the job's own header says. */
static void send_head(const struct atl_passage *p, const char *rest)
{
	ATL_AUTO(atl_buf) head = { 0 };
	const struct atl_http_head *asked = &p->client->head;
	struct atl_host named = p->host;

	named.port = named.port == 80 ? 0 : named.port;
	atl_autofree char *host = atl_host_text(&named);

	atl_buf_addf(&head, "%s %s%s%s%.*s HTTP/1.%d\r\nHost: %s\r\n", asked->method, p->upstream.host ? "http://" : "",
		     p->upstream.host ? host : "", *rest == '/' ? "" : "/", (int)strcspn(rest, "#"), rest, !asked->old,
		     host);
	add_upstream_credentials(&head, &p->upstream);
	add_fields(&head, asked);
	atl_socket_send(p->server.fd, head.data, head.len);
}

/* A server that hangs up may have said why, so only a fault of the job's gives false. */
static bool send_body(struct atl_passage *p, char *part)
{
	bool chunked = p->client->head.chunked;

	for (;;) {
		ssize_t got = atl_http_read(p->client, part, ATL_HTTP_PART);

		if (got < 0) {
			atl_http_refuse(p->client, 400, "this request's body is cut short, or badly chunked");
			return false;
		}
		if (!(chunked ? atl_http_send_chunk : atl_socket_send)(p->server.fd, part, (size_t)got) || !got)
			return true;
	}
}

/* The body keeps its framing, and the server ends the connection after it. Nothing more of the job's is passed on. */
static void return_reply(struct atl_passage *p, char *part)
{
	ATL_AUTO(atl_buf) start = { 0 };
	ssize_t got;

	atl_buf_addf(&start, "HTTP/1.1 %d %s\r\n", p->server.head.status, p->server.head.reason);
	add_fields(&start, &p->server.head);
	atl_buf_add(&start, p->server.early.data, p->server.early.len);
	if (!atl_socket_send(p->client->fd, start.data, start.len))
		return;
	do
		got = atl_socket_receive(p->server.fd, part, ATL_HTTP_PART, atl_ticks_ms() + IDLE_MS);
	while (got > 0 && atl_socket_send(p->client->fd, part, (size_t)got));
}

void atl_proxy_relay(struct atl_passage *p, const char *rest)
{
	atl_autofree char *part = atl_alloc(ATL_HTTP_PART);

	/* A proxy that is the last stop of a TRACE sends it back, with the credentials. */
	if (p->upstream.credentials && !strcasecmp(p->client->head.method, "TRACE")) {
		atl_http_refuse(p->client, 405, "TRACE is not passed to the upstream proxy");
		return;
	}
	send_head(p, rest);
	if (!send_body(p, part) || !await_reply(p))
		return;
	if (p->upstream.host && p->server.head.status == 407)
		fail_upstream(p);
	else
		return_reply(p, part);
}
