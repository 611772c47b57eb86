/* Hosts, addresses and the choice of a company's proxy, as pure functions. Nothing is looked up or contacted. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../src/net/porter.h"
#include "atl/task/hosts.h"

static void addresses_have_their_classes(void **state)
{
	static const char *const examples[][2] = {
		{ "public", "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 "
			    "172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 2600::1 2001:200::1 "
			    "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::" },
		{ "loopback",
		  "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1 2002:7f00:1::" },
		{ "private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.0 100.127.255.255 "
			     "fc00:: fdff::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:c0a8:1::1" },
		{ "link-local", "169.254.0.1 169.254.255.255 fe80::1 febf::1 64:ff9b::169.254.0.1" },
		{ "reserved", "0.0.0.0 0.1.2.3 192.0.0.1 192.0.2.1 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 "
			      "224.0.0.1 240.0.0.1 255.255.255.255 :: ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b:1::1 100::1 "
			      "2001::1 2001:db8::1 3fff::1 fec0::1 ff02::1" },
	};
	struct atl_address address;

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		atl_autofree char *all = atl_strdup(examples[i][1]);

		for (char *rest = all, *text; (text = atl_split(&rest, ' '));) {
			assert_true(atl_address_parse(&address, text));
			const char *class = atl_address_class(&address);

			if (!atl_streq(class ? class : "public", examples[i][0]))
				fail_msg("%s is not %s", text, examples[i][0]);
		}
	}
}

static void odd_hosts_are_refused(void **state)
{
	static const char *const odd[] = {
		"0x7f.1",
		"2130706433",
		"0177.0.0.1",
		"127.1",
		"127.0.0.01",
		"0X7F000001",
		"1.2.3.4.5",
		"256.0.0.1",
		"127.0.0.1.",
		"a.0x",
		"[fe80::1%lo]",
		"[::1",
		"[127.0.0.1]",
		"[::1]x",
		"",
		".",
		":80",
		"a..test",
		".a.test",
		"a.test..",
		"a.test:",
		"a.test:0",
		"a.test:65536",
		"a.test:+80",
		"a.test:1:2",
		"a b.test",
		"a.test/",
		"a%2etest",
		"me@a.test",
		"a.*.test",
		"*a.test",
		"*",
		"*.",
		"*.1.2.3.4",
		"b\303\274cher.test",
		"0123456789012345678901234567890123456789012345678901234567890123.test",
	};
	struct atl_host host;

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(odd); i++)
		if (!atl_host_parse(&host, odd[i]))
			fail_msg("\"%s\" was taken", odd[i]);
}

static void a_grant_covers_what_it_names(void **state)
{
	static const struct {
		const char *grant, *host;
		bool covered;
	} examples[] = {
		{ "a.test", "A.TEST.:443", true },
		{ "a.test", "a.test:80", true },
		{ "a.test", "a.test:22", false },
		{ "a.test:22", "a.test:22", true },
		{ "a.test:22", "a.test:443", false },
		{ "a.test", "b.a.test:443", false },
		{ "a.test", "a.test.b.test:443", false },
		{ "*.a.test", "c.b.a.test:443", true },
		{ "*.a.test", "a.test:443", false },
		{ "*.a.test", "ba.test:443", false },
		{ "*.a.test", "*.b.a.test:443", false },
		{ "10.0.0.1", "[::ffff:a00:1]:80", true },
		{ "10.0.0.1", "[64:ff9b::a00:1]:80", false },
		{ "fd00::1", "[FD00:0::1]:443", true },
		{ "3com.test", "3com.test:443", true },
	};
	struct atl_host host;

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		ATL_AUTO(atl_list) grants = { 0 };

		atl_list_add(&grants, examples[i].grant);
		assert_null(atl_host_parse(&host, examples[i].host));
		if (atl_hosts_grant(&grants, &host) != examples[i].covered)
			fail_msg("%s against %s", examples[i].host, examples[i].grant);
	}
}

static void the_upstream_proxy_follows_the_variables(void **state)
{
	static const struct {
		const char *variables, *host, *way;
	} examples[] = {
		{ "http_proxy=p.test:1", "a.test", "direct" },
		{ "HTTPS_PROXY=p.test:1", "a.test", "p.test 1 -" },
		{ "HTTPS_PROXY=q.test;https_proxy=http://me:a%40b@[fd00::1]:2/", "a.test", "fd00::1 2 me:a@b" },
		{ "https_proxy=;ALL_PROXY=http://p.test", "a.test", "p.test 80 -" },
		{ "https_proxy=socks5://p.test", "a.test", "refused" },
		{ "https_proxy=https://p.test", "a.test", "refused" },
		{ "https_proxy=p.test", "127.0.0.1", "direct" },
		{ "https_proxy=p.test;no_proxy=*", "a.test", "direct" },
		{ "https_proxy=p.test;NO_PROXY=x.test, .A.test", "b.a.test", "direct" },
		{ "https_proxy=p.test;no_proxy=a.test:443", "a.test", "direct" },
		{ "https_proxy=p.test;no_proxy=a.test:80", "a.test", "p.test 80 -" },
		{ "https_proxy=p.test;no_proxy=a.test", "ba.test", "p.test 80 -" },
		{ "https_proxy=p.test;no_proxy=10.0.0.0/9", "10.127.0.1", "direct" },
		{ "https_proxy=p.test;no_proxy=10.0.0.0/9,10.128.0.1/33", "10.128.0.1", "p.test 80 -" },
	};
	struct atl_error err;

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		ATL_AUTO(atl_list) variables = { 0 };
		ATL_AUTO(atl_upstream) up = { 0 };
		atl_autofree char *all = atl_strdup(examples[i].variables);

		for (char *rest = all, *one; (one = atl_split(&rest, ';'));)
			atl_list_add(&variables, one);
		bool usable = atl_upstream_for(&up, &variables, true, examples[i].host, 443, &err);
		atl_autofree char *way =
			up.host ? atl_format("%s %u %s", up.host, up.port, up.credentials ? up.credentials : "-")
				: atl_strdup(usable ? "direct" : "refused");

		assert_string_equal(way, examples[i].way);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_have_their_classes),
		cmocka_unit_test(odd_hosts_are_refused),
		cmocka_unit_test(a_grant_covers_what_it_names),
		cmocka_unit_test(the_upstream_proxy_follows_the_variables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
