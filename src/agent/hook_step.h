/* What the files of the hook share: the step that they describe. They all run inside the job. */
#ifndef ATL_AGENT_HOOK_STEP_H
#define ATL_AGENT_HOOK_STEP_H

#include "atl/agent/hook.h"

struct atl_step {
	cJSON *uses; /* as in channel.h */
	size_t count, bytes, looks;
	const char *grant; /* the name by which --allow-tool admits this tool, or "" */
	char *cwd;	   /* with no link in it; NULL once it is not known */
	bool shell;	   /* a command line is being read */
	int depth;	   /* of commands within commands */
	cJSON *programs;   /* profiles/hooks-shell.json, while `shell` */
};

/* hook_uses.c */

/* Where a path leads, or NULL if that is not known. */
char *atl_step_locate(struct atl_step *step, const char *path, bool follow_last);
void atl_step_path(struct atl_step *step, const char *use, const char *path);
/* For a path of which only the first `known` bytes are certain: reads the last folder that those name. */
void atl_step_stem(struct atl_step *step, const char *path, size_t known);
void atl_step_patch(struct atl_step *step, const char *patch);
/* Fetches each URL in the text. With none, the step reaches the web at some place unknown. */
void atl_step_urls(struct atl_step *step, const char *text);
void atl_step_web(struct atl_step *step);

/* hook_shell.c */

struct atl_word {
	char *text;
	size_t known;  /* how many of its first bytes are what the program will get */
	bool whole;    /* all of them are */
	bool wildcard; /* it is not, but only for wildcards */
};

void atl_step_shell(struct atl_step *step, const char *script);

/* hook_programs.c */

void atl_step_word(struct atl_step *step, const char *use, const struct atl_word *word);
/* One simple command. True if its standard input is a patch. */
bool atl_step_command(struct atl_step *step, const struct atl_word *words, size_t count);

#endif
