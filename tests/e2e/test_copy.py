"""The copy is the project as it is now, however it had to be made."""

import os
import signal
import stat
from pathlib import Path

import pytest

from world import COPY_IN_STATE, IS_MAC, IS_ROOT, LISTING, PYTHON, World, lacks, linux_tiers, listing, snapshot


def fill(w):
    w.write({"src/a.c": "a", "empty": "", "void/": "", "big.bin": os.urandom(3 << 20), "run.sh": "#!/bin/sh\n"})
    (w.project / "run.sh").chmod(0o750)
    (w.project / "link").symlink_to("src/a.c")
    with open(w.project / "sparse", "wb") as sparse:
        sparse.seek(2 << 20)
        sparse.write(b"middle")
        sparse.truncate(4 << 20)
    os.utime(w.project / "src/a.c", (1e9, 1e9))


@pytest.fixture
def cloning_volume():
    return os.environ.get("ATL_TEST_CLONES") or lacks("a file system that clones, named by ATL_TEST_CLONES")


def check_copy(project_in, state_in, method):
    w, other = World(project_in), World(state_in)
    try:
        w.env["ATL_HOME"] = str(other.state)
        fill(w)
        start = snapshot(w.project)
        job = w.job(f"{LISTING}; echo changed | dd of=big.bin conv=notrunc 2> /dev/null")
        assert job.err == listing(w.project)
        assert job.files.keys() == {"big.bin"} and snapshot(w.project) == start
        assert job.job["copy"]["method"] == method
        assert [entry["body"]["copy"] for entry in other.entries() if entry["type"] == "job.opened"] == [method]
        w.atl("keep")
        assert (w.project / "big.bin").read_bytes()[:8] == b"changed\n"
        w.atl("undo")
        assert snapshot(w.project) == start
    finally:
        w.close()
        other.close()


def test_files_are_cloned_where_that_works(w, cloning_volume):
    apart = not COPY_IN_STATE and os.stat("/var/tmp").st_dev != os.stat(cloning_volume).st_dev
    check_copy(cloning_volume, cloning_volume, "copy" if apart else "clone")


@linux_tiers("a second volume at hand, in /dev/shm")
def test_a_copy_across_volumes_is_identical(w, cloning_volume):
    check_copy(cloning_volume, "/dev/shm", "copy")


@linux_tiers("a second volume at hand, in /dev/shm")
def test_a_copy_where_cloning_is_unsupported_is_identical(w):
    check_copy("/dev/shm", "/dev/shm", "copy")


def test_awkward_folders_and_arguments_arrive_exactly(w):
    w.project = w.home / "Harper & Cö [été]"
    w.write({"sub dir/it's \"x\".txt": "x", "-rf": "y", "[secret] $x/pin": "decoy"})
    words = ["two words", "it's", '"quoted"', "--json", "-q", "--", "", "$HOME *", "é\n", "a\\b"]
    script = "import sys, os; print(ascii(sys.argv[1:]), sorted(os.listdir('..'))); open('né w', 'w')"
    ran = w.atl("run", "--hide", "../[secret] $x", "--", PYTHON, "-c", script, *words, cwd=w.project / "sub dir",
                code=125)
    assert "outside the project" in ran.err
    w.commit()
    ran = w.atl("run", "--hide", "../[secret] $x", "--", PYTHON, "-c", script, *words, cwd=w.project / "sub dir")
    assert ran.out == f"{ascii(words)} ['-rf', '.git', 'sub dir']\n"
    w.atl("keep")
    assert (w.project / "sub dir/né w").exists()
    w.atl("undo")
    w.atl("verify")
    assert w.git("status", "--porcelain") == ""


def test_the_project_is_untouched_while_a_job_runs(w):
    w.write({"a": "a", "sub/b": "b"})
    w.commit()

    def stamps():
        return {path: path.lstat().st_ctime_ns for path in [w.project, *w.project.rglob("*")]}

    before = stamps()
    job = w.pause("echo x > a; rm -r sub; touch new; git add -A")
    assert stamps() == before
    w.finish(job)
    assert stamps() == before


def test_what_cannot_be_copied_is_named_and_is_no_deletion(w):
    w.write({"locked": "x", "shut/inside": "x", "fine": "x"})
    os.mkfifo(w.project / "pipe")
    (w.project / "locked").chmod(0)
    (w.project / "shut").chmod(0)
    job = w.job("chmod -R u+rwx .; rm -rf ./*")
    named = [text.split()[0] for text in job.job["copy"]["unreadable"]]
    assert sorted(named) == (["pipe"] if IS_ROOT else ["locked", "pipe", "shut"])
    assert "not copied" in job.err
    assert job.files.keys() == ({"fine", "locked", "shut/inside"} if IS_ROOT else {"fine"})
    w.atl("keep")
    assert stat.S_ISFIFO((w.project / "pipe").lstat().st_mode)


def test_a_file_that_changes_while_it_is_read_is_read_again(w):
    w.write({"busy": "first"})
    job = w.start("run", "--", "cat", "busy", fault="stop:copy.read:1")
    w.stopped(job)
    w.write({"busy": "second, and longer"})
    job.send_signal(signal.SIGCONT)
    assert w.finish(job).out == "second, and longer"


def test_an_edit_that_hides_its_tracks_is_found(w):
    w.write({"same": "aaaa", "touched": "bbbb", **{f"filler/{n}": "x" for n in range(200)}})
    job = w.job('cp -p same "$TMPDIR/ref"; printf cccc 1<> same; touch -r "$TMPDIR/ref" same; touch touched')
    assert job.files.keys() == {"same"}


def test_starting_content_is_stored_once(w):
    w.write({"small": os.urandom(200_000), "large": os.urandom(2 << 20)})

    def stored():
        return sum(path.stat().st_size for path in w.state.glob("projects/*/start/content/*"))

    w.sh("true")
    first = stored()
    w.sh("true")
    assert 2_200_000 < first == stored() < 2_400_000


def test_a_large_ignored_file_is_not_stored_and_can_still_be_kept(w):
    w.write({".gitignore": "*.img\n"})
    with open(w.project / "disk.img", "wb") as image:
        image.truncate(65 << 20)
    assert w.job("true").files == {}
    assert all(path.stat().st_size < 1 << 20 for path in w.state.glob("projects/*/start/content/*"))
    assert w.job("echo small > disk.img").files["disk.img"]["held"] == "ignored"
    w.atl("keep", w.atl("show", "--json").job["id"], "--ignored")
    assert w.read("disk.img") == "small\n"
    w.atl("undo")
    assert (w.project / "disk.img").stat().st_size == 65 << 20


def test_a_tree_too_deep_to_follow_is_named_and_cleared_away(w):
    # Seatbelt judges by whole paths, and a Mac's have at most 1024 bytes.
    dig = f"import os\nfor _ in range({400 if IS_MAC else 3000}): os.mkdir('d'); os.chdir('d')"
    job = w.atl("run", "--json", "--", PYTHON, "-c", dig)
    assert "too deep" in job.job["change"]["left_out"][0]
    assert not any(w.state.glob("active/*"))


def test_several_jobs_at_once_each_get_a_copy(w):
    w.write({"shared": "start\n"})
    jobs = [w.pause(f"echo {n} >> shared", "cat shared") for n in range(3)]
    assert [w.finish(job).out for job in jobs] == [f"start\n{n}\n" for n in range(3)]
    assert Path(w.project / "shared").read_text() == "start\n"
