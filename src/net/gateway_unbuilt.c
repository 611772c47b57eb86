/* The gateway refuses until it is built. */
#include "porter.h"

void atl_gateway_start(const struct atl_orders *orders)
{
	(void)orders;
}

void atl_gateway_serve(const struct atl_orders *orders, const struct atl_route *route, const char *rest,
		       struct atl_http *http)
{
	(void)orders, (void)route, (void)rest;
	atl_http_refuse(http, 501, "this atl has no gateway");
}

void atl_gateway_dismiss(void)
{
}
