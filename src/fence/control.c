/* The supervisor's side of a fenced job. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "private.h"

void atl_fence_start(const struct atl_fenced *fenced)
{
	atl_message_send(fenced->control, &(struct atl_message){ .kind = ATL_MSG_PROCEED }, -1);
}

void atl_fence_signal(const struct atl_fenced *fenced, int signal, int grace_ms)
{
	const struct atl_message message = { .kind = ATL_MSG_SIGNAL, .signal = signal, .grace_ms = grace_ms };

	atl_message_send(fenced->control, &message, -1);
}

struct atl_news atl_fence_hear(const struct atl_fenced *fenced)
{
	struct atl_message message;

	if (atl_message_receive(&message, NULL, fenced->control) && message.kind == ATL_MSG_NEWS)
		return message.news;
	return (struct atl_news){ ATL_NEWS_LOST, 0 };
}

void atl_fenced_release(struct atl_fenced *fenced)
{
	atl_close(&fenced->control);
	while (fenced->keeper > 0 && waitpid(fenced->keeper, NULL, 0) < 0 && errno == EINTR)
		continue;
	fenced->keeper = 0;
	atl_close(&fenced->terminal);
}

bool atl_fence_try(enum atl_tier tier, const char *state, const char *work, struct atl_error *err)
{
	ATL_AUTO(atl_plan) plan = { 0 };
	ATL_AUTO(atl_fenced) fenced = ATL_FENCED_INIT;
	atl_autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const struct atl_streams streams = { .fds = { null, null, null } };

	if (null < 0)
		return atl_fail_errno(err, ATL_E_FENCE, "cannot open /dev/null");
	atl_plan_init(&plan, tier, NULL, state, work);
	return atl_fence_spawn(&fenced, &plan, &streams, -1, err);
}
