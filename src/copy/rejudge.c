#include "private.h"

void atl_change_rejudge(struct atl_change *change, const struct atl_task *task)
{
	(void)change;
	(void)task;
}
