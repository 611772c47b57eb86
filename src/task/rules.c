/* What a locked task says of each path. */
#include "private.h"

static enum atl_pattern_style style_of(enum atl_task_list list)
{
	if (list == ATL_READ || list == ATL_CHANGE)
		return ATL_PATTERN_GRANT;
	return list == ATL_UNHIDE ? ATL_PATTERN_LIFT : ATL_PATTERN_DENIAL;
}

void atl_rules_init(struct atl_rules *rules, const struct atl_task *task)
{
	*rules = (struct atl_rules){ 0 };
	for (enum atl_task_list i = 0; i < ATL_TASK_LISTS; i++) {
		if (atl_list_holds_patterns(i))
			atl_patterns_init(&rules->sets[i], style_of(i), &task->lists[i]);
		if (i >= ATL_READ && i <= ATL_PROTECT)
			rules->matched[i] = atl_alloc(task->lists[i].len * sizeof(bool));
	}
}

void atl_rules_release(struct atl_rules *rules)
{
	for (size_t i = 0; i < ATL_TASK_LISTS; i++) {
		atl_patterns_release(&rules->sets[i]);
		atl_free_at(&rules->matched[i]);
	}
}

struct atl_standing atl_rules_root(const struct atl_rules *rules)
{
	return (struct atl_standing){ .readable = !rules->sets[ATL_READ].list.len };
}

/* A folder is an exception only if the pattern asks for a folder: site.template/.env is still hidden. */
static bool is_exception(const struct atl_rules *rules, const char *folded, bool is_dir)
{
	const struct atl_pattern *match = atl_patterns_match(&rules->sets[ATL_DEFAULT_NEVER_HIDE], folded, is_dir);

	return match && match->dir_only == is_dir;
}

struct atl_standing atl_rules_step(const struct atl_rules *rules, struct atl_standing parent, const char *path,
				   bool is_dir)
{
	atl_autofree char *folded = atl_text_fold(path);
	atl_autofree char *normal = atl_text_normal(path);
	const struct atl_patterns *sets = rules->sets;
	struct atl_standing own = parent;

	own.hidden |= atl_patterns_mark(rules->matched[ATL_HIDE], &sets[ATL_HIDE], folded, is_dir);
	own.protect |= atl_patterns_mark(rules->matched[ATL_PROTECT], &sets[ATL_PROTECT], folded, is_dir);
	own.lifted |= atl_patterns_mark(rules->matched[ATL_UNHIDE], &sets[ATL_UNHIDE], normal, is_dir);
	own.lifted = own.lifted || (!parent.by_default && is_exception(rules, folded, is_dir));
	own.by_default = !own.lifted && (own.by_default || atl_patterns_match(&sets[ATL_DEFAULT_HIDE], folded, is_dir));
	own.if_secret = !own.lifted && !is_dir && atl_patterns_match(&sets[ATL_DEFAULT_HIDE_IF_SECRET], folded, false);
	own.changeable |= atl_patterns_mark(rules->matched[ATL_CHANGE], &sets[ATL_CHANGE], normal, is_dir);
	own.readable |= atl_patterns_mark(rules->matched[ATL_READ], &sets[ATL_READ], normal, is_dir) || own.changeable;
	if (!sets[ATL_CHANGE].list.len)
		own.changeable = own.readable;
	return own;
}

struct atl_standing atl_rules_judge(const struct atl_rules *rules, const char *path, bool is_dir)
{
	struct atl_standing standing = atl_rules_root(rules);

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		atl_autofree char *folder = atl_strndup(path, (size_t)(slash - path));

		standing = atl_rules_step(rules, standing, folder, true);
	}
	return atl_rules_step(rules, standing, path, is_dir);
}

bool atl_standing_is_hidden(struct atl_standing standing)
{
	return standing.hidden || standing.by_default;
}

bool atl_rules_name(const struct atl_rules *rules, const char *path, bool is_dir, size_t from)
{
	const struct atl_patterns *set = &rules->sets[ATL_CHANGE];
	atl_autofree char *level = atl_strdup(path);

	for (; set->list.len && *level && strlen(level) >= from; atl_replace(&level, atl_path_parent(level))) {
		atl_autofree char *normal = atl_text_normal(level);

		atl_each (pattern, &set->list) {
			const char *last = atl_path_base(pattern->glob);

			/* A pattern that ends in stars alone takes in a folder's content without naming any of it. */
			if (last[strspn(last, "*")] && atl_pattern_matches(set, pattern, normal, is_dir))
				return true;
		}
		is_dir = true;
	}
	return false;
}
