/* Limits that no kernel call can hold for a whole job. The keeper looks at them a few times a second. */
#include <sys/statvfs.h>
#include <unistd.h>

#include "linux.h"

#define GB 1000000000ULL

struct tally {
	uint64_t processes, pages;
};

/* Pages that are backed by files can be given back, and are shared. */
static void count_process(void *context, const struct atl_process *process)
{
	ATL_AUTO(atl_buf) text = { 0 };
	struct tally *tally = context;
	struct atl_error ignored;
	uint64_t resident, shared;

	tally->processes++;
	if (!atl_read_file(&text, process->dir, "statm", 256, &ignored))
		return;
	char *rest = text.data;

	if (atl_split(&rest, ' ') && atl_parse_number(&resident, atl_split(&rest, ' '), 10) &&
	    atl_parse_number(&shared, atl_split(&rest, ' '), 10) && resident > shared)
		tally->pages += resident - shared;
}

static uint64_t free_bytes(const char *path)
{
	struct statvfs fs;

	return statvfs(path, &fs) == 0 ? (uint64_t)fs.f_bavail * fs.f_frsize : 0;
}

static uint64_t used_bytes(const char *path)
{
	struct statvfs fs;

	return statvfs(path, &fs) == 0 ? (uint64_t)(fs.f_blocks - fs.f_bfree) * fs.f_frsize : 0;
}

/* Walking is slow, so it is done only when the disk has lost enough for the job to be over its limit. */
static bool over_disk(struct atl_usage *usage, const struct atl_plan *plan)
{
	const char *folders[] = { plan->tree, plan->home, plan->tmp, plan->shm };
	uint64_t now = free_bytes(plan->tree);
	uint64_t total = 0;

	usage->lost += now < usage->spare ? usage->spare - now : 0;
	usage->spare = now;
	if (usage->written + usage->lost <= plan->budget.disk)
		return false;
	for (size_t i = 0; i < ATL_COUNT(folders); i++) {
		atl_autoclose int dir = open(folders[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		total += atl_tree_size(dir, usage->since);
	}
	usage->written = total;
	usage->lost = 0;
	return total > plan->budget.disk;
}

struct atl_usage atl_usage_start(const struct atl_plan *plan)
{
	struct atl_usage usage = { .spare = free_bytes(plan->tree) };

	clock_gettime(CLOCK_REALTIME, &usage.since);
	return usage;
}

enum atl_limit atl_usage_check(struct atl_usage *usage, const struct atl_plan *plan)
{
	struct tally tally = { 0 };

	atl_processes_each(count_process, &tally);
	if (tally.processes > plan->budget.processes)
		return ATL_LIMIT_PROCESSES;
	uint64_t memory = tally.pages * (uint64_t)sysconf(_SC_PAGESIZE);

	/* There, these two are file systems of the job's own, in memory. */
	if (plan->tier == ATL_NAMESPACES)
		memory += used_bytes(plan->tmp) + used_bytes(plan->shm);
	if (memory > plan->budget.memory)
		return ATL_LIMIT_MEMORY;
	return over_disk(usage, plan) ? ATL_LIMIT_DISK : ATL_LIMIT_NONE;
}

/* The defaults leave the machine room to go on working. */
struct atl_budget atl_default_budget(const char *work)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), disk = free_bytes(work);

	return (struct atl_budget){ .processes = 8192,
				    .memory = memory / 10 * 9,
				    .disk = !disk || disk > 256 * GB ? 256 * GB
					    : disk > 2 * GB	     ? (disk / GB - 1) * GB
								     : disk / 10 * 9,
				    .file = 64 * GB };
}
