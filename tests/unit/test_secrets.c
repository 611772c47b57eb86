/* Telling secrets from ordinary text. Every key here is made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "atl/task.h"
#include "atl/task/secrets.h"

#define FILLER "Made0UpMade0UpMade0UpMade0UpMade0UpMade0Up"

struct example {
	const char *name, *text;
	bool secret;
};

static void files_are_judged_by_their_content(void **state)
{
	static const struct example examples[] = {
		{ "a.pem", "-----BEGIN CERTIFICATE-----\nx\n-----BEGIN EC PRIVATE KEY-----\n", true },
		{ "a.pem", "-----BEGIN CERTIFICATE-----\n", false },
		{ "a.key", "-----BEGIN PUBLIC KEY-----\n", false },
		{ "a.asc", "-----BEGIN PGP PRIVATE KEY BLOCK-----\n", true },
		{ "a.asc", "-----BEGIN PGP SIGNATURE-----\n", false },
		{ "ta.key", "-----BEGIN OpenVPN Static key V1-----\n", true },
		{ "MASTER.KEY", "0123456789abcdef", true },
		{ "id_rsa.bin", "\xff PRIVATE KEY", true },
		{ ".npmrc", "//registry.invalid/:_authToken=madeup\n", true },
		{ ".npmrc", "_authToken=${NPM_TOKEN}\n_password=\nalways-auth=true\n", false },
		{ ".yarnrc.yml", "npmAuthToken: \"madeup\"\n", true },
		{ ".yarnrc.yml", "npmAuthToken: \"${TOKEN}\"\n", false },
	};

	(void)state;
	for (const struct example *e = examples; e < examples + ATL_COUNT(examples); e++) {
		ATL_AUTO(atl_buf) content = { 0 };

		atl_buf_adds(&content, e->text);
		if (atl_content_is_secret(e->name, &content) != e->secret)
			fail_msg("misjudged %s with %s", e->name, e->text);
	}
}

static void tokens_are_known_by_their_shape(void **state)
{
	static const char *const prefixes[] = { "sk-",	  "sk-ant-", "ghp_", "github_pat_",
						"glpat-", "xoxb-",   "AKIA", "hf_" };

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(prefixes); i++) {
		atl_autofree char *text = atl_format("--token=%s" FILLER " more", prefixes[i]);

		assert_true(atl_text_has_token(text));
	}
	assert_true(atl_text_has_token("curl https://me:madeup@host.invalid/"));
	assert_false(atl_text_has_token("curl https://me:$PASS@host.invalid/"));
	assert_false(atl_text_has_token("ssh://git@host.invalid:22/a http://host.invalid:80/a@b"));
	assert_false(atl_text_has_token("task-" FILLER));
	assert_false(atl_text_has_token("sk-learn-notes-and-other-long-words"));
	assert_false(atl_text_has_token("ghp_Short1"));
}

static void variables_are_judged_by_name_and_value(void **state)
{
	static const struct example examples[] = {
		{ "API_KEY", "madeup-value", true },
		{ "db_password", "madeup", true },
		{ "SECRET_KEY_BASE", "madeup", true },
		{ "ANY", "ghp_" FILLER, true },
		{ "ANY", "-----BEGIN PRIVATE KEY-----", true },
		{ "URL", "redis://:madeup@host.invalid", true },
		{ "AUTH", "off", false },
		{ "SSH_KEY", "./dev.key", false },
		{ "MAX_TOKENS", "1000000", false },
		{ "MONKEY", "capuchin", false },
		{ "MODE", "production", false },
	};

	(void)state;
	for (const struct example *e = examples; e < examples + ATL_COUNT(examples); e++)
		if (atl_variable_is_secret(e->name, e->text) != e->secret)
			fail_msg("misjudged %s=%s", e->name, e->text);
}

#define GONE ATL_SCRUBBED

static void assert_scrubbed(const char *text, const char *expected)
{
	ATL_AUTO(atl_buf) out = { 0 };

	atl_buf_add_scrubbed(&out, text);
	assert_string_equal(atl_buf_text(&out), expected);
}

static void secrets_are_scrubbed(void **state)
{
	static const char *const examples[][2] = {
		{ "a ghp_" FILLER " b", "a " GONE " b" },
		{ "notes/old-sk-" FILLER ".txt", "notes/old-" GONE ".txt" },
		{ "\"x\\nAKIA" FILLER "\"", "\"x\\n" GONE "\"" },
		{ "db://me:made@up@host.invalid/a@b", "db://me:" GONE "@host.invalid/a@b" },
		{ "Authorization: Bearer " FILLER "\n", "Authorization: Bearer " GONE "\n" },
		{ "(eyJ" FILLER "." FILLER ".x)", "(" GONE ")" },
		{ "export DB_PASSWORD=madeup # mine\n", "export DB_PASSWORD=" GONE " # mine\n" },
		{ "API_KEY=madeup-value\r\nMODE=fast", "API_KEY=" GONE "\r\nMODE=fast" },
		{ "  password: madeupword\n", "  password: " GONE "\n" },
		{ "{\"apiKey\": \"made up\", \"a\": 1}", "{\"apiKey\": \"" GONE "\", \"a\": 1}" },
		{ "token := 'made0up'", "token := '" GONE "'" },
		{ "/a?access_token=made0up&b=1", "/a?access_token=" GONE "&b=1" },
		{ "-----BEGIN EC PRIVATE KEY-----\n" FILLER "\nAb==\n-----END EC PRIVATE KEY-----\n" FILLER,
		  "-----BEGIN EC PRIVATE KEY-----\n" GONE "\n" GONE "\n-----END EC PRIVATE KEY-----\n" FILLER },
		{ "KEY=\"-----BEGIN PRIVATE KEY-----\\n" FILLER "\\nAb\\n-----END PRIVATE KEY-----\"",
		  "KEY=\"-----BEGIN PRIVATE KEY-----\\n" GONE "\\n" GONE "\\n-----END PRIVATE KEY-----\"" },
		{ "-----BEGIN PGP PRIVATE KEY BLOCK-----\nComment: x\n\n" FILLER,
		  "-----BEGIN PGP PRIVATE KEY BLOCK-----\nComment: x\n\n" GONE },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++)
		assert_scrubbed(examples[i][0], examples[i][1]);
}

static void code_is_left_to_be_read(void **state)
{
	static const char *const examples[] = {
		"password = read_password(prompt)\n",
		"self.secret = other.secret\nself.password = password\n",
		"password: string;\n",
		"if password == given_one:\n",
		"sort(key=length_of)\n{ key: \"username\" }\n",
		"API_KEY=${API_KEY}\nKEY_FILE=./dev.key\nMAX_TOKENS=1000000\nSECRET=\"a$(run it)\"\n",
		"-----BEGIN CERTIFICATE-----\nMade0UpMade0UpMade0Up\n",
		"# -----BEGIN PRIVATE KEY-----\nos.system(\"rm -r data\")\n# -----END PRIVATE KEY-----\n",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++)
		assert_scrubbed(examples[i], examples[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_judged_by_their_content),
		cmocka_unit_test(tokens_are_known_by_their_shape),
		cmocka_unit_test(variables_are_judged_by_name_and_value),
		cmocka_unit_test(secrets_are_scrubbed),
		cmocka_unit_test(code_is_left_to_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
