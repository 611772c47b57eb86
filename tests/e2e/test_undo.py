"""Taking a Keep back, and discarding a job."""

from changes import bodies, kept, refusal, texts


def test_undo_goes_back_one_keep_at_a_time(w):
    w.write({".gitignore": "*.o\n"})
    first = w.job("touch a b c.o").job["id"]
    second = w.job("touch d").job["id"]
    w.atl("undo", code=2)
    for args in ([first, "--", "a"], [second], [first], [first, "--ignored"]):
        w.atl("keep", *args)
    for job, state, still_kept, left in (
        (first, "kept", {"a", "b"}, {"a", "b", "d"}),
        (first, "waiting", {"a"}, {"a", "d"}),
        (second, "undone", set(), {"a"}),
        (first, "undone", set(), set()),
    ):
        result = w.atl("undo", "--json")
        assert (result.job["id"], result.job["state"], kept(result)) == (job, state, still_kept)
        assert texts(w.project).keys() == left | {".gitignore"}
    assert refusal(w, "undo", first) == ("job_state", set())


def test_undo_never_overwrites_later_work(w):
    w.write({"edited": "start\n", "deleted": "start\n", "quiet": "start\n"})
    job = w.job("echo job > edited; echo job > quiet; rm deleted; mkdir new; echo job > new/added").job["id"]
    w.atl("keep")
    w.write(dict.fromkeys(("edited", "deleted", "new/added", "new/mine"), "user\n"))
    before = texts(w.project)
    assert refusal(w, "undo") == ("conflict", {"edited", "deleted", "new/added"})
    assert f"atl diff {job}" in w.atl("undo", code=1).err
    assert texts(w.project) == before

    w.write({"edited": "job\n", "new/added": "job\n"})
    (w.project / "deleted").unlink()
    assert "new/ stays" in w.atl("undo").err
    assert texts(w.project) == {"edited": "start\n", "deleted": "start\n", "quiet": "start\n", "new/mine": "user\n"}


def test_drop_discards_the_work_for_good(w):
    def stored():
        return any(b"unwanted-42" in path.read_bytes() for path in w.state.rglob("*") if path.is_file())

    job = w.job("echo unwanted-$((6 * 7)) > a").job["id"]
    assert stored()
    assert w.atl("drop", "--json").job["state"] == "dropped"
    assert not stored() and texts(w.project) == {}
    assert [body["job"] for body in bodies(w, "job.dropped")] == [job]
    for command in ("keep", "diff", "drop", "undo"):
        assert refusal(w, command, job) == ("job_state", set())
    assert w.atl("show", "--json").files.keys() == {"a"}
    w.atl("keep", code=2)


def test_what_was_kept_of_a_dropped_job_can_still_be_undone(w):
    w.write({"a": "start\n"})
    job = w.job("echo job > a; echo job > b").job["id"]
    w.atl("keep")
    assert refusal(w, "drop", job) == ("job_state", set())
    w.atl("undo")
    w.atl("keep", "--", "a")
    w.atl("drop")
    assert texts(w.project) == {"a": "job\n"}
    assert w.atl("undo", "--json").job["state"] == "dropped"
    assert texts(w.project) == {"a": "start\n"}
