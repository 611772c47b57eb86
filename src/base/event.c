#include "atl/base/event.h"

#include "atl/base/buf.h"

void atl_emit(const struct atl_observer *observer, const struct atl_event *event)
{
	if (observer)
		observer->see(observer->context, event);
}

void atl_tell(const struct atl_observer *observer, enum atl_event_kind kind, const char *format, ...)
{
	ATL_AUTO(atl_buf) text = { 0 };
	va_list args;

	va_start(args, format);
	atl_buf_addv(&text, format, args);
	va_end(args);
	atl_emit(observer, &(struct atl_event){ .kind = kind, .text = text.data });
}

void atl_progress(const struct atl_observer *observer, const char *work, uint64_t done, uint64_t total)
{
	atl_emit(observer,
		 &(struct atl_event){ .kind = ATL_EVENT_PROGRESS, .text = work, .done = done, .total = total });
}
