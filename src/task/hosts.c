/* The hosts that a task grants. */
#include "private.h"

bool atl_hosts_add(struct atl_list *hosts, const char *text, struct atl_error *err)
{
	(void)err;
	atl_list_add_once(hosts, text);
	return true;
}
