"""Hard lines: the owner's rules, which no task, flag, link or older job crosses."""

import json
import os
import unicodedata

import pytest

from world import snapshot

SALARY = "decoy salary 4711\n"


def draw(w, kind, what, **more):
    result = w.atl("hardline", "add", f"--{kind}", what, "--reason", "Staff data", "--json", **more)
    return result.json["hardline"]["id"]


def refusal(result):
    return result.json["error"]["code"]


def readable(w, paths, *options):
    """Those of the paths that a job gets the decoy from."""
    script = "".join(f"if grep -qs 4711 '{path}'; then echo '{path}'; fi\n" for path in paths)
    return w.sh(script, *options).out.splitlines()


def test_lines_are_listed_recorded_and_removed(w):
    assert w.atl("hardline", "list", "--json").json["hardlines"] == []
    first = draw(w, "never-read", "~/Taxes/")
    draw(w, "never-change", "*.lock")
    draw(w, "never-host", "Pay.Example.ORG.")
    w.atl("hardline", "add", "--guidance", "Never write to a client")
    assert draw(w, "never-read", "../Taxes") == first
    lines = w.atl("hardline", "list", "--json").json["hardlines"]
    assert [(line["what"], line["held_by"]) for line in lines] == [
        (str(w.home / "Taxes"), "kernel"), ("*.lock", "check"), ("pay.example.org", "gateway"),
        ("Never write to a client", "written only")]
    assert "Never write to a client" in w.sh('cat "$ATL_NOTICE"').out
    w.atl("hardline", "remove", first)
    assert refusal(w.atl("hardline", "remove", first, "--json", code=2)) == "not_found"
    assert first not in w.atl("hardline", "list").out
    changes = [entry["body"] for entry in w.entries() if entry["type"] == "hardline.changed"]
    assert [body["action"] for body in changes] == ["added"] * 4 + ["removed"]
    assert changes[-1]["id"] == first and changes[-1]["reason"] == "Staff data"
    w.atl("verify")


def test_what_cannot_be_held_is_refused_with_advice(w):
    for words, advice in [
        (["add", "--never-read", "do not look at salaries", "--reason", "r"], "--guidance"),
        (["add", "--never-host", "any payment site", "--reason", "r"], "--guidance"),
        (["add", "Be polite"], "--guidance"),
        (["add", "--never-read", "Payroll/"], "--reason"),
        (["add", "--never-read", "a.kdbx", "b.kdbx", "--reason", "r"], "quotes"),
        (["add", "--never-read", "a", "--never-change", "b", "--reason", "r"], "one line at a time"),
        (["add", "--never-read", "~/*.kdbx", "--reason", "r"], "no wildcard"),
        *((["add", "--never-read", f"{home}/Taxes", "--reason", "r"], "~/Taxes")
          for home in ["$HOME", "${HOME}", "%USERPROFILE%"]),
        (["add", "--never-read", "/proc", "--reason", "r"], "cannot hold"),
        (["add", "--never-read", "!x", "--reason", "r"], "not a pattern"),
        (["add", "--never-host", "https://example.org/x", "--reason", "r"], "no URL"),
        (["add", "--never-read", "x", "--reason", "two\nlines"], "one line"),
        (["list", "--reason", "r"], "goes with"),
        (["remove"], "which"),
    ]:
        assert advice in w.atl("hardline", *words, code=2).err, words
    draw(w, "never-read", "Tax Returns/")
    assert len(w.atl("hardline", "list", "--json").json["hardlines"]) == 1


def test_a_line_that_cannot_be_recorded_is_not_stored(w):
    first = draw(w, "never-read", "Payroll/")
    ledger = w.state / "ledger/ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"Staff data", b"Staff date"))
    assert refusal(w.atl("hardline", "remove", first, "--json", code=1)) == "ledger_broken"
    w.atl("hardline", "add", "--guidance", "More", code=1)
    assert [line["id"] for line in w.atl("hardline", "list", "--json").json["hardlines"]] == [first]


def test_no_name_or_history_of_a_closed_file_reaches_a_job(w):
    composed, decomposed = (unicodedata.normalize(form, "Löhne.txt") for form in ["NFC", "NFD"])
    names = ["deep/PAYROLL/a.csv", decomposed, "real/b.csv", "x/hr/files/c.csv", "store/files/d.csv", "private.txt"]
    w.write({name: SALARY + name for name in names} | {"open.txt": SALARY, "payroll/old.csv": SALARY + "old"})
    w.write({"outside.txt": SALARY + "outside"}, w.home)
    (w.project / "x/Payroll").symlink_to("../real")
    (w.project / "hr").symlink_to("store")
    (w.project / "soft").symlink_to("deep/PAYROLL/a.csv")
    os.link(w.project / "deep/PAYROLL/a.csv", w.project / "hard")
    os.link(w.home / "outside.txt", w.project / "from-outside")
    w.commit()
    w.git("rm", "-rq", "payroll")
    w.commit()
    names += ["soft", "hard", "from-outside", "open.txt"]
    history = "git cat-file --batch-all-objects --batch | grep -a -A1 4711 | grep -ac '\\.csv\\|old\\|outside' || true"
    assert readable(w, names) == names
    assert int(w.sh(history).out) > 0
    for what in ["Payroll/", composed, "hr/files/", "./Private.txt", "~/outside.txt"]:
        draw(w, "never-read", what)
    assert readable(w, names, "--unhide", "*", "--read", "**") == ["open.txt"]
    assert int(w.sh(history).out) == 0


def test_a_task_that_names_something_across_a_line_is_not_locked(w):
    w.write({"Payroll/a.csv": SALARY, "tests/t.py": "", "Taxes/2024/": ""})
    w.write({"Taxes/2024/": ""}, w.home)
    (w.home / "shortcut").symlink_to("Taxes")
    tasks = [
        {"read": ["payroll/a.csv"]}, {"unhide": ["*.kdbx"]}, {"change": ["Payroll/"]}, {"change": ["tests/*.py"]},
        {"mount": ["~/Taxes/2024"]}, {"mount": ["~/shortcut"]}, {"done": [{"exists": "Payroll/a.csv"}]},
        {"network": {"hosts": ["api.pay.example"]}}, {"network": {"hosts": ["*.eu.pay.example:8443"]}},
        {"network": {"ports": [5432]}},
    ]
    broad = [{"read": ["tests/", "*"]}, {"change": ["**"]}, {"mount": ["~"]}, {"network": {"ports": [5433]}}]

    def lock(task, code):
        (w.root / "task.json").write_text(json.dumps({"command": ["true"], **task}))
        return w.atl("lock", w.root / "task.json", "--json", code=code)

    older = [lock(task, 0).json["task"]["id"] for task in tasks]
    for kind, what in [("read", "Payroll/"), ("read", "*.kdbx"), ("change", "tests/"), ("read", "~/taxes"),
                       ("host", "*.pay.example"), ("host", "127.0.0.1:5432")]:
        draw(w, f"never-{kind}", what)
    recorded = len(w.entries())
    for task in tasks:
        error = lock(task, 1).json["error"]
        assert error["code"] == "hard_line" and "Staff data" in error["message"], task
    assert len(w.entries()) == recorded
    assert refusal(w.atl("run", "--json", older[-1], code=125)) == "hard_line"
    assert refusal(w.job("true", "--read", "Payroll", code=125)) == "hard_line"
    for task in broad:
        lock(task, 0)


@pytest.mark.parametrize("kind, what", [("never-read", "~/Project"), ("never-change", "~"), ("never-read", "project/")])
def test_a_project_behind_a_line_runs_no_job(w, kind, what):
    w.write({"inner/a.txt": "a"})
    w.job("echo b > inner/a.txt")
    line = draw(w, kind, what)
    assert refusal(w.job("true", code=125)) == "hard_line"
    assert refusal(w.job("true", cwd=w.project / "inner", code=125)) == "hard_line"
    w.atl("keep", code=1)
    w.atl("hardline", "remove", line)
    w.atl("keep")
    assert w.read("inner/a.txt") == "b\n"


def test_a_mount_is_narrowed(w):
    data = w.home / "data"
    names = ["Taxes/a", "deep/vault.KDBX", "deep/Payroll/b", "repo/.git/packed", "open.txt"]
    w.write({name: SALARY for name in names}, data)
    w.write({"Payroll/c": SALARY})
    os.link(data / "Taxes/a", data / "hard")
    os.link(w.project / "Payroll/c", data / "from-project")
    (data / "soft").symlink_to("Taxes/a")
    paths = [str(data / name) for name in ["hard", "from-project", "soft", *names]]
    assert readable(w, paths, "--mount", data) == paths
    for what in ["~/data/taxes", "~/data/later", "*.kdbx", "Payroll/"]:
        draw(w, "never-read", what)
    assert readable(w, paths, "--mount", data) == [str(data / "open.txt")]
    job = w.pause("true", f"cat {data}/open.txt; cat {data}/later || true", "--mount", data)
    w.write({"later": "made while the job ran"}, data)
    assert w.finish(job).out == SALARY
    w.write({f"many/{number}.kdbx": "" for number in range(201)}, data)
    assert refusal(w.job("true", "--mount", data, code=125)) == "hard_line"


def test_no_link_or_repository_in_a_mount_gets_round_a_pattern(w):
    data = w.home / "data"
    names = ["real/files/a", "far/b", "vault/c", "vault/d", "bare.git/objects/e", "real/open", "vault/open"]
    w.write({name: SALARY for name in names}, data)
    w.write({"bare.git/HEAD": "", "bare.git/refs/": "", "Payroll/": "", "more/": "", "repo/.git/objects/": ""}, data)
    w.write({"backup/HEAD": "", "backup/refs/": "", "backup/objects/f": SALARY})
    for link, target in {"hr": "real", "more/staff": "../vault", "vault/old": "../far", "Payroll/c": "../vault/c",
                         "far/back": "..", "real/files/d": "../../vault/d"}.items():
        (data / link).symlink_to(target)
    paths = ["backup/objects/f", *(str(data / name) for name in names)]
    assert readable(w, paths, "--mount", data) == paths
    for what in ["hr/files/", "staff/old/b", "Payroll/"]:
        draw(w, "never-read", what)
    assert readable(w, paths, "--mount", data) == paths[-2:]
    assert readable(w, paths, "--mount", data / "hr") == [str(data / "real/open")]
    for mount in ["repo/.git", "repo/.git/objects", "bare.git"]:
        assert refusal(w.job("true", "--mount", data / mount, code=125)) == "hard_line"


def test_a_new_link_cannot_make_what_a_line_names(w):
    w.write({"other/": ""})
    (w.project / "deeds").symlink_to("later")
    for what in ["contracts/signed/", "./new/x", "deeds/signed/"]:
        draw(w, "never-change", what)
    job = w.job("mkdir other/signed; echo 1 > other/x; for n in contracts new later free; do ln -s other $n; done",
                code=1)
    assert {path for path, file in job.files.items() if file["held"] == "outside"} == {"contracts", "new", "later"}
    assert ["hard line" in ask["barred"] for ask in w.atl("asks", "--json").json["asks"]] == [True] * 3


def test_a_toolchain_is_narrowed(w):
    w.write({".local/bin/tool": SALARY, ".local/bin/private": SALARY}, w.home)
    paths = [str(w.home / ".local/bin" / name) for name in ["tool", "private"]]
    w.env["PATH"] = f"{w.home}/.local/bin:{w.env['PATH']}"
    assert readable(w, paths) == paths
    draw(w, "never-read", "~/.local/bin/private")
    assert readable(w, paths) == paths[:1]
    draw(w, "never-read", "~/.local")
    assert readable(w, paths) == []


def test_a_later_line_stops_an_older_jobs_keep(w):
    w.write({"a.txt": "a", "books/2024/ledger.csv": "1", "books/note": "n", "real/x": "x", ".gitignore": "*.log\n"})
    (w.project / "Signed").symlink_to("real")
    w.commit()
    job = w.job("echo b > a.txt; mv books moved; echo y > real/x; echo 1 > audit.log; echo 1 > .envrc")
    assert [path for path, file in job.files.items() if file["held"] == "outside"] == []
    for what in ["./books/2024/Ledger.csv", "signed/", "audit.log", ".envrc"]:
        draw(w, "never-change", what)
    before = snapshot(w.project)
    files = w.atl("show", "--json").files
    assert {path for path, file in files.items() if file["held"] == "outside"} >= {
        "books/2024/ledger.csv", "real/x", ".envrc"}
    for flags in [[], ["--risky", "--ignored", "--anyway", "I insist"], ["--", "real/x"], ["--", "books"],
                  ["--", ".envrc"], ["--", "audit.log"]]:
        assert "Staff data" in w.atl("keep", *flags, code=1).err, flags
        assert snapshot(w.project) == before
    w.atl("keep", "--skip-held", "--risky", "--ignored")
    assert (w.read("a.txt"), w.read("books/2024/ledger.csv"), w.read("real/x")) == ("b\n", "1", "x")
    assert not (w.project / "audit.log").exists() and not (w.project / ".envrc").exists()


def test_a_link_on_the_way_to_a_path_cannot_be_turned(w):
    w.write({"v1/terms.txt": "signed", "v2/terms.txt": "forged"})
    (w.project / "current").symlink_to("v1")
    w.job("rm current; ln -s v2 current")
    assert w.atl("show", "--json").files["current"]["held"] is None
    draw(w, "never-change", "./current/terms.txt")
    assert "Staff data" in w.atl("keep", "--risky", code=1).err
    assert w.read("current/terms.txt") == "signed"


def test_a_later_round_or_shell_gets_neither_version_of_a_closed_file(w):
    w.write({"Payroll/a.csv": SALARY, "open.txt": "open\n"})
    w.commit()
    look = "cat open.txt; cat Payroll/* || true; git log -p | grep 4711 || true"
    w.sh('eval "$(cat)"', input=b"echo 4711 >> Payroll/a.csv; cp Payroll/a.csv Payroll/b.csv; echo more >> open.txt")
    assert "4711" in w.atl("shell", input=look.encode()).out
    draw(w, "never-read", "Payroll/")
    assert w.atl("shell", input=look.encode()).out == "open\nmore\n"
    assert w.atl("resume", "--note", "Again", input=look.encode(), code=None).out == "open\nmore\n"
    w.atl("keep", "--skip-held")
    assert os.listdir(w.project / "Payroll") == ["a.csv"] and w.read("Payroll/a.csv") == SALARY


def test_respelling_a_folder_above_a_closed_file_is_not_kept(w):
    w.write({"Docs/a.txt": "a"})
    w.job("mv Docs docs")
    w.write({"Docs/vault.kdbx": SALARY})
    assert {file["held"] for file in w.atl("show", "--json").files.values()} == {None}
    draw(w, "never-read", "*.kdbx")
    assert "Docs/vault.kdbx" in w.atl("keep", code=1).err
    assert os.listdir(w.project) == ["Docs"]


@pytest.mark.parametrize("damage", [
    lambda path: path.write_text(path.read_text().replace("Payroll", "Payrole")),
    lambda path: path.write_text(path.read_text()[:40]),
    lambda path: path.unlink(),
], ids=["edited", "cut", "lost"])
def test_a_damaged_store_lifts_nothing(w, damage):
    draw(w, "never-read", "Payroll/")
    w.job("echo a > a.txt")
    damage(w.state / "hard-lines.json")
    for words in [["run", "--", "true"], ["keep"], ["hardline", "list"], ["hardline", "add", "--guidance", "More"]]:
        assert "hardline remove --all" in w.atl(*words, code=125).err
    assert not (w.project / "a.txt").exists()
    w.atl("hardline", "remove", "--all")
    assert w.entries()[-1]["body"] == {"action": "cleared"}
    w.atl("keep")


def test_a_running_job_is_named_and_its_keep_is_held(w):
    w.write({"a.txt": "a"})
    job = w.pause("echo b > a.txt", 'cat "$ATL_NOTICE"')
    added = w.atl("hardline", "add", "--never-read", "a.txt", "--reason", "Staff data")
    running = w.atl("hardline", "add", "--guidance", "Ask before sending", "--json").json["running"]
    assert [row["told"] for row in running] == [True] and f"atl stop {running[0]['id']}" in added.out
    assert "Ask before sending" in w.finish(job, None).out
    w.atl("keep", "--anyway", "I insist", code=1)
    assert w.read("a.txt") == "a"
