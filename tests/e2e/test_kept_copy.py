"""A later job gets the project as it is then, and nothing of an earlier job."""

import ctypes
import json
import mmap
import os
import signal
import time
from pathlib import Path

from world import COPY_IN_STATE, LISTING, linux_only, listing, python, snapshot, stat_of

XATTRS = Path(__file__).with_name("xattrs.py").read_text()


def let_the_clock_tick():
    """A file that is brand new could still change under the same stamp, so it is never taken on trust."""
    time.sleep(0.03)


def test_only_what_changed_is_copied_again(w):
    w.write({f"folder{n % 3}/file{n}": str(n) for n in range(400)})
    let_the_clock_tick()
    assert w.job("true").job["copy"]["copied"] == 400
    assert w.job("true").job["copy"]["copied"] == (0 if COPY_IN_STATE else 400)
    w.write({"folder0/file0": "edited", "new": "new"})
    job = w.job("cat folder0/file0 new")
    assert (job.err, job.job["copy"]["copied"]) == ("editednew", 2 if COPY_IN_STATE else 401)


def test_nothing_that_a_job_did_survives_into_the_next(w):
    names = ["same", "gone", "mode", "moved", "linked", "to-folder", "sub/deep/file", "shut/file"]
    names += ["swap-a/f", "swap-b/f"]
    w.write({name: name[:6].ljust(6) for name in names} | {"to-link/file": "x", ".gitignore": "*.o\n"})
    let_the_clock_tick()
    before = w.sh(LISTING).out
    marked = (".", "sub", "sub/deep/file")
    w.sh(f"""
        cp -p same "$TMPDIR/ref"; printf tamper 1<> same; touch -r "$TMPDIR/ref" same
        rm gone to-folder; chmod 600 mode; mv moved sub; ln linked twin; mkdir -p to-folder/x .git; echo x > a.o
        mv swap-a swap; mv swap-b swap-a; mv swap swap-b; rm -r to-link; ln -s /etc to-link; mkfifo sub/pipe
        {python(f"{XATTRS}for path in {marked}: set_attribute(path, 'user.note', b'x')")}
        touch -t 200001010000 sub; chmod 0 shut; chmod 500 sub/deep .
    """)
    assert w.sh(LISTING).out == before
    job = w.job(python(f"{XATTRS}print([list(attributes(path)) for path in {marked}])"))
    assert job.err == "[[], [], []]\n" and job.files == {}


def test_the_copy_follows_the_project_and_the_rules(w):
    w.write({"same": "aaaa", "secret/pin": "decoy", "gone/file": "x", "kind": "file", "sub/.keep": ""})
    let_the_clock_tick()
    assert w.sh("cat secret/pin").out == "decoy"
    stamp = (w.project / "same").stat()
    w.write({"same": "bbbb"})
    os.utime(w.project / "same", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    (w.project / "gone/file").unlink()
    (w.project / "gone").rmdir()
    (w.project / "kind").unlink()
    (w.project / "sub").chmod(0o500)
    w.write({"kind/inside": "x"})
    assert w.sh(f"cat same; ls; {stat_of('mode')} sub", "--hide", "secret/").out == "bbbbkind\nsame\nsub\n500\n"
    assert w.sh(LISTING).out == listing(w.project)


def test_a_dead_jobs_copy_is_not_reused_before_it_is_frozen(w):
    w.write({"file": "start\n"})
    job = w.pause("echo work >> file")
    job.kill()
    w.finish(job, -signal.SIGKILL)
    # Its freezing fails, so the next job finds the copy unlocked but still owned.
    assert "cannot be frozen yet" in w.sh("cat file", fault="fail:disk.write:1").err
    first = w.atl("jobs", "--json").json["jobs"][0]
    assert "+work" in w.atl("diff", first["id"]).out


def test_a_job_whose_copy_was_removed_does_not_run_for_ever(w):
    job = w.pause("pwd -P > where")
    record = next(w.state.glob("projects/*/jobs/*/job.json")).read_text()
    job.kill()
    w.finish(job, -signal.SIGKILL)
    os.system("rm -rf " + record.split('"place":"')[1].split('"')[0])
    shown = w.atl("show", "--json")
    assert (shown.job["state"], shown.job["outcome"]) == ("empty", "stopped") and "is gone" in shown.err


def stored_bytes(w):
    return sum(path.stat().st_size for path in w.state.glob("projects/**/*") if path.is_file())


def test_gc_frees_space_and_never_touches_unkept_work(w):
    w.write({"data": os.urandom(500_000)})
    kept = w.job("head -c 300000 /dev/urandom > kept").job["id"]
    w.atl("keep")
    waiting = w.job("echo work > waiting").job["id"]
    running = w.pause("echo work > running")
    assert w.atl("gc", "--json").json["busy_projects"] == 1
    w.finish(running)

    first = w.atl("gc", "--json").json
    assert first["freed_bytes"] > 800_000 and (first["pruned_jobs"], first["unkept_jobs"]) == (0, 2)
    assert 300_000 < stored_bytes(w) < 400_000
    assert w.atl("gc", "--older-than", "0", "--json").json["pruned_jobs"] == 1
    assert stored_bytes(w) < 100_000
    assert "removed to free space" in w.atl("undo", kept, code=1).err
    w.atl("keep", waiting)
    assert w.sh("cat waiting").out == "work\n"
    w.atl("export", w.root / "record")


def test_old_content_goes_by_itself(w):
    w.write({".gitignore": "*.o\n"})
    jobs = [w.job(f"echo {n} > a.o").job["id"] for n in range(6)]
    for record in w.state.glob("projects/*/jobs/*/job.json"):
        job = json.loads(record.read_text())
        record.write_text(json.dumps(job | {"order": job["order"] - 2 * 86_400_000}))
    os.utime(w.state / "tidied", (0, 0))
    w.sh("true")
    assert "removed to free space" in w.atl("diff", jobs[0], code=1).err
    assert "+5" in w.atl("diff", jobs[5], "--ignored").out


def test_stop_ends_a_job_and_freezes_its_work(w):
    assert "no jobs yet" in w.atl("stop", code=2).err
    job = w.pause("echo work > new; trap '' TERM INT")
    stopped = w.atl("stop", "--json")
    assert (stopped.job["outcome"], stopped.job["stopped_by"]) == ("stopped", "stop")
    assert stopped.files.keys() == {"new"}
    w.finish(job, 137)
    assert "not running" in w.atl("stop", stopped.job["id"], code=1).err


def test_a_shell_joins_a_running_job(w):
    w.write({".env": "A=decoy"})
    w.write({"diary": "decoy"}, w.home)
    job = w.pause("echo live > new; echo scratch > $TMPDIR/note", "cat from-shell")
    typed = f"cat new $TMPDIR/note .env {w.home}/diary; echo hello > from-shell; chmod 600 from-shell; exit 3"
    assert w.atl("shell", input=typed.encode(), code=3).out == "live\nscratch\n"
    lingering = w.start("shell")
    lingering.stdin.write(b"echo here\n")
    lingering.stdin.flush()
    assert lingering.stdout.readline() == b"here\n"
    assert w.finish(job).out == "hello\n"
    assert lingering.wait(30) != 0
    assert [entry["type"] for entry in w.entries()].count("job.shell") == 2


def test_a_shell_revisits_a_job_that_has_ended_and_changes_nothing(w):
    w.write({".env": "A=decoy", "old": "old\n", "gone/file": ""})
    job = w.job("echo job > old; mkdir sub; echo new > sub/new; rm -r gone").job
    before = snapshot(w.project)
    seen = w.atl("shell", input=b"cat old sub/new .env; ls; echo shell > old").out
    assert seen == "job\nnew\nold\nsub\n"
    assert [listed["change"]["digest"] for listed in w.atl("jobs", "--json").json["jobs"]] == [job["change"]["digest"]]
    assert snapshot(w.project) == before and w.sh("cat old").out == "old\n"


@linux_only("inotify, with which this test counts")
def test_many_patterns_cost_no_more_walks_than_one(w):
    w.write({f"sub/secret{n}": "decoy" for n in range(40)})
    libc = ctypes.CDLL(None)

    def looks_into_folder(*patterns):
        watch = libc.inotify_init1(os.O_NONBLOCK)
        # Opening and closing, since the kernel merges events of one kind that follow each other.
        libc.inotify_add_watch(watch, bytes(w.project / "sub"), 0x30)
        assert w.sh("ls sub", *(word for pattern in patterns for word in ["--hide", pattern])).out == ""
        events = os.read(watch, 1 << 16)
        os.close(watch)
        return len(events)

    looks_into_folder("secret*")
    assert looks_into_folder(*(f"secret{n}" for n in range(40))) == looks_into_folder("secret*")


def test_a_second_write_through_a_mapping_reaches_the_next_job(w):
    w.write({"db": "AA", "old": ""})
    os.utime(w.project / "old", (-1e8 - 0.5, -1e8 - 0.5))
    with open(w.project / "db", "r+b") as file, mmap.mmap(file.fileno(), 2) as mapping:
        mapping[0:1] = b"B"
        let_the_clock_tick()
        assert w.sh(f"cat db; {stat_of('time')} old").out == "BA-100000001\n"
        mapping[:] = b"CC"
    assert w.sh("cat db").out == "CC"


def test_a_dead_job_that_cannot_be_frozen_can_be_dropped(w):
    job = w.pause("echo work > new")
    job.kill()
    w.finish(job, -signal.SIGKILL)
    dropped = w.atl("drop", "--json", fault="fail:disk.write:1")
    assert "cannot be frozen yet" in dropped.err and dropped.job["state"] == "dropped"


def test_stop_reaches_a_suspended_job_and_shell_prefers_a_running_one(w):
    job = w.pause("echo live > new")
    w.sh("true")
    assert w.atl("shell", input=b"cat new").out == "live\n"
    job.send_signal(signal.SIGSTOP)
    w.stopped(job)
    w.atl("stop")
    w.finish(job, 137)


def test_a_shell_makes_the_folders_that_the_jobs_files_need(w):
    w.write({"gone/old": "", "shut/old": ""})
    (w.project / "shut").chmod(0o555)
    w.sh("echo a > gone/new; chmod u+w shut; echo b > shut/new; chmod u-w shut")
    os.system(f"rm -r {w.project}/gone")
    assert w.atl("shell", input=b"cat gone/new shut/new").out == "a\nb\n"


def test_caches_forget_what_is_withheld_or_dropped(w):
    w.write({"a/f": "", "b/f": "decoy", "pay.csv": "decoy", "secrets/pin": ""})
    look = "cat ~/.cache/x || true"
    w.sh("mkdir -p ~/.cache; cp b/f ~/.cache/x", "--read", "a", "--change", "b")
    assert w.sh(look, "--read", "a").out == ""
    w.sh("mkdir -p ~/.cache; cp pay.csv ~/.cache/x", "--hide", "secrets/")
    assert w.sh(look, "--hide", "secrets/").out == "decoy"
    (w.project / "pay.csv").rename(w.project / "secrets/pay.csv")
    assert w.sh(look, "--hide", "secrets/").out == ""
    w.sh("mkdir -p ~/.cache; echo job > ~/.cache/x; touch new")
    w.atl("drop")
    w.sh("true")
    w.atl("shell", input=b"mkdir -p ~/.cache; echo shell > ~/.cache/x")
    assert w.sh(look).out == ""


def test_what_an_interrupted_copy_left_counts_towards_the_bound(w):
    w.write({"file": "first"})
    w.sh("true")
    [content] = w.state.glob("projects/*/start/content")
    for size, stays in [(200 << 20, True), (300 << 20, False)]:
        with open(content / "0123456789abcdef.pack", "wb") as orphan:
            orphan.truncate(size)
        w.write({"file": str(size)})
        w.sh("true")
        assert (content / "0123456789abcdef.pack").exists() == stays
