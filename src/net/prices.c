/*
 * The price table. Once read, it holds whole numbers only: millionths of a dollar for a million tokens, and factors in
 * millionths.
 */
#include <ctype.h>

#include "meter.h"

enum { MILLION = 1000000, MAX_FIGURE = 100000000, MAX_FILE = 1 << 20 };

static bool refuse(const cJSON *item, const char *why, struct atl_error *err)
{
	atl_error_set(err, ATL_E_INPUT, "line %d: \"%s\" %s", atl_json_line(item), item->string, why);
	return atl_next(err, "Write dollars for a million tokens: \"MODEL\": {\"input\": 3, \"output\": 15}. A model "
			     "may also have cache_read, cache_write, long and modes.");
}

static bool read_figure(cJSON *out, const cJSON *item, int scale, struct atl_error *err)
{
	if (!cJSON_IsNumber(item) || !(item->valuedouble >= 0 && item->valuedouble <= MAX_FIGURE))
		return refuse(item, "must be a number from 0 up, without quotes", err);
	atl_json_put_int(out, item->string, (int64_t)(item->valuedouble * scale + 0.5));
	return true;
}

static bool read_modes(cJSON *out, const cJSON *modes, struct atl_error *err)
{
	if (!cJSON_IsObject(modes))
		return refuse(modes, "must be an object, such as {\"priority\": 2}", err);
	atl_json_each (mode, modes)
		if (!read_figure(out, mode, MILLION, err))
			return false;
	return true;
}

static bool read_rates(cJSON *out, const cJSON *rates, bool is_long, struct atl_error *err)
{
	static const char *const kinds[] = { "input", "output", "cache_read", "cache_write" };

	if (!atl_json_get(rates, "input") || !atl_json_get(rates, "output") ||
	    (is_long && !atl_json_get(rates, "above")))
		return refuse(rates, is_long ? "needs above, input and output" : "needs input and output", err);
	atl_json_each (item, rates) {
		const char *key = item->string;
		bool ok;

		if (atl_name_index(key, kinds, ATL_COUNT(kinds)) >= 0)
			ok = read_figure(out, item, MILLION, err);
		else if (is_long && atl_streq(key, "above"))
			ok = read_figure(out, item, 1, err);
		else if (!is_long && atl_streq(key, "long"))
			ok = read_rates(atl_json_put(out, key, atl_json_object()), item, true, err);
		else if (!is_long && atl_streq(key, "modes"))
			ok = read_modes(atl_json_put(out, key, atl_json_object()), item, err);
		else
			ok = refuse(item, "is not a key of a price", err);
		if (!ok)
			return false;
	}
	return true;
}

bool atl_prices_add(cJSON *prices, const char *text, size_t len, struct atl_error *err)
{
	atl_autojson *table = NULL;

	if (!atl_json_parse(&table, text, len, ATL_JSON_TYPED, err))
		return false;
	if (!cJSON_IsObject(table))
		return atl_fail(err, ATL_E_INPUT, "line %d: prices are one object, in { }", atl_json_line(table));
	atl_json_each (model, table)
		if (!read_rates(atl_json_put(prices, model->string, atl_json_object()), model, false, err))
			return false;
	return true;
}

bool atl_prices_load(cJSON **out, struct atl_error *err)
{
	ATL_AUTO(atl_buf) file = { 0 };
	ATL_AUTO(atl_buf) text = { 0 };
	const char *shipped = atl_embedded_text("profiles/prices");
	atl_autofree char *folder = atl_config_path(), *path = folder ? atl_path_join(folder, "prices") : NULL;

	*out = atl_json_object();
	if (!atl_prices_add(*out, shipped, strlen(shipped), err))
		return false;
	if (!path || !atl_exists(AT_FDCWD, path))
		return true;
	return atl_read_file(&file, AT_FDCWD, path, MAX_FILE, err) &&
	       ((atl_text_decode(&text, &file, err) && atl_prices_add(*out, atl_buf_text(&text), text.len, err)) ||
		atl_while(err, "%s", path));
}

/* The length of a name without a date such as -20250929 or -2025-09-29. */
static size_t undated_length(const char *name)
{
	static const char *const shapes[] = { "-00000000", "-0000-00-00" };
	atl_autofree char *shape = atl_strdup(name);

	for (char *c = shape; *c; c++)
		if (isdigit((unsigned char)*c))
			*c = '0';
	for (size_t i = 0; i < ATL_COUNT(shapes); i++)
		if (atl_ends_with(shape, shapes[i]))
			return strlen(name) - strlen(shapes[i]);
	return strlen(name);
}

/* Never by prefix: gpt-5-pro costs twelve times what gpt-5 does. */
static const cJSON *rates_of(const cJSON *prices, const char *model)
{
	atl_autofree char *undated = atl_strndup(model, undated_length(model));

	return atl_json_get(prices, atl_json_get(prices, model) ? model : undated);
}

static double charge(int64_t tokens, const cJSON *rates, const char *kind)
{
	return (double)tokens * (double)atl_json_int(rates, atl_json_get(rates, kind) ? kind : "input") / MILLION;
}

double atl_price(const cJSON *prices, const char *model, const char *mode, const struct atl_tokens *tokens)
{
	const cJSON *rates = rates_of(prices, model);
	const cJSON *modes = atl_json_get(rates, "modes"), *when_long = atl_json_get(rates, "long");
	int64_t fresh = tokens->input - tokens->cache_read - tokens->cache_write;
	int64_t for_an_hour = ATL_MIN(tokens->cache_write_hour, tokens->cache_write);

	if (!rates || (*mode && !atl_json_get(modes, mode)))
		return -1;
	if (when_long && tokens->input > atl_json_int(when_long, "above"))
		rates = when_long;
	/* Anthropic keeps a prompt for an hour at twice the price of input. */
	double cost = charge(fresh > 0 ? fresh : 0, rates, "input") + charge(tokens->output, rates, "output") +
		      charge(tokens->cache_read, rates, "cache_read") + 2 * charge(for_an_hour, rates, "input") +
		      charge(tokens->cache_write - for_an_hour, rates, "cache_write");

	return *mode ? cost * (double)atl_json_int(modes, mode) / MILLION : cost;
}
