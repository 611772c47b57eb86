/* Making a .git that an earlier job has used equal to its view. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "../../src/copy/git.h"

struct scene {
	char path[32];
	int root, view;
	struct atl_git_mirror mirror;
	struct atl_error err;
};

static void put(struct scene *s, const char *path, const char *text)
{
	assert_true(atl_disk_remove(s->root, path, &s->err));
	assert_true(atl_disk_put(s->root, path, text, strlen(text), 0600, &s->err));
}

static struct stat status(const struct scene *s, const char *path)
{
	struct stat st;

	assert_int_equal(fstatat(s->root, path, &st, AT_SYMLINK_NOFOLLOW), 0);
	return st;
}

static void assert_holds(struct scene *s, const char *path, const char *expected)
{
	ATL_AUTO(atl_buf) text = { 0 };

	assert_true(atl_read_file(&text, s->root, path, 100, &s->err));
	assert_string_equal(atl_buf_text(&text), expected);
}

static void mirror(struct scene *s)
{
	assert_true(atl_git_mirror(&s->mirror, s->view, ".git", &s->err));
}

static uint64_t file_clock(struct scene *s)
{
	assert_true(atl_disk_chmod(s->root, 0700, &s->err));
	struct stat st = status(s, ".");

	return atl_stamp_of(&st).ctime_ns;
}

static int set_up(void **state)
{
	static const char *const folders[] = { "view", "view/objects", "tree", "outside" };
	struct scene *s = *state = atl_alloc(sizeof(*s));

	*s = (struct scene){ .path = "/tmp/atlXXXXXX" };
	assert_non_null(mkdtemp(s->path));
	s->root = open(s->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; i < ATL_COUNT(folders); i++)
		assert_true(atl_disk_mkdir(s->root, folders[i], 0700, &s->err));
	put(s, "view/HEAD", "head");
	put(s, "view/objects/pack", "pack");
	put(s, "outside/pack", "mine");
	s->view = atl_open_dir(s->root, "view");
	s->mirror = (struct atl_git_mirror){ atl_open_dir(s->root, "tree"), { geteuid(), getegid() }, 0 };
	mirror(s);
	for (uint64_t made = file_clock(s); s->mirror.untouched_before_ns <= made;)
		s->mirror.untouched_before_ns = file_clock(s);
	return 0;
}

static int tear_down(void **state)
{
	atl_autofree struct scene *s = *state;
	atl_autoclose int parent = openat(s->root, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	atl_close(&s->mirror.tree);
	atl_close(&s->view);
	atl_close(&s->root);
	return !atl_disk_remove_tree(parent, atl_path_base(s->path), &s->err);
}

static void nothing_is_written_if_nothing_was_touched(void **state)
{
	struct stat before = status(*state, "tree/.git");

	mirror(*state);
	struct stat after = status(*state, "tree/.git");

	assert_int_equal(atl_stamp_of(&before).ctime_ns, atl_stamp_of(&after).ctime_ns);
}

static void only_what_was_touched_is_copied(void **state)
{
	struct scene *s = *state;
	ATL_AUTO(atl_list) names = { 0 };
	struct stat head = status(s, "tree/.git/HEAD"), pack = status(s, "tree/.git/objects/pack");

	put(s, "tree/.git/HEAD", "junk");
	put(s, "tree/.git/hook", "junk");
	assert_true(atl_disk_set_mtime(s->root, "tree/.git/HEAD", atl_os_mtime(&head), &s->err));
	mirror(s);
	assert_holds(s, "tree/.git/HEAD", "head");
	assert_false(atl_exists(s->root, "tree/.git/hook"));
	assert_int_equal(status(s, "tree/.git/objects/pack").st_ino, pack.st_ino);
	assert_true(atl_read_names(&names, s->mirror.tree, &s->err));
	assert_int_equal(names.len, 1);
}

static void a_changed_view_is_copied(void **state)
{
	put(*state, "view/objects/pack", "next");
	mirror(*state);
	assert_holds(*state, "tree/.git/objects/pack", "next");
}

static void links_are_not_followed(void **state)
{
	static const char *const paths[] = { "tree/.git/objects", "tree/.git" };
	struct scene *s = *state;
	atl_autofree char *outside = atl_path_join(s->path, "outside");

	for (size_t i = 0; i < ATL_COUNT(paths); i++) {
		assert_true(atl_disk_remove_tree(s->root, paths[i], &s->err));
		assert_true(atl_disk_symlink(outside, s->root, paths[i], &s->err));
		mirror(s);
		assert_holds(s, "tree/.git/objects/pack", "pack");
		assert_holds(s, "outside/pack", "mine");
	}
}

static void closed_folders_are_mended(void **state)
{
	static const char *const paths[] = { "tree/.git/objects", "tree/.git" };
	struct scene *s = *state;

	for (size_t i = 0; i < 2 * ATL_COUNT(paths); i++) {
		assert_true(atl_disk_chmod_at(s->root, paths[i / 2], i % 2 ? 0500 : 0, &s->err));
		mirror(s);
		assert_int_equal(status(s, paths[i / 2]).st_mode & 0777, 0700);
		assert_holds(s, "tree/.git/objects/pack", "pack");
	}
}

static void without_a_view_it_is_removed(void **state)
{
	struct scene *s = *state;

	assert_true(atl_git_mirror(&s->mirror, -1, ".git", &s->err));
	assert_false(atl_exists(s->root, "tree/.git"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(nothing_is_written_if_nothing_was_touched, set_up, tear_down),
		cmocka_unit_test_setup_teardown(only_what_was_touched_is_copied, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_changed_view_is_copied, set_up, tear_down),
		cmocka_unit_test_setup_teardown(links_are_not_followed, set_up, tear_down),
		cmocka_unit_test_setup_teardown(closed_folders_are_mended, set_up, tear_down),
		cmocka_unit_test_setup_teardown(without_a_view_it_is_removed, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
