/* Parts of net.h that refuse until they are built. */
#include "atl/net.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool atl_net_set_proxy(struct atl_plan *plan, const struct atl_net *net, int shims, struct atl_error *err)
{
	return atl_fail(err, ATL_E_UNSUPPORTED, "this atl has no proxy");
}
void atl_tidings_release(struct atl_tidings *tidings)
{
}
bool atl_porter_start(struct atl_porter *out, const struct atl_net *net, const struct atl_gates *gates,
		      struct atl_error *err)
{
	return atl_fail(err, ATL_E_UNSUPPORTED, "this atl has no proxy");
}
bool atl_porter_hear(struct atl_tidings *out, struct atl_porter *porter)
{
	return false;
}
void atl_porter_answer(struct atl_porter *porter, int64_t id, const cJSON *answer)
{
}
void atl_porter_dismiss(struct atl_porter *porter)
{
}
void atl_porter_release(struct atl_porter *porter)
{
}
void atl_porter_resume(int argc, char **argv)
{
}
