#include "atl/agent/channel.h"

cJSON *atl_channel_answer(struct atl_refusal *refusal, struct atl_channel *channel, const cJSON *request)
{
	cJSON *answer = atl_json_object();

	(void)refusal, (void)channel, (void)request;
	atl_json_put_text(answer, "error", "there is no such request");
	return answer;
}
