/* The porter's connections to the world. Failures set errno, or say why in words. */
#ifndef ATL_NET_DIAL_H
#define ATL_NET_DIAL_H

#include "atl/task/hosts.h"

struct atl_addresses {
	struct atl_address *at;
	size_t len, cap;
};

void atl_addresses_release(struct atl_addresses *addresses);
/* Gives NULL, or why there is no address. */
const char *atl_resolve(struct atl_addresses *out, const struct atl_host *host);
/* True if one of this machine's interfaces has the address, or if that cannot be found out. */
bool atl_address_is_own(const struct atl_address *address);
/* Connects to the first of the addresses that answers. Gives a prepared socket, or -1. */
int atl_dial(const struct atl_addresses *addresses, uint16_t port);
/* Connects a socket that was made elsewhere. */
bool atl_dial_with(int fd, const struct atl_address *address, uint16_t port);

#endif
