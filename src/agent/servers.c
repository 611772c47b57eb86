/* Tool servers (MCP): only those that the task names start, and they start inside the fence. */
#include "private.h"

enum { MOST_PROJECT_SETTINGS = 1 << 20, MOST_UNWANTED = 100 };

struct search {
	struct atl_agent_run *run;
	struct atl_list known;
};

static void add_words(struct atl_list *out, const cJSON *item)
{
	if (cJSON_IsString(item))
		atl_list_add(out, item->valuestring);
	atl_json_each (word, item)
		add_words(out, word);
}

static bool admit(struct atl_agent_run *run, const cJSON *entry, const char *path, struct atl_error *err)
{
	ATL_AUTO(atl_buf) line = { 0 };
	struct atl_server *server = atl_push(&run->servers);
	const cJSON *env = atl_json_get(entry, atl_json_get(entry, "env") ? "env" : "environment");

	server->name = atl_strdup(entry->string);
	server->env = cJSON_IsObject(env) ? cJSON_Duplicate(env, true) : NULL;
	add_words(&server->command, atl_json_get(entry, "command"));
	if (!server->command.len) {
		atl_error_set(err, ATL_E_UNSUPPORTED, "the tool server %s in %s has no command", server->name, path);
		return atl_next(err, "--mcp starts a program inside the fence. It cannot admit a remote server.");
	}
	add_words(&server->command, atl_json_get(entry, "args"));
	atl_each (word, &server->command)
		atl_buf_addf(&line, "%s ", *word);
	if (!atl_server_text_is_secret(atl_buf_text(&line)))
		return true;
	atl_error_set(err, ATL_E_INPUT, "the command of the tool server %s in %s seems to hold a secret", server->name,
		      path);
	return atl_next(err, "Move it to the server's \"env\", and name that variable with --env.");
}

static bool search_list(struct search *s, const cJSON *servers, const char *path, struct atl_error *err)
{
	atl_json_each (entry, servers) {
		bool wanted = entry->string && atl_list_has(&s->run->task->lists[ATL_MCP], entry->string);

		if (!entry->string || (!wanted && s->known.len >= MOST_UNWANTED) ||
		    atl_list_has(&s->known, entry->string))
			continue;
		atl_list_add(&s->known, entry->string);
		if (!wanted)
			atl_list_take(&s->run->left_out, atl_format("tool server %s", entry->string));
		else if (!admit(s->run, entry, path, err))
			return false;
	}
	return true;
}

/* A default does not count: a profile hides these files only so that the agent does not act on them by itself. */
static bool is_withheld(const struct atl_task *task, const char *name)
{
	ATL_AUTO(atl_rules) rules;

	atl_rules_init(&rules, task);
	struct atl_standing standing = atl_rules_judge(&rules, name, false);

	return standing.hidden || !standing.readable;
}

/* A job may have written it, so no link is followed. */
static bool read_in_project(cJSON **out, struct atl_agent_run *run, const char *name, struct atl_error *err)
{
	ATL_AUTO(atl_buf) bytes = { 0 };
	struct stat st;

	if (is_withheld(run->task, name))
		return true;
	atl_autoclose int root = open(run->project->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	atl_autoclose int dir = atl_open_parent(root, name);
	atl_autoclose int fd = dir < 0 ? -1 : atl_open_file(&st, dir, atl_path_base(name));

	if (fd >= 0)
		return atl_read_fd(&bytes, fd, MOST_PROJECT_SETTINGS, name, err) &&
		       atl_settings_parse(out, &bytes, name, err);
	if (dir >= 0 && atl_exists(dir, atl_path_base(name)))
		atl_list_take(&run->left_out, atl_format("%s (a link, or unreadable)", name));
	return true;
}

static bool read_source(cJSON **out, struct atl_agent_run *run, const char *source, const char *name, const char *path,
			struct atl_error *err)
{
	if (atl_streq(source, "project"))
		return read_in_project(out, run, name, err);
	return atl_own_is_swayed(run, path) || atl_own_is_barred(run, path) || atl_settings_read(out, path, err);
}

/* Settings that cannot be read matter only if a server is wanted. */
static bool search_in(struct search *s, const char *folder, const char *source, struct atl_error *err)
{
	const cJSON *mcp = atl_json_get(s->run->agent.profile, "mcp");
	const char *at = atl_json_text(mcp, "at");

	atl_json_each (name, atl_json_get(mcp, source)) {
		atl_autofree char *path = folder ? atl_path_join(folder, name->valuestring) : NULL;
		atl_autojson *settings = NULL;

		if (path && !read_source(&settings, s->run, source, name->valuestring, path, err) &&
		    s->run->task->lists[ATL_MCP].len)
			return false;
		const cJSON *projects = atl_json_get(settings, atl_json_text(mcp, "by_project"));

		if (!search_list(s, atl_json_get(atl_json_get(projects, s->run->project->path), at), path, err) ||
		    !search_list(s, atl_json_get(settings, at), path, err))
			return false;
	}
	return true;
}

static bool search_all(struct search *s, struct atl_error *err)
{
	atl_autofree char *folder = atl_own_folder(s->run);
	atl_autofree char *home = atl_home();

	/* The user's come first, so that a project cannot put its own under a name that they trust. */
	if (!search_in(s, folder, "user", err) || !search_in(s, home, "home", err) ||
	    !search_in(s, s->run->project->path, "project", err))
		return false;
	atl_each (name, &s->run->task->lists[ATL_MCP]) {
		atl_autofree char *all = atl_list_brief(&s->known, 10);

		if (atl_list_has(&s->known, *name))
			continue;
		atl_error_set(err, ATL_E_NOT_FOUND,
			      "neither your settings for %s nor the project's have a tool server \"%s\"",
			      s->run->agent.name, *name);
		return s->known.len
			       ? atl_next(err, "They have: %.400s.", all)
			       : atl_next(err, "Add it to settings that the task does not hide, or leave out --mcp.");
	}
	return true;
}

bool atl_servers_find(struct atl_agent_run *run, struct atl_error *err)
{
	struct search s = { .run = run };
	bool found = search_all(&s, err);

	atl_list_release(&s.known);
	return found;
}

/* A variable that the task names gets the job's value, or else that of the settings, secret or not. */
static void put_variables(cJSON *out, struct atl_agent_run *run, const struct atl_server *server,
			  const struct atl_plan *plan)
{
	atl_json_each (item, server->env) {
		bool asked = atl_list_has(&run->task->lists[ATL_ENV], item->string);
		const char *given = asked ? atl_variable_get(&plan->env, item->string) : NULL;

		if (!cJSON_IsString(item))
			continue;
		if (asked || !(atl_variable_is_secret(item->string, item->valuestring) ||
			       atl_server_text_is_secret(item->valuestring)))
			atl_json_put_text(out, item->string, given ? given : item->valuestring);
		else
			atl_list_take(&run->left_out,
				      atl_format("%s of the tool server %s (see --env)", item->string, server->name));
	}
}

cJSON *atl_servers_settings(struct atl_agent_run *run, const struct atl_plan *plan)
{
	const cJSON *entry = atl_json_get(atl_json_get(run->agent.profile, "mcp"), "entry");
	cJSON *settings = atl_json_object();

	atl_each (server, &run->servers) {
		atl_autojson *values = atl_json_object();
		cJSON *args = atl_json_put(values, "server_args", atl_json_array());

		atl_each (word, &server->command) {
			const char *inside = **word == '/' ? atl_path_below(*word, plan->original) : NULL;
			atl_autofree char *text = inside ? atl_path_join(plan->tree, inside) : atl_strdup(*word);
			bool first = word == server->command.at;

			atl_json_put_text(first ? values : args, first ? "server_program" : NULL, text);
		}
		put_variables(atl_json_put(values, "server_env", atl_json_object()), run, server, plan);
		atl_json_put(settings, server->name, atl_template_fill(entry, values));
	}
	return settings;
}
