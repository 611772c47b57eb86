/* What the files about logins share. A rule is one of a profile's login.files. */
#ifndef ATL_AGENT_LOGIN_PRIVATE_H
#define ATL_AGENT_LOGIN_PRIVATE_H

#include "atl/agent/login.h"

/* login_rules.c: what may come back from a job. */

/* What is kept of a file that signing in wrote, or NULL if it holds no login. */
cJSON *atl_login_extract(const cJSON *rule, const cJSON *file);
/* A digest of the values that a renewal changes. */
struct atl_hex atl_login_tokens(const cJSON *rule, const cJSON *file);
/* The stored file with the offered one's tokens, and nothing else of it. NULL if they are unfit or another account's.
 */
cJSON *atl_login_renew(const cJSON *rule, const cJSON *stored, const cJSON *offered);
/* Like strcmp, by the rule's "newer" value. It gives 0 where that cannot tell. */
int atl_login_compare(const cJSON *rule, const cJSON *a, const cJSON *b);

/* login_files.c: JSON files in a job's home, where nothing is trusted. */

/* NULL unless it is a small regular file that holds an object. */
cJSON *atl_login_read(int64_t *written_ms, int dir, const char *name);
/* Writes a file for the job's user, under a made-up name. */
bool atl_login_write_aside(char **name, int dir, const char *text, struct atl_error *err);
bool atl_login_write(int home, const char *path, const char *text, struct atl_error *err);
char *atl_login_print(const cJSON *file);

/* login.c: the record in the state. */

/* Locks all logins until *lock is closed. *record is NULL if the agent has none. */
bool atl_login_open(cJSON **record, int *dir, int *lock, const struct atl_store *store, const char *agent,
		    struct atl_error *err);
/* The stored file of one of the record's entries. */
cJSON *atl_login_content(const cJSON *entry);
void atl_login_set_content(cJSON *entry, const cJSON *file, int64_t written_ms);
bool atl_login_record(const struct atl_store *store, const char *type, const char *agent, const char *job,
		      struct atl_error *err);
void atl_login_set_variables(struct atl_plan *plan, const cJSON *section);

#endif
