#include "atl/base/mem.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "atl/base/buf.h"
#include "atl/base/error.h"

/* Every action can be recovered from after a crash, so ending here loses nothing. */
static void *must(void *memory)
{
	if (!memory) {
		fputs("atl: out of memory\n", stderr);
		_exit(ATL_EXIT_FAILED);
	}
	return memory;
}

void *atl_alloc(size_t size)
{
	return must(calloc(1, size ? size : 1));
}

void *atl_resize(void *old, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		return must(NULL);
	return must(realloc(old, total ? total : 1));
}

char *atl_strndup(const char *text, size_t len)
{
	char *copy = atl_resize(NULL, len + 1, 1);

	memcpy(copy, text, len);
	copy[len] = '\0';
	return copy;
}

char *atl_strdup(const char *text)
{
	return text ? atl_strndup(text, strlen(text)) : NULL;
}

char *atl_format(const char *format, ...)
{
	struct atl_buf buf = { 0 };
	va_list args;

	va_start(args, format);
	atl_buf_addv(&buf, format, args);
	va_end(args);
	return atl_buf_detach(&buf);
}

void atl_replace(char **slot, char *value)
{
	free(*slot);
	*slot = value;
}

void *atl_take(void *slot)
{
	void *value, *none = NULL;

	memcpy(&value, slot, sizeof(value));
	memcpy(slot, &none, sizeof(none));
	return value;
}

int atl_take_fd(int *fd)
{
	int value = *fd;

	*fd = -1;
	return value;
}

void atl_free_at(void *slot)
{
	int saved = errno;

	free(atl_take(slot));
	errno = saved;
}

void atl_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

void *atl_vec_grow(void *at_slot, size_t *len, size_t *cap, size_t size)
{
	char *at = atl_take(at_slot);

	if (*len == *cap) {
		*cap = *cap ? *cap * 2 : 8;
		at = atl_resize(at, *cap, size);
	}
	memcpy(at_slot, &at, sizeof(at));
	return memset(at + (*len)++ * size, 0, size);
}

int atl_by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

size_t atl_lower_bound_in(const void *at, size_t len, size_t size, const char *text)
{
	size_t low = 0;

	while (low < len) {
		size_t middle = low + (len - low) / 2;

		if (atl_by_text((const char *)at + middle * size, &text) < 0)
			low = middle + 1;
		else
			len = middle;
	}
	return low;
}
