/* The plan as lines of words. Its digest goes into the ledger. */
#include <inttypes.h>

#include "private.h"

static void add_line(struct atl_buf *out, const char *kind, const char *text)
{
	atl_buf_addf(out, "%s ", kind);
	atl_buf_add_percent(out, text);
	atl_buf_addc(out, '\n');
}

static void add_lines(struct atl_buf *out, const char *kind, const struct atl_list *list)
{
	atl_each (text, list)
		add_line(out, kind, *text);
}

static void add_ports(struct atl_buf *out, const char *kind, const struct atl_ports *ports)
{
	for (size_t i = 0; i < ports->len; i++)
		atl_buf_addf(out, "%s %u\n", kind, (unsigned)ports->at[i]);
}

void atl_plan_text(struct atl_buf *out, const struct atl_plan *plan)
{
	atl_buf_addf(out, "atl.plan/1\ntier %s\nuser %u %u\nseconds %" PRId64 "\n", atl_tier_name(plan->tier),
		     (unsigned)plan->owner.uid, (unsigned)plan->owner.gid, plan->seconds);
	atl_buf_addf(out, "processes %" PRIu64 "\nmemory %" PRIu64 "\ndisk %" PRIu64 "\nfile %" PRIu64 "\n",
		     plan->budget.processes, plan->budget.memory, plan->budget.disk, plan->budget.file);
	add_line(out, plan->read_only ? "read-only-copy" : "copy", plan->tree);
	add_line(out, "home", plan->home);
	add_line(out, "tmp", plan->tmp);
	add_lines(out, "annex", &plan->annexes);
	add_line(out, "start-in", plan->cwd);
	add_lines(out, "system", &plan->system);
	atl_each (mount, &plan->mounts)
		add_line(out, atl_list_has(&plan->named, *mount) ? "mount" : "toolchain", *mount);
	add_lines(out, "device", &plan->devices);
	add_lines(out, "closed", &plan->closed);
	add_lines(out, "protect", &plan->protect);
	add_ports(out, "port", &plan->ports);
	add_ports(out, "listen", &plan->listen);
	add_ports(out, "publish", &plan->publish);
	add_ports(out, "reserved", &plan->reserved);
	if (plan->door)
		atl_buf_addf(out, "door %u\n", (unsigned)plan->door);
	add_lines(out, "host", &plan->hosts);
	atl_each (variable, &plan->env)
		atl_buf_addf(out, "variable %.*s\n", (int)strcspn(*variable, "="), *variable);
	add_lines(out, "argument", &plan->argv);
}
