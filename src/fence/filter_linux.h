/* A seccomp filter under construction: all is allowed but what its rules name. */
#ifndef ATL_FENCE_FILTER_LINUX_H
#define ATL_FENCE_FILTER_LINUX_H

#include <seccomp.h>

#include "linux.h"

struct atl_filter {
	scmp_filter_ctx context;
	int errnum; /* of the first rule that could not be added */
};

/* The kernel reads most arguments as 32 bits, so a test for equality must not look at the rest. */
#define ATL_ARG_BITS(n, mask, value) SCMP_CMP(n, SCMP_CMP_MASKED_EQ, (uint32_t)(mask), (uint32_t)(value))
#define ATL_ARG_IS(n, value) ATL_ARG_BITS(n, UINT32_MAX, value)
#define ATL_ARG_NOT(n, value) SCMP_CMP(n, SCMP_CMP_NE, value, 0)
#define ATL_ARG_ABOVE(n, value) SCMP_CMP(n, SCMP_CMP_GT, value, 0)

/* Calls that are newer than these rules do not exist, as far as the job can tell. */
enum { ATL_LAST_CALL = 456 };

/* Negative if this processor has no such call; __NR_SCMP_ERROR if nobody knows it. */
int atl_call_number(const char *name);

struct atl_filter atl_filter_new(void);
/* Names are separated by spaces. Those that this processor lacks are passed over; one that nobody knows fails. */
void atl_filter_add(struct atl_filter *filter, uint32_t action, const char *names, unsigned count,
		    const struct scmp_arg_cmp *tests);
#define atl_filter_all(filter, action, names) atl_filter_add(filter, action, names, 0, NULL)
#define atl_filter_if(filter, action, names, ...)                                                                      \
	atl_filter_add(filter, action, names, ATL_COUNT(((const struct scmp_arg_cmp[]){ __VA_ARGS__ })),               \
		       (const struct scmp_arg_cmp[]){ __VA_ARGS__ })
/* Gives what the seccomp call gives: 0, a listener, or -1 with errno set. */
int atl_filter_load(struct atl_filter *filter, unsigned flags);
void atl_filter_release(struct atl_filter *filter);

#endif
