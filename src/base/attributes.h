/* What attributes.c needs of each system. An ACL is given and taken as one more attribute. */
#ifndef ATL_BASE_ATTRIBUTES_H
#define ATL_BASE_ATTRIBUTES_H

#include "atl/base/os.h"

enum atl_attribute_kind {
	ATL_ATTRIBUTE_PLAIN,
	ATL_ATTRIBUTE_GUARDED, /* carried over unless the system forbids it */
	ATL_ATTRIBUTE_LABEL,   /* carried over, and never removed */
	ATL_ATTRIBUTE_ACL,
	ATL_ATTRIBUTE_BOUND, /* belongs to the old content or to the system, and is left alone */
};

enum atl_attribute_kind atl_os_attribute_kind(const char *name);
/* These two give the length, which is all that they give if size is 0. */
ssize_t atl_os_attribute_names(int fd, char *out, size_t size);
ssize_t atl_os_attribute_read(int fd, const char *name, char *out, size_t size);
int atl_os_attribute_write(int fd, const char *name, const char *value, size_t len);
void atl_os_attribute_remove(int fd, const char *name);
void atl_os_acl_remove(int fd);

#endif
