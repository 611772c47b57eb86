"""Hosts in a task, and the presets. No registry is contacted."""

import json
import subprocess
from pathlib import Path

import pytest

from world import PYTHON


def lock(w, *hosts, env=None, code=0, **more):
    w.write({"task.json": json.dumps({"command": ["true"], "network": {"hosts": hosts}, **more})})
    result = w.atl("lock", "--json", "task.json", env=env, code=code).json
    return result["error"]["message"] if code else json.loads(Path(result["task"]["file"]).read_text())


def install(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:/usr/bin:/bin"}


def test_hosts_are_locked_in_one_spelling(w):
    network = lock(w, "A.Test.", "a.test", "*.B.test:8443", "https://c.test/", "2001:DB8:0::1", "localhost:4873",
                   "[::ffff:127.0.0.1]:81")["network"]
    assert network["hosts"] == ["a.test", "*.b.test:8443", "c.test:443", "[2001:db8::1]", "127.0.0.1:81"]
    assert network["ports"] == [81, 4873]


def test_a_bad_host_is_explained(w):
    for host, words in {"*": "every host", "*.test": "top-level", "https://a.test/one/repo": "all of a.test",
                        "localhost": "port by port", "0x7f.1": "four numbers", "@nope": "no preset",
                        "https://made-up@a.test": "all of a.test", "a.test,b.test": "not a host"}.items():
        message = lock(w, host, code=2)
        assert words in message and "made-up" not in message


def test_a_preset_asks_the_users_tool_and_the_job_gets_that_mirror(w):
    env = install(w.root / "tools", "npm", "echo 'https://me:made-up@Mirror.test:8443/npm/?key=made-up'")
    task = lock(w, "@npm", env=env)
    assert task["network"]["hosts"] == ["mirror.test:8443"] and "made-up" not in json.dumps(task)
    assert w.sh("echo $npm_config_registry", "--allow-host", "@npm", env=env).out == "https://mirror.test:8443/npm/\n"


def test_a_preset_runs_nothing_of_the_project(w):
    install(w.project / "bin", "npm", "echo https://project.test")
    (w.root / "links").mkdir()
    (w.root / "links/npm").symlink_to(w.project / "bin/npm")
    install(w.project / "bin", "sed", "echo project")
    (w.root / "helpers").mkdir()
    (w.root / "helpers/sed").symlink_to(w.project / "bin/sed")
    env = install(w.root / "tools", "npm", 'echo "https://user.test$(pwd | sed s/x/x/)${NODE_OPTIONS:+loaded}"')
    env = {"PATH": f"bin:{w.project}/bin:{w.root}/links:{w.root}/helpers:{env['PATH']}",
           "NODE_OPTIONS": f"-r {w.project}/bin/npm"}
    assert "npm_config_registry=https://user.test/" in lock(w, "@npm", env=env)["env"]


def test_a_tool_that_gives_no_usable_answer_is_named(w):
    for script, words in {"exit 1": "it failed", "echo undefined": "named no registry",
                          "echo ftp://made-up@a.test": "not an http", "yes | head -c 99999": "no short answer",
                          "echo https://a.test/ghp_Made0UpMade0UpMade0UpMade0Up/": "looks like a secret"}.items():
        message = lock(w, "@npm", env=install(w.root / "tools", "npm", script), code=2)
        assert words in message and "@npm" in message and "made" not in message.lower()
    assert "none on PATH" in lock(w, "@npm", env={"PATH": w.root}, code=2)


def test_pip_gives_its_indexes_and_for_its_default_the_host_of_the_files(w):
    if subprocess.run([PYTHON, "-c", "import pip"], env=w.env, capture_output=True).returncode:
        pytest.skip("this Python has no pip")
    w.write({"pip.conf": "[global]\nindex-url = https://me:made-up@one.test/simple\n"
                         "extra-index-url = http://two.test/a http://three.test/b\ntrusted-host = two.test\n"},
            w.root)
    task = lock(w, "@pip", env={"PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": w.root / "pip.conf"})
    assert task["network"]["hosts"] == ["one.test:443", "two.test:80", "three.test:80"]
    assert {"PIP_INDEX_URL=https://one.test/simple", "PIP_TRUSTED_HOST=two.test",
            "PIP_EXTRA_INDEX_URL=http://two.test/a http://three.test/b"} < set(task["env"])
    assert len(lock(w, "@pip", env={"PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": "/dev/null"})["network"]["hosts"]) == 2


def test_pip_runs_no_site_code_and_no_pip_of_the_project(w):
    env = {**w.env, "PATH": "/usr/bin:/bin"}
    if subprocess.run(["python3", "-c", "import pip"], env=env, capture_output=True).returncode:
        pytest.skip("this Python has no pip")
    site = Path(subprocess.check_output(["python3", "-m", "site", "--user-site"], env=env, text=True).strip())
    mark = w.root / "ran"
    w.write({name: f"open('{mark}', 'w')" for name in ["usercustomize.py", "mine/__init__.py"]})
    w.write({"editable.pth": str(w.project)}, site)
    (site / "pip").symlink_to(w.project / "mine")
    assert lock(w, "@pip", env=env)["network"]["hosts"] and not mark.exists()
    subprocess.run(["python3", "-c", ""], env=env)
    assert mark.exists()


def test_go_gives_its_proxies_and_its_checksum_database(w):
    script = '[ $2 = GOSUMDB ] && echo sums.test+key || echo "https://a.test|http://b.test,off"'
    env = install(w.root / "tools", "go", script)
    task = lock(w, "@go", env=env)
    assert task["network"]["hosts"] == ["a.test:443", "b.test:80", "sums.test:443"]
    assert task["env"] == ["GOPROXY=https://a.test|http://b.test,off"]


def test_cargo_gives_its_default_or_its_mirror(w):
    install(w.root / "tools", "rustup", "exit 1")
    env = install(w.root / "tools", "cargo", "# sparse+https://index.default.test/")
    assert lock(w, "@cargo", env=env)["network"]["hosts"] == ["*.default.test:443"]
    w.write({".cargo/config.toml": "[source.crates-io]\nreplace-with = 'ours' # the company's\n"
                                   '[source.ours]\nregistry = "sparse+https://mirror.test/index/"\n'}, w.home)
    out = w.sh("cat ~/.cargo/config.toml; env", "--allow-host", "@cargo", env=env).out
    assert '"atl-mirror"' in out and "CARGO_REGISTRIES_ATL_MIRROR_INDEX=sparse+https://mirror.test/index/\n" in out
