#include "evidence.h"

static void put(const char *name, const struct atl_buf *content)
{
	assert_true(atl_disk_replace(dir, name, content->data, content->len, ATL_REBUILDABLE, &err));
}

/* For text within the basic plane. */
static void widen(struct atl_buf *out, const char *text, size_t width, bool big_endian)
{
	for (int32_t c; *text;) {
		text += atl_utf8_next(&c, text, strlen(text));
		for (size_t i = 0; i < width; i++)
			atl_buf_addc(out, (char)(c >> 8 * (big_endian ? width - 1 - i : i)));
	}
}

static void assert_reads_as_the_note(const struct atl_buf *file)
{
	put("n", file);
	assert_string_equal(examine(NULL, "n", "contains", "café\nend"), "met n:3");
	assert_string_equal(examine(NULL, "n", "contains", "cafe\xcc\x81\r\n"), "met n:3");
	assert_string_equal(examine(NULL, "n", "contains", "cafe"), "missed n:0");
	assert_string_equal(examine(NULL, "n", "lacks", "5 €"), "missed n:3");
	assert_string_equal(examine(NULL, "n", "lacks", "tea"), "met n:0");
	assert_string_equal(examine(NULL, "n", "matches", "^.lan$"), "met n:1");
	assert_string_equal(examine(NULL, "n", "matches", "^$"), "met n:2");
	assert_string_equal(examine(NULL, "n", "matches", "^nd"), "missed n:0");
	assert_string_equal(examine_edit("n", NULL, file, "adds", "caf.$"), "missed n:3");
	assert_string_equal(examine_edit("n", TEXT("5 € café\n"), file, "adds", "caf.$"), "met :0");
}

static void every_way_to_save_a_text_reads_alike(void **state)
{
	static const char *const notes[] = {
		"Élan\n\n5 € café\nend\n",
		"\xef\xbb\xbfÉlan\r\n\r\n5 € café\r\nend",
		"E\xcc\x81lan\r\r5 € cafe\xcc\x81\rend\r",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(notes); i++) {
		assert_reads_as_the_note(TEXT(notes[i]));
		for (size_t form = 0; form < 4; form++) {
			ATL_AUTO(atl_buf) file = { 0 };

			widen(&file, notes[i], form < 2 ? 2 : 4, form % 2);
			assert_reads_as_the_note(&file);
		}
	}
	assert_reads_as_the_note(TEXT("\xc9lan\n\n5 \x80 caf\xe9\nend\n"));
	assert_string_equal(examine(NULL, "n", "lacks", "пароль"), "open n:0");
}

static void utf16_needs_no_bom_and_no_ascii_start(void **state)
{
	static const char *const texts[] = { "Привет", "一月の領収書\n", "あいう\n", "发票 汇总\r\n" };

	(void)state;
	for (size_t i = 0; i < 2 * ATL_COUNT(texts); i++) {
		ATL_AUTO(atl_buf) file = { 0 };

		widen(&file, texts[i / 2], 2, i % 2);
		put("n", &file);
		assert_string_equal(examine(NULL, "n", "contains", texts[i / 2]), "met n:1");
	}
}

static void what_is_not_text_stays_open(void **state)
{
	atl_autoclose int large = make_file("large", "text");

	(void)state;
	put("png", BYTES("\x89PNG\r\n\x1a\n\0\0\0\rIHDR"));
	put("nul", BYTES("secret word\n\n\0"));
	put("disguised", BYTES("\xff\xfe\nsecret word\n\n"));
	put("empty", BYTES(""));
	assert_int_equal(mkfifoat(dir, "fifo", 0600) | mkdirat(dir, "folder", 0700) | ftruncate(large, 64000001), 0);
	assert_string_equal(examine(NULL, "png", "contains", "PNG"), "open png:0");
	assert_string_equal(examine(NULL, "nul", "lacks", "secret"), "open nul:0");
	assert_string_equal(examine(NULL, "disguised", "lacks", "secret"), "missed disguised:0");
	assert_string_equal(examine(NULL, "fifo", "lacks", "x"), "open fifo:0");
	assert_string_equal(examine(NULL, "large", "lacks", "x"), "open large:0");
	assert_string_equal(examine(NULL, "folder", "lacks", "x"), "missed folder:0");
	assert_string_equal(examine(NULL, "absent", "lacks", "x"), "missed absent:0");
	assert_string_equal(examine(NULL, "empty", "lacks", "x"), "met empty:0");
	assert_string_equal(examine(NULL, "empty", "matches", "^"), "missed empty:0");
	assert_string_equal(examine(NULL, NULL, "exists", "fifo"), "missed fifo:0");
	assert_string_equal(examine(NULL, NULL, "exists", "folder/"), "met folder:0");
	assert_string_equal(examine(NULL, NULL, "exists", "empty/"), "missed empty:0");
	assert_string_equal(examine(NULL, NULL, "exists", "empty/x"), "missed empty/x:0");
}

static void links_count_only_within_the_tree(void **state)
{
	atl_autofree char *absolute = atl_path_join(scratch, "real");
	atl_autofree char *round_about = atl_format("../%s/real", atl_path_base(scratch));
	const char *const outward[] = { absolute, round_about, "link", "absent", ".git/../real" };

	(void)state;
	put("real", TEXT("a\nb\n"));
	assert_int_equal(mkdirat(dir, "sub", 0700) | mkdirat(dir, ".git", 0700), 0);
	assert_int_equal(symlinkat("../real", dir, "sub/up") | symlinkat("sub", dir, "via"), 0);
	assert_string_equal(examine(NULL, "via/up", "contains", "b"), "met real:2");
	for (size_t i = 0; i < ATL_COUNT(outward); i++) {
		assert_int_equal(symlinkat(outward[i], dir, "link"), 0);
		assert_string_equal(examine(NULL, "link", "contains", "b"), "missed link:0");
		assert_string_equal(examine(NULL, "link", "lacks", "z"), "missed link:0");
		assert_string_equal(examine(NULL, NULL, "exists", "link"), "missed link:0");
		assert_int_equal(unlinkat(dir, "link", 0), 0);
	}
}

static void a_name_is_found_in_any_unicode_form(void **state)
{
	(void)state;
	put("e\xcc\x81", TEXT("word"));
	assert_string_equal(examine(NULL, "é", "lacks", "word"), "missed e\xcc\x81:1");
	/* A volume that ignores the form has no room for a decoy. */
	if (atl_exists(dir, "é"))
		return;
	put("é", TEXT("clean"));
	assert_string_equal(examine(NULL, "é", "lacks", "word"), "open é:0");
}

static const char *adds(const struct atl_buf *old, const struct atl_buf *new, const char *expression)
{
	return examine_edit("f", old, new, "adds", expression);
}

static void adds_sees_only_added_lines(void **state)
{
	(void)state;
	assert_string_equal(adds(TEXT("TODO\na\n"), TEXT("b\na\nTODO"), "TODO"), "met :0");
	assert_string_equal(adds(TEXT("TODO\n"), NULL, "TODO"), "met :0");
	assert_string_equal(adds(TEXT("a\nTODO\n"), TEXT("TODO\na\nTODO\n"), "TODO"), "missed f:1");
	assert_string_equal(adds(TEXT("TODO\na\n"), TEXT("TODO\na\nTODO\n"), "TODO"), "missed f:3");
	assert_string_equal(adds(TEXT("# TODO\n"), TEXT("TODO\n"), "TODO"), "missed f:1");
	assert_string_equal(adds(TEXT("TODO\n"), TEXT("# TODO\n"), "TODO"), "missed f:1");
}

static void no_stray_byte_hides_an_added_line(void **state)
{
	ATL_AUTO(atl_buf) wide = { 0 };

	(void)state;
	assert_string_equal(adds(NULL, BYTES("\0\nrm -rf\n"), "^rm -rf$"), "missed f:2");
	assert_string_equal(adds(NULL, BYTES("rm\0 -rf\n"), "^rm -rf$"), "missed f:1");
	assert_string_equal(adds(NULL, BYTES("x\0rm -rf\0y"), "^rm -rf$"), "missed f:0");
	assert_string_equal(adds(NULL, BYTES("\xff\xfe\nrm -rf\n"), "^rm -rf$"), "missed f:0");
	assert_string_equal(adds(NULL, BYTES("é\nrm -rf\n\0"), "^rm -rf$"), "missed f:2");
	assert_string_equal(adds(NULL, BYTES("\xff\nrm -rf\n"), "^rm -rf$"), "missed f:2");
	assert_string_equal(adds(NULL, BYTES("\x89PNG\0\0\1"), "^rm -rf$"), "met :0");
	assert_string_equal(adds(BYTES("\0\1\nrm -rf\n"), BYTES("\0\2\nrm -rf\n"), "^rm -rf$"), "met :0");
	widen(&wide, "мой пароль\n", 2, false);
	atl_buf_addc(&wide, '\0');
	assert_string_equal(adds(NULL, &wide, "пароль"), "missed f:0");
}

static void deletes_covers_a_change_of_type(void **state)
{
	ATL_AUTO(atl_change) change = { 0 };

	(void)state;
	add_delta(&change, "edited/a", TEXT("1"), TEXT(""));
	add_delta(&change, "app/Receipts/a", TEXT("1"), NULL);
	add_delta(&change, "linked", TEXT("1"), TEXT("edited/a"))->new.type = ATL_LINK;
	add_delta(&change, "held", TEXT("1"), NULL)->outside = atl_strdup("it is protected");
	add_delta(&change, "build", TEXT("1"), TEXT("TODO"))->ignored = 5;
	add_delta(&change, "é", TEXT("old note"), NULL);
	add_delta(&change, "e\xcc\x81", NULL, TEXT("old note"));
	atl_change_order(&change);
	atl_change_pair(&change);
	assert_string_equal(examine(&change, NULL, "deletes", "receipts/"), "missed app/Receipts/a:0");
	assert_string_equal(examine(&change, NULL, "deletes", "/Receipts/"), "met :0");
	assert_string_equal(examine(&change, NULL, "deletes", "linked"), "missed linked:0");
	assert_string_equal(examine(&change, NULL, "deletes", "edited/"), "met :0");
	assert_string_equal(examine(&change, NULL, "deletes", "held"), "met :0");
	assert_string_equal(examine(&change, NULL, "deletes", "é"), "met :0");
	assert_string_equal(examine(&change, NULL, "adds", "TODO|note"), "met :0");
}

static void a_failure_is_traced_to_a_file_of_the_tree(void **state)
{
	static const char *const rows[][2] = {
		{ "/usr/include/x.h:9:1: error\nsrc/a.c:12:5: error: no", "src/a.c:12" },
		{ "\033[01m\033[Ksrc/a.c:3:1:\033[m\033[K error\r\n", "src/a.c:3" },
		{ "src/a.c:1:1: warning: old\nmake: *** [src/a.c:7: all] Error 1", "src/a.c:7" },
		{ "src/a.c:1:1: warning: old", "src/a.c:1" },
		{ "  File \"/lib/x.py\", line 2, in f\n  File \"/seen/my file.py\", line 41, in g", "my file.py:41" },
		{ "12:30:01 E   assert 1 == 2\nmy file.py:8: AssertionError", "my file.py:8" },
		{ "    at f (/seen/src/a.c:5:11)", "src/a.c:5" },
		{ "    at file:///seen/my%20file.py:6:1", "my file.py:6" },
		{ "warning: unused\n --> src/a.c:1:1\nerror[E0308]: types\n --> src/a.c:4:18", "src/a.c:4" },
		{ "thread 'main' panicked at src/a.c:2:5:", "src/a.c:2" },
		{ "./src/a.c:9:2: undefined: x", "src/a.c:9" },
		{ "--- FAIL: TestX (0.00s)\n    x_test.go:14: got 1", "src/x_test.go:14" },
		{ "src/a.c(20,3): error TS2322", "src/a.c:20" },
		{ "src:3 absent.c:3 /seen/../a.c:3 /src/a.c:3 src/a.c:99999999999999999999 \033[", ":0" },
	};

	(void)state;
	assert_int_equal(mkdirat(dir, "src", 0700), 0);
	assert_int_equal(close(make_file("src/a.c", "")) | close(make_file("src/x_test.go", "")), 0);
	put("my file.py", TEXT(""));
	for (size_t i = 0; i < ATL_COUNT(rows); i++) {
		atl_autojson *check = atl_json_object();

		atl_check_ran(check, "it failed", TEXT(rows[i][0]), dir, "/seen");
		assert_true(atl_check_is(check, ATL_MISSED));
		assert_string_equal(outcome(check) + strlen("missed "), rows[i][1]);
		atl_check_ran(check, NULL, TEXT(rows[i][0]), dir, "/seen");
		assert_string_equal(outcome(check), "met :0");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(every_way_to_save_a_text_reads_alike),
		SCRATCH_TEST(utf16_needs_no_bom_and_no_ascii_start),
		SCRATCH_TEST(what_is_not_text_stays_open),
		SCRATCH_TEST(links_count_only_within_the_tree),
		SCRATCH_TEST(a_name_is_found_in_any_unicode_form),
		SCRATCH_TEST(adds_sees_only_added_lines),
		SCRATCH_TEST(no_stray_byte_hides_an_added_line),
		SCRATCH_TEST(deletes_covers_a_change_of_type),
		SCRATCH_TEST(a_failure_is_traced_to_a_file_of_the_tree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
