/* From an agent's account of a step to the refusal: the hook and the judge together, with no channel between. */
#include <stdio.h>

#include "atl/agent/channel.h"
#include "atl/agent/hook.h"
#include "scratch.h"

/* "@" stands for the scratch folder. `refused` is "KIND WHAT", or NULL for a step that is allowed. */
struct example {
	const char *given, *refused;
};

static struct atl_task task;
static struct atl_plan plan;
static struct atl_copy_report copy;
static struct atl_channel channel;
static char *reason;

static char *spelt_out(const char *text)
{
	struct atl_buf out = { 0 };

	for (; *text; text++)
		atl_buf_add(&out, *text == '@' ? scratch : text, *text == '@' ? strlen(scratch) : 1);
	return atl_buf_detach(&out);
}

static void add_words(struct atl_list *list, const char *words)
{
	atl_autofree char *text = spelt_out(words);

	for (char *rest = text, *word; (word = atl_split(&rest, ' '));)
		atl_list_add(list, word);
}

static void make_files(const char *root, const char *words)
{
	ATL_AUTO(atl_list) names = { 0 };

	add_words(&names, words);
	atl_each (name, &names) {
		atl_autofree char *path = atl_path_join(root, *name);

		for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
			*slash = '\0';
			assert_true(mkdir(path, 0700) == 0 || errno == EEXIST);
		}
		close(make_file(path, atl_ends_with(path, ".gitignore") ? "build/\n*.log\n" : "x"));
	}
}

static int set_up(void **state)
{
	static const char visible[] = ".env.example .gitignore README src/a.c src/id.txt tests/t.py build/out "
				      "lib/core/k.c lib/l.c notes/n.md notes/.gitignore notes/build/old";

	if (make_scratch(state) < 0)
		return -1;
	make_files("real/project", visible);
	make_files("work/tree", visible);
	make_files("real", ".ssh/id_rsa models/m project/.env project/secrets/key project/src/Caf\xc3\xa9.txt "
			   "project/src/ID.txt.x project/docs/d.md");
	make_files("work", "home/x tmp/x notice");
	assert_int_equal(symlink(".env", "work/tree/alias") | symlink("../../real/.ssh", "work/tree/out") |
				 symlink("tests/t.py", "work/tree/t") | symlink("loop", "work/tree/loop"),
			 0);
	plan = (struct atl_plan){ .tier = ATL_LANDLOCK,
				  .original = spelt_out("@/real/project"),
				  .place = spelt_out("@/work"),
				  .tree = spelt_out("@/work/tree"),
				  .home = spelt_out("@/work/home"),
				  .tmp = spelt_out("@/work/tmp"),
				  .notice = spelt_out("@/work/notice") };
	add_words(&plan.system, "/usr /bin /etc /private/etc");
	add_words(&plan.mounts, "@/real/models");
	add_words(&plan.closed, "@/real @/real/project @/work");
	add_words(&plan.hosts, "granted.example *.wild.example");
	add_words(&task.lists[ATL_HIDE], "secrets/");
	add_words(&task.lists[ATL_PROTECT], "tests/ core/");
	atl_task_add_defaults(&task);
	add_words(&copy.hidden, ".env secrets/ src/Caf\xc3\xa9.txt");
	add_words(&copy.protect, "lib/core tests");
	channel = (struct atl_channel){ .task = &task, .plan = &plan, .copy = &copy };
	return setenv("HOME", plan.home, 1) | setenv("TMPDIR", plan.tmp, 1) | chdir("work/tree");
}

static int tear_down(void **state)
{
	atl_channel_release(&channel);
	atl_task_release(&task);
	atl_plan_release(&plan);
	atl_copy_report_release(&copy);
	task = (struct atl_task){ 0 }, copy = (struct atl_copy_report){ 0 };
	atl_free_at(&reason);
	return remove_scratch(state);
}

static cJSON *request_for(const char *dialect_name, const char *said)
{
	ATL_AUTO(atl_buf) input = { 0 };
	atl_autojson *dialect = NULL;
	cJSON *request = NULL;

	atl_buf_adds(&input, said);
	assert_true(atl_hook_dialect(&dialect, dialect_name, &err));
	return atl_hook_request(&request, dialect, &input, &err) ? request : NULL;
}

static char *refusal_of(const char *dialect, const char *said)
{
	struct atl_refusal refusal = { 0 };
	atl_autojson *request = request_for(dialect, said);
	atl_autojson *answer = atl_channel_answer(&refusal, &channel, request);
	const char *why;

	if (!atl_hook_verdict(&why, answer, &err))
		fail_msg("%s: %s", said, err.message);
	assert_int_equal(why != NULL, refusal.kind[0] != '\0');
	atl_replace(&reason, atl_strdup(why));
	return why ? atl_format("%s %s", refusal.kind, refusal.what) : atl_strdup("allowed");
}

static char *as_step(const char *tool, const char *key, const char *value)
{
	struct atl_buf said = { 0 };
	atl_autojson *step = atl_json_object();

	atl_json_put_text(step, "tool_name", tool);
	atl_json_put_text(atl_json_put(step, "tool_input", atl_json_object()), key, value);
	atl_json_print(&said, step);
	return atl_buf_detach(&said);
}

static void check_all(const char *dialect, const char *tool, const char *key, const struct example *e, size_t count)
{
	int wrong = 0;

	for (; count--; e++) {
		atl_autofree char *given = spelt_out(e->given),
				  *expected = spelt_out(e->refused ? e->refused : "allowed");
		atl_autofree char *said = as_step(tool, key, given), *found = refusal_of(dialect, said);

		if (!atl_streq(found, expected))
			wrong++, print_error("%s\n    gave \"%s\", not \"%s\"\n", e->given, found, expected);
	}
	assert_int_equal(wrong, 0);
}

#define CHECK(dialect, tool, key, ...)                                                                                 \
	do {                                                                                                           \
		static const struct example few[] = { __VA_ARGS__ };                                                   \
		check_all(dialect, tool, key, few, ATL_COUNT(few));                                                    \
	} while (0)

static void check_commands(const struct example *examples, size_t count)
{
	check_all("codex", "Bash", "command", examples, count);
}

static void reads_are_judged_by_where_they_lead(void **state)
{
	static const struct example examples[] = {
		{ "README", NULL },
		{ ".env.example", NULL },
		{ "nowhere/.env", NULL },
		{ "/no-such-folder/x", NULL },
		{ "/", NULL },
		{ "/etc/hosts", NULL },
		{ "~/x", NULL },
		{ "@/work/notice", NULL },
		{ "@/real/models/m", NULL },
		{ "loop", NULL },
		{ ".git/config", NULL },
		{ ".env", "read .env" },
		{ ".ENV", "read .env" },
		{ "src/../.env", "read .env" },
		{ "alias", "read .env" },
		{ "src/CAFE\xcc\x81.txt", "read src/Caf\xc3\xa9.txt" },
		{ "secrets", "read secrets/" },
		{ "Secrets/key", "read secrets/key" },
		{ "secrets/absent", "read secrets/absent" },
		{ "out/id_rsa", "read @/real/.ssh/id_rsa" },
		{ "../../real/.ssh/absent", "read @/real/.ssh/absent" },
		{ "@/real/project/.env", "read .env" },
		{ "@/real/project/README", "read @/real/project/README" },
	};
	atl_autofree char *twin = spelt_out("use @/work/tree/README instead");

	(void)state;
	check_all("claude", "Read", "file_path", examples, ATL_COUNT(examples));
	assert_non_null(strstr(reason, twin));
	assert_int_equal(channel.steps, ATL_COUNT(examples));
	close(make_file("work/tree/.env", "the job's own"));
	CHECK("claude", "Read", "file_path", { ".env", NULL });
	CHECK("claude", "Glob", "pattern", { "**/.env", NULL }, { "secrets/**/*", "read secrets/" });
}

static void writes_are_judged_by_the_task(void **state)
{
	static const struct example examples[] = {
		{ "src/new.c", NULL },
		{ "src/.env", NULL },
		{ "~/.config/x", NULL },
		{ "@/work/tmp/y", NULL },
		{ ".env", "change .env" },
		{ "tests/t.py", "change tests/t.py" },
		{ "tests/new.py", "change tests/new.py" },
		{ "t", "change tests/t.py" },
		{ "@/real/models/m", "change @/real/models/m" },
		{ "/usr/x", "change /usr/x" },
	};

	(void)state;
	check_all("claude", "Write", "file_path", examples, ATL_COUNT(examples));
}

static void grants_narrow_a_job_but_not_its_builds(void **state)
{
	static const struct example commands[] = {
		{ "mkdir -p out2 src && cc -o out2/a src/a.c > made.txt", NULL },
		{ "rm -rf build made.txt notes/build; echo > build/out", NULL },
		{ "cp README notes/; cat nowhere docs.txt", NULL },
		{ "echo x >> src/a.c", "change src/a.c" },
		{ "rm -r src", "change src" },
		{ "cat docs/d.md", "read docs/d.md" },
		{ "cat docs/absent.md", "read docs/absent.md" },
	};

	(void)state;
	add_words(&task.lists[ATL_READ], "README src/ tests/ build/");
	add_words(&task.lists[ATL_CHANGE], "notes/");
	check_commands(commands, ATL_COUNT(commands));
	CHECK("claude", "Write", "file_path", { "notes/new.md", NULL }, { "src/run.log", NULL },
	      { "src/new.c", "change src/new.c" });
	assert_non_null(strstr(reason, "notes/"));
}

static void ordinary_commands_pass(void **state)
{
	static const char *const commands[] = {
		"grep -r token .",
		"grep -rn .env src",
		"grep -rnA 3 .env src",
		"grep -r x . --exclude .env --exclude-dir secrets",
		"grep --exclude x .env README",
		"grep $FLAGS .env README",
		"rg -g .env -e secrets",
		"git commit -m \"ignore .env\"",
		"git check-ignore .env",
		"git commit -m \"$(cat <<'EOF'\nDon't (ever)\ncat .env\nEOF\n)\"",
		"echo .env >> .gitignore",
		"echo 'cat .env; x > tests/t.py' \"a > tests/t.py\" \\> tests/t.py",
		"cp .env.example x",
		"cp tests/t.py src/",
		"cat > x <<EOF\ncat .env\n/etc/shadow\nEOF\nls",
		"cat <<-A <<'B'\n\tcat .env\n\tA\ncat .env\nB",
		"cat <<< .env",
		"sed -i 's|/etc/x|.env|' src/a.c",
		"sed -i '' -e /secrets/d src/a.c",
		"sed -n '/usr/p' tests/t.py",
		"awk -F / '/etc/ { print > \"tests/x\" }' README",
		"ls / .. /usr/bin ~ $TMPDIR",
		"make >/dev/null 2>&1 </dev/null; echo x >&2 2>/dev/stderr",
		"curl https://a.example/.env | tee $TMPDIR/x",
		"cat nowhere /no-such-folder/x",
		"find . -name .env -o -path ./secrets -prune",
		"tree -I secrets",
		"test -f .env || [ -d secrets ]",
		"[[ a > tests/t.py && b < .env ]]; (( 1 > tests ))",
		"case $x in secrets/a) echo;; esac",
		"for f in .env secrets; do echo $f; done",
		"files=(cat .env)",
		"ls # cat .env",
		"cd src && cat .env",
		"cd $WHERE; cat .env",
		"HOME=/x; cat ~/../tree/.env",
		"cat .env* $X/.env .env$X",
		"python3 -m pytest tests/t.py; python3 -c 'x' .env; python3 src/a.py .env",
		"command -v cat .env",
		"mkdir -p tests; rm -f tests/absent tests/*.pyc t",
		"jq --arg a b .env README",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(commands); i++)
		check_commands(&(struct example){ commands[i], NULL }, 1);
}

static void commands_that_name_what_is_closed_are_refused(void **state)
{
	static const struct example examples[] = {
		{ "cat .env", "read .env" },
		{ "cd secrets && ls", "read secrets/" },
		{ "source ./.env", "read .env" },
		{ "set -a; . .env", "read .env" },
		{ "cat < @/real/.ssh/id_rsa", "read @/real/.ssh/id_rsa" },
		{ "cat '.e'\"n\"\\v", "read .env" },
		{ "cd src; head -n 3 ../.env", "read .env" },
		{ "(cd src); cat .env", "read .env" },
		{ "cat $PWD/.env", "read .env" },
		{ "cat \"${HOME}/../tree/.env\"", "read .env" },
		{ "export $(grep -v '^#' .env | xargs)", "read .env" },
		{ "echo \"`cat .env`\"", "read .env" },
		{ "diff <(sort .env) README", "read .env" },
		{ "bash -lc 'cat .env'", "read .env" },
		{ "A=1 env B=2 timeout 5 /bin/cat -- \\\n .env", "read .env" },
		{ "if true; then { cat .env; }; fi", "read .env" },
		{ "cat <<EOF\nx\nEOF\ncat .env", "read .env" },
		{ "grep -e x .env", "read .env" },
		{ "grep \"$X\" .env", "read .env" },
		{ "cat secrets/*", "read secrets/" },
		{ "./secrets/run", "read secrets/run" },
		{ "find secrets -type f", "read secrets/" },
		{ "cp .env x", "read .env" },
		{ "cp .env.example .env", "change .env" },
		{ "echo x > tests/t.py", "change tests/t.py" },
		{ "make &>tests/log", "change tests/log" },
		{ "make 2>>tests/log", "change tests/log" },
		{ "echo x | tee -a tests/t.py", "change tests/t.py" },
		{ "sed -i.bak s/a/b/ tests/t.py", "change tests/t.py" },
		{ "cp README tests", "change tests/README" },
		{ "mv tests/t.py x", "change tests/t.py" },
		{ "rm tests/*.py", "change tests/t.py" },
		{ "rm -rf lib", "change lib/core" },
		{ "cd tests && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: u.py\n+x\nEOF",
		  "change tests/u.py" },
	};

	(void)state;
	check_commands(examples, ATL_COUNT(examples));
}

static void patches_are_judged_by_their_headers(void **state)
{
	static const struct example examples[] = {
		{ "*** Add File: a\n+*** Add File: .env\n *** Delete File: tests/t.py\n", NULL },
		{ "*** Add File: a\n+x\n*** Update File: tests/t.py\r\n", "change tests/t.py" },
		{ "*** Update File: README\n*** Move to: secrets/r\n", "change secrets/r" },
		{ "*** Delete File: tests/t.py", "change tests/t.py" },
	};

	(void)state;
	check_all("codex", "apply_patch", "command", examples, ATL_COUNT(examples));
}

static void the_web_needs_a_grant(void **state)
{
	static const struct example examples[] = {
		{ "https://granted.example/?next=https://other.example", NULL },
		{ "HTTP://A.Wild.Example./x", NULL },
		{ "granted.example/page", NULL },
		{ "http://localhost:3000/", NULL },
		{ "https://other.example/granted.example", "host other.example" },
		{ "https://granted.example:8443", "host granted.example:8443" },
		{ "https://0123456789abcdef0123456789abcdef.other.example", "host *.other.example" },
		{ "ftp://granted.example", "tool WebFetch" },
	};

	(void)state;
	check_all("claude", "WebFetch", "url", examples, ATL_COUNT(examples));
	atl_autofree char *said = as_step("WebFetch", "url", "https://granted.example:x@other.example/");
	atl_autofree char *found = refusal_of("claude", said);

	assert_string_equal(found, "host other.example");
	CHECK("gemini", "web_fetch", "prompt",
	      { "Compare https://granted.example, and https://b.example", "host b.example" });
	CHECK("claude", "WebSearch", "query", { "x", "tool WebSearch" });
	atl_list_add(&task.tools, "web_search");
	CHECK("claude", "WebSearch", "query", { "x", NULL });
	CHECK("claude", "WebFetch", "url", { "https://other.example", "host other.example" });
}

static void no_content_is_sent_on(void **state)
{
	static const char *const steps[] = {
		"{\"tool_name\":\"Write\",\"tool_input\":{\"file_path\":\"a\",\"content\":\"DECOY\\u0000\"}}",
		"{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"echo DECOY; cat >a <<E\\nDECOY\\nE\"}}",
		"{\"tool_name\":\"WebFetch\",\"tool_input\":{\"url\":\"https://u:DECOY@a.example/DECOY\"}}",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(steps); i++) {
		ATL_AUTO(atl_buf) sent = { 0 };
		atl_autojson *request = request_for("claude", steps[i]);

		assert_int_equal(cJSON_GetArraySize(atl_json_get(request, "uses")), 1);
		atl_json_print(&sent, request);
		assert_null(strstr(sent.data, "DECOY"));
	}
}

static cJSON *answer_to(const char *text, struct atl_refusal *refusal)
{
	atl_autofree char *spelt = spelt_out(text);
	atl_autojson *request = NULL;

	assert_true(atl_json_parse(&request, spelt, strlen(spelt), ATL_JSON_TYPED, &err));
	return atl_channel_answer(refusal, &channel, request);
}

#define STEP(use) "{\"request\":\"step\",\"tool\":\"t\",\"uses\":[" use "]}"

static void malformed_requests_get_no_decision(void **state)
{
	static const char *const requests[] = {
		"[]",
		"{\"request\":\"yes\"}",
		"{\"request\":\"step\",\"uses\":[]}",
		"{\"request\":\"step\",\"tool\":\"t\",\"uses\":{}}",
		STEP("7"),
		STEP("{\"use\":\"run\"}"),
		STEP("{\"use\":\"read\",\"path\":\"README\"}"),
		STEP("{\"use\":\"read\",\"path\":\"@/work/tree/../../real\"}"),
		STEP("{\"use\":\"read\",\"path\":\"@/work/tree//x\"}"),
		STEP("{\"use\":\"read\",\"path_hex\":\"zz\"}"),
		STEP("{\"use\":\"fetch\",\"host\":\"a:65536\"}"),
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(requests); i++) {
		struct atl_refusal refusal = { 0 };
		atl_autojson *answer = answer_to(requests[i], &refusal);
		const char *why;

		if (atl_hook_verdict(&why, answer, &err) || refusal.kind[0])
			fail_msg("%s was judged", requests[i]);
	}
}

/* With the link followed, the first of these would be found, and so be allowed. */
static void the_judge_follows_no_link(void **state)
{
	static const char *const requests[] = { STEP("{\"use\":\"read\",\"path\":\"@/work/tree/secrets/id_rsa\"}"),
						STEP("{\"use\":\"read\",\"path\":\"@/work/tree/secrets/absent\"}") };

	(void)state;
	assert_int_equal(symlink("../../real/.ssh", "secrets"), 0);
	for (size_t i = 0; i < ATL_COUNT(requests); i++) {
		struct atl_refusal refusal = { 0 };
		atl_autojson *answer = answer_to(requests[i], &refusal);

		assert_string_equal(atl_json_text(answer, "decision"), "deny");
	}
}

/* refusal_of() fails unless the judge takes the request. The sanitizers look for the rest. */
static void any_script_gets_a_decision(void **state)
{
	static const char *const pieces[] = { " ",     " ",    " ",   "\n",  "'",    "\"",   "`",      "\\",
					      "$",     "$(",   "${",  "$'",  "(",    ")",    "((",     "}",
					      "{",     "[[",   "]]",  "<",   ">",    "<<",   "<<-",    "&",
					      "|",     ";",    "#",   "~",   "*",    "=",    "2",      "-",
					      "--",    "-e",   "-i",  "/",   "..",   ".env", "tests",  "HOME",
					      "cd ",   "cat ", "cp ", "rm ", "sed ", "env ", "sh -c ", "apply_patch ",
					      "find ", "loop" };
	static const char *const floods[] = {
		"$(", "(", "\"$(", "env ", "cat <<a ", "cat a/b ", "../", "a/", "; cd a"
	};
	uint32_t seed = 1;

	(void)state;
	for (size_t round = 0; round < 1000 + ATL_COUNT(floods); round++) {
		ATL_AUTO(atl_buf) script = { 0 };

		atl_buf_adds(&script, round % 2 ? "cat " : "");
		for (size_t n = 0; round < ATL_COUNT(floods) && n < 3000; n++)
			atl_buf_adds(&script, floods[round]);
		for (size_t n = 0; n < round % 24; n++) {
			seed = seed * 1103515245 + 12345;
			atl_buf_adds(&script, pieces[(seed >> 16) % ATL_COUNT(pieces)]);
		}
		atl_autofree char *said = as_step("Bash", "command", atl_buf_text(&script));

		free(refusal_of("claude", said));
	}
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reads_are_judged_by_where_they_lead),
		TEST(writes_are_judged_by_the_task),
		TEST(grants_narrow_a_job_but_not_its_builds),
		TEST(ordinary_commands_pass),
		TEST(commands_that_name_what_is_closed_are_refused),
		TEST(patches_are_judged_by_their_headers),
		TEST(the_web_needs_a_grant),
		TEST(no_content_is_sent_on),
		TEST(malformed_requests_get_no_decision),
		TEST(the_judge_follows_no_link),
		TEST(any_script_gets_a_decision),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
