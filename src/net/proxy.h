/* What the proxy's files share. */
#ifndef ATL_NET_PROXY_H
#define ATL_NET_PROXY_H

#include "atl/task/hosts.h"
#include "porter.h"

#define ATL_PROXY_USER "atl"

/* A granted request, with its connection to the host or to a company's proxy. */
struct atl_passage {
	struct atl_http *client;
	struct atl_http server;
	struct atl_host host;
	struct atl_upstream upstream;
	struct atl_list lines;
	bool asks;
};

/* Tells both the job and the user. */
void atl_proxy_fail(const struct atl_passage *p, const char *why);
void atl_proxy_tunnel(struct atl_passage *p);
/* `rest` is what follows the host in the URL. */
void atl_proxy_relay(struct atl_passage *p, const char *rest);

#endif
