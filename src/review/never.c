/* The rules about the change itself: deletes and adds. */
#include "atl/base/expression.h"
#include "atl/base/reading.h"
#include "examine.h"

enum { MAX_SEARCHED_IN_ALL = 4 * ATL_MAX_SEARCHED, MAX_OLD_MATCHES = 1000000 };

/* The other half of a rename that changes only the Unicode form of a name, or NULL. */
static const struct atl_delta *other_form(const struct atl_change *change, const struct atl_delta *delta)
{
	const struct atl_delta *twin = delta->twin ? atl_change_find(change, delta->twin) : NULL;

	if (!twin || !atl_delta_is_keepable(twin))
		return NULL;
	atl_autofree char *one = atl_text_normal(delta->path);
	atl_autofree char *other = atl_text_normal(twin->path);

	return atl_streq(one, other) ? twin : NULL;
}

static bool is_deletion(const struct atl_change *change, const struct atl_delta *delta)
{
	const struct atl_delta *twin = other_form(change, delta);

	return atl_delta_is_keepable(delta) && !delta->implied && delta->old.type != ATL_ABSENT &&
	       (twin ? twin : delta)->new.type != delta->old.type;
}

void atl_examine_deletes(cJSON *check, const char *pattern, const struct atl_change *change)
{
	ATL_AUTO(atl_list) texts = { 0 };
	ATL_AUTO(atl_patterns) set = { 0 };
	ATL_AUTO(atl_buf) detail = { 0 };
	const struct atl_delta *first = NULL;
	size_t count = 0;

	atl_list_add(&texts, pattern);
	atl_patterns_init(&set, ATL_PATTERN_DENIAL, &texts);
	atl_each (delta, &change->deltas)
		if (is_deletion(change, delta) && atl_patterns_cover(&set, delta->path, delta->old.type != ATL_FILE) &&
		    !count++)
			first = delta;
	if (!first) {
		atl_check_settle(check, ATL_MET, NULL, 0, NULL);
		return;
	}
	if (first->new.type == ATL_ABSENT)
		atl_buf_adds(&detail, "it is deleted");
	else
		atl_buf_addf(&detail, "it is replaced by a %s",
			     first->new.type == ATL_DIR ? "folder" : atl_type_name(first->new.type));
	if (count > 1)
		atl_buf_addf(&detail, "; and %zu more", count - 1);
	atl_check_settle(check, ATL_MISSED, first->path, 0, detail.data);
}

struct old_line {
	char *text;
	size_t used; /* in the first of equal lines: how many of them the new text has had */
};

struct old_lines {
	struct old_line *at;
	size_t len, cap;
};

static bool use_up(struct old_lines *lines, const char *text)
{
	size_t first = atl_lower_bound(lines, text);
	size_t next = first < lines->len ? first + lines->at[first].used : first;

	if (next >= lines->len || !atl_streq(lines->at[next].text, text))
		return false;
	lines->at[first].used++;
	return true;
}

/* Cuts off the next line in place, or gives NULL. */
static char *next_line(char **at, const char *end)
{
	char *line = *at;

	if (line >= end)
		return NULL;
	*at += strcspn(line, "\n");
	*(*at)++ = '\0';
	return line;
}

/* Drops the lines at the end that both texts have, so that of two equal lines it is the new one that is named. */
static void drop_common_end(struct atl_buf *old, struct atl_buf *new)
{
	size_t same = 0;

	while (same < old->len && same < new->len && old->data[old->len - same - 1] == new->data[new->len - same - 1])
		same++;
	while (same && !((same == old->len || old->data[old->len - same - 1] == '\n') &&
			 (same == new->len || new->data[new->len - same - 1] == '\n')))
		same--;
	atl_buf_cut(old, old->len - same);
	atl_buf_cut(new, new->len - same);
}

/* The first line that matches, and that the new text has more often than the old; or 0. Both texts are used up. */
static int64_t added_line(struct atl_expression *expression, struct atl_buf *old, struct atl_buf *new)
{
	struct old_lines before = { 0 };
	int64_t number = 0, found = 0;

	drop_common_end(old, new);
	for (char *at = old->data, *line; (line = next_line(&at, old->data + old->len));) {
		if (before.len == MAX_OLD_MATCHES)
			expression->steps_left = -1;
		if (atl_expression_finds(expression, line, strlen(line)))
			atl_push(&before)->text = line;
	}
	atl_sort(&before, atl_by_text);
	for (char *at = new->data, *line; !found && (line = next_line(&at, new->data + new->len));) {
		number++;
		if (atl_expression_finds(expression, line, strlen(line)) && !use_up(&before, line))
			found = number;
	}
	free(before.at);
	return found;
}

struct hunt {
	const struct atl_change *change;
	struct atl_expression expression;
	bool fits_legacy;
	int64_t bytes_left;
	cJSON *check;
};

/* The first file that could not be searched is named, unless another one breaks the rule. */
static void leave_open(struct hunt *h, const char *path, const char *why)
{
	if (atl_check_is(h->check, ATL_MET))
		atl_check_settle(h->check, ATL_OPEN, path, 0, why);
}

static void compare(struct hunt *h, const char *path, const struct atl_buf *old_file, const struct atl_buf *new_file)
{
	ATL_AUTO(atl_buf) old = { 0 };
	ATL_AUTO(atl_buf) new = { 0 };
	enum atl_file_form form = atl_file_form(new_file);

	for (int reading = 0; atl_file_reading(&new, new_file, reading); reading++) {
		if (!atl_file_reading(&old, old_file, reading))
			atl_file_reading(&old, old_file, 0);
		int64_t line = added_line(&h->expression, &old, &new);
		bool in_text = !reading && form != ATL_FORM_BINARY;

		if (line) {
			atl_check_settle(h->check, ATL_MISSED, path, reading ? 0 : line,
					 in_text ? "an added line matches" : "what is added to its bytes matches");
			return;
		}
	}
	if (h->expression.steps_left < 0)
		leave_open(h, path, "the expression takes too long on it");
	else if (form == ATL_FORM_LEGACY && !h->fits_legacy)
		leave_open(h, path, "its encoding is not known; save it as UTF-8");
}

static bool search_delta(struct hunt *h, const struct atl_delta *delta, struct atl_error *err)
{
	ATL_AUTO(atl_buf) old = { 0 };
	ATL_AUTO(atl_buf) new = { 0 };
	struct atl_blobs *blobs = h->change->blobs;
	const struct atl_delta *twin = other_form(h->change, delta);
	const struct atl_side *start = twin ? &twin->old : &delta->old;
	bool had_content = start->type == delta->new.type;

	if (had_content && memcmp(&start->hash, &delta->new.hash, sizeof(start->hash)) == 0)
		return true;
	int64_t old_size = had_content ? atl_blobs_size(blobs, &start->hash) : 0;
	int64_t new_size = atl_blobs_size(blobs, &delta->new.hash);

	if (old_size < 0 || new_size < 0) {
		leave_open(h, delta->path, "its content is not stored");
	} else if (old_size > ATL_MAX_SEARCHED || new_size > ATL_MAX_SEARCHED) {
		leave_open(h, delta->path, "it is larger than 64 MB");
	} else if (old_size + new_size > h->bytes_left || h->expression.steps_left < 0) {
		leave_open(h, delta->path, "the change is too large to search");
	} else {
		h->bytes_left -= old_size + new_size;
		if ((had_content && !atl_blobs_read(&old, blobs, &start->hash, err)) ||
		    !atl_blobs_read(&new, blobs, &delta->new.hash, err))
			return false;
		compare(h, delta->path, &old, &new);
	}
	return true;
}

bool atl_examine_adds(cJSON *check, const char *expression, const struct atl_change *change, struct atl_error *err)
{
	atl_autofree char *sought = atl_text_as_read(expression);
	struct hunt h = { .change = change,
			  .fits_legacy = atl_text_fits_legacy(sought),
			  .bytes_left = MAX_SEARCHED_IN_ALL,
			  .check = check };
	const char *flaw = atl_expression_compile(&h.expression, sought);
	bool ok = !flaw || atl_fail(err, ATL_E_STATE, "the task's expression cannot be used: %s", flaw);

	atl_check_settle(check, ATL_MET, NULL, 0, NULL);
	atl_each (delta, &change->deltas)
		if (ok && !atl_check_is(check, ATL_MISSED) && atl_delta_is_keepable(delta) &&
		    atl_side_has_content(&delta->new))
			ok = search_delta(&h, delta, err);
	atl_expression_release(&h.expression);
	return ok;
}
