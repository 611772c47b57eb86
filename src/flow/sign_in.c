/* Lets an agent sign in by itself, in a fence that reaches only its provider. */
#include "atl/agent/login.h"
#include "atl/task/lines.h"
#include "private.h"

enum { SIGN_IN_SECONDS = 15 * 60, MOST_REMARKS = 8 };

/* Remarks wait until the end, since the agent may be drawing on the terminal. */
static void note_trouble(void *remarks, const char *text)
{
	if (((struct atl_list *)remarks)->len < MOST_REMARKS)
		atl_list_add_once(remarks, text);
}

static bool note_refusal(void *remarks, const struct atl_refusal *refusal, struct atl_error *err)
{
	atl_autofree char *text = atl_format("refused while signing in: %s %s", refusal->kind, refusal->what);

	(void)err;
	note_trouble(remarks, text);
	return true;
}

struct signing {
	const struct atl_errand *errand;
	const struct atl_agent *agent;
};

static bool announce(void *context, const struct atl_fenced *fenced, struct atl_error *err)
{
	const struct signing *s = context;
	const struct atl_store *store = s->errand->store;
	const struct atl_list *hosts = &s->errand->net.hosts;
	const char *hint = atl_json_text(atl_json_get(s->agent->profile, "login"), "hint");
	atl_autofree char *names = atl_list_brief(hosts, hosts->len);

	(void)fenced;
	if (!atl_login_start(store, s->agent, err))
		return false;
	atl_tell(store->observer, ATL_EVENT_NOTE, "%s signs in inside a fence that reaches %s%s", s->agent->name,
		 hosts->len ? "only " : "no host", hosts->len ? names : "");
	atl_tell(store->observer, ATL_EVENT_NOTE, "%s",
		 *hint ? hint : "It cannot start your browser. Open the address that it shows yourself.");
	return true;
}

static bool prepare(struct atl_errand *e, const struct atl_agent *agent, const struct atl_pin *pin,
		    const struct atl_setting *setting, struct atl_error *err)
{
	const cJSON *section = atl_json_get(agent->profile, "login");
	uint16_t callback = (uint16_t)atl_json_int(section, "callback");

	e->task.seconds = SIGN_IN_SECONDS;
	e->task.publish = (struct atl_ports){ { callback }, callback != 0 };
	atl_json_list(&e->net.hosts, section, "hosts");
	if (!atl_hard_lines_load(&e->task, e->store, setting->project, err) ||
	    !atl_errand_prepare(e, setting, pin, err))
		return false;
	atl_list_extend(&e->net.lines, &e->task.lines.hosts);
	e->plan.any_listen = *atl_json_text(section, "callback");
	/* A browser in the fence would reach nothing, and one for the terminal would hide the address. */
	atl_variable_set(&e->plan.env, "BROWSER", "true");
	atl_json_list(&e->plan.argv, section, "command");
	return atl_login_prepare(&e->plan, agent, e->home, err);
}

static bool check_ending(const struct atl_ending *ending, const char *agent, struct atl_error *err)
{
	if (ending->failure[0])
		atl_error_set(err, ATL_E_JOB_FAILED, "%s", ending->failure);
	else if (ending->exec_errno)
		atl_error_set(err, ATL_E_JOB_FAILED, "cannot run %s: %s", agent, strerror(ending->exec_errno));
	else if (ending->limit || ending->signal)
		atl_error_set(err, ATL_E_JOB_FAILED, "%s was stopped", agent);
	else if (ending->exit)
		atl_error_set(err, ATL_E_JOB_FAILED, "%s exited with %d", agent, ending->exit);
	else
		return true;
	atl_error_prefix(err, "no new login was kept");
	return atl_next(err, "Run `atl login %s` again, and finish within %d minutes.", agent, SIGN_IN_SECONDS / 60);
}

bool atl_sign_in(const struct atl_agent *agent, const struct atl_list *more, int output, const struct atl_store *store,
		 const struct atl_setting *setting, struct atl_error *err)
{
	ATL_AUTO(atl_pin) pin = { 0 };
	ATL_AUTO(atl_errand) e = ATL_ERRAND_INIT(store);
	ATL_AUTO(atl_list) remarks = { 0 };
	struct atl_ending ending;

	if (!atl_login_check(agent, err) || !atl_pin_take(&pin, agent, NULL, store, setting->project, err) ||
	    !prepare(&e, agent, &pin, setting, err))
		return false;
	atl_list_extend(&e.plan.argv, more);
	struct atl_channel channel = { .task = &e.task, .plan = &e.plan, .copy = &e.copy };
	const struct atl_services services = { .net = &e.net,
					       .gates = &e.gates,
					       .channel = &channel,
					       .refused = note_refusal,
					       .troubled = note_trouble,
					       .context = &remarks };
	const struct atl_supervision supervision = { .plan = &e.plan,
						     .output = output,
						     .job_dir = -1,
						     .alive = e.marker,
						     .ready = announce,
						     .context = &(struct signing){ &e, agent },
						     .services = e.net.door || e.gates.len ? &services : NULL };

	if (!atl_supervise(&ending, &supervision, err))
		return false;
	atl_each (remark, &remarks)
		atl_tell(store->observer, ATL_EVENT_WARNING, "%s", *remark);
	return check_ending(&ending, agent->name, err) && atl_login_keep(store, agent, e.home, err);
}
