/* A fresh folder for each test, and what the tests of the system's calls share. */
#ifndef ATL_TESTS_SCRATCH_H
#define ATL_TESTS_SCRATCH_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "atl/base.h"

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)
#define assert_fails_with(result, errnum)                                                                              \
	do {                                                                                                           \
		bool failed = (result) < 0;                                                                            \
		int found = errno;                                                                                     \
		assert_true(failed);                                                                                   \
		assert_int_equal(found, errnum);                                                                       \
	} while (0)

static char *scratch;
static int dir = -1;
static struct atl_error err;

/* The folder is also the current one. */
static inline int make_scratch(void **state)
{
	const char *clones = getenv("ATL_TEST_CLONES");
	atl_autofree char *pattern = atl_path_join(clones && *clones ? clones : "/var/tmp", "atl-unit-XXXXXX");

	(void)state;
	scratch = mkdtemp(pattern) ? atl_path_resolve(pattern) : NULL;
	dir = scratch ? open(scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	return sodium_init() < 0 ? -1 : fchdir(dir);
}

static inline int remove_scratch(void **state)
{
	bool removed =
		fchdir(dir) == 0 && chdir("..") == 0 && atl_disk_remove_tree(AT_FDCWD, atl_path_base(scratch), &err);

	(void)state;
	atl_close(&dir);
	atl_free_at(&scratch);
	return removed ? 0 : -1;
}

static inline int make_file(const char *name, const char *text)
{
	int fd = -1;

	assert_true(atl_disk_create(&fd, dir, name, 0600, &err) && atl_disk_write(fd, text, strlen(text), &err));
	return fd;
}

static inline void assert_holds(const char *name, const char *text)
{
	ATL_AUTO(atl_buf) found = { 0 };

	assert_true(atl_read_file(&found, dir, name, 1 << 20, &err));
	assert_string_equal(atl_buf_text(&found), text);
}

static inline void assert_resolves(const char *path, const char *below_scratch)
{
	atl_autofree char *found = atl_path_resolve(path);
	atl_autofree char *expected = atl_path_join(scratch, below_scratch);

	assert_non_null(found);
	assert_string_equal(found, expected);
}

#endif
