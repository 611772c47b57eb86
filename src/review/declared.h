/* Reading what a manifest declares. profiles/manifests has the rules. */
#ifndef ATL_REVIEW_DECLARED_H
#define ATL_REVIEW_DECLARED_H

#include "atl/base.h"

struct atl_dependency {
	char *key;     /* its family, name and source, without any version */
	char *mention; /* its name, or else its source, as written */
	int64_t line;  /* 0 if the format's parser keeps none */
};

struct atl_declared {
	const char *family;
	struct atl_list rules;
	const struct atl_manifest_kinds *kinds;
	ATL_VEC(struct atl_dependency) found;
	bool overflowed;
	int64_t computed_at; /* a line whose dependencies are known only by running it, or 0 */
};

/* Either of name and source may be NULL. */
void atl_declare(struct atl_declared *d, const char *name, const char *source, int64_t line);
/* Adds the words that follow `first` in the rules that start with it. */
void atl_rule_words(struct atl_list *out, const struct atl_declared *d, const char *first);
/* True if the path is that of a file of requirement lines. */
bool atl_is_requirements_file(const struct atl_declared *d, const char *path);
/* One of Python's requirement lines. False if it is none. */
bool atl_declare_requirement(struct atl_declared *d, const char *text, int64_t line);
/* Cuts group:name:version or plugin:version, in place, before the version. */
char *atl_cut_coordinates(char *text);

/* Each takes text with LF, and gives false if that is not in its format. */

/* declared_data.c */
bool atl_declared_in_json(struct atl_declared *d, const char *text);
bool atl_declared_in_toml(struct atl_declared *d, const char *text);
/* declared_lines.c */
bool atl_declared_in_requirements(struct atl_declared *d, const char *text);
bool atl_declared_in_ini(struct atl_declared *d, const char *text);
bool atl_declared_in_go(struct atl_declared *d, const char *text);
/* declared_code.c */
bool atl_declared_in_ruby(struct atl_declared *d, const char *text);
bool atl_declared_in_swift(struct atl_declared *d, const char *text);
bool atl_declared_in_python(struct atl_declared *d, const char *text);
bool atl_declared_in_gradle(struct atl_declared *d, const char *text);
/* declared_xml.c */
bool atl_declared_in_xml(struct atl_declared *d, const char *text);

#endif
