"""The five commands that a newcomer needs, in order."""

from world import snapshot


def test_run_diff_keep_undo_log_verify(w):
    w.write({
        "Makefile": "hello: hello.c\n\tcc -o hello hello.c\n",
        "hello.c": "int main(void) { return 0; }\n",
        ".gitignore": "/hello\n",
        "secrets/pin.txt": "decoy\n",
    })
    w.commit()
    start = snapshot(w.project)

    ran = w.sh("make && echo done > notes.txt", "--hide", "secrets/")
    assert "hidden: secrets/" in ran.err and "added    notes.txt" in ran.err
    assert snapshot(w.project) == start
    assert "+done\n" in w.atl("diff").out

    w.atl("keep")
    assert w.read("notes.txt") == "done\n"
    assert snapshot(w.project).keys() - start.keys() == {"notes.txt"}

    w.atl("undo")
    assert snapshot(w.project) == start
    assert [line.split()[2] for line in w.atl("log").out.splitlines()] == [
        "task.locked", "job.opened", "job.finished", "keep.started", "keep.finished", "undo.started", "keep.undone",
    ]
    assert w.atl("verify", "--json").json["entries"] == 7
