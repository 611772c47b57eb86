/* Memory, scope-bound ownership and growing arrays. Running out of memory ends the program with 125. */
#ifndef ATL_BASE_MEM_H
#define ATL_BASE_MEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ATL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ATL_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define ATL_MIN(a, b) ((a) < (b) ? (a) : (b))

/* Zeroed memory. */
void *atl_alloc(size_t size) __attribute__((returns_nonnull));
void *atl_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
/* Gives NULL for NULL. */
char *atl_strdup(const char *text);
char *atl_strndup(const char *text, size_t len) __attribute__((returns_nonnull));
char *atl_format(const char *format, ...) ATL_PRINTF(1, 2) __attribute__((returns_nonnull));
/* Frees *slot and puts value, now owned, in its place. */
void atl_replace(char **slot, char *value);

/* Both keep errno. atl_close leaves -1 behind, and does nothing with a negative descriptor. */
void atl_free_at(void *slot);
void atl_close(int *fd);

#define atl_autofree __attribute__((cleanup(atl_free_at)))
#define atl_autoclose __attribute__((cleanup(atl_close)))
/* Declares a `struct type` that type_release() cleans up at the end of its scope. */
#define ATL_AUTO(type) __attribute__((cleanup(type##_release))) struct type

/* Hand on what a scope owns. */
void *atl_take(void *slot);
int atl_take_fd(int *fd);

#define ATL_VEC(type)                                                                                                  \
	struct {                                                                                                       \
		type *at;                                                                                              \
		size_t len, cap;                                                                                       \
	}

void *atl_vec_grow(void *at_slot, size_t *len, size_t *cap, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed element and gives its address, which holds until the next push. */
#define atl_push(vec) ((__typeof__(&*(vec)->at))atl_vec_grow(&(vec)->at, &(vec)->len, &(vec)->cap, sizeof(*(vec)->at)))
#define atl_each(item, vec)                                                                                            \
	for (__typeof__(&*(vec)->at) item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)
#define atl_each_reverse(item, vec)                                                                                    \
	for (__typeof__(&*(vec)->at) item = (vec)->len ? (vec)->at + (vec)->len - 1 : NULL; item;                      \
	     item = item == (vec)->at ? NULL : item - 1)
#define atl_sort(vec, compare) ((vec)->len ? qsort((vec)->at, (vec)->len, sizeof(*(vec)->at), compare) : (void)0)
#define atl_search(vec, key, compare)                                                                                  \
	((__typeof__(&*(vec)->at))((vec)->len ? bsearch(key, (vec)->at, (vec)->len, sizeof(*(vec)->at), compare)       \
					      : NULL))

/* Orders strings, or structs whose first member is a string, by bytes. For atl_sort and atl_search. */
int atl_by_text(const void *a, const void *b);

/* In such a sorted array, the position of the first element whose string is not before text. */
size_t atl_lower_bound_in(const void *at, size_t len, size_t size, const char *text);
#define atl_lower_bound(vec, text) atl_lower_bound_in((vec)->at, (vec)->len, sizeof(*(vec)->at), text)

#endif
