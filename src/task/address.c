/* Addresses, and which of them lie on the public internet. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "atl/task/hosts.h"

enum { V4_AT = 12 };

struct range {
	uint8_t prefix[16];
	int bits;
	const char *class;
};

/* In each table, the first range that holds an address decides. */
static const struct range v4_ranges[] = {
	{ { 127 }, 8, "loopback" },
	{ { 10 }, 8, "private" },
	{ { 172, 16 }, 12, "private" },
	{ { 192, 168 }, 16, "private" },
	{ { 100, 64 }, 10, "private" }, /* carriers' NAT, and many VPNs */
	{ { 169, 254 }, 16, "link-local" },
	{ { 168, 63, 129, 16 }, 32, "reserved" }, /* Azure's services for its own machines */
	{ { 0 }, 8, "reserved" },
	{ { 192, 0, 0 }, 24, "reserved" },
	{ { 192, 0, 2 }, 24, "reserved" },
	{ { 192, 88, 99 }, 24, "reserved" },
	{ { 198, 18 }, 15, "reserved" },
	{ { 198, 51, 100 }, 24, "reserved" },
	{ { 203, 0, 113 }, 24, "reserved" },
	{ { 224 }, 3, "reserved" }, /* multicast, future use and broadcast */
	{ { 0 }, 0, NULL },
};

static const struct range v6_ranges[] = {
	{ { [15] = 1 }, 128, "loopback" },
	{ { 0xfc }, 7, "private" },
	{ { 0xfe, 0x80 }, 10, "link-local" },
	{ { 0x20, 0x01 }, 23, "reserved" }, /* Teredo and other protocols */
	{ { 0x20, 0x01, 0x0d, 0xb8 }, 32, "reserved" },
	{ { 0x3f, 0xff }, 20, "reserved" },
	{ { 0x20 }, 3, NULL },
	{ { 0 }, 0, "reserved" },
};

/* Each of these is followed by the IPv4 address to which it leads. */
static const struct range mapped = { { [10] = 0xff, 0xff }, 96, NULL }, nat64 = { { 0, 0x64, 0xff, 0x9b }, 96, NULL },
			  six_to_four = { { 0x20, 0x02 }, 16, NULL };

static bool holds(const struct range *range, const uint8_t *bytes)
{
	for (int bit = 0; bit < range->bits; bit++)
		if ((range->prefix[bit / 8] ^ bytes[bit / 8]) & (0x80 >> bit % 8))
			return false;
	return true;
}

static const char *class_in(const struct range *table, const uint8_t *bytes)
{
	while (!holds(table, bytes))
		table++;
	return table->class;
}

const char *atl_address_class(const struct atl_address *address)
{
	const struct range *carriers[] = { &mapped, &nat64, &six_to_four };

	for (size_t i = 0; i < ATL_COUNT(carriers); i++)
		if (holds(carriers[i], address->bytes))
			return class_in(v4_ranges, address->bytes + carriers[i]->bits / 8);
	return class_in(v6_ranges, address->bytes);
}

bool atl_address_is_v4(const struct atl_address *address)
{
	return holds(&mapped, address->bytes);
}

struct atl_address atl_address_loopback(int family)
{
	return family == AF_INET ? (struct atl_address){ { [10] = 0xff, 0xff, 127, 0, 0, 1 } }
				 : (struct atl_address){ { [15] = 1 } };
}

struct atl_host atl_host_at(const struct atl_address *address, uint16_t port)
{
	struct atl_host host = { .port = port, .is_address = true, .address = *address };
	bool v4 = atl_address_is_v4(address);

	inet_ntop(v4 ? AF_INET : AF_INET6, address->bytes + (v4 ? V4_AT : 0), host.name, sizeof(host.name));
	return host;
}

/* Some systems let inet_pton take leading zeros, which others read as octal, and zones. */
bool atl_address_parse(struct atl_address *out, const char *text)
{
	*out = atl_address_loopback(AF_INET);
	if (strchr(text, ':'))
		return !strchr(text, '%') && inet_pton(AF_INET6, text, out->bytes) == 1;
	return inet_pton(AF_INET, text, out->bytes + V4_AT) == 1 && atl_streq(atl_host_at(out, 0).name, text);
}
