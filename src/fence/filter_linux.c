#include "filter_linux.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From 424 on, a call has the same number on every processor. */
enum { FCHMODAT2 = 452, MSEAL = 462 };

static const struct sock_filter prelude[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MSEAL, 2, 0),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, ATL_LAST_CALL, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

int atl_call_number(const char *name)
{
	return atl_streq(name, "fchmodat2") ? FCHMODAT2 : seccomp_syscall_resolve_name(name);
}

struct atl_filter atl_filter_new(void)
{
	struct atl_filter filter = { seccomp_init(SCMP_ACT_ALLOW), 0 };

	filter.errnum = filter.context
				? -seccomp_attr_set(filter.context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
				: ENOMEM;
	return filter;
}

void atl_filter_add(struct atl_filter *filter, uint32_t action, const char *names, unsigned count,
		    const struct scmp_arg_cmp *tests)
{
	atl_autofree char *words = atl_strdup(names);

	for (char *rest = words, *name; !filter->errnum && (name = atl_split(&rest, ' '));) {
		int number = atl_call_number(name);

		if (number == __NR_SCMP_ERROR)
			filter->errnum = ENOSYS;
		else if (number >= 0)
			filter->errnum = -seccomp_rule_add_array(filter->context, action, number, count, tests);
	}
}

int atl_filter_load(struct atl_filter *filter, unsigned flags)
{
	ATL_AUTO(atl_buf) code = { 0 };
	atl_autoclose int exported = memfd_create("filter", MFD_CLOEXEC);
	struct atl_error ignored;

	if (exported < 0)
		return -1;
	errno = filter->errnum ? filter->errnum : -seccomp_export_bpf(filter->context, exported);
	atl_buf_add(&code, prelude, sizeof(prelude));
	if (errno || !atl_read_at(&code, exported, 0, (size_t)lseek(exported, 0, SEEK_END), &ignored))
		return -1;
	struct sock_fprog program = { (unsigned short)(code.len / sizeof(*prelude)), (struct sock_filter *)code.data };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

void atl_filter_release(struct atl_filter *filter)
{
	seccomp_release(filter->context);
}
