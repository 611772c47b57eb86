/* Keeps a key that an upstream echoes from reaching the job. */
#include <ctype.h>

#include "gateway.h"

/* A shorter key, such as the "x" or "ollama" that a local model is given, would match ordinary text. */
enum { SHORTEST_SECRET = 8 };

void atl_buf_add_url_part(struct atl_buf *out, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (isalnum(*c) || strchr("-._~", *c))
			atl_buf_addc(out, (char)*c);
		else
			atl_buf_addf(out, "%%%02X", *c);
	}
}

static void add_escaped(struct atl_mask *mask, const char *secret, const char *escaped)
{
	ATL_AUTO(atl_buf) text = { 0 };

	for (const char *c = secret; *c; c++)
		atl_buf_addf(&text, "%s%c", strchr(escaped, *c) ? "\\" : "", *c);
	atl_list_add_once(&mask->secrets, atl_buf_text(&text));
}

void atl_mask_add(struct atl_mask *mask, const char *secret)
{
	ATL_AUTO(atl_buf) in_url = { 0 };

	if (strlen(secret) < SHORTEST_SECRET)
		return;
	atl_buf_add_url_part(&in_url, secret);
	atl_list_add_once(&mask->secrets, secret);
	atl_list_add_once(&mask->secrets, atl_buf_text(&in_url));
	add_escaped(mask, secret, "\"\\");
	add_escaped(mask, secret, "\"\\/");
}

/* The length of the secret that the text starts with, or that it may yet start with; or 0. */
static size_t match(const struct atl_mask *mask, const char *text, size_t len, bool at_end)
{
	atl_each (secret, &mask->secrets) {
		size_t size = **secret == *text ? strlen(*secret) : 0;

		if (size && (size <= len || !at_end) && !memcmp(text, *secret, ATL_MIN(size, len)))
			return size;
	}
	return 0;
}

void atl_mask_pass(struct atl_buf *out, struct atl_mask *mask, const char *bytes, size_t len, bool at_end)
{
	struct atl_buf *held = &mask->held;
	size_t at = 0, plain = 0;

	if (len)
		atl_buf_add(held, bytes, len);
	if (!held->len)
		return;
	while (at < held->len) {
		size_t size = match(mask, held->data + at, held->len - at, at_end);

		if (size > held->len - at)
			break;
		if (size) {
			atl_buf_add(out, held->data + plain, at - plain);
			atl_buf_adds(out, mask->cover);
			plain = at + size;
		}
		at += size ? size : 1;
	}
	atl_buf_add(out, held->data + plain, at - plain);
	atl_buf_consume(held, at);
}

void atl_mask_release(struct atl_mask *mask)
{
	atl_list_release(&mask->secrets);
	atl_buf_release(&mask->held);
}
