"""Real exports, as an auditor gets them."""

import csv
import hashlib
import html.parser
import json
import os
import subprocess

from world import PYTHON, SOURCE, snapshot


def check(folder, *args):
    """Runs the export's own copy of recordcheck."""
    done = subprocess.run([PYTHON, folder / "recordcheck.py", folder, *args], capture_output=True, text=True)
    return done.returncode, done.stdout


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_an_export_holds_the_record_and_no_content(w):
    w.write({"old": "content-before\n", ".env": "content-hidden\n"})
    script = 'cat old; echo "$VALUE"; echo "$VALUE" > new; tr a-z A-Z < old >> new; rm old'
    run = w.job(script, "--env", "VALUE", env={"VALUE": "content-passed"})
    assert run.err == "content-before\ncontent-passed\n"
    w.atl("keep")
    out = w.root / "out"
    w.atl("export", out)

    task, change = f"tasks/{run.job['task']['fingerprint']}.json", f"changes/{run.job['change']['digest']}.txt"
    files = {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert set(files) == {task, change, *"ledger.jsonl checkpoint key record.csv index.html recordcheck.py".split()}
    assert files["ledger.jsonl"] == (w.state / "ledger/ledger.jsonl").read_bytes()
    assert files["checkpoint"] == w.atl("checkpoint").raw and files["key"] == w.atl("key").raw
    assert files.pop("recordcheck.py") == (SOURCE / "recordcheck/recordcheck.py").read_bytes()
    assert hashlib.sha256((w.project / "new").read_bytes()).hexdigest().encode() in files[change]
    everything = b"".join(files.values()).lower()
    keys = [path.read_text().strip() for path in (w.state / "keys").iterdir()]
    for private in "content-before", "content-hidden", "content-passed", *keys:
        assert private.encode() not in everything


def test_each_anchor_and_each_exit_code(w):
    out, early, notes = w.root / "out", w.root / "early.txt", w.root / "notes.txt"
    w.job("true")
    early.write_bytes(w.atl("checkpoint").raw)
    task = w.job("echo a > a").job["task"]
    made = w.atl("export", "--json", out).json
    notes.write_bytes(early.read_bytes() + w.atl("checkpoint").raw)
    head = w.atl("verify", "--json").json["head"]
    stranger = w.atl("key", "--new", w.root / "other.key").out.strip()

    code, said = check(out, "--key", made["key"])
    assert code == 0 and "6 entries, all anchored" in said and "cannot show an export to be the latest" in said
    for anchor, code in (
        (["--checkpoints", notes], 0),
        (["--expect", f"{made['origin']}:5:{head}"], 0),
        ([], 2),
        (["--key", out / "key"], 2),
        (["--key", stranger], 2),
        (["--checkpoints", early], 2),
        (["--expect", f"{out}/ledger.jsonl:4:{head}"], 1),
        (["--key", "nonsense"], 64),
    ):
        assert check(out, *anchor)[0] == code, anchor

    w.job("true")
    notes.write_bytes(w.atl("checkpoint").raw)
    code, said = check(out, "--key", made["key"], "--checkpoints", notes)
    assert code == 1 and "end cut off" in said
    (out / f"tasks/{task['fingerprint']}.json").write_text("{}")
    code, said = check(out, "--key", made["key"])
    assert code == 1 and task["fingerprint"] in said


def test_text_from_users_stays_text(w):
    client = '<script>alert("x")</script>, \x1b[2J\u202e\nZoë;=1+1'
    w.job("echo a > a; exit 1", "--client", client, code=1)
    w.atl("keep", "--anyway", "<img src=x>\r\n=2+2")
    out = w.root / "out"
    w.atl("export", out)
    assert w.entries()[0]["body"]["client_name"] == client

    shown = r'<script>alert("x")</script>, \x1b[2J\u{202e}\nZoë;'
    with open(out / "record.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    lines = [json.loads(line) for line in (out / "ledger.jsonl").read_bytes().splitlines()]
    assert [(row["type"], row["hash"]) for row in rows] == [(line["entry"]["type"], line["hash"]) for line in lines]
    assert rows[0]["summary"].endswith(shown + "'=1+1") and rows[-1]["summary"].endswith(r"<img src=x>\r\n=2+2")
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())

    page = Page((out / "index.html").read_text(encoding="utf-8"))
    assert page.tags == set("html meta title style h1 p code table tr th td".split())
    assert shown + "=1+1" in page.text and "<img src=x>" in page.text
    for raw in w.atl("log").raw, w.atl("tasks").raw, w.atl("log", "--json").raw, (out / "ledger.jsonl").read_bytes():
        assert b"script" in raw and b"\x1b" not in raw and "\u202e".encode() not in raw


def test_an_export_overwrites_nothing(w):
    w.write({"full/mine": "mine", "file": "mine"})
    before = snapshot(w.project)
    for name, said in ("full", "exists already"), ("file", "exists already"), ("absent/out", "cannot open"):
        assert said in w.atl("export", name, code=2).err
    assert snapshot(w.project) == before


def test_an_empty_folder_is_filled_and_stays_itself(w):
    out = w.root / "out"
    out.mkdir(0o700)
    before = out.stat()
    key = w.atl("export", "--json", ".", cwd=out).json["key"]
    assert (out.stat().st_ino, out.stat().st_mode) == (before.st_ino, before.st_mode)
    assert len(os.listdir(out)) == 8 and check(out, "--key", key)[0] == 0


def test_a_failed_export_leaves_nothing(w):
    w.job("true")
    w.write({"empty/": ""})
    for name, fault in ("new", "disk.write:2"), ("new", "disk.rename:1"), ("empty", "disk.rename:3"):
        assert "nothing was exported" in w.atl("export", name, fault="fail:" + fault, code=125).err
        assert list(snapshot(w.project)) == ["empty"]


def test_a_new_ledger_exports_a_task_locked_under_the_old_one(w):
    task = w.job("true").job["task"]
    (w.state / "ledger").rename(w.root / "evidence")
    assert w.job("true").job["task"] == task
    out = w.root / "out"
    key = w.atl("export", "--json", out).json["key"]
    assert os.listdir(out / "tasks") == [task["fingerprint"] + ".json"] and check(out, "--key", key)[0] == 0
