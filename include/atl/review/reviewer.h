/* What a reviewer is given, how its answer is read, and what keeps the job from having a say in either. */
#ifndef ATL_REVIEW_REVIEWER_H
#define ATL_REVIEW_REVIEWER_H

#include "atl/review.h"

bool atl_check_is_judged(const cJSON *check);

/* packet.c */

enum { ATL_PACKET_DIFFS = 96 << 10, ATL_PACKET_LIST = 16 << 10, ATL_PACKET_PART = 8 << 10, ATL_PACKET_FILES = 200 };

struct atl_packet {
	struct atl_buf text;
	char *key;    /* starts each line of the answer. It is drawn after the change was frozen, as the marker is */
	size_t items; /* to judge */
	size_t cut;   /* files whose diff is not there in whole */
};

/* goal may be NULL. The judge items are taken from the checks, in their order. */
bool atl_packet_make(struct atl_packet *out, const char *goal, const cJSON *checks, const struct atl_change *change,
		     struct atl_error *err);
void atl_packet_release(struct atl_packet *packet);

/* answer.c */

enum { ATL_LONGEST_REASON = 1000 };

/* Settles each judged check by the lines of the answer that start with the key. A file has to be in the tree. */
void atl_answer_settle(cJSON *checks, const struct atl_buf *answer, const char *key, int tree);
/* Leaves each open, with this detail and the end of what was said, which may be NULL. */
void atl_answer_void(cJSON *checks, const char *detail, const struct atl_buf *said);

/* steering.c */

struct atl_steering {
	/* Set by the caller. */
	const char *project;
	const struct atl_change *change;
	int tree; /* as Keep would leave it */

	char *changed;		 /* the first file found by which the job could steer the reviewer, or NULL */
	struct atl_list scripts; /* absolute: those that the command names outside the project */
	bool has_folder;	 /* it names a script in a folder of the project, all of which was looked at */
};

/* Looks at the files that a command's words name, also within shell text. */
void atl_steering_of_command(struct atl_steering *steering, const struct atl_list *words);
/* Looks at the project's folders in a value of PATH, which may be NULL. */
void atl_steering_of_path(struct atl_steering *steering, const char *path);
void atl_steering_release(struct atl_steering *steering);

/* tree.c */

#define ATL_SET_ASIDE ".set-aside"

/* Makes mere data of what a known agent loads by itself, and of what the patterns match: NAME becomes _NAME.set-aside.
 */
bool atl_tree_set_aside(int tree, const struct atl_list *patterns, struct atl_error *err);
/* Of every name, type, mode and content. */
bool atl_tree_digest(struct atl_hex *out, int tree, struct atl_error *err);

#endif
