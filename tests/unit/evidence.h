/* A change made by hand, and one item examined on it and on the scratch folder. */
#ifndef ATL_TESTS_EVIDENCE_H
#define ATL_TESTS_EVIDENCE_H

#include <stdio.h>

#include "atl/review.h"
#include "scratch.h"

/* For a literal that may hold NULs. */
#define BYTES(literal) (&(struct atl_buf){ .data = (char *)(literal), .len = sizeof(literal) - 1 })
#define TEXT(text) (&(struct atl_buf){ .data = (char *)(text), .len = strlen(text) })

static inline void set_side(struct atl_side *side, struct atl_change *change, const struct atl_buf *content)
{
	struct atl_content stored;

	if (!content)
		return;
	assert_true(atl_blobs_put(&stored, change->blobs, content->data, content->len, &err));
	*side = (struct atl_side){ ATL_FILE, 0644, stored.hash };
}

/* A side that is NULL is absent. */
static inline struct atl_delta *add_delta(struct atl_change *change, const char *path, const struct atl_buf *old,
					  const struct atl_buf *new)
{
	struct atl_delta *delta = atl_push(&change->deltas);

	assert_true(change->blobs || atl_change_open_content(change, dir, &err));
	delta->path = atl_strdup(path);
	set_side(&delta->old, change, old);
	set_side(&delta->new, change, new);
	return delta;
}

/* As in "missed notes.md:3". It holds until the next call. */
static inline const char *outcome(const cJSON *check)
{
	static char text[512];

	assert_true(snprintf(text, sizeof(text), "%s %s:%d", atl_json_text(check, "result"),
			     atl_json_text(check, "file"), (int)atl_json_int(check, "line")) > 0);
	return text;
}

static inline const char *examine(struct atl_change *change, const char *file, const char *verb, const char *value)
{
	atl_autojson *item = atl_json_object();

	if (file)
		atl_json_put_text(item, "file", file);
	atl_json_put_text(item, verb, value);
	atl_autojson *check = atl_check_new(item);

	if (change)
		atl_change_order(change);
	assert_true(atl_check_examine(check, item, &(struct atl_evidence){ .change = change, .tree = dir }, &err));
	return outcome(check);
}

/* The same for a change of one file. */
static inline const char *examine_edit(const char *path, const struct atl_buf *old, const struct atl_buf *new,
				       const char *verb, const char *value)
{
	ATL_AUTO(atl_change) change = { 0 };

	add_delta(&change, path, old, new);
	return examine(&change, NULL, verb, value);
}

#endif
