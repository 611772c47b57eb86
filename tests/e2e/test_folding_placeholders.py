"""A file or folder whose content is only in the cloud is named, and is never copied as empty, replaced or removed."""

import os
import signal

import pytest

from changes import held, refusal, texts
from volume import Volume, respell
from world import snapshot


@pytest.fixture(params=["dataless", "unopenable"])
def kind(request):
    return request.param


def test_placeholders_are_named_and_left_out(w, kind):
    volume = Volume(w)
    w.write({"in/small": "cloud", "in/large": "", "in/folder/f": "cloud", "in/here": "here"})
    # Like a real one, it has a size and no blocks.
    os.truncate(w.project / "in/large", 3 << 20)
    start = snapshot(w.project)
    volume.evict(kind, "in/small", "in/large", "in/folder")
    result = w.sh("ls in")
    assert result.out == "here\n" and "without 3 cloud placeholders. Download" in result.err
    assert all(f"in/{name} (a cloud placeholder)" in result.err for name in ("small", "large", "folder"))

    job = w.job("rm -r in; mkdir -p in/folder; echo job > in/small; echo job > in/folder/f", code=1)
    assert held(job) == {"in/here": None, "in/small": "outside", "in/folder/f": "outside"}
    w.atl("keep", "--skip-held")
    assert snapshot(w.project) == {name: start[name] for name in start.keys() - {"in/here"}}
    volume.download()
    assert w.sh("cat in/small in/folder/f").out == "cloudcloud"


def test_a_project_that_is_a_placeholder_is_refused(w):
    Volume(w).evict("dataless", ".")
    assert "cloud placeholder" in (err := w.sh("true", code=125).err) and "Download" in err


def test_a_placeholder_moves_with_its_renamed_folder(w, kind):
    volume = Volume(w)
    w.write({"src/a": "here", "src/b": "cloud"})
    volume.evict(kind, "src/b")
    w.sh(respell("src", "Src"))
    w.atl("keep")
    assert texts(w.project) == {"Src/a": "here", "Src/b": "cloud"}


def test_what_became_a_placeholder_stops_keep_and_undo(w, kind):
    volume = Volume(w)
    w.write({"edited": "start\n", "deleted": "start\n", "d/f": "start\n", "filled/": "", "void/": "", "mode/": ""})
    start = snapshot(w.project)
    w.sh("echo job > edited; echo job > filled/new; rm deleted d/f; rmdir void; chmod 700 mode; echo job > new")
    volume.evict(kind, "edited", "deleted", "d", "filled", "void", "mode")
    assert refusal(w, "keep", "--merge") == ("conflict", {"edited", "deleted", "d/f", "filled/new", "void", "mode"})
    assert w.atl("keep", code=1).err.count("cloud placeholder; download it first") == 6
    assert snapshot(w.project) == start

    volume.download()
    w.atl("keep")
    after = snapshot(w.project)
    volume.evict(kind, "edited", "new", "d")
    assert refusal(w, "undo") == ("conflict", {"edited", "new", "d/f"})
    assert snapshot(w.project) == after
    volume.download()
    w.atl("undo")
    assert snapshot(w.project) == start


@pytest.mark.parametrize("name", ["b", "deleted"])
def test_a_file_evicted_in_the_middle_of_a_keep_is_put_back(w, kind, name):
    volume = Volume(w)
    w.write(dict.fromkeys(["a", "b", "deleted"], "start\n"))
    start = snapshot(w.project)
    w.sh("echo job > a; echo job > b; rm deleted")
    volume.require_placeholders()
    keep = w.start("keep", fault="stop:disk.move:1")
    w.stopped(keep)
    volume.evict(kind, name)
    keep.send_signal(signal.SIGCONT)
    w.finish(keep, 1)
    assert snapshot(w.project) == start and volume.mark(kind, name).exists()


def test_recovery_waits_for_a_folder_that_was_evicted(w, kind):
    volume = Volume(w)
    w.write({"d/a": "start\n", "d/b": "start\n"})
    start = snapshot(w.project)
    w.sh("echo job > d/a; echo job > d/b")
    w.atl("keep", fault="kill:disk.swap:2", code=-signal.SIGKILL)
    volume.evict(kind, "d")
    assert "Download the folder" in w.atl("jobs").err
    volume.download()
    assert "rolled back" in w.atl("jobs").err and snapshot(w.project) == start
