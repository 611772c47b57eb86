"""What every job has at its door, granted or not. Every server and resolver here is a mock of the test's own."""

import os
import shutil
import subprocess

from sites import Site
from test_proxy import CLIENTS, WAYS, refusals
from world import COPY_IN_STATE, IS_MAC, PYTHON, TIER, free_ports, linux_tiers


def with_node(w):
    return {"PATH": w.env["PATH"] + (":" + os.path.dirname(shutil.which("node")) if IS_MAC else "")}


def porters(job):
    children = subprocess.run(["pgrep", "-P", str(job.pid), "-f", "be-the-porter"], capture_output=True)
    return len(children.stdout.split())


def step(job):
    """Lets a job go on from a `read`, and gives the next line that it prints."""
    job.stdin.write(b"\n")
    job.stdin.flush()
    return job.stdout.readline().decode()


def test_with_no_grant_every_program_is_told_the_way_on_and_reaches_nothing(w):
    with Site() as site:
        host = f"127.0.0.1:{site.port}"
        result = w.atl("run", "--env", "no_proxy=", "--", "sh", "-c", f'{CLIENTS}curl -s "$1"', "sh", f"http://{host}/",
                       env=with_node(w))
        assert site.visits == 0
    *said, body = result.out.splitlines()
    assert ["403" in line for line in said] == [True] * WAYS and f"--allow-host {host}" in body, result
    assert "no network" in result.err
    job = w.atl("show", "--json").job
    assert refusals(job) == {host: WAYS + 1} and job["usage"] == {"measured": False}


def test_the_porter_starts_with_the_first_caller(w):
    job = w.start("run", "--", "sh", "-c", "echo; read _; curl -s $ATL_CHANNEL; read _; :")
    job.stdout.readline()
    assert porters(job) == 0
    assert "ATL_CHANNEL_PASS" in step(job)
    assert porters(job) == 1
    w.finish(job)


def test_a_jobs_own_server_is_reached_directly(w):
    port, = free_ports(1)
    names = ["127.0.0.1", "localhost"] + ([] if TIER == "seatbelt" else ["0.0.0.0"])
    w.write({"index.html": "hello\n", "info/refs": "1" * 40 + "\trefs/heads/hello\n"})
    script = f"""{PYTHON} -I -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 &
        until curl -so /dev/null "$1"; do sleep 0.05; done
        ({CLIENTS})"""
    result = w.atl("run", "--listen", str(port), "--", "sh", "-c", script, "sh",
                   *(f"http://{name}:{port}/" for name in names), env=with_node(w))
    assert ["hello" in line for line in result.out.splitlines()] == [True] * WAYS * len(names), result


@linux_tiers("a shared copy of atl")
def test_jobs_share_one_copy_of_atl_which_none_can_alter(w):
    w.write({"spoil.py": """import os, sys
path = sys.argv[1]
for attempt in [lambda: os.chmod(path, 0o755), lambda: open(path, "ab").write(b"x"), lambda: os.truncate(path, 0),
                lambda: os.link(path, "twin"), lambda: os.utime(path, (1, 1)), lambda: os.unlink(path)]:
    try:
        attempt()
        print("done")
    except OSError:
        print("refused")
"""})
    look = 'atl --version; stat -c "%h %a %s" "$(command -v atl)"; cksum <"$(command -v atl)"'
    first = w.sh(look).out
    said = w.sh(f'{PYTHON} spoil.py "$(command -v atl)"; cp "$(command -v atl)" own; {PYTHON} spoil.py own').out
    assert said.split() == ["refused"] * 6 + ["done"] * 6
    version, facts, digest = w.sh(look).out.splitlines()
    assert version + "\n" == w.atl("--version").out and first.endswith(digest + "\n")
    assert facts.split()[1] == "555"
    # Outside the state the copy is shared with other tests, whose build of atl may have taken its place.
    assert facts.split()[0] == "2" or not COPY_IN_STATE
