/* A task's secrets: variables whose values the job uses without holding them. */
#include "private.h"

bool atl_secrets_add(struct atl_list *secrets, const char *text, struct atl_error *err)
{
	(void)err;
	atl_list_add_once(secrets, text);
	return true;
}
