/* The AppArmor profile that gives this program user namespaces on Ubuntu. It is only ever printed. */
#include <ctype.h>

#include "linux.h"

#define PLACEHOLDER "@PROGRAM@"

bool atl_fence_apparmor(struct atl_buf *out, struct atl_error *err)
{
	const char *text = atl_embedded_text("profiles/apparmor");
	const char *gap = strstr(text, PLACEHOLDER);
	atl_autofree char *program = atl_path_resolve("/proc/self/exe");

	if (!program || !gap)
		return atl_fail_errno(err, ATL_E_IO, "cannot find this program's own path");
	/* AppArmor reads the path as a pattern. */
	for (const char *c = program; *c; c++) {
		if (!isalnum((unsigned char)*c) && !strchr("/._+- ", *c)) {
			atl_error_set(err, ATL_E_INPUT, "the path %s cannot be written into a profile", program);
			return atl_next(err, "Install atl first, with `sudo make install`, and run that one.");
		}
	}
	atl_buf_addf(out, "%.*s%s%s", (int)(gap - text), text, program, gap + strlen(PLACEHOLDER));
	return true;
}
