#include "atl/base/embed.h"

#include "atl/base/text.h"

const char *atl_embedded_text(const char *name)
{
	for (const struct atl_embedded *file = atl_embedded; file->name; file++)
		if (atl_streq(file->name, name))
			return (const char *)file->text;
	abort();
}

void atl_profile_section(struct atl_list *out, const char *name, const char *section)
{
	atl_autofree char *text = atl_strdup(atl_embedded_text(name));
	atl_autofree char *heading = atl_format("[%s]", section);
	bool inside = false;

	for (char *rest = text, *line; (line = atl_split(&rest, '\n'));) {
		if (line[0] == '[')
			inside = atl_streq(line, heading);
		else if (inside && line[0] && line[0] != '#')
			atl_list_add(out, line);
	}
}
