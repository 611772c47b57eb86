#include "atl/change/libgit2.h"

#include "atl/change.h"

static bool is_text(const struct atl_buf *content)
{
	return !memchr(atl_buf_text(content), '\0', content->len);
}

static git_merge_file_input input(const struct atl_buf *content)
{
	git_merge_file_input in;

	atl_git2()->merge_file_input_init(&in, GIT_MERGE_FILE_INPUT_VERSION);
	in.ptr = atl_buf_text(content);
	in.size = content->len;
	return in;
}

bool atl_merge_text(struct atl_buf *out, bool *merged, const struct atl_buf *start, const struct atl_buf *users,
		    const struct atl_buf *jobs, struct atl_error *err)
{
	git_merge_file_input base = input(start), ours = input(users), theirs = input(jobs);
	git_merge_file_result result = { 0 };

	*merged = false;
	if (!is_text(start) || !is_text(users) || !is_text(jobs))
		return true;
	if (!atl_libgit2_start(err))
		return false;
	if (atl_git2()->merge_file(&result, &base, &ours, &theirs, NULL) < 0)
		return atl_fail(err, ATL_E_IO, "cannot merge: %s", atl_libgit2_error());
	*merged = result.automergeable;
	if (*merged)
		atl_buf_add(out, result.ptr, result.len);
	atl_git2()->merge_file_result_free(&result);
	return true;
}
