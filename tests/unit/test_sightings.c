/* Error lines, records of macOS's log, and look-ups on a job's behalf. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <unistd.h>

#include "../../src/job/lookout.h"

static void note_complaint(void *out, const struct atl_complaint *c)
{
	atl_buf_addf(out, "[%s %s%s]", c->path, c->missing ? "missing" : "denied", c->writing ? " writing" : "");
}

static void error_lines_name_their_path(void **state)
{
	static const char *const cases[][2] = {
		{ "cat: .env: No such file or directory\n", "[.env missing]" },
		{ "a\nls: cannot access 'my notes': No such file or directory\r\nb\n", "[my notes missing]" },
		{ "mkdir: cannot create directory \u2018/a\u2019: Permission denied\n", "[/a denied writing]" },
		{ "sh: 1: cannot open .env: No such file\n", "[cannot open .env missing][.env missing]" },
		{ "bash: line 1: tests/a: Read-only file system\n", "[tests/a denied writing]" },
		{ "PermissionError: [Errno 1] Operation not permitted: '/a/b'\n", "[/a/b denied]" },
		{ "Error: ENOENT: no such file or directory, open '.env'\n", "[.env missing]" },
		{ "\033[1ma.c:1:10:\033[m \033[31mfatal error: \033[m\033[Kkey.h: No such file or directory\n",
		  "[key.h missing]" },
		{ "Permission denied\nermission denied\n: No such file\n.env is fine\n", "" },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(cases); i++) {
		for (size_t len = strlen(cases[i][0]), split = 0; split <= len; split++) {
			struct atl_complaints stream = { 0 };
			ATL_AUTO(atl_buf) out = { 0 };

			atl_complaints_read(&stream, cases[i][0], split, note_complaint, &out);
			atl_complaints_read(&stream, cases[i][0] + split, len - split, note_complaint, &out);
			assert_string_equal(atl_buf_text(&out), cases[i][1]);
			atl_buf_release(&stream.line);
		}
	}
}

static void an_endless_line_is_not_kept(void **state)
{
	static const char end[] = ": No such file\ncat: a: No such file\n";
	struct atl_complaints stream = { 0 };
	ATL_AUTO(atl_buf) out = { 0 };
	char filler[4096];

	(void)state;
	memset(filler, 'x', sizeof(filler));
	for (int i = 0; i < 50; i++)
		atl_complaints_read(&stream, filler, sizeof(filler), note_complaint, &out);
	assert_true(stream.line.len < sizeof(filler));
	atl_complaints_read(&stream, end, strlen(end), note_complaint, &out);
	assert_string_equal(atl_buf_text(&out), "[a missing]");
	atl_buf_release(&stream.line);
}

static void note_sighting(void *out, const struct atl_sighting *s)
{
	static const char *const names[ATL_ATTEMPTS] = { "read",   "write",  "update", "create",
							 "remove", "socket", "host",   "port" };

	atl_buf_addf(out, "%s|%s|%s|%u", s->program, names[s->attempt], s->what, s->count);
}

static void log_records_become_sightings(void **state)
{
	static const char *const cases[][2] = {
		{ "Sandbox: cat(7) deny(1) file-read-data /a b/c\nMARK", "cat|read|/a b/c|1" },
		{ "3 duplicate reports for Sandbox: A (B)(7) deny(1) file-write-unlink /a\nMARK", "A (B)|remove|/a|3" },
		{ "Sandbox: sh(7) deny(1) process-exec* /opt/a\nMARK", "sh|read|/opt/a|1" },
		{ "Sandbox: a(7) deny(1) network-outbound /a.sock\nMARK", "a|socket|/a.sock|1" },
		{ "Sandbox: a(7) deny(1) network-outbound remote:*:443\nMARK", "a|host|*:443|1" },
		{ "Sandbox: a(7) deny(1) network-outbound localhost:5432\nMARK", "a|port|5432|1" },
		{ "Sandbox: a(7) deny(1) file-read-metadata /a\nMARK", "" },
		{ "Sandbox: a(7) deny(1) mach-lookup com.apple.a\nMARK", "" },
		{ "Sandbox: atl(7) deny(1) file-read-data /a\nMARK", "" },
		{ "Sandbox: a(7) deny(1) file-read-data /MARK\nanother", "" },
		{ "Sandbox: a(7) deny(1) file-read-data\nMARK", "" },
		{ "Sandbox: ) deny(\nMARK", "" },
		{ "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(cases); i++) {
		ATL_AUTO(atl_buf) out = { 0 };

		atl_sightings_from_record(cases[i][0], "MARK", "atl", (struct atl_sighter){ note_sighting, &out });
		assert_string_equal(atl_buf_text(&out), cases[i][1]);
	}
}

static void a_look_up_stops_short_of_a_remote_mount(void **state)
{
	char pattern[] = "/tmp/atl-finder-XXXXXX";
	atl_autofree char *root = atl_path_resolve(mkdtemp(pattern));
	atl_autofree char *far = atl_path_join(root, "far"), *link = atl_path_join(root, "link");
	ATL_AUTO(atl_finder) finder = { .ready = true };
	mode_t type;

	(void)state;
	assert_int_equal(mkdir(far, 0700) | symlink("far", link), 0);
	atl_autofree char *found = atl_find(&type, &finder, root, "link/new");

	assert_string_equal(atl_path_below(found, root), "far/new");
	assert_int_equal(type, 0);
	assert_null(atl_find(&type, &finder, root, "link/no/way"));
	atl_list_add(&finder.remote, far);
	assert_null(atl_find(&type, &finder, root, "link/new"));
	assert_int_equal(unlink(link) | rmdir(far) | rmdir(root), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(error_lines_name_their_path),
		cmocka_unit_test(an_endless_line_is_not_kept),
		cmocka_unit_test(log_records_become_sightings),
		cmocka_unit_test(a_look_up_stops_short_of_a_remote_mount),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
