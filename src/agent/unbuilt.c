/* Parts of agent.h that refuse until they are built. */
#include "atl/agent.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool atl_agent_shape(struct atl_task *draft, const struct atl_store *store, const struct atl_project *project,
		     struct atl_error *err)
{
	return !(draft->agent || draft->model || draft->lists[ATL_MCP].len) ||
	       atl_fail(err, ATL_E_UNSUPPORTED, "this atl knows no agents");
}
bool atl_agent_begin(struct atl_agent_run **out, struct atl_net *net, const struct atl_task *task,
		     const struct atl_store *store, const struct atl_project *project, struct atl_error *err)
{
	return atl_fail(err, ATL_E_UNSUPPORTED, "this atl knows no agents");
}
bool atl_agent_settle(struct atl_agent_run *run, struct atl_plan *plan, const struct atl_net *net, int home,
		      const char *notice, struct atl_error *err)
{
	return false;
}
cJSON *atl_agent_record(const struct atl_agent_run *run)
{
	return NULL;
}
void atl_agent_announce(const struct atl_agent_run *run, const struct atl_observer *observer)
{
}
bool atl_agent_is_headless(const struct atl_agent_run *run)
{
	return false;
}
bool atl_agent_has_hook(const struct atl_agent_run *run)
{
	return false;
}
void atl_agent_read(struct atl_buf *shown, struct atl_agent_run *run, const char *bytes, size_t len)
{
}
const char *atl_agent_is_doomed(const struct atl_agent_run *run)
{
	return NULL;
}
void atl_agent_tick(struct atl_agent_run *run)
{
}
const char *atl_agent_end(struct atl_agent_run *run)
{
	return NULL;
}
int64_t atl_agent_steps(const struct atl_agent_run *run)
{
	return 0;
}
void atl_agent_run_free_at(struct atl_agent_run **slot)
{
}
