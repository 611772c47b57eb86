#include "outfit.h"

bool atl_ask_about(struct atl_outfit *o, const struct atl_refusal *refusal, struct atl_error *err)
{
	(void)o, (void)refusal, (void)err;
	return true;
}

cJSON *atl_note_asked(void *outfit, const cJSON *request)
{
	(void)outfit, (void)request;
	return atl_json_object();
}

cJSON *atl_note_answered(void *outfit)
{
	(void)outfit;
	return atl_json_object();
}

bool atl_ask_about_holds(const struct atl_store *store, const struct atl_job *job, const struct atl_change *change,
			 struct atl_error *err)
{
	(void)store, (void)job, (void)change, (void)err;
	return true;
}
