/* Limits that no kernel call can hold for a whole job. The keeper looks at them a few times a second. */
#include <sys/statvfs.h>
#include <unistd.h>

#include "linux.h"

#define GB 1000000000ULL

struct tally {
	uint64_t tasks, resident, anonymous, shared; /* memory in kB */
};

static uint64_t fact(const struct atl_process *process, const char *file, const char *label)
{
	long value = atl_process_fact(process->dir, file, label, 10);

	return value > 0 ? (uint64_t)value : 0;
}

static void count_roughly(void *context, const struct atl_process *process)
{
	struct tally *tally = context;

	tally->tasks += fact(process, "status", "Threads:");
	tally->resident += fact(process, "status", "VmRSS:");
}

/* This counts a page once however many processes share it, and leaves out those that files can give back. It is slow.
 */
static void count_exactly(void *context, const struct atl_process *process)
{
	struct tally *tally = context;
	bool readable = atl_process_fact(process->dir, "smaps_rollup", "Pss_Anon:", 10) >= 0;

	tally->anonymous += readable ? fact(process, "smaps_rollup", "Pss_Anon:") : fact(process, "status", "RssAnon:");
	tally->shared += fact(process, "smaps_rollup", "Pss_Shmem:");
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
bool atl_usage_over_disk(struct atl_usage *usage, const struct atl_plan *plan)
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

	clock_gettime(CLOCK_REALTIME_COARSE, &usage.since);
	return usage;
}

static bool over_memory(struct tally *tally, const struct atl_plan *plan)
{
	/* On that tier, these two are file systems of the job's own, in memory. */
	uint64_t files = plan->tier == ATL_NAMESPACES ? used_bytes(plan->tmp) + used_bytes(plan->shm) : 0;

	if (tally->resident * 1024 + files <= plan->budget.memory)
		return false;
	atl_processes_each(count_exactly, tally);
	return tally->anonymous * 1024 + (files > tally->shared * 1024 ? files : tally->shared * 1024) >
	       plan->budget.memory;
}

enum atl_limit atl_usage_check(struct atl_usage *usage, const struct atl_plan *plan)
{
	struct tally tally = { 0 };

	atl_processes_each(count_roughly, &tally);
	if (tally.tasks > plan->budget.processes)
		return ATL_LIMIT_PROCESSES;
	if (over_memory(&tally, plan))
		return ATL_LIMIT_MEMORY;
	return atl_usage_over_disk(usage, plan) ? ATL_LIMIT_DISK : ATL_LIMIT_NONE;
}

/* The defaults leave the machine room to go on working, and atl room to freeze a copy of all that was written. */
struct atl_budget atl_default_budget(const char *work)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), disk = free_bytes(work);

	return (struct atl_budget){ .processes = 8192,
				    .memory = memory / 10 * 9,
				    .disk = !disk || disk > 640 * GB ? 256 * GB
					    : disk > 10 * GB	     ? disk / GB * 2 / 5 * GB
								     : disk / 5 * 2,
				    .file = 64 * GB };
}
