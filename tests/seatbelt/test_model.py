"""The model itself, on profiles written by hand: what it rejects, and the behaviour that others have measured."""

import pytest

import sbpl
import verdict

SPECIFIC, LAST = verdict.Reading(), verdict.Reading("last_match")


def profile(rules, **more):
    return sbpl.parse("(version 1) (deny default)\n" + rules, **more)


def both(rules, operation, **request):
    """The verdicts when the specific operation goes first, and when the last match wins."""
    return tuple(verdict.allows(profile(rules), operation, request, reading) for reading in (SPECIFIC, LAST))


def literals(count):
    return "".join(f'(literal "/{number:099}")' for number in range(count))


REJECTED = {
    "(allow file-raed*)": "unbound variable: file-raed",
    "(deny file-link*)": "unbound variable",
    "(allow file-read* (subtree \"/a\"))": "unbound variable",
    "(deny file-ioctl (ioctl-command TIOCSTI))": "unbound variable: TIOCSTI",
    "(allow signal (target DIRECTORY))": "unbound variable",
    "(allow file-read* (vnode-type \"DIRECTORY\"))": "unbound variable",
    "(deny system-fcntl)": "unbound variable",
    "(if (defined? 'signal) (deny signal (fcntl-command 80)))": "unbound variable",
    '(import "system.sb")': "unbound variable",
    "(allow (literal \"/a\"))": "no operation",
    "(allow file-read* (literal \"/a\") file-write*)": "after a filter",
    "(allow file-read* (require-any))": "not a filter",
    "(allow file-read* (require-not (literal \"/a\") (literal \"/b\")))": "wrong arguments",
    "(allow file-read* (with no-log))": "modifier",
    "(allow file-read* (literal (param \"UNSET\")))": "expected a string",
    '(allow file-read* (subpath "/a/"))': "slash",
    '(allow file-read* (subpath ""))': "empty",
    '(allow file-read* (literal "/' + "é" * 512 + '"))': "Error reading string",
    f"(allow file-read* {literals(700)})": "exceeds maximum",
    r'(allow file-read* (literal "/\u00e9"))': "escape",
    '(allow file-read* (literal "/a\nb"))': "control character",
    '(allow file-read* (literal "/\udcff"))': "UTF-8",
    '(allow file-read* (literal "/a))': "does not end",
    r'(allow file-read* (regex #"^/a\"b"))': "does not end",
    '(allow file-read* (literal "/a")': "not closed",
    '(allow file-read*))': "closes nothing",
    '(allow network-outbound (remote ip "127.0.0.1:80"))': "host must be",
    '(allow network-outbound (remote ip "localhost:0"))': "invalid port",
    '(allow network-outbound (remote ip "localhost:65536"))': "invalid port",
    **{f'(deny file-read* (regex #"{pattern}"))': "regex"
       for pattern in ["(?i)^/a", "^/a(?!b)", "a{2}", r"\d", "[[:alpha:]]", "[^]", "[z-a]", "(a", "a)", "a*?", "[a"]},
}


@pytest.mark.parametrize("rules", REJECTED, ids=lambda rules: ascii(rules[:70]))
def test_what_a_mac_would_reject(rules):
    with pytest.raises(sbpl.Rejected, match=REJECTED[rules]):
        profile(rules)


def test_the_version_comes_first():
    with pytest.raises(sbpl.Rejected, match="version"):
        sbpl.parse("(deny default)")


def test_disputed_forms_are_doubted():
    assert profile(f"(allow file-read* {literals(100)})").doubts == []
    assert profile(f"(allow file-read* {literals(400)})").doubts
    assert profile('(deny file-read* (require-not (subpath "/a")))').doubts


def test_strings_parameters_and_guards():
    rules = r'''(allow file-read* (literal "/a\"); \\") ; (literal "/b")
                  (regex #"^/c\.d$") (subpath (string-append (param "P") "/e")))
                (if (defined? 'system-fcntl) (deny system-fcntl (fcntl-command 80)))'''
    older, newer = (profile(rules, parameters={"P": '/"'}, newer=newer) for newer in (False, True))
    paths = ['/a"); \\', "/b", "/c.d", "/cxd", "/c.d\n", '/"/e/f', '/"/ef']
    assert [verdict.allows(older, "file-read-data", {"path": path}, LAST) for path in paths] == [1, 0, 1, 0, 0, 1, 0]
    assert [verdict.allows(each, "system-fcntl", {"fcntl": 80}, LAST) for each in (older, newer)] == [True, False]


@pytest.mark.parametrize("rules, verdicts", [
    ('(deny file-read* (literal "/a/b")) (allow file-read* (subpath "/a"))', (True, True)),
    ('(allow file-read* (literal "/a/b")) (deny file-read* (subpath "/a"))', (False, False)),
    ('(allow file-read-data (subpath "/a")) (deny file-read* (literal "/a/b"))', (True, False)),
    ('(deny file-read-data (literal "/a/b")) (allow file-read* (subpath "/a"))', (False, True)),
    ('(allow file-read* (subpath "/a")) (deny file-read*)', (True, False)),
    ('(deny file-read* (subpath "/a")) (allow file-read*)', (False, True)),
    ("(allow file-read*) (deny file-read*)", (False, False)),
    ("(allow file-read*)", (True, True)),
    ('(allow file* (subpath "/a"))', (True, True)),
    ('(allow file-read* (subpath "/a/bc") (literal "/a") (subpath "/a/b/c"))', (False, False)),
    (f'(allow file-read* {literals(20)} (subpath "/a"))', (True, True)),
    ('(allow file-read* (require-all (subpath "/a") (require-not (prefix "/a/"))))', (False, False)),
], ids=lambda value: str(value)[:70])
def test_precedence(rules, verdicts):
    assert both(rules, "file-read-data", path="/a/b") == verdicts


def test_what_deny_default_leaves_open():
    for operation in "process-info-pidinfo", "nvram-get", "iokit-get-properties":
        assert both("", operation) == (True, True)
    assert both("(deny process-info*)", "process-info-pidinfo") == both("", "lsopen") == (False, False)


def test_addresses():
    def reaches(rule, host, port=80, protocol="tcp"):
        return all(both(f"(allow network* {rule})", "network-outbound", protocol_name=protocol, remote=(host, port)))

    one = '(remote tcp "localhost:80")'
    assert reaches(one, "127.0.0.1") and reaches(one, "::1")
    assert not any([reaches(one, "::ffff:127.0.0.1"), reaches(one, "192.0.2.1"), reaches(one, "::1", 81),
                    reaches(one, "::1", protocol="udp")])
    assert reaches('(local ip "localhost:8080")', "192.0.2.1")
    bind = '(allow network-bind (local ip "localhost:80"))'
    assert all(both(bind, "network-bind", protocol_name="tcp", local=("0.0.0.0", 80)))


@pytest.mark.parametrize("switch, rules, operation, path", [
    ("paths_fold_case", '(allow file-read* (subpath "/a"))', "file-read-data", "/A/b"),
    ("regexes_fold_case", '(allow file-read* (regex "^/a"))', "file-read-data", "/A/b"),
    ("forms_are_equal", '(allow file-read* (subpath "/\xe9"))', "file-read-data", "/e\u0301"),
    ("exclusion_spares_root", '(allow file* (require-not (subpath "/a")))', "file-write-create", "/a"),
    ("link_is_open", "", "file-link", "/a"),
    ("clone_is_open", "", "file-clone", "/a"),
    ("mapping_is_open", "", "file-map-executable", "/a"),
])
def test_each_switch_changes_a_verdict(switch, rules, operation, path):
    readings = [SPECIFIC, verdict.Reading(switch)]
    assert [verdict.allows(profile(rules), operation, {"path": path}, each) for each in readings] == [False, True]
