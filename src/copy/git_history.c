/*
 * Fills a view with the original's newest commits, their tags and its index. The trees of commits that the memo recalls
 * are not read. Of a whole history, nor are those commits; one that is cut is chosen and rewritten anew, since the ids
 * of its commits depend on where the cut is.
 */
#include "git.h"

/* The files of commits that have left the history may stay until those are a quarter of its length. */
enum { LEFT_SHARE = 4 };
enum { MAX_TAG_DEPTH = 8, TREE_LINE = 5 + ATL_GIT_HEX_LEN + 1, PARENT_LINE = 7 + ATL_GIT_HEX_LEN + 1 };

struct commit {
	git_oid id, tree, shown, shown_tree;
	struct atl_buf text;
	int64_t time;
	size_t parents;
	bool recalled;
	bool cut;     /* the view has it without its parents */
	bool entered; /* its parents are being rewritten, or have been */
	bool done;
};

struct commits {
	struct commit **at;
	size_t len, cap;
};

struct history {
	struct atl_git_view *view;
	struct atl_git_filter filter;
	struct atl_git_index index;
	struct atl_git_table commits, shallow;
	struct commits waiting;
	char *branch;
};

static void history_release(struct history *h)
{
	atl_each (commit, &h->commits.records)
		atl_buf_release(&((struct commit *)*commit)->text);
	atl_git_table_release(&h->commits);
	atl_git_table_release(&h->shallow);
	atl_git_filter_release(&h->filter);
	atl_git_index_release(&h->index);
	free(h->waiting.at);
	free(h->branch);
}

static bool read_id_line(git_oid *out, const char *line, const char *label)
{
	return atl_starts_with(line, label) && atl_git_id_parse(out, line + strlen(label)) &&
	       line[strlen(label) + ATL_GIT_HEX_LEN] == '\n';
}

static bool read_parent(git_oid *out, const struct commit *commit, size_t which)
{
	return read_id_line(out, commit->text.data + TREE_LINE + which * PARENT_LINE, "parent ");
}

static struct commit *parent_of(const struct history *h, const struct commit *commit, size_t which)
{
	git_oid id;

	return read_parent(&id, commit, which) ? atl_git_table_find(&h->commits, &id) : NULL;
}

static int64_t commit_time(const char *text)
{
	const char *line = strstr(text, "\ncommitter ");
	const char *address_end = line ? strchr(line, '>') : NULL;

	return address_end ? strtoll(address_end + 1, NULL, 10) : 0;
}

static bool add_commit(struct history *h, const git_oid *id, struct atl_error *err)
{
	git_oid parent;

	if (atl_git_table_find(&h->commits, id))
		return true;
	struct commit *commit = atl_git_table_get(&h->commits, id, sizeof(*commit));
	const struct atl_git_memo *memo = &h->view->memo;

	commit->recalled = atl_git_memo_recall(memo->whole ? &commit->shown : &commit->shown_tree, memo, id);
	if (commit->recalled && memo->whole) {
		commit->entered = commit->done = true;
		return true;
	}
	if (!atl_git_view_read(&commit->text, h->view, id, GIT_OBJECT_COMMIT) ||
	    !read_id_line(&commit->tree, commit->text.data, "tree "))
		return atl_fail(err, ATL_E_PROJECT, "the commit %s is missing or damaged", atl_git_hex(id).text);
	while (read_parent(&parent, commit, commit->parents))
		commit->parents++;
	commit->time = commit_time(commit->text.data);
	commit->cut = commit->parents && atl_git_table_find(&h->shallow, id);
	*atl_push(&h->waiting) = commit;
	return true;
}

static struct commit *take_newest(struct commits *waiting)
{
	struct commit **newest = waiting->at;

	atl_each (commit, waiting)
		newest = (*commit)->time > (*newest)->time ? commit : newest;
	struct commit *taken = *newest;

	memmove(newest, newest + 1, (size_t)(waiting->at + --waiting->len - newest) * sizeof(*newest));
	return taken;
}

static void read_shallow(struct history *h)
{
	ATL_AUTO(atl_buf) text = { 0 };
	git_oid id;

	atl_git_add_text_at(&text, h->view->source->common, "shallow");
	for (char *rest = text.data, *line; (line = atl_split(&rest, '\n'));)
		if (atl_git_id_parse(&id, line))
			atl_git_table_get(&h->shallow, &id, sizeof(id));
}

/* The newest commits come with all their parents. Of those parents, any that lacks one of its own is cut. */
static bool choose_commits(struct history *h, struct atl_error *err)
{
	int64_t most = h->view->copy->task->history;
	git_oid parent;

	read_shallow(h);
	bool whole = most == ATL_HISTORY_ALL && !h->shallow.records.len;

	if (h->view->memo.recalled.len && h->view->memo.whole != whole)
		return atl_fail(err, ATL_E_PROJECT, "its depth has changed");
	h->view->memo.whole = whole;
	if (!add_commit(h, &h->view->head.real, err))
		return false;
	for (int64_t taken = 0; h->waiting.len && (most == ATL_HISTORY_ALL || taken < most); taken++) {
		const struct commit *commit = take_newest(&h->waiting);

		for (size_t i = 0; !commit->cut && read_parent(&parent, commit, i); i++)
			if (!add_commit(h, &parent, err))
				return false;
	}
	atl_each (commit, &h->waiting)
		for (size_t i = 0; i < (*commit)->parents; i++)
			(*commit)->cut |= !parent_of(h, *commit, i);
	h->waiting.len = 0;
	return true;
}

/* What was amended or reset away has to go at once. What has only grown too old can wait a little. */
static bool check_commits(const struct history *h, struct atl_error *err)
{
	const struct atl_git_memo *memo = &h->view->memo;
	int64_t left = memo->whole ? 0 : (int64_t)memo->recalled.len;

	if (memo->recalled.len && !atl_git_table_find(&h->commits, &memo->head))
		return atl_fail(err, ATL_E_PROJECT, "its history does not continue the last view's");
	atl_each (commit, &h->commits.records)
		left -= ((const struct commit *)*commit)->recalled;
	return left <= 0 || left <= h->view->copy->task->history / LEFT_SHARE ||
	       atl_fail(err, ATL_E_PROJECT, "too many commits have left its history");
}

static bool has_reason(const struct history *h, const struct atl_git_ban *ban)
{
	if (ban->confirmed || ban->in_file)
		return true;
	return h->view->memo.whole ? !atl_git2()->oid_is_zero(&ban->witness)
				   : atl_git_table_find(&h->commits, &ban->witness) != NULL;
}

/* The memo's packs must hold nothing that is banned now, and lack nothing that may no longer be. */
static bool check_bans(const struct history *h, struct atl_error *err)
{
	atl_each (record, &h->view->banned.records) {
		const struct atl_git_ban *ban = *record;

		if ((ban->confirmed && atl_git_packs_have(&h->view->memo.packs, &ban->id)) ||
		    (ban->used && !has_reason(h, ban)))
			return atl_fail(err, ATL_E_PROJECT, "other content is hidden than in the last view");
	}
	return true;
}

/* Adds the other headers and the message, less signatures, which no longer fit. */
static void add_unsigned(struct atl_buf *out, const char *at, const char *end)
{
	for (bool keep = true; at < end && *at != '\n';) {
		const char *line_end = memchr(at, '\n', (size_t)(end - at));
		size_t len = (size_t)((line_end ? line_end + 1 : end) - at);

		if (*at != ' ')
			keep = !atl_starts_with(at, "gpgsig") && !atl_starts_with(at, "mergetag ");
		if (keep)
			atl_buf_add(out, at, len);
		at += len;
	}
	atl_buf_add(out, at, (size_t)(end - at));
}

static void rewrite_commit(struct history *h, struct commit *commit)
{
	ATL_AUTO(atl_buf) text = { 0 };
	struct atl_git_memo *memo = &h->view->memo;
	enum atl_git_span span = memo->whole ? ATL_GIT_LASTING : ATL_GIT_PASSING;

	if (!commit->recalled)
		commit->shown_tree = atl_git_filter_tree(&h->filter, &commit->tree, ATL_GIT_LASTING);
	atl_buf_addf(&text, "tree %s\n", atl_git_hex(&commit->shown_tree).text);
	if (commit->cut)
		atl_buf_add(&text, commit->text.data + TREE_LINE, commit->parents * PARENT_LINE);
	for (size_t i = 0; !commit->cut && i < commit->parents; i++)
		atl_buf_addf(&text, "parent %s\n", atl_git_hex(&parent_of(h, commit, i)->shown).text);
	if (memcmp(text.data, commit->text.data, text.len) == 0) {
		commit->shown = atl_git_view_want(h->view, &commit->id, GIT_OBJECT_COMMIT, span)->id;
	} else {
		add_unsigned(&text, commit->text.data + text.len, commit->text.data + commit->text.len);
		commit->shown = atl_git_view_make(h->view, GIT_OBJECT_COMMIT, &text, span);
	}
	if (commit->cut)
		atl_buf_addf(&h->view->shallow, "%s\n", atl_git_hex(&commit->shown).text);
	if (!commit->recalled)
		atl_git_memo_add(memo, &commit->id, memo->whole ? &commit->shown : &commit->shown_tree);
	commit->done = true;
}

/* Parents come first. A history can be deeper than the call stack. */
static void rewrite_commits(struct history *h, struct commit *head)
{
	if (!head->recalled)
		atl_git_filter_tree(&h->filter, &head->tree, ATL_GIT_TIP);
	for (*atl_push(&h->waiting) = head; h->waiting.len;) {
		struct commit *commit = h->waiting.at[h->waiting.len - 1];

		if (commit->entered) {
			h->waiting.len--;
			if (!commit->done)
				rewrite_commit(h, commit);
			continue;
		}
		commit->entered = true;
		for (size_t i = 0; !commit->cut && i < commit->parents; i++)
			*atl_push(&h->waiting) = parent_of(h, commit, i);
	}
	h->view->head.shown = head->shown;
}

/* False unless *id leads to a commit of the view. Otherwise it becomes what the view has in its place. */
static bool rewrite_tag(git_oid *id, struct history *h, int depth)
{
	ATL_AUTO(atl_buf) old = { 0 };
	ATL_AUTO(atl_buf) text = { 0 };
	const struct commit *commit = atl_git_table_find(&h->commits, id);
	git_oid target;

	if (commit) {
		*id = commit->shown;
		return true;
	}
	if (h->view->memo.whole && atl_git_memo_recall(id, &h->view->memo, id))
		return true;
	if (depth == MAX_TAG_DEPTH || !atl_git_view_read(&old, h->view, id, GIT_OBJECT_TAG) ||
	    !read_id_line(&target, old.data, "object ") || !rewrite_tag(&target, h, depth + 1))
		return false;
	atl_buf_addf(&text, "object %s\n", atl_git_hex(&target).text);
	const char *signature = atl_starts_with(old.data, text.data) ? NULL : strstr(old.data, "\n-----BEGIN ");

	atl_buf_add(&text, old.data + text.len, (signature ? (size_t)(signature + 1 - old.data) : old.len) - text.len);
	*id = atl_git_view_make(h->view, GIT_OBJECT_TAG, &text, ATL_GIT_PASSING);
	return true;
}

static int add_tag(const char *name, git_oid *real, void *context)
{
	struct history *h = context;
	git_oid id = *real;

	if (rewrite_tag(&id, h, 0))
		atl_buf_addf(&h->view->refs, "%s %s\n", atl_git_hex(&id).text, name);
	return 0;
}

static bool has_other_format(const struct atl_git_source *source, const char *key, const char *known)
{
	return *atl_json_text(source->settings, key) && !atl_streq(atl_json_text(source->settings, key), known);
}

/* Opened as bare, a repository is not refused for its owner, nor for an extension that only concerns work trees. */
static bool open_repository(struct atl_git_view *view, struct atl_error *err)
{
	if (has_other_format(view->source, "extensions.objectformat", "sha1"))
		return atl_fail(err, ATL_E_PROJECT, "its ids are not SHA-1");
	if (has_other_format(view->source, "extensions.refstorage", "files"))
		return atl_fail(err, ATL_E_PROJECT, "its refs are not kept in files");
	return (atl_git2()->repository_open_bare(&view->repository, view->source->git_dir) == 0 &&
		atl_git2()->repository_odb(&view->odb, view->repository) == 0) ||
	       atl_fail(err, ATL_E_PROJECT, "%s", atl_libgit2_error());
}

static bool read_head(struct history *h, struct atl_error *err)
{
	git_reference *head = NULL;

	if (atl_git2()->reference_lookup(&head, h->view->repository, "HEAD") < 0)
		return atl_fail(err, ATL_E_PROJECT, "%s", atl_libgit2_error());
	h->branch = atl_strdup(atl_git2()->reference_symbolic_target(head));
	atl_git2()->reference_free(head);
	int result = atl_git2()->reference_name_to_id(&h->view->head.real, h->view->repository, "HEAD");

	return result == 0 || result == GIT_ENOTFOUND || atl_fail(err, ATL_E_PROJECT, "%s", atl_libgit2_error());
}

bool atl_git_fill_from_history(struct atl_git_view *view, struct atl_error *err)
{
	ATL_AUTO(history) h = { .view = view };

	atl_git_filter_init(&h.filter, view);
	if (!open_repository(view, err) || !read_head(&h, err) || !atl_git_index_read(&h.index, view->source, err) ||
	    (!atl_git2()->oid_is_zero(&view->head.real) && !choose_commits(&h, err)) || !check_commits(&h, err))
		return false;
	atl_each (record, &h.commits.records) {
		const struct commit *commit = *record;

		if (!commit->recalled)
			atl_git_survey_commit(&h.filter, &commit->id, &commit->tree);
	}
	atl_git_survey_index(&h.filter, &h.index);
	if (!atl_git_survey_end(&h.filter, err))
		return false;
	if (h.commits.records.len)
		rewrite_commits(&h, h.commits.records.at[0]);
	atl_git_filter_index(&h.filter, &h.index);
	atl_git_view_set_head(view, h.branch);
	/* A damaged tag costs the view some tags, not its history. */
	atl_git2()->tag_foreach(view->repository, add_tag, &h);
	return check_bans(&h, err);
}
