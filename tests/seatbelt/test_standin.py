"""The stand-in behaves as sandbox-exec is reported to, and follows the profile that it is given."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for Linux")

STANDIN = str(Path(__file__).resolve().with_name("standin.py"))
BASE = """
(version 1) (deny default) (allow process-exec process-fork) (allow signal (target same-sandbox))
(allow file-read* (subpath "/usr") (subpath "/etc") (subpath "/lib") (subpath "/lib64") (subpath "/bin"))
(allow mach-lookup (global-name "atl.job.00000ffabc"))
"""


@pytest.fixture
def run(tmp_path):
    def run(rules, *command, options=(), **more):
        (tmp_path / "profile").write_text(BASE + rules)
        words = [STANDIN, "-f", tmp_path / "profile", *options, "--", *command]
        return subprocess.run(words, env={}, cwd=tmp_path, capture_output=True, text=True, **more)
    return run


def test_its_own_failures(run, tmp_path):
    rejected = run("(deny file-ioctl (ioctl-command TIOCSTI))", "/bin/true")
    assert rejected.returncode == 65 and "unbound variable: TIOCSTI" in rejected.stderr
    for rules, command in [("", "/no/such"), ('(deny process-exec (subpath "/usr") (subpath "/bin"))', "/bin/true")]:
        missing = run(rules, command)
        assert missing.returncode == 71 and f"execvp() of '{command}' failed" in missing.stderr
    nested = run('(allow file-read* (subpath "/"))', STANDIN, "-f", tmp_path / "profile", "/bin/true")
    assert nested.returncode == 71 and "sandbox_apply: Operation not permitted" in nested.stderr


def test_the_command_inherits_all_that_it_was_given_and_the_mark(run):
    assert run("", "/usr/bin/env").stdout == ""
    assert run("", "/bin/sh", "-c", "exit 7").returncode == 7
    ignored = ["/bin/grep", "SigIgn", "/proc/self/status"]
    assert run("", *ignored).stdout == subprocess.check_output(ignored, text=True)
    assert run("", "/bin/grep", "locks", "/proc/self/limits").stdout.split()[3:5] == ["255", "255"]
    with open("/dev/null") as extra:
        listed = run("", "/bin/ls", "/proc/self/fd", pass_fds=[extra.fileno()]).stdout.split()
        assert len(listed) == 5 and str(extra.fileno()) in listed


def test_files_follow_the_profile(run, tmp_path):
    for name in "open/a", "open/closed/b", "open/closed/again/c", "other/d", "mine/e":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name[-1])
    rules = f"""
        (allow file-read* (subpath "{tmp_path}/open")) (deny file-read* (subpath "{tmp_path}/open/closed"))
        (allow file-read* (subpath "{tmp_path}/open/closed/again")) (allow file* (subpath (param "MINE")))
    """
    script = "cat open/a open/closed/b open/closed/again/c other/d mine/e; touch open/new other/new mine/new"
    assert run(rules, "/bin/sh", "-c", script, options=["-D", f"MINE={tmp_path}/mine"]).stdout == "ace"
    assert list(tmp_path.glob("*/new")) == [tmp_path / "mine/new"]


def test_ports_and_signals_follow_the_profile(run):
    with socket.create_server(("127.0.0.1", 0)) as granted, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [server.getsockname()[1] for server in (granted, other)]
        code = f"import socket; print([socket.socket().connect_ex(('127.0.0.1', port)) == 0 for port in {ports}])"
        rule = f'(allow network-outbound (remote tcp "localhost:{ports[0]}"))'
        assert run(rule, "/usr/bin/python3", "-ISc", code).stdout == "[True, False]\n"
    probe = ["/bin/sh", "-c", f"kill -0 {os.getpid()}"]
    assert (run("", *probe).returncode, run("(allow signal)", *probe).returncode) == (1, 0)
