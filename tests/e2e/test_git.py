"""Git works inside a job, and holds nothing that the job may not read."""

import json
import os
import signal

import pytest

from world import snapshot

STATE = "git status --porcelain --branch; git diff; git diff --cached; git log --format='%H %P %s'; git tag"
FSCK = "git fsck --strict --unreachable --no-progress 2>&1 | grep -v '^notice' >&2 && exit 9\n"
OBJECTS = "git cat-file --batch-all-objects --batch"
WORK = "echo more >> a; git add -A; git commit -qm inside; git log -1 --format=%s"


def history(w, *versions):
    for files in versions:
        w.write(files)
        w.commit()


def inside(w, script, *options, **more):
    """Runs a script after checking that the view is sound and has no stray object."""
    return w.sh(FSCK + script, *options, **more)


def state(w, cwd=None):
    commands = ["status --porcelain --branch", "diff", "diff --cached"]
    text = "".join(w.git(*command.split(), cwd=cwd) for command in commands)
    return text + w.git("log", "--format=%H %P %s", cwd=cwd) + w.git("tag", cwd=cwd)


def cached(w, pattern):
    return {path: path.stat().st_ctime_ns for path in w.state.glob(f"**/git/*/{pattern}")}


def lines(count, last=""):
    return "".join(f"line {number}\n" for number in range(count)) + last


def test_git_is_as_it_is_outside(w):
    history(w, {"a": lines(300), "dir/b": "b", "gone": "gone", "empty": ""}, {"a": lines(300, "two\n")})
    w.git("tag", "-am", "first", "v1")
    w.git("switch", "-qc", "topic/x", "HEAD~")
    history(w, {"dir/b": "changed"})
    w.git("merge", "-q", "main", "-m", "merge")
    w.git("gc", "-q")
    w.git("tag", "light/one")
    w.write({"staged": "s", "a": lines(301), "later": "l", "untracked": "u", "x.mine": "", "x.all": ""})
    w.write({".git/info/exclude": "*.mine\n"})
    w.write({".config/git/ignore": "*.all\n"}, w.home)
    w.git("add", "staged")
    w.git("add", "-N", "later")
    w.git("rm", "-q", "gone")
    w.git("update-index", "--index-version", "4")
    assert inside(w, STATE).out == state(w)
    result = w.job("git describe; git blame -s a | grep -c .; git reset -q later; git stash -q; git mv dir/b c\n"
                   + WORK)
    assert result.err.startswith(w.git("describe") + "301\ninside\n")
    assert result.job["change"]["left_out"] == [] and "c" in result.files


def test_only_the_users_name_comes_from_the_config(w):
    history(w, {"a": "a"})
    w.write({".gitconfig": "[include]\npath = ~/me\n"}, w.home)
    w.write({"me": '[user]\nname = Zoë \\"Z\\" Li\nemail = z@a.org\n'}, w.home)
    w.write({".git/hooks/pre-commit": "decoy", "a": "a stashed decoy"})
    w.git("stash", "-q")
    w.git("remote", "add", "origin", "https://decoy@example.org/x")
    script = f"{WORK}; git log -1 --format='%an %ae'; {OBJECTS}; cat .git/config; ls -R .git"
    out = inside(w, script).out
    assert 'Zoë "Z" Li z@a.org' in out and "decoy" not in out and "pre-commit" not in out
    w.write({"me": "[user]\nname = Other\n"}, w.home)
    assert w.sh("git config user.name").out == "Other\n"


def test_committing_and_a_killed_job_leave_the_project_alone(w):
    history(w, {"a": "a", ".env": "A=decoy"})
    before = snapshot(w.project)
    job = w.pause("echo new > new; git add -A; git commit -qm inside")
    assert snapshot(w.project) == before
    job.send_signal(signal.SIGKILL)
    w.finish(job, None)
    assert inside(w, "git status --porcelain; git rev-list --count HEAD").out == "1\n"
    assert snapshot(w.project) == before


def test_a_hidden_file_is_in_no_object_and_is_not_deleted(w):
    old, new = lines(200, "old decoy\n"), lines(200, "new decoy\n")
    history(
        w,
        {"a": lines(200), "secrets/ssn.txt": old, "copy": old, "was/.env": "a decoy", "loose": "env decoy"},
        {"secrets/ssn.txt": new, "secrets/empty": "", "empty": "", "id.pem": "-----BEGIN PRIVATE KEY-----\ndecoy"},
    )
    w.git("tag", "-am", "tagged", "v1")
    w.git("rm", "-q", "copy", "was/.env", "loose", "id.pem")
    w.commit()
    w.git("gc", "-q")
    w.write({"secrets/ssn.txt": "staged decoy", ".env": "env decoy"})
    w.git("add", "secrets")
    assert "decoy" in w.sh(OBJECTS).out
    out = inside(w, OBJECTS, "--hide", "secrets/").out
    assert "decoy" not in out and "ssn" not in out
    script = "git status --porcelain; git ls-files; git describe --abbrev=0; git rev-list --count HEAD\n"
    assert w.sh(script + "echo b > a; git commit -qam all", "--hide", "secrets/").out == "a\nempty\nv1\n3\n"
    w.atl("keep")
    assert (w.read("a"), w.read("secrets/ssn.txt")) == ("b\n", "staged decoy")


def test_what_becomes_secret_leaves_the_cached_view(w):
    history(w, {"a": "a", "was": "first decoy", "twin": "second decoy"})
    w.git("rm", "-q", "was")
    history(w, {"private/": ""})
    assert "first decoy" in w.sh(OBJECTS, "--hide", "private/").out
    w.write({"private/deep/now": "first decoy"})
    os.link(w.project / "twin", w.project / "private/twin")
    assert "decoy" not in inside(w, OBJECTS, "--hide", "private/").out


def test_only_what_is_granted_is_in_the_history(w):
    history(w, {"src/a": "a", "src/old": "old", "other/b": "decoy", "top": "a decoy"})
    w.git("rm", "-q", "src/old")
    w.commit()
    out = inside(w, f"git status --porcelain; git show HEAD~:src/old; {OBJECTS}", "--read", "src/").out
    assert out.startswith("old") and "decoy" not in out and "other" not in out


def test_the_length_of_the_history(w):
    commits = "".join(f"commit refs/heads/main\ncommitter T <t@a.org> {n} +0000\ndata 0\n" for n in range(1, 111))
    w.git("init", "-q", "-b", "main")
    w.git("fast-import", "--quiet", input=commits.encode())
    count = "git rev-list --count HEAD; git rev-parse HEAD"
    for options, expected in [((), 101), (("--history", "2"), 3), (("--history", "all"), 110)]:
        assert inside(w, count, *options).out == f"{expected}\n" + w.git("rev-parse", "HEAD")
    w.write({"task.json": json.dumps({"command": ["sh", "-c", count], "history": 5})}, w.home)
    assert w.atl("run", w.home / "task.json").out.startswith("6\n")
    for bad in ["0", "-1", "1.5", "some"]:
        assert "not a length of history" in w.sh("true", f"--history={bad}", code=None).err


def test_a_view_is_built_once_and_then_only_added_to(w):
    history(w, {"a": "a", "big": lines(5000)})
    w.sh("rm -r .git/objects; echo junk > .git/HEAD")
    built, packs = cached(w, "built.json"), cached(w, "view/objects/pack/*")
    largest = max(packs.items(), key=lambda pack: pack[0].stat().st_size)
    assert inside(w, STATE).out == w.sh(STATE).out and cached(w, "built.json") == built != {}
    history(w, {"a": "b"})
    assert inside(w, STATE).out == state(w)
    assert largest in cached(w, "view/objects/pack/*").items()
    w.git("tag", "v1")
    assert w.sh("git tag").out == "v1\n"


@pytest.mark.parametrize("fault", ["kill:disk.rename:3", "kill:disk.rename:5", "kill:disk.time:5", "fail:disk.write:7"])
def test_an_interrupted_view_is_not_used(w, fault):
    history(w, {"a": "a"})
    w.sh("true")
    history(w, {"a": "b"})
    w.sh("true", fault=fault, code=None)
    assert inside(w, STATE).out == state(w)


def test_simultaneous_jobs_share_a_view(w):
    history(w, {"a": "a"})
    jobs = [w.start("run", "--", "sh", "-ec", FSCK + STATE) for _ in range(3)]
    assert {w.finish(job).out for job in jobs} == {state(w)}


def test_a_linked_worktree(w):
    history(w, {"a": "a"})
    linked = w.home / "linked"
    w.git("worktree", "add", "-q", linked)
    w.write({"b": "b"}, linked)
    w.git("add", "b", cwd=linked)
    expected = state(w, linked)
    before = snapshot(w.project)
    assert inside(w, f"{STATE}; {WORK}", cwd=linked).out == expected + "inside\n"
    assert snapshot(w.project) == before


def test_submodules_and_nested_repositories(w):
    history(w, {"a": "a", ".env": "A=decoy"})
    library = w.clone_project("library")
    w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    w.commit()
    w.git("clone", "-q", library, "nested")
    each = "".join(f"(cd {name}; {FSCK} git status --porcelain; ! {OBJECTS} | grep decoy; {WORK})\n" for name in
                   ["sub", "nested"])
    result = w.job(f"{FSCK} git status --porcelain; git submodule status | cut -c1\n{each}")
    assert result.err.startswith("?? nested/\n \ninside\ninside\n")
    assert set(result.files) == {"sub/a", "nested/a"} and result.job["change"]["left_out"] == []


def test_a_nested_git_file_does_not_open_another_project(w):
    history(w, {"a": "a decoy"})
    other = w.clone_project("other")
    w.git("worktree", "add", "-q", w.home / "new/own", cwd=other)
    w.write({"vendor/.git": f"gitdir: {other}/.git\n", "vendor/b": "b"}, w.home / "new")
    result = w.sh(f"git -C own log --format=%s; cd vendor; {OBJECTS}", cwd=w.home / "new")
    assert result.out.startswith("work\n") and "decoy" not in result.out and "another project" in result.err


@pytest.mark.parametrize("kind", ["shallow", "sparse", "sparse index", "detached", "conflict"])
def test_other_checkouts(w, kind):
    history(w, {"a": "1", "in/b": "b", "out/deep/c": "c"}, {"a": "2"}, {"a": "3"})
    clone = w.home / "clone"
    w.git("clone", "-q", "--depth", "2" if kind == "shallow" else "9", f"file://{w.project}", clone)
    w.git("remote", "remove", "origin", cwd=clone)
    if kind.startswith("sparse"):
        w.git("sparse-checkout", "set", "--sparse-index" if "index" in kind else "--no-sparse-index", "in", cwd=clone)
    if kind == "detached":
        w.git("checkout", "-q", "HEAD~", cwd=clone)
    if kind == "conflict":
        w.git("read-tree", "-m", "HEAD~2", "HEAD", "HEAD~", cwd=clone)
    result = inside(w, f"{STATE}; {WORK}; git show HEAD:out/deep/c", cwd=clone)
    assert result.out == state(w, clone) + "inside\nc" and "fresh" not in result.err


def test_a_partial_clone_has_what_was_fetched(w):
    history(w, {"a": "1"}, {"a": "2"})
    w.git("config", "uploadpack.allowFilter", "true")
    w.git("clone", "-q", "--filter=blob:none", f"file://{w.project}", w.home / "clone")
    assert inside(w, "git status --porcelain; git rev-list --count HEAD", cwd=w.home / "clone").out == "2\n"


def test_a_repository_with_no_commits(w):
    w.write({"a": "a", "b": "b"})
    w.git("init", "-q", "-b", "trunk")
    w.git("add", "a")
    assert inside(w, f"git status -sb; {WORK}").out == "## No commits yet on trunk\nA  a\n?? b\ninside\n"


def test_lfs_pointers(w):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"
    history(w, {"a": "a", "fetched.bin": pointer, "absent.bin": pointer, ".gitattributes": "*.bin filter=lfs\n"})
    w.write({"fetched.bin": "large"})
    out = inside(w, f"git status --porcelain; {WORK}; git show HEAD:fetched.bin; cat fetched.bin").out
    assert out == f"inside\n{pointer}large"


@pytest.mark.parametrize("kind", ["sha256", "damaged", "split index", "subfolder"])
def test_what_cannot_be_used_gets_one_fresh_commit(w, kind):
    root = w.project / "part" if kind == "subfolder" else w.project
    w.git("init", "-q", "-b", "main", f"--object-format={'sha256' if kind == 'sha256' else 'sha1'}")
    w.write({"a": "a", "d/e": "e", "d.x": "x", ".env": "A=decoy"}, root)
    (root / "link").symlink_to("a")
    history(w, {".gitignore": "*.o\n", "old": "a decoy"})
    w.git("rm", "-q", "old")
    w.commit()
    if kind == "damaged":
        w.write({".git/HEAD": "junk"})
    if kind == "split index":
        w.git("update-index", "--split-index")
    w.write({"built.o": "ignored"}, root)
    for content in ["first", "second"]:
        w.write({"a": content}, root)
        script = f"git status -sb; git rev-list --count HEAD; git show HEAD:a; ! {OBJECTS} | grep -a decoy"
        result = inside(w, script, "-C", root)
        assert result.out == f"## main\n1\n{content}" and "one fresh commit" in result.err
        assert ".git" not in result.err.replace(str(w.project / ".git"), "")


def test_stashing_never_turns_a_fetched_file_into_its_pointer(w):
    history(w, {"a": "a", "model.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 7\n"})
    w.write({"model.bin": "weights"})
    assert w.job("echo more >> a; git stash -q; git stash pop -q").files.keys() == {"a"}
    assert w.job("git show HEAD:model.bin > model.bin").files["model.bin"]["held"] == "risky"
