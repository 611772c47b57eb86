"""The script in docs/ci.md, taken from the page."""

import json
import shutil
import subprocess

import pytest

from world import BUILD, PATIENCE, PYTHON, SOURCE, snapshot


@pytest.mark.parametrize("work, code, last", [
    ("", 0, "keep.finished"),
    ("exit 3", 3, "job.finished"),
    ("echo x > .envrc", 1, "job.finished"),
], ids=["kept", "failed", "held"])
def test_it_keeps_or_fails_and_always_exports(w, work, code, last):
    script = subprocess.check_output(["sh", "scripts/snippet.sh", "bash", "docs/ci.md"], cwd=SOURCE)
    w.write({"ci/fenced.sh": script, "notes": "old\n", "secrets/token": "decoy\n", "tests/a": ""})
    w.commit()
    before = snapshot(w.project)
    key, record = w.root / "ci.key", w.root / "record"
    public = w.atl("key", "--new", key).out.strip()
    (w.root / "tools/bin").mkdir(parents=True)
    shutil.copy(BUILD / "atl", w.root / "tools/bin")
    env = {**w.env, "PATH": f"{w.root}/tools/bin:{w.env['PATH']}", "RUNNER_TEMP": w.root, "ATL_SIGNING_KEY_FILE": key}

    job = f"test ! -e secrets/token; if cat {key}; then exit 9; fi; echo new > notes; {work}"
    done = subprocess.run(["/bin/bash", "ci/fenced.sh", record, "sh", "-ec", job], cwd=w.project, env=env,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)

    assert done.returncode == code, done.stderr
    if code == 0:
        assert w.read("notes") == "new\n" and "+new\n" in done.stdout
    else:
        assert snapshot(w.project) == before
    subprocess.run([PYTHON, record / "recordcheck.py", record, "--key", public], check=True, capture_output=True)
    assert json.loads((record / "ledger.jsonl").read_bytes().splitlines()[-1])["entry"]["type"] == last
