/* Hard lines for hosts. They are written as grants are, but one with no port covers every port. */
#ifndef ATL_NET_LINES_H
#define ATL_NET_LINES_H

#include "atl/net.h"
#include "atl/task/hosts.h"

#define ATL_BEHIND_A_LINE "is behind a hard line, which no grant crosses"

bool atl_lines_cover(const struct atl_list *lines, const struct atl_host *host);
/*
 * For a host that libcurl or a company's proxy will resolve. Only if its name is not covered and some line is an
 * address, the name is looked up here too. *out is the host or address that is covered.
 */
bool atl_lines_bar(struct atl_host *out, const struct atl_list *lines, const struct atl_host *host);
bool atl_lines_bar_route(struct atl_host *out, const struct atl_list *lines, const struct atl_route *route);

#endif
