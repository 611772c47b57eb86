/* Finds lines such as "cat: .env: No such file or directory" in a job's output. */
#include "lookout.h"

/* A stream has this many bytes read at once, and one more share of them each second. */
enum { LONGEST_LINE = 1024, ALLOWANCE = 1 << 20, PER_MS = 256, ESCAPE = 0x1b };

/* The first letter's case differs by program. */
static const struct phrase {
	const char *text;
	bool missing, writing;
} phrases[] = {
	{ "o such file", true, false },
	{ "ermission denied", false, false },
	{ "peration not permitted", false, false },
	{ "ead-only file system", false, true },
	{ "evice or resource busy", false, true }, /* a protected file is a mount */
};

static const char *const interruptions[] = { "nterrupted system call", "EINTR" };

static const char *const verbs[] = { "cannot create",	"cannot touch", "cannot remove", "cannot move", "cannot write",
				     "unable to write", "for writing",	"mkdir",	 "unlink" };

/* Takes out colours and other controls, and makes curly quotes straight. */
static void make_plain(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		if (from[0] == ESCAPE && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;:?");
			from += *from != '\0';
		} else if (atl_starts_with(from, "\u2018") || atl_starts_with(from, "\u2019")) {
			*to++ = '\'';
			from += strlen("\u2018");
		} else if ((unsigned char)*from < ' ') {
			from++;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

static char *last_quoted(const char *line)
{
	for (const char *quote = "'\""; *quote; quote++) {
		const char *end = strrchr(line, *quote), *start = end;

		while (start && start > line && *--start != *quote && *start != '`')
			continue;
		if (end && start < end - 1 && (*start == *quote || *start == '`'))
			return atl_strndup(start + 1, (size_t)(end - start - 1));
	}
	return NULL;
}

/* What stands between the two colons before the phrase. */
static char *field_before(const char *line, const char *phrase)
{
	const char *end = phrase - strlen(": "), *start = line;

	if (phrase < line + strlen(": ") || !atl_starts_with(end, ": "))
		return NULL;
	for (const char *colon = line; (colon = strstr(colon, ": ")) && colon < end; colon += 2)
		start = colon + 2;
	return atl_strndup(start, (size_t)(end - start));
}

static void read_line(const char *text, size_t len, const struct phrase *phrase, atl_complaint_fn *heed, void *context)
{
	atl_autofree char *line = atl_strndup(text, len);

	make_plain(line);
	const char *found = strstr(line, phrase->text);

	if (!found || found == line)
		return;
	atl_autofree char *speaker = atl_strndup(line, strcspn(line, ":"));
	atl_autofree char *quoted = last_quoted(line);
	atl_autofree char *field = quoted ? NULL : field_before(line, found - 1);
	struct atl_complaint complaint = { .program = atl_path_base(speaker),
					   .path = quoted ? quoted : field,
					   .includer = strstr(line, ": fatal error: ") ? speaker : NULL,
					   .missing = phrase->missing,
					   .writing = phrase->writing };

	if (!complaint.path || !*complaint.path)
		return;
	for (size_t i = 0; i < ATL_COUNT(verbs); i++)
		complaint.writing |= strstr(line, verbs[i]) != NULL;
	heed(context, &complaint);
	/* As in "cannot open .env". */
	if (field && (complaint.path = strrchr(field, ' ')) && *++complaint.path)
		heed(context, &complaint);
}

static void read_lines(const char *text, size_t len, atl_complaint_fn *heed, void *context)
{
	const char *end = text + len;

	for (const struct phrase *phrase = phrases; phrase < phrases + ATL_COUNT(phrases); phrase++) {
		for (const char *at = text, *found;
		     (found = memmem(at, (size_t)(end - at), phrase->text, strlen(phrase->text)));) {
			const char *start = found, *stop = memchr(found, '\n', (size_t)(end - found));

			while (start > at && start[-1] != '\n')
				start--;
			at = stop ? stop : end;
			if (at - start <= LONGEST_LINE)
				read_line(start, (size_t)(at - start), phrase, heed, context);
		}
	}
}

static bool can_afford(struct atl_complaints *stream, size_t len)
{
	int64_t now = atl_ticks_ms(), earned = (now - stream->since) * PER_MS;

	stream->spent = stream->spent > earned ? stream->spent - earned : 0;
	stream->since = now;
	if (stream->spent + (int64_t)len > ALLOWANCE)
		return false;
	stream->spent += (int64_t)len;
	return true;
}

void atl_complaints_read(struct atl_complaints *stream, const char *bytes, size_t len, atl_complaint_fn *heed,
			 void *context)
{
	struct atl_buf *line = &stream->line;

	if (!can_afford(stream, len)) {
		atl_buf_release(line);
		return;
	}
	atl_buf_add(line, bytes, len);
	size_t whole = line->len;

	while (whole && line->data[whole - 1] != '\n')
		whole--;
	read_lines(line->data, whole, heed, context);
	for (size_t i = 0; whole && i < ATL_COUNT(interruptions); i++)
		stream->interrupted |= memmem(line->data, whole, interruptions[i], strlen(interruptions[i])) != NULL;
	/* Enough of a long line stays for it to be known as too long. */
	atl_buf_consume(line, line->len - ATL_MIN(line->len - whole, (size_t)LONGEST_LINE + 1));
}
