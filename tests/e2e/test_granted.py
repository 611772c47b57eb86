"""What a yes to one path opens, and what it leaves closed: in a running job, in later ones, and for Keep."""

import json
import os
import signal
import unicodedata

import pytest

from world import PYTHON, snapshot

# Prints the files that the job can read, by any name.
FILES = "find . -name .git -prune -o ! -type d -exec test -r {} ';' -print | cut -c3- | LC_ALL=C sort"
HISTORY = "git cat-file --batch-all-objects --batch | grep -a '^decoy' | LC_ALL=C sort"
# Prints what the hook says to each [tool, path].
HOOK = """import json, os, subprocess, sys
for tool, path in json.loads(sys.argv[1]):
    step = {"cwd": os.getcwd(), "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"file_path": path}}
    said = subprocess.run(["atl", "hook", "claude"], input=json.dumps(step), text=True, capture_output=True).stdout
    print(json.loads(said)["hookSpecificOutput"]["permissionDecisionReason"] if "deny" in said else "allowed")
"""


def decoys(w, *names):
    w.write({name: f"decoy {name}\n" for name in names})


def asking(*wishes):
    return "\n".join(f"atl ask -q {wish}" for wish in wishes)


def grant_all(w):
    """Says yes to each open ask, and gives the task's id."""
    for ask in w.atl("asks", "--json").json["asks"]:
        if ask["state"] == "open":
            w.atl("yes", ask["id"])
    return w.atl("show", "--json").job["task"]["id"]


def widened(w, wishes, *options):
    """Gives a function that runs a script under a task that was granted the wishes."""
    w.sh('eval "$(cat)"', *options, input=asking(*wishes).encode())
    task = grant_all(w)
    return lambda script, code=0: w.atl("run", task, code=code, input=script.encode())


def held(w):
    return {path: file["held"] for path, file in w.atl("show", "--json").files.items()}


def test_a_file_in_a_hidden_folder_opens_no_sibling_now_or_in_the_history(w):
    decoys(w, "Payroll/2024/a.csv", "Payroll/2024/b.csv", "Payroll/gone.csv", ".env", "open.txt")
    w.commit()
    w.git("rm", "-q", "Payroll/gone.csv")
    w.commit()
    assert w.sh(f"{FILES}; {HISTORY}", "--hide", "Payroll/").out.splitlines() == ["open.txt", "decoy open.txt"]
    run = widened(w, ["read Payroll/2024/a.csv"], "--hide", "Payroll/")
    assert run(f"{FILES}; {HISTORY}; git status --short").out.splitlines() == [
        "Payroll/2024/a.csv", "open.txt", "decoy open.txt", "?? Payroll/"]
    run("cd Payroll/2024; echo 1 > a.csv; echo 1 > b.csv; echo 1 > new.csv", code=1)
    assert held(w) == {f"Payroll/2024/{name}.csv": "outside" for name in ["a", "b", "new"]}
    assert w.sh(f"{FILES}; {HISTORY}", "--hide", "Payroll/").out.splitlines() == ["open.txt", "decoy open.txt"]


def test_a_yes_brings_no_older_version_of_a_hidden_file(w):
    w.write({".env": "decoy old\n", "a.pem": "decoy old pem\n", "open.txt": "decoy open\n"})
    w.commit()
    w.write({".env": "decoy new\n", "a.pem": "-----BEGIN PRIVATE KEY-----\nmade up\n"})
    w.commit()
    run = widened(w, ["read .env", "read a.pem"])
    assert run(f"cat .env; {HISTORY}; git status --short").out.splitlines() == [
        "decoy new", "decoy open", "?? .env", "?? a.pem"]


def test_a_yes_that_no_longer_stands_lapses_and_the_job_goes_on(w):
    names = ["kept", "linked", "retyped", "gone", "barred", "moved/file"]
    w.write({name: f"decoy {name}\n" for name in [*names, "private/file"]}, w.home)
    others = " ".join(f"{w.home}/{name}" for name in [*names[1:], "private/file", "retyped/file"])
    look = f"cat ~/kept {others} || true"
    wishes = [*(f"read {w.home}/{name}" for name in names), "host granted.test", "port 5432"]
    w.sh(f"if test -e work; then {look}; else {asking(*wishes)}; fi; echo 1 >> work", "--check", "true")
    grant_all(w)
    assert w.atl("resume").out.splitlines() == [f"decoy {name}" for name in names]
    for name in ["linked", "retyped", "gone", "moved/file"]:
        (w.home / name).unlink()
    (w.home / "moved").rmdir()
    (w.home / "moved").symlink_to("private")
    (w.home / "linked").symlink_to(w.home)
    w.write({"retyped/file": "decoy"}, w.home)
    for line in [("read", "~/barred"), ("host", "granted.test"), ("host", "localhost")]:
        w.atl("hardline", "add", f"--never-{line[0]}", line[1], "--reason", "Private")
    for done in [w.atl("resume"), w.atl("shell", input=look.encode())]:
        assert done.out == "decoy kept\n" and done.err.count("does not get your yes") >= len(wishes) - 1
    w.atl("check")
    notice = w.atl("shell", input=b'cat "$ATL_NOTICE"').out
    assert "You can also reach" not in notice and f"- {w.home}/kept" in notice


def test_a_folder_elsewhere_comes_less_its_secrets(w):
    other = w.home / "other"
    names = ["README", ".env.example", "ca.pem", "in/.env", ".env", ".git/config", "in/id_rsa", ".aws/config"]
    w.write({name: f"decoy {name}\n" for name in names}, other)
    w.write({"ca.pem": "-----BEGIN CERTIFICATE-----\ndecoy\n", "own.pem": "decoy PRIVATE KEY\n"}, other)
    w.write({f"many/{number}.env": "" for number in range(201)}, w.home)
    os.link(other / ".env", other / "twin")
    look = f"cd {other}; grep -ls decoy {' '.join(names)} own.pem twin || true"
    assert w.sh(look, "--mount", other).out.split() == [*names, "own.pem", "twin"]
    assert widened(w, [f"read {other}", f"read {other}/in/.env"])(look).out.split() == names[:4]
    w.sh(asking("read ~/many"))
    assert "--mount" in w.atl("yes", w.atl("asks", "--json").json["asks"][-1]["id"], code=1).err


def test_another_name_of_a_closed_file_cannot_be_granted(w):
    decoys(w, "Payroll/a")
    os.link(w.project / "Payroll/a", w.project / "twin")
    os.link(w.project / "Payroll/a", w.home / "twin")
    w.atl("hardline", "add", "--never-read", "Payroll/", "--reason", "Private")
    w.sh(asking("read twin", "read ~/twin"))
    assert [w.atl("yes", ask["id"], "--json", code=1).json["error"]["code"]
            for ask in w.atl("asks", "--json").json["asks"]] == ["hard_line"] * 2


def test_a_folder_comes_less_what_a_default_hides_and_a_line_forbids(w):
    folder = unicodedata.normalize("NFD", "Bücher")
    decoys(w, *(f"{folder}/{name}" for name in ["a.txt", "in/b.txt", ".env", "c.kdbx"]), "notes/n", "other/o")
    w.atl("hardline", "add", "--never-read", "b.txt", "--reason", "Private")
    run = widened(w, [f"read {folder}"], "--read", "notes/")
    assert run(FILES).out.splitlines() == [f"{folder}/a.txt", "notes/n"]
    w.atl("hardline", "add", "--never-read", unicodedata.normalize("NFC", "BÜCHER/"), "--reason", "Private")
    assert run(FILES).out.splitlines() == ["notes/n"]


def test_a_yes_to_a_folder_leaves_what_the_task_denies_within_it(w):
    decoys(w, "docs/open", "docs/Payroll/pay", "docs/LICENSE", "notes/n")
    w.commit()
    run = widened(w, ["change docs/"], "--read", "notes/", "--hide", "Payroll/", "--protect", "LICENSE")
    assert run(f"{FILES}; {HISTORY}").out.splitlines() == [
        "docs/LICENSE", "docs/open", "notes/n", "decoy docs/LICENSE", "decoy docs/open", "decoy notes/n"]
    run("cd docs; echo 1 > open; mkdir Payroll in; echo 1 > Payroll/pay; echo 1 > in/LICENSE", code=1)
    assert held(w) == {"docs/open": None, "docs/Payroll/pay": "outside", "docs/in/LICENSE": "outside"}


def test_a_granted_name_brings_no_other_hidden_file(w):
    decoys(w, ".env", "vault/key", "vault/other", "target.txt", "open.txt")
    os.link(w.project / ".env", w.project / "env-twin")
    os.link(w.project / "vault/key", w.project / "vault/key-twin")
    (w.project / "vault/links").mkdir()
    (w.project / "vault/links/near").symlink_to("../other")
    (w.project / "vault/links/far").symlink_to("../../target.txt")
    job = w.pause(asking("read .env", "read vault/key-twin", "read vault/links"), FILES, "--hide", "vault/")
    task = grant_all(w)
    assert w.finish(job).out.splitlines() == [".env", "open.txt"]
    assert w.atl("run", task).out.splitlines() == ["paused", ".env", "open.txt"]


def test_what_joins_a_running_job_is_its_own_to_use_and_no_part_of_its_change(w):
    decoys(w, "Payroll/2024/a.csv", "Payroll/2024/b.csv", "Books/in/c.csv", "Books/d.csv", ".env")
    (w.project / "Payroll/2024/a.csv").chmod(0o600)
    (w.project / "Books/in").chmod(0o555)
    before = snapshot(w.project)
    job = w.pause(asking("read Payroll/2024/a.csv", "change Books") + "\n! test -e Payroll",
                  f"{FILES}; cat Payroll/2024/a.csv; echo more >> Books/d.csv; echo 1 > Payroll/2024/b.csv",
                  "--hide", "Payroll/", "--hide", "Books/")
    grant_all(w)
    assert w.finish(job, None).out.splitlines() == [
        "Books/d.csv", "Books/in/c.csv", "Payroll/2024/a.csv", "decoy Payroll/2024/a.csv"]
    assert held(w) == {"Books/d.csv": None, "Payroll/2024/b.csv": "outside"}
    assert " decoy Books/d.csv\n+more\n" in w.atl("diff").out and snapshot(w.project) == before
    w.atl("keep", "--skip-held")
    assert w.read("Books/d.csv") == "decoy Books/d.csv\nmore\n"
    assert w.sh(FILES, "--hide", "Payroll/", "--hide", "Books/").out == ""


def test_joining_replaces_nothing_and_follows_no_link(w):
    decoys(w, "Payroll/a.csv", ".env")
    w.write({"elsewhere/": ""}, w.root)
    job = w.pause(asking("read Payroll/a.csv", "read .env") + f"\nln -s {w.root}/elsewhere Payroll; echo mine > .env",
                  "cat .env", "--hide", "Payroll/")
    grant_all(w)
    assert w.finish(job, None).out == "mine\n"
    assert os.listdir(w.root / "elsewhere") == []
    assert held(w) == {".env": "outside", "Payroll": "outside"}


# The folder is the job's, so its move is refused, and so is that of the last file: each gap has a turn.
@pytest.mark.parametrize("move", [1, 3, 4])
def test_a_crash_while_files_join_neither_adds_nor_deletes(w, move):
    decoys(w, "Books/a", "Books/b", "Books/c")
    job = w.start("run", "--hide", "Books/", "--", "/bin/sh", "-ec",
                  "atl ask -q read Books; mkdir Books; echo mine > Books/c; echo paused; cat",
                  fault=f"kill:disk.move:{move}")
    assert job.stdout.readline() == b"paused\n"
    w.atl("yes", w.atl("asks", "--json").json["asks"][0]["id"], code=None)
    w.finish(job, -signal.SIGKILL)
    assert held(w) == {"Books/c": "outside"}


def test_a_yes_lifts_the_hold_of_one_path_with_its_folders(w):
    decoys(w, "notes/n", "tests/a.py", "tests/b.py", "old/x", "Payroll/a.csv", "Readme")
    w.job("""mkdir -p new/deep Payroll; echo 1 > new/deep/f; echo 1 > new/g; rm -r old; mv Readme README
             echo 1 > Payroll/new.csv""", "--change", "notes/", "--hide", "Payroll/", code=None)
    assert set(held(w).values()) == {"outside"}
    for ask in w.atl("asks", "--json").json["asks"]:
        if ask["what"] in ["new/deep/f", "old/x", "README", "Payroll/new.csv"]:
            w.atl("yes", ask["id"])
    assert held(w) == {"new/deep/f": None, "new/g": "outside", "old/x": None, "README": None, "Readme": None,
                       "Payroll/new.csv": "risky"}
    w.atl("keep", "--skip-held", "--risky")
    assert sorted(os.listdir(w.project)) == ["Payroll", "README", "new", "notes", "tests"]
    assert os.listdir(w.project / "new") == ["deep"] and w.read("Payroll/new.csv") == "1\n"


def test_a_change_grant_beats_protect_for_that_file_alone(w):
    decoys(w, "tests/a.py", "tests/b.py")
    run = widened(w, ["change tests/a.py"], "--protect", "tests/")
    run("echo 1 > tests/a.py; echo 1 > tests/new.py; (echo 1 > tests/b.py) 2> /dev/null || true", code=1)
    found = held(w)
    assert found.pop("tests/a.py") is None and set(found.values()) == {"outside"}


def test_the_hook_follows_grants_and_lines(w):
    decoys(w, "Payroll/a.csv", "Payroll/b.csv", "tests/a.py", "tests/b.py", "vault.txt", "signed.txt")
    w.write({"hook.py": HOOK})
    w.atl("hardline", "add", "--never-read", "vault.txt", "--reason", "A lawsuit")
    w.atl("hardline", "add", "--never-change", "signed.txt", "--reason", "A lawsuit")
    run = widened(w, ["read Payroll/a.csv", "change tests/a.py", "change Payroll/new.csv"],
                  "--hide", "Payroll/", "--protect", "tests/")
    steps = [("Read", "Payroll/a.csv", "allowed"), ("Write", "Payroll/a.csv", "not change it"),
             ("Read", "Payroll/b.csv", "hidden"), ("Write", "Payroll/new.csv", "allowed"),
             ("Write", "tests/a.py", "allowed"), ("Write", "tests/b.py", "protected"),
             ("Read", "vault.txt", "hard line"), ("Read", "signed.txt", "allowed"),
             ("Write", "signed.txt", "hard line")]
    said = run(f"{PYTHON} hook.py '{json.dumps([step[:2] for step in steps])}'").out.splitlines()
    assert [step for step, line in zip(steps, said) if step[2] in line and "lawsuit" not in line] == steps


def test_a_job_that_was_granted_a_file_shares_no_cache_with_those_that_were_not(w):
    decoys(w, ".env")
    store = "mkdir -p ~/.cache/pip; (cat .env || echo plain) >> ~/.cache/pip/x"
    look = "cat ~/.cache/pip/x"
    w.sh(store)
    assert w.sh(look).out == "plain\n"
    job = w.pause(asking("read .env"), f"{store}; {look}")
    grant_all(w)
    assert "decoy" in w.finish(job).out
    assert "decoy" not in w.sh(f"{look} || true").out
