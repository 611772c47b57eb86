#include "atl/change/libgit2.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "atl/change.h"

static void *must(void *found)
{
	if (!found) {
		fprintf(stderr, "atl: cannot load libgit2: %s\natl: Install that library, or build atl again.\n",
			dlerror());
		_exit(ATL_EXIT_FAILED);
	}
	return found;
}

/* The Makefile gives the name and the folders. Only the release that the headers came from will do. */
static void *load(void)
{
	static const char *const folders[] = { ATL_LIBGIT2_FOLDERS };
	void *library = NULL;

	for (size_t i = 0; i < ATL_COUNT(folders) && !library; i++) {
		atl_autofree char *path = atl_format("%s" ATL_LIBGIT2_NAME, folders[i], LIBGIT2_SOVERSION);

		library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	}
	return library;
}

const struct atl_git2 *atl_git2(void)
{
	static struct atl_git2 functions;
	static void *library;

	if (library)
		return &functions;
	library = must(load());
#define FIND(name) functions.name = (__typeof__(functions.name))must(dlsym(library, "git_" #name));
	ATL_GIT2_FUNCTIONS(FIND)
	return &functions;
}

bool atl_libgit2_start(struct atl_error *err)
{
	static bool started;

	started = started || atl_git2()->libgit2_init() >= 0;
	return started || atl_fail(err, ATL_E_IO, "cannot start libgit2: %s", atl_libgit2_error());
}

const char *atl_libgit2_error(void)
{
	const git_error *last = atl_git2()->error_last();

	return last && last->message ? last->message : "no reason given";
}
