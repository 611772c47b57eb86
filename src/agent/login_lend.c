/* Lends a login to a job, takes back its renewed tokens, and passes those on to the other jobs. */
#include <unistd.h>

#include "login_private.h"

/* In the work folder, where no job can write: a link whose text is ID.AGENT. */
#define NOTE "login.lent"

/* A job must not be able to fill the ledger. Tokens are renewed about once an hour. */
enum { MOST_RENEWALS = 8, RENEWALS_MS = 10 * 60 * 1000 };

struct atl_login {
	const struct atl_store *store;
	cJSON *section;
	char *agent, *id, *job;
	int home;
	bool running, changed, turned_down;
	int renewals;
	int64_t counted_since;
};

void atl_login_free_at(struct atl_login **slot)
{
	struct atl_login *login = atl_take(slot);

	if (!login)
		return;
	cJSON_Delete(login->section);
	free(login->agent);
	free(login->id);
	free(login->job);
	atl_close(&login->home);
	free(login);
}

static struct atl_login *new_login(const struct atl_store *store, const char *agent)
{
	struct atl_login *login = atl_alloc(sizeof(*login));

	*login = (struct atl_login){ .store = store, .agent = atl_strdup(agent), .home = -1 };
	return login;
}

bool atl_login_begin(struct atl_login **out, struct atl_net *net, const struct atl_agent *agent,
		     const struct atl_store *store, struct atl_error *err)
{
	if (!atl_login_check(agent, err))
		return false;
	*out = new_login(store, agent->name);
	(*out)->section = cJSON_Duplicate(atl_json_get(agent->profile, "login"), true);
	atl_json_each (host, atl_json_get((*out)->section, "hosts"))
		atl_list_add_once(&net->hosts, host->valuestring);
	return true;
}

/* A tool may keep its settings in the same file. */
static char *laid_over(const cJSON *file, const cJSON *entry)
{
	atl_autojson *stored = atl_login_content(entry);
	atl_autojson *both = file ? cJSON_Duplicate(file, true) : atl_json_object();

	atl_json_each (item, stored)
		atl_json_put_copy(both, item->string, item);
	return atl_login_print(both);
}

bool atl_login_settle(struct atl_login *login, struct atl_plan *plan, int home, struct atl_error *err)
{
	atl_autojson *record = NULL;
	atl_autoclose int work = open(plan->work, O_RDONLY | O_DIRECTORY | O_CLOEXEC), logins = -1, lock = -1;

	if (!atl_login_open(&record, &logins, &lock, login->store, login->agent, err))
		return false;
	if (!record) {
		atl_error_set(err, ATL_E_NOT_READY, "the login of %s has just been forgotten", login->agent);
		return atl_next(err, "Sign in with `atl login %s`.", login->agent);
	}
	atl_json_each (entry, atl_json_get(record, "files")) {
		const char *path = atl_json_text(entry, "path");
		atl_autoclose int dir = atl_open_parent(home, path);
		int64_t written_ms;
		atl_autojson *file = atl_login_read(&written_ms, dir, atl_path_base(path));
		atl_autofree char *text = laid_over(file, entry);

		if (!atl_login_write(home, path, text, err))
			return false;
	}
	login->id = atl_strdup(atl_json_text(record, "id"));
	login->job = atl_strdup(atl_path_base(plan->work));
	login->home = atl_open_dir(home, "");
	login->running = true;
	atl_login_set_variables(plan, login->section);
	atl_autofree char *note = atl_format("%s.%s", login->id, login->agent);

	return atl_disk_symlink(note, work, NOTE, err);
}

static bool was_seen(const cJSON *entry, const cJSON *file)
{
	const struct atl_hex tokens = atl_login_tokens(entry, file);

	atl_json_each (seen, atl_json_get(entry, "seen"))
		if (atl_streq(cJSON_GetStringValue(seen), tokens.text))
			return true;
	return false;
}

/* Takes a file's tokens if they are new. True if the file is behind the stored one. */
static bool offer(struct atl_login *login, cJSON *entry, const cJSON *file, int64_t written_ms)
{
	atl_autojson *stored = atl_login_content(entry);
	atl_autojson *renewed = file ? atl_login_renew(entry, stored, file) : NULL;

	login->turned_down |= file && !renewed;
	/* A tool may blank its tokens once another job has used them up. */
	if (!renewed)
		return atl_login_compare(entry, file, stored) < 0;
	if (atl_streq(atl_login_tokens(entry, renewed).text, atl_login_tokens(entry, stored).text))
		return false;
	int order = atl_login_compare(entry, renewed, stored);

	if (was_seen(entry, renewed) || order < 0 || (!order && written_ms < atl_json_int(entry, "written_ms")))
		return true;
	atl_login_set_content(entry, renewed, written_ms);
	login->changed = true;
	return false;
}

/* The agent may renew at this very moment, so the file is swapped in, and what it displaced is looked at too. */
static void pass_on(struct atl_login *login, cJSON *entry, const cJSON *file, int dir, const char *name)
{
	struct atl_error ignored;
	atl_autofree char *text = laid_over(file, entry), *aside = NULL;
	int64_t written_ms = 0;

	if (atl_login_write_aside(&aside, dir, text, &ignored)) {
		bool swapped = atl_disk_rename(dir, aside, dir, name, ATL_RENAME_SWAP, &ignored);
		atl_autojson *displaced = swapped ? atl_login_read(&written_ms, dir, aside) : NULL;

		if (swapped)
			offer(login, entry, displaced, written_ms);
		else
			atl_disk_rename(dir, aside, dir, name, ATL_RENAME_OVER, &ignored);
	}
	atl_disk_remove(dir, aside, &ignored);
}

static bool exchange(struct atl_login *login, struct atl_error *err)
{
	atl_autojson *record = NULL;
	atl_autoclose int logins = -1, lock = -1;

	if (!atl_login_open(&record, &logins, &lock, login->store, login->agent, err))
		return false;
	const cJSON *entries = atl_json_get(record, "files");

	/* Since this job started, the user may have signed out, or in again. */
	if (!entries || !atl_streq(atl_json_text(record, "id"), login->id))
		return true;
	login->changed = false;
	for (cJSON *entry = entries->child; entry; entry = entry->next) {
		const char *path = atl_json_text(entry, "path");
		atl_autoclose int dir = atl_open_parent(login->home, path);
		int64_t written_ms = 0;
		atl_autojson *file = atl_login_read(&written_ms, dir, atl_path_base(path));

		if (offer(login, entry, file, written_ms) && login->running)
			pass_on(login, entry, file, dir, atl_path_base(path));
	}
	login->renewals += login->changed;
	return !login->changed || (atl_login_record(login->store, "login.renewed", login->agent, login->job, err) &&
				   atl_json_save(logins, login->agent, record, err));
}

/* A failure is met again, and told, when the job has ended. */
void atl_login_tick(struct atl_login *login)
{
	struct atl_error ignored;

	if (!login || !login->running)
		return;
	if (atl_ticks_ms() - login->counted_since > RENEWALS_MS) {
		login->counted_since = atl_ticks_ms();
		login->renewals = 0;
	}
	if (login->renewals < MOST_RENEWALS)
		exchange(login, &ignored);
}

void atl_login_return(const struct atl_store *store, const char *work_path)
{
	struct atl_error err;
	struct stat st;
	atl_autoclose int work = open(work_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	atl_autofree char *note = work < 0 ? NULL : atl_read_link(work, NOTE);
	char *agent = note, *id = atl_split(&agent, '.');

	if (!agent || fstat(work, &st) < 0 || st.st_uid != geteuid())
		return;
	__attribute__((cleanup(atl_login_free_at))) struct atl_login *login = new_login(store, agent);

	login->id = atl_strdup(id);
	login->job = atl_strdup(atl_path_base(work_path));
	login->home = atl_open_dir(work, ATL_WORK_HOME);
	if (!exchange(login, &err))
		atl_tell(store->observer, ATL_EVENT_WARNING, "the renewed login of %s is lost: %s", agent, err.message);
	else if (login->turned_down)
		atl_tell(store->observer, ATL_EVENT_WARNING,
			 "job %s left a login for %s that is malformed or another account's. Yours was not replaced",
			 login->job, agent);
}
