/* Cuts a reply into server-sent events, or takes it whole, so that no piece is passed on before it is counted. */
#include "meter.h"

enum { BYTES_FOR_A_TOKEN = 4 };

void atl_meter_release(struct atl_meter *meter)
{
	atl_buf_release(&meter->held);
	atl_list_release(&meter->seen.calls);
}

void atl_meter_feed(struct atl_meter *m, const char *bytes, size_t len)
{
	if (m->start)
		atl_buf_consume(&m->held, m->start);
	m->scanned -= m->start;
	m->start = 0;
	atl_buf_add(&m->held, bytes, len);
	if (m->form != ATL_UNSEEN)
		return;
	/* The bytes say what they are more surely than Content-Type does. */
	m->scanned += strspn(atl_buf_text(&m->held) + m->scanned, " \t\r\n");
	if (m->scanned < m->held.len)
		m->form = m->held.data[m->scanned] == '{' || m->held.data[m->scanned] == '[' ? ATL_WHOLE : ATL_EVENTS;
}

/* False for an event that only the meter asked for. */
static bool read_json(struct atl_meter *m, const char *text, size_t len)
{
	atl_autojson *value = NULL;
	struct atl_error err;

	if (!atl_json_parse(&value, text, len, ATL_JSON_WIRE, &err)) {
		m->flaw = "it is not well-formed JSON";
		return true;
	}
	if (!cJSON_IsArray(value))
		atl_reckoning_add(&m->seen, m->order->dialect, value);
	else
		atl_json_each (event, value)
			atl_reckoning_add(&m->seen, m->order->dialect, event);
	const cJSON *choices = atl_json_get(value, "choices");

	return !(m->order->usage_added && cJSON_IsObject(atl_json_get(value, "usage")) && choices && !choices->child);
}

static bool read_event(struct atl_meter *m, const char *event, size_t len)
{
	ATL_AUTO(atl_buf) data = { 0 };

	if (memchr(event, '\0', len))
		m->flaw = "it is not text";
	for (size_t at = atl_starts_with(event, "\xef\xbb\xbf") ? 3 : 0, line; at < len; at += line + 1) {
		line = strcspn(event + at, "\r\n");
		if (!atl_starts_with(event + at, "data:"))
			continue;
		atl_buf_add(&data, event + at + 5, line - 5);
		atl_buf_addc(&data, '\n');
	}
	const char *text = data.len ? atl_trim(data.data) : "";

	return !*text || atl_streq(text, "[DONE]") || read_json(m, text, strlen(text));
}

/* Where the next event ends, or 0. Lines end in LF, CR or both, and an empty one ends the event. */
static size_t end_of_event(struct atl_meter *m)
{
	const char *text = m->held.data;

	for (; m->scanned + 1 < m->held.len; m->scanned++) {
		char here = text[m->scanned], next = text[m->scanned + 1];

		if ((here == '\n' && (next == '\n' || next == '\r')) || (here == '\r' && next == '\r'))
			return m->scanned + 2 + (next == '\r' && text[m->scanned + 2] == '\n');
	}
	return 0;
}

bool atl_meter_next(struct atl_buf *out, struct atl_meter *m, bool at_end)
{
	size_t end = m->form == ATL_EVENTS ? end_of_event(m) : 0;

	if ((end ? end : m->held.len) - m->start > ATL_MAX_MODEL_MESSAGE) {
		m->flaw = "one piece of it is too large";
		m->form = ATL_UNREAD;
	}
	if (!end && (at_end || m->form == ATL_UNREAD))
		end = m->held.len;
	if (end <= m->start)
		return false;
	const char *piece = m->held.data + m->start;
	size_t len = end - m->start;

	m->start = m->scanned = end;
	if (m->form == ATL_WHOLE)
		read_json(m, piece, len);
	if (m->form != ATL_EVENTS || read_event(m, piece, len))
		atl_buf_add(out, piece, len);
	return true;
}

struct atl_tokens atl_meter_tokens(const struct atl_meter *m)
{
	struct atl_tokens tokens = m->seen.tokens;
	int64_t written = (m->seen.written + (int64_t)(m->held.len - m->start)) / BYTES_FOR_A_TOKEN;

	if (m->seen.counted)
		return tokens;
	if (!tokens.input)
		tokens.input = m->order->size / BYTES_FOR_A_TOKEN + 1;
	if (tokens.output < written)
		tokens.output = written;
	return tokens;
}
