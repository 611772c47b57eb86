/* ACLs and extended attributes as text: a line for each, of its name, percent-escaped, a space, and its value in hex.
 */
#include "attributes.h"

#include <errno.h>

#include "atl/base/hash.h"
#include "atl/base/text.h"

/* Reads an attribute's value, or with no name all the names. Either may grow after its length was asked for. */
static bool fetch(struct atl_buf *out, int fd, const char *name)
{
	enum { ATTEMPTS = 4 };

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		ssize_t len = name ? atl_os_attribute_read(fd, name, NULL, 0) : atl_os_attribute_names(fd, NULL, 0);

		if (len <= 0)
			return len == 0;
		size_t size = (size_t)len;
		char *room = atl_buf_reserve(out, size);

		len = name ? atl_os_attribute_read(fd, name, room, size) : atl_os_attribute_names(fd, room, size);
		atl_buf_cut(out, len < 0 ? 0 : (size_t)len);
		if (len >= 0 || errno != ERANGE)
			return len >= 0;
	}
	return false;
}

static bool is_forbidden(enum atl_attribute_kind kind)
{
	return kind == ATL_ATTRIBUTE_GUARDED && (errno == EPERM || errno == EACCES);
}

int atl_os_attributes_get(struct atl_buf *out, int fd)
{
	ATL_AUTO(atl_buf) names = { 0 };

	if (!fetch(&names, fd, NULL))
		return errno == ENOTSUP ? 0 : -1;
	for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1) {
		ATL_AUTO(atl_buf) value = { 0 };
		const char *name = names.data + at;
		enum atl_attribute_kind kind = atl_os_attribute_kind(name);

		if (kind == ATL_ATTRIBUTE_BOUND)
			continue;
		if (!fetch(&value, fd, name)) {
			if (is_forbidden(kind))
				continue;
			return -1;
		}
		atl_buf_add_percent(out, name);
		atl_buf_addc(out, ' ');
		atl_buf_add_hex(out, atl_buf_text(&value), value.len);
		atl_buf_addc(out, '\n');
	}
	return 0;
}

static int set_attributes(int fd, const struct atl_buf *attributes, bool acls)
{
	atl_autofree char *text = atl_strdup(atl_buf_text(attributes));

	for (char *rest = text, *line; (line = atl_split(&rest, '\n'));) {
		ATL_AUTO(atl_buf) value = { 0 };
		char *name = atl_split(&line, ' ');

		errno = EINVAL;
		if (!name || !line || !atl_unpercent(name) || !atl_buf_add_unhex(&value, line))
			return -1;
		enum atl_attribute_kind kind = atl_os_attribute_kind(name);

		if ((kind == ATL_ATTRIBUTE_ACL) == acls &&
		    atl_os_attribute_write(fd, name, atl_buf_text(&value), value.len) < 0 && !is_forbidden(kind))
			return -1;
	}
	return 0;
}

int atl_os_attributes_set(int fd, const struct atl_buf *attributes)
{
	/* A new file inherits an ACL from its folder, which the one that it replaces may not have had. */
	atl_os_acl_remove(fd);
	/* An ACL may take away the right to set the others. */
	return set_attributes(fd, attributes, false) < 0 ? -1 : set_attributes(fd, attributes, true);
}

void atl_os_attributes_clear(int fd)
{
	ATL_AUTO(atl_buf) names = { 0 };

	/* An ACL may take away the right to list the others. */
	if (!fetch(&names, fd, NULL)) {
		atl_os_acl_remove(fd);
		fetch(&names, fd, NULL);
	}
	for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1) {
		enum atl_attribute_kind kind = atl_os_attribute_kind(names.data + at);

		if (kind != ATL_ATTRIBUTE_BOUND && kind != ATL_ATTRIBUTE_LABEL)
			atl_os_attribute_remove(fd, names.data + at);
	}
}
