"""Keep never writes over the user's own edit."""

import signal

from changes import bodies, refusal, shell, texts
from world import IS_ROOT, python, snapshot

LINES = "".join(f"{number}\n" for number in range(1, 10))
REPLACE = python("""old, new, *names = map(os.fsencode, sys.argv[1:])
for name in names:
    with open(name, "rb") as source, open("saving", "wb") as result: result.write(source.read().replace(old, new))
    os.rename("saving", name)""")


def test_edits_made_during_the_job_are_named_and_survive(w):
    w.write({"notes": "start\n", "other": "start\n", "old/a": ""})
    job = w.pause("echo job > notes; echo job > other; rm -r old")
    w.write({"notes": "user\n", "old/mine": "user\n"})
    w.finish(job)
    before = snapshot(w.project)
    assert "-start\n+job\n" in w.atl("diff", "--", "notes").out
    assert "notes  (it has been edited since)" in w.atl("keep", code=1).err
    assert snapshot(w.project) == before and not bodies(w, "keep.started")

    result = w.atl("keep", "--", "other", "old")
    assert "old/ stays: the folder still holds old/mine" in result.err and "Kept 2 changes" in result.out
    assert texts(w.project) == {"notes": "user\n", "other": "job\n", "old/mine": "user\n"}


def test_every_kind_of_conflict_is_named_at_once(w):
    edited = ("deleted", "chmodded", "closed", "now-link", "now-folder", "linked/f", "same-edit")
    w.write(dict.fromkeys((*edited, "job-deletes", "both-delete"), "start\n"))
    w.sh(f"for f in {' '.join(edited)} created same-new; do echo job > $f; done; rm job-deletes both-delete")
    shell(w.project, """
        rm deleted both-delete now-folder; mkdir now-folder; chmod 600 chmodded; chmod 000 closed
        mv now-link target; ln -s target now-link; mv linked moved; ln -s moved linked
        echo user > created; echo user > job-deletes; echo job > same-edit; echo job > same-new
    """)
    assert refusal(w, "keep") == ("conflict", {*edited, "created", "job-deletes"} - {"same-edit"})
    assert (w.read("target"), w.read("moved/f")) == ("start\n", "start\n")
    assert (w.project / "closed").stat().st_mode & 0o777 == 0 and (not IS_ROOT or w.read("closed") == "start\n")

    w.atl("keep", "--", "same-edit", "same-new", "both-delete")
    w.atl("undo")
    assert (w.read("same-edit"), w.read("same-new")) == ("job\n", "job\n")


def test_folders_that_the_user_filled_removed_or_linked_are_in_the_way(w):
    w.write({"filled/a": "", "removed/": "", "linked/": ""})
    w.sh("rm -r filled; : > filled; : > removed/new; : > linked/new")
    shell(w.project, "echo user > filled/mine; rmdir removed; mv linked ../elsewhere; ln -s ../elsewhere linked")
    before = snapshot(w.home)
    assert refusal(w, "keep") == ("conflict", {"filled", "removed/new", "linked/new"})
    assert snapshot(w.home) == before


def test_merge_joins_edits_that_do_not_overlap(w):
    start = {"apart": LINES, "crlf": LINES.replace("\n", "\r\n"), "overlap": LINES, "binary": "\0" + LINES}
    w.write({**start, "mode": LINES})
    w.sh(f"{REPLACE} 9 job apart crlf overlap binary; chmod 755 mode")
    shell(w.project, f"{REPLACE} 2 user apart crlf binary mode; {REPLACE} 9 user overlap; chmod 600 apart")
    before = snapshot(w.project)
    assert "--merge" in w.atl("keep", code=1).err
    assert refusal(w, "keep", "--merge") == ("conflict", {"overlap", "binary"})
    assert snapshot(w.project) == before

    assert w.atl("keep", "--json", "--merge", "--", "apart", "crlf", "mode").json["merged"] == ["apart", "crlf", "mode"]
    users = LINES.replace("2", "user")
    both = users.replace("9", "job")
    assert (w.read("apart"), w.read("mode")) == (both, users)
    assert (w.project / "crlf").read_bytes() == both.replace("\n", "\r\n").encode()
    assert [snapshot(w.project)[name][1] for name in ("apart", "mode")] == [0o600, 0o755]
    w.atl("undo")
    assert snapshot(w.project) == before


def test_a_save_in_the_middle_of_a_keep_wins(w):
    start = {"a": "start\n", "b": "start\n", "gone/f": "start\n"}
    w.write(start)
    w.sh("echo job > a; echo job > b; echo job > new; rm -r gone")
    for site, script, path in (
        ("swap:1", "echo user > a", "a"),
        ("swap:2", "echo user > saving; mv saving b", "b"),
        ("swap:1", "echo user > new", "new"),
        ("move:1", "echo user > gone/f", "gone/f"),
        ("move:1", "echo user > gone/mine", "gone/mine"),
    ):
        keep = w.start("keep", "--json", fault=f"stop:disk.{site}")
        w.stopped(keep)
        shell(w.project, script)
        keep.send_signal(signal.SIGCONT)
        result = w.finish(keep, 1)
        [obstacle] = result.json["error"]["paths"]
        assert path.startswith(obstacle["path"]) and result.job["state"] == "waiting"
        assert texts(w.project) == {**start, path: "user\n"}
        (w.project / path).unlink()
        w.write(start)
    assert [body["cause"] for body in bodies(w, "keep.rolled_back")] == ["conflict"] * 5


def test_a_late_write_to_a_displaced_file_is_saved(w):
    w.write({"a": "start\n", "b": "start\n"})
    w.sh("echo job > a; echo job > b")
    with open(w.project / "a", "a") as editor:
        keep = w.start("keep", fault="stop:disk.swap:2")
        w.stopped(keep)
        editor.write("late\n")
    keep.send_signal(signal.SIGCONT)
    result = w.finish(keep)
    [saved] = w.project.glob("a.saved*")
    assert saved.name in result.err
    assert texts(w.project) == {"a": "job\n", "b": "job\n", saved.name: "start\nlate\n"}
