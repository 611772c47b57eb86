#include "atl/task/asks.h"

bool atl_asks_of(cJSON **out, const struct atl_store *store, const struct atl_job *job, struct atl_error *err)
{
	(void)store, (void)job, (void)err;
	*out = atl_json_array();
	return true;
}
