/* Locked tasks: tasks/FINGERPRINT.json, and in each project a head that points at a source's newest version. */
#include <errno.h>

#include "atl/task/asks.h"
#include "private.h"

#define SCHEMA "atl.task/1"

/* Case, Unicode form, spacing and punctuation do not make another client. */
static char *client_id(const char *name)
{
	atl_autofree char *folded = atl_text_fold(name);
	ATL_AUTO(atl_buf) bare = { 0 };
	size_t len = strlen(folded);

	for (size_t at = 0, used; at < len; at += used) {
		int32_t c = 0;

		used = atl_utf8_next(&c, folded + at, len - at);
		bool filler =
			c < 0x80 ? strchr(" \t.,'\"-_()", (int)c) != NULL : c == 0xa0 || (c >= 0x2000 && c <= 0x201f);

		if (!filler)
			atl_buf_add(&bare, folded + at, used);
	}
	return atl_strndup(atl_sha256_hex(bare.len ? bare.data : folded, bare.len ? bare.len : len).text, 16);
}

static void put_ports(cJSON *network, const char *key, const struct atl_ports *ports)
{
	cJSON *list = atl_json_put(network, key, atl_json_array());

	for (size_t i = 0; i < ports->len; i++)
		atl_json_put_int(list, NULL, ports->at[i]);
}

static void put_network(cJSON *network, const struct atl_task *draft)
{
	atl_json_put_list(network, "hosts", &draft->hosts);
	atl_json_put_list(network, "tools", &draft->tools);
	put_ports(network, "ports", &draft->ports);
	put_ports(network, "listen", &draft->listen);
	put_ports(network, "publish", &draft->publish);
}

static void get_ports(struct atl_ports *out, const cJSON *network, const char *key)
{
	atl_json_each (port, atl_json_get(network, key))
		if (out->len < ATL_MAX_PORTS)
			out->at[out->len++] = (uint16_t)port->valuedouble;
}

static void get_network(struct atl_task *out, const cJSON *network)
{
	atl_json_list(&out->hosts, network, "hosts");
	atl_json_list(&out->tools, network, "tools");
	get_ports(&out->ports, network, "ports");
	get_ports(&out->listen, network, "listen");
	get_ports(&out->publish, network, "publish");
}

static void put_items(cJSON *out, const char *key, const cJSON *items)
{
	atl_json_put(out, key, items ? cJSON_Duplicate(items, true) : atl_json_array());
}

static cJSON *get_items(const cJSON *task, const char *key)
{
	const cJSON *items = atl_json_get(task, key);

	return items && (items->child || cJSON_IsString(items)) ? cJSON_Duplicate(items, true) : NULL;
}

static void put_granted(cJSON *granted, const struct atl_task *task)
{
	atl_json_put_list(granted, "read", &task->granted_read);
	atl_json_put_list(granted, "change", &task->granted_change);
	atl_json_put_list(granted, "outside", &task->granted_outside);
	atl_json_put_list(granted, "hosts", &task->granted_hosts);
	put_ports(granted, "ports", &task->granted_ports);
}

static void get_granted(struct atl_task *out, const cJSON *granted)
{
	atl_json_list(&out->granted_read, granted, "read");
	atl_json_list(&out->granted_change, granted, "change");
	atl_json_list(&out->granted_outside, granted, "outside");
	atl_json_list(&out->granted_hosts, granted, "hosts");
	get_ports(&out->granted_ports, granted, "ports");
}

/* Adds all that the draft says, with the defaults spelt out. */
static void put_content(cJSON *out, const struct atl_task *draft)
{
	ATL_AUTO(atl_task) usual = { 0 };
	atl_autofree char *client = draft->client ? client_id(draft->client) : NULL;

	atl_json_put_text(out, "goal", draft->goal);
	atl_json_put_text(out, "client", draft->client);
	atl_json_put_text(out, "client_id", client);
	atl_json_put_text(out, "agent", draft->agent);
	atl_json_put_text(out, "model", draft->model);
	for (size_t i = 0; i < ATL_DEFAULT_HIDE; i++)
		atl_json_put_list(out, atl_task_list_names[i], &draft->lists[i]);
	if (draft->history == ATL_HISTORY_ALL)
		atl_json_put_text(out, "history", "all");
	else
		atl_json_put_int(out, "history", draft->history ? draft->history : ATL_HISTORY_DEFAULT);
	put_network(atl_json_put(out, "network", atl_json_object()), draft);
	put_items(out, "setup", draft->setup);
	put_items(out, "done", draft->done);
	put_items(out, "never", draft->never);
	atl_json_put_copy(out, "reviewer", draft->reviewer);
	put_granted(atl_json_put(out, "granted", atl_json_object()), draft);
	cJSON *budget = atl_json_put(out, "budget", atl_json_object());
	cJSON *defaults = atl_json_put(out, "defaults", atl_json_object());

	if (draft->seconds)
		atl_json_put_int(budget, "seconds", draft->seconds);
	for (size_t i = 0; i < ATL_TASK_LIMITS; i++)
		if (draft->limits[i])
			atl_json_put_int(budget, atl_task_limit_names[i], draft->limits[i]);
	for (size_t i = ATL_DEFAULT_HIDE; i < ATL_TASK_LISTS; i++)
		atl_list_extend(&usual.lists[i], &draft->lists[i]);
	atl_task_add_defaults(&usual);
	for (size_t i = ATL_DEFAULT_HIDE; i < ATL_TASK_LISTS; i++)
		atl_json_put_list(defaults, atl_task_list_names[i], &usual.lists[i]);
}

static char *optional_text(const cJSON *object, const char *key)
{
	return *atl_json_text(object, key) ? atl_strdup(atl_json_text(object, key)) : NULL;
}

static int64_t history_of(const cJSON *task)
{
	if (atl_streq(atl_json_text(task, "history"), "all"))
		return ATL_HISTORY_ALL;
	return atl_json_int(task, "history") ? atl_json_int(task, "history") : ATL_HISTORY_DEFAULT;
}

char *atl_task_path(const struct atl_store *store, const char *fingerprint)
{
	return atl_format("%s/tasks/%s.json", store->path, fingerprint);
}

bool atl_task_bytes(struct atl_buf *out, const struct atl_store *store, const char *fingerprint, struct atl_error *err)
{
	atl_autofree char *path = atl_task_path(store, fingerprint);

	if (!atl_read_file(out, AT_FDCWD, path, 8 * (size_t)ATL_MAX_TASK_FILE, err))
		return atl_fail(err, ATL_E_STATE, "a locked task is missing (%s)", err->message);
	if (atl_streq(atl_sha256_hex(out->data, out->len).text, fingerprint))
		return true;
	atl_error_set(err, ATL_E_STATE, "the locked task %s was changed after it was locked", path);
	return atl_next(err, "Restore it from a backup or an export. To change a task, edit its task file.");
}

static bool read_version(cJSON **out, const struct atl_store *store, const char *fingerprint, struct atl_error *err)
{
	ATL_AUTO(atl_buf) bytes = { 0 };

	return atl_task_bytes(&bytes, store, fingerprint, err) &&
	       atl_json_parse(out, bytes.data, bytes.len, ATL_JSON_STORED, err);
}

/* The version that locking made, to which each yes since has added. */
static const char *base_of(const cJSON *task, const char *fingerprint)
{
	return *atl_json_text(task, "base") ? atl_json_text(task, "base") : fingerprint;
}

bool atl_task_load(struct atl_task *out, const struct atl_store *store, const char *fingerprint, struct atl_error *err)
{
	atl_autojson *task = NULL;

	if (!read_version(&task, store, fingerprint, err))
		return false;
	if (!atl_streq(atl_json_text(task, "schema"), SCHEMA)) {
		atl_error_set(err, ATL_E_STATE, "the task %.16s was locked by a newer atl", fingerprint);
		return atl_next(err, "Upgrade atl.");
	}
	out->fingerprint = atl_strdup(fingerprint);
	out->id = atl_strdup(atl_json_text(task, "id"));
	out->version = atl_json_int(task, "version");
	out->goal = optional_text(task, "goal");
	out->client = optional_text(task, "client");
	out->client_id = optional_text(task, "client_id");
	out->seconds = atl_json_int(atl_json_get(task, "budget"), "seconds");
	for (size_t i = 0; i < ATL_TASK_LIMITS; i++)
		out->limits[i] = atl_json_int(atl_json_get(task, "budget"), atl_task_limit_names[i]);
	out->history = history_of(task);
	out->agent = optional_text(task, "agent");
	out->model = optional_text(task, "model");
	get_network(out, atl_json_get(task, "network"));
	out->setup = get_items(task, "setup");
	out->done = get_items(task, "done");
	out->never = get_items(task, "never");
	out->reviewer = get_items(task, "reviewer");
	get_granted(out, atl_json_get(task, "granted"));
	for (size_t i = 0; i < ATL_TASK_LISTS; i++)
		atl_json_list(&out->lists[i], i < ATL_DEFAULT_HIDE ? task : atl_json_get(task, "defaults"),
			      atl_task_list_names[i]);
	return true;
}

char *atl_task_title(const struct atl_task *task)
{
	return task->goal ? atl_strdup(task->goal) : atl_shell_line(&task->lists[ATL_COMMAND]);
}

static bool store_version(struct atl_task *out, const cJSON *task, const struct atl_store *store, struct atl_error *err)
{
	ATL_AUTO(atl_buf) bytes = { 0 };
	atl_autoclose int tasks = -1;

	atl_json_print(&bytes, task);
	atl_buf_addc(&bytes, '\n');
	struct atl_hex fingerprint = atl_sha256_hex(bytes.data, bytes.len);
	atl_autofree char *name = atl_format("%s.json", fingerprint.text);

	return atl_disk_folder(&tasks, store->dir, "tasks", err) &&
	       atl_disk_replace(tasks, name, bytes.data, bytes.len, ATL_DURABLE, err) &&
	       atl_task_load(out, store, fingerprint.text, err);
}

static void put_lineage(cJSON *task, int64_t version, const char *previous)
{
	atl_json_put_int(task, "version", version);
	atl_json_put_text(task, "salt", atl_random_hex(32).text);
	atl_json_put_text(task, "previous", previous);
}

/* Writes the version after `previous`, which is empty for a new task. */
static bool write_version(struct atl_task *out, const struct atl_task *draft, const struct atl_task *previous,
			  int64_t version, const struct atl_store *store, struct atl_error *err)
{
	atl_autojson *task = atl_json_object();
	struct atl_id id = atl_new_id();

	atl_json_put_text(task, "schema", SCHEMA);
	atl_json_put_text(task, "id", previous->id ? previous->id : id.text);
	put_lineage(task, version, previous->fingerprint);
	put_content(task, draft);
	return store_version(out, task, store, err);
}

static bool record_version(const struct atl_task *task, const struct atl_task *previous, const struct atl_store *store,
			   struct atl_error *err)
{
	atl_autojson *body = atl_json_object();

	atl_json_put_int(body, "version", task->version);
	atl_json_put_text(body, "fingerprint", task->fingerprint);
	atl_json_put_text(body, "previous", previous->fingerprint);
	atl_json_put_text(body, "client_name", task->client);
	return atl_ledger_append(&store->ledger, "task.locked", (struct atl_scope){ task->client_id, task->id }, body,
				 err);
}

static struct atl_hex content_digest(const struct atl_task *draft)
{
	ATL_AUTO(atl_buf) bytes = { 0 };
	atl_autojson *content = atl_json_object();

	put_content(content, draft);
	atl_json_print(&bytes, content);
	return atl_sha256_hex(bytes.data, bytes.len);
}

/* Within the project a file is known by its relative path. */
static char *source_name(const char *file, const struct atl_project *project)
{
	atl_autofree char *real = file ? atl_path_resolve(file) : NULL;
	const char *below = real ? atl_path_below(real, project->path) : NULL;

	return atl_strdup(below ? below : real);
}

static char *head_name(struct atl_hex digest)
{
	return atl_format("%.32s.json", digest.text);
}

bool atl_task_is_source(int heads, const char *path)
{
	atl_autofree char *name = head_name(atl_sha256_hex(path, strlen(path)));

	return atl_exists(heads, name);
}

/* A task's head, under the lock on all of its project's. */
struct held_head {
	int dir, lock;
	char *name;
	cJSON *head, *newest; /* the second is the version at which it points; both are NULL for a new task */
};

#define HELD_HEAD_INIT                                                                                                 \
	{                                                                                                              \
		.dir = -1, .lock = -1                                                                                  \
	}

static void held_head_release(struct held_head *h)
{
	cJSON_Delete(h->head);
	cJSON_Delete(h->newest);
	free(h->name);
	atl_close(&h->lock);
	atl_close(&h->dir);
}

static bool hold_heads(struct held_head *h, const struct atl_store *store, const struct atl_project *project,
		       struct atl_error *err)
{
	return atl_project_area(&h->dir, store, project, "tasks", err) &&
	       atl_disk_lock(&h->lock, h->dir, "lock", ATL_LOCK_WAIT, err);
}

static bool read_head(struct held_head *h, const struct atl_store *store, const char *name, struct atl_error *err)
{
	atl_replace(&h->name, atl_strdup(name));
	cJSON_Delete(atl_take(&h->head));
	cJSON_Delete(atl_take(&h->newest));
	if (!atl_json_load(&h->head, h->dir, name, err))
		return err->errnum == ENOENT;
	return read_version(&h->newest, store, atl_json_text(h->head, "fingerprint"), err);
}

static bool hold_head_of(struct held_head *h, const struct atl_store *store, const struct atl_project *project,
			 const char *id, struct atl_error *err)
{
	ATL_AUTO(atl_list) names = { 0 };

	if (!hold_heads(h, store, project, err) || !atl_read_names(&names, h->dir, err))
		return false;
	atl_each (name, &names)
		if (atl_ends_with(*name, ".json") && read_head(h, store, *name, err) &&
		    atl_streq(atl_json_text(h->newest, "id"), id))
			return true;
	return atl_fail(err, ATL_E_STATE, "the record of task %s is missing or damaged", id);
}

static const char *base_of_head(const struct held_head *h)
{
	return base_of(h->newest, atl_json_text(h->head, "fingerprint"));
}

/* The number is set aside before any version bears it, so that not even a crash lets it be used twice. */
static bool issue_number(int64_t *out, const struct held_head *h, struct atl_error *err)
{
	int64_t issued = atl_json_int(h->head, "issued"), newest = atl_json_int(h->newest, "version");

	*out = (issued > newest ? issued : newest) + 1;
	if (!h->head)
		return true;
	atl_json_put_int(h->head, "issued", *out);
	return atl_json_save(h->dir, h->name, h->head, err);
}

bool atl_task_lock(struct atl_task *out, bool *fresh, const struct atl_task *draft, const char *file,
		   const struct atl_store *store, const struct atl_project *project, struct atl_error *err)
{
	ATL_AUTO(atl_task) previous = { 0 };
	ATL_AUTO(held_head) h = HELD_HEAD_INIT;
	atl_autofree char *source = source_name(file, project);
	struct atl_hex content = content_digest(draft);
	/* A task made from options has no source but its content. */
	atl_autofree char *name = head_name(source ? atl_sha256_hex(source, strlen(source)) : content);
	int64_t order, version;

	if (draft->lists[ATL_COMMAND].len ? !*draft->lists[ATL_COMMAND].at[0] : !draft->agent) {
		atl_error_set(err, ATL_E_INPUT, "%s has no command", file ? file : "the task");
		return atl_next(err,
				"Say what to run, as in \"command\": [\"make\", \"test\"] or \"agent\": \"claude\".");
	}
	if (!atl_done_check(draft, file, err) || !hold_heads(&h, store, project, err) ||
	    !read_head(&h, store, name, err))
		return false;
	const char *newest = atl_json_text(h.head, "fingerprint");

	*fresh = !atl_streq(atl_json_text(h.head, "content"), content.text);
	/* The same options are typed again for quite other work, so what one job was granted does not stick to them. */
	if (!*fresh)
		return atl_task_load(out, store, source ? newest : base_of_head(&h), err);
	if ((h.head && !atl_task_load(&previous, store, newest, err)) ||
	    !atl_project_next_order(&order, store, project, err) || !issue_number(&version, &h, err) ||
	    !write_version(out, draft, &previous, version, store, err) || !record_version(out, &previous, store, err))
		return false;
	atl_autojson *next = atl_json_object();

	atl_json_put_path(next, "file", source);
	atl_json_put_text(next, "content", content.text);
	atl_json_put_text(next, "fingerprint", out->fingerprint);
	atl_json_put_int(next, "order", order);
	if (!atl_json_save(h.dir, name, next, err))
		return false;
	atl_store_sign(store);
	return true;
}

static bool add_to_network(struct atl_task *task, const struct atl_ask *ask, struct atl_error *err)
{
	struct atl_host host;

	if (atl_streq(ask->kind, "port"))
		return atl_ports_add(&task->ports, ask->what, err);
	return !atl_host_parse(&host, ask->what) && !host.wildcard
		       ? atl_hosts_admit(task, &host, err)
		       : atl_fail(err, ATL_E_ASK, "%s is not one host", ask->what);
}

/* What the task names itself does not become a yes's. */
static bool grant_network(struct atl_task *task, const struct atl_ask *ask, struct atl_error *err)
{
	struct atl_ports had = task->ports;
	size_t hosts = task->hosts.len;

	if (!add_to_network(task, ask, err))
		return false;
	if (task->hosts.len > hosts)
		atl_list_add(&task->granted_hosts, task->hosts.at[hosts]);
	for (size_t i = 0; i < task->ports.len; i++) {
		atl_autofree char *port = atl_format("%u", (unsigned)task->ports.at[i]);

		if (!atl_ports_have(&had, task->ports.at[i]) && !atl_ports_add(&task->granted_ports, port, err))
			return false;
	}
	return true;
}

static bool add_grant(struct atl_task *task, const struct atl_ask *ask, struct atl_error *err)
{
	struct atl_list *inside = atl_streq(ask->kind, "read") ? &task->granted_read : &task->granted_change;

	if (!atl_ask_kind_is_path(ask->kind))
		return grant_network(task, ask, err);
	atl_list_add_once(ask->what[0] == '/' ? &task->granted_outside : inside, ask->what);
	return true;
}

/* It edits the earlier file, since locking its content afresh would bring in the defaults of today's atl. */
bool atl_task_widen(struct atl_task *out, const struct atl_store *store, const struct atl_project *project,
		    const char *fingerprint, const struct atl_ask *ask, struct atl_error *err)
{
	ATL_AUTO(atl_task) wider = { 0 };
	ATL_AUTO(held_head) h = HELD_HEAD_INIT;
	atl_autojson *task = NULL;
	int64_t version;

	if (!atl_task_load(&wider, store, fingerprint, err) || !add_grant(&wider, ask, err) ||
	    !read_version(&task, store, fingerprint, err) || !hold_head_of(&h, store, project, wider.id, err) ||
	    !issue_number(&version, &h, err))
		return false;
	put_lineage(task, version, fingerprint);
	atl_json_put_text(task, "base", base_of(task, fingerprint));
	put_network(atl_json_put(task, "network", atl_json_object()), &wider);
	put_granted(atl_json_put(task, "granted", atl_json_object()), &wider);
	return store_version(out, task, store, err);
}

bool atl_task_advance(const struct atl_store *store, const struct atl_project *project, const char *fingerprint,
		      struct atl_error *err)
{
	ATL_AUTO(held_head) h = HELD_HEAD_INIT;
	atl_autojson *task = NULL;

	if (!read_version(&task, store, fingerprint, err) ||
	    !hold_head_of(&h, store, project, atl_json_text(task, "id"), err))
		return false;
	if (!atl_streq(base_of(task, fingerprint), base_of_head(&h)) ||
	    atl_json_int(task, "version") <= atl_json_int(h.newest, "version"))
		return true;
	atl_json_put_text(h.head, "fingerprint", fingerprint);
	return atl_json_save(h.dir, h.name, h.head, err);
}

static void head_release(struct atl_task_head *head)
{
	atl_task_release(&head->task);
	atl_free_at(&head->file);
}

static int by_order(const void *a, const void *b)
{
	const struct atl_task_head *left = a, *right = b;

	return (left->order > right->order) - (left->order < right->order);
}

bool atl_tasks_list(struct atl_task_heads *out, const struct atl_store *store, const struct atl_project *project,
		    struct atl_error *err)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autoclose int heads = -1;

	if (!atl_project_area(&heads, store, project, "tasks", err) || !atl_read_names(&names, heads, err))
		return false;
	atl_each (name, &names) {
		atl_autojson *stored = NULL;

		if (!atl_ends_with(*name, ".json"))
			continue;
		struct atl_task_head *head = atl_push(out);

		if (atl_json_load(&stored, heads, *name, err) &&
		    atl_task_load(&head->task, store, atl_json_text(stored, "fingerprint"), err)) {
			head->file = *atl_json_text(stored, "file") ? atl_json_path(stored, "file") : NULL;
			head->order = atl_json_int(stored, "order");
		} else {
			atl_tell(store->observer, ATL_EVENT_WARNING, "%s", err->message);
			head_release(&out->at[--out->len]);
		}
	}
	atl_sort(out, by_order);
	return true;
}

void atl_task_heads_release(struct atl_task_heads *heads)
{
	atl_each (head, heads)
		head_release(head);
	free(heads->at);
	*heads = (struct atl_task_heads){ 0 };
}
