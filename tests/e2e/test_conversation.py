"""An agent's conversation from round to round, with a made-up agent. tests/agents does it with the real programs."""

import json
import os
import signal

import fake_agent
import pytest
from world import JOB_UID, linux_tiers, python, slow

OLD, NEW = "11111111-aaaa-4bbb-8ccc-000000000001", "00000000-aaaa-4bbb-8ccc-000000000002"
REPORT = python("""import json
home = os.environ["HOME"]
paths = [os.path.join(top, name) for top, _, names in os.walk(home + "/.fake") for name in names]
files = {os.path.relpath(path, home + "/.fake"): open(path, errors="replace").read() for path in paths}
print(json.dumps({"args": sys.argv[1:], "files": files, "owners": [os.lstat(path).st_uid for path in paths],
                  "cwd": os.getcwd(), "note": os.environ.get("ATL_NOTE")}))""")
# It says what it was given and what it found, and then runs the project's script for this round.
PROGRAM = f"""#!/bin/sh -e
[ "$1" != --version ] || exec echo 1.0
{REPORT} "$@"
echo more >> work.txt
script=$PWD/round${{ATL_ROUND:-1}}
mkdir -p ~/.fake/chats && cd ~/.fake
[ ! -f "$script" ] || . "$script"
echo '{{"done": true}}'
"""
CONVERSATION = {
    "files": [".fake/chats/", ".fake/*.json"],
    "mentions": "word",
    "unattended": ["-p="],
    "repeat": ["--model=", "--quiet", "--tools=..."],
    "command": ["again", "${arguments}", {"if unattended": ["-p"]}, {"if message": ["${message}"]}],
    "headless": ["again", "${message}"],
}
SAY = "echo first > chats/one"


def prepare(w, *rounds, **changes):
    conversation = {key: value for key, value in {**CONVERSATION, **changes}.items() if value is not None}
    fake_agent.install(w, text=PROGRAM)
    fake_agent.add_profile(w, headless=["${goal}"], events=[{"when": {"done": True}, "is": "success"}],
                           files={".fake/settings.json": {"by": "atl"}, ".fake/told": ["${notice}"]},
                           conversation=conversation)
    w.write({f"round{n}": script for n, script in enumerate(rounds, 1)})


def run(w, *options, **more):
    return w.atl("run", *options, "--agent", "fake", "The goal.", **more)


def resume(w, *options, **more):
    """What the agent reports, and under "said" what atl told the user."""
    result = w.atl("resume", *options, **more)
    return {**json.loads(result.out.splitlines()[0]), "said": result.err}


def carried(report):
    return {name: text for name, text in report["files"].items() if name not in ["settings.json", "told"]}


def saved(w):
    return list(w.state.glob("projects/*/jobs/*/conversation*"))


def test_it_goes_on_over_several_rounds(w):
    prepare(w, f"{SAY}; mkdir chats/in; echo deep > chats/in/two; : > chats/empty; echo other > log",
            "echo second >> chats/one; rm chats/in/two")
    run(w)
    second = resume(w, "--note", "Try harder.")
    assert second["args"][0] == "again" and "Try harder." in second["args"][1] and "The goal." not in second["args"][1]
    assert carried(second) == {"chats/one": "first\n", "chats/in/two": "deep\n", "chats/empty": ""}
    assert set(second["owners"]) == {JOB_UID} and "goes on with its conversation" in second["said"]
    third = resume(w)
    assert third["args"] == ["again", "Go on with your work."]
    assert carried(third) == {"chats/one": "first\nsecond\n", "chats/empty": ""}
    assert w.atl("show", "--json").job["agent"]["conversation"] == "continued"
    assert saved(w)
    w.atl("drop")
    assert not saved(w)


def test_only_plain_files_of_the_conversation_are_taken(w):
    w.write({"decoy/file": "of the decoy"}, w.root)
    prepare(w, f"""{SAY}; echo '"of the job"' > settings.json; echo of the login > auth.json; echo kept > index.json
        ln -s {w.root}/decoy/file chats/link; ln -s {w.root}/decoy chats/folder; mkfifo chats/pipe
        echo of the login > token; ln token chats/twin""")
    profile = w.home / ".config/atl/agents/fake.json"
    login = {"command": [], "hosts": ["model.invalid"], "files": [{"path": fake_agent.LOGIN}]}
    keys = [{"provider": "fake", "key": "FAKE_KEY", "upstream": "https://model.invalid"}]
    profile.write_text(json.dumps({**json.loads(profile.read_text()), "login": login, "keys": keys}))
    w.env["FAKE_KEY"] = "made-up-key-5f0c1d7e"
    run(w)
    assert b"of the" not in saved(w)[0].read_bytes()
    second = resume(w)
    assert carried(second) == {"chats/one": "first\n", "index.json": "kept\n"}
    assert json.loads(second["files"]["settings.json"]) == {"by": "atl"}


@pytest.mark.parametrize("excess", [
    pytest.param(python("open('chats/big', 'w').truncate(129 << 20)"), id="size"),
    pytest.param(python("for n in range(2001): open(f'chats/{n}', 'w')"), id="count", marks=slow),
])
def test_one_that_is_too_large_is_given_up(w, excess):
    prepare(w, SAY, excess)
    run(w)
    assert "more than 2000 files or 128 MB" in resume(w)["said"]
    third = resume(w)
    assert carried(third) == {} and "starts a new conversation" in third["said"]


@pytest.mark.parametrize("first, changes, damage, why", [
    ("true", {}, None, "none was saved"),
    (SAY, {}, lambda data: data[:-1], "none was saved"),
    (SAY, {"session": ".fake/chats/*"}, None, "none was saved"),
    (SAY, {"headless": None}, None, "its profile has no way to go on"),
], ids=["absent", "damaged", "no-id", "no-way"])
def test_without_one_it_starts_anew_from_the_goal_and_the_message(w, first, changes, damage, why):
    prepare(w, first, **changes)
    run(w)
    if damage:
        saved(w)[0].write_bytes(damage(saved(w)[0].read_bytes()))
    second = resume(w, "--note", "Try harder.")
    assert len(second["args"]) == 1 and second["args"][0].startswith("The goal.") and "Try harder." in second["args"][0]
    assert carried(second) == {} and f"starts a new conversation: {why}" in second["said"]


def test_a_new_hard_line_ends_the_conversation_for_good(w):
    w.write({"pay.txt": "of the payroll\n"})
    prepare(w, 'cat "${script%/*}/pay.txt" > chats/one')
    run(w)
    assert b"of the payroll" in saved(w)[0].read_bytes()
    w.atl("hardline", "add", "--never-read", "pay.txt", "--reason", "Private")
    second = resume(w)
    assert carried(second) == {} and "may hold what is closed now" in second["said"]
    assert not saved(w)


def test_the_session_is_the_latest_uuid_and_nothing_else(w):
    dates = python("for n, path in enumerate(sys.argv[1:]): os.utime(path, (n + 1, n + 1))")
    names = f"chats/{OLD}.log 'chats/--x {NEW};.log' chats/--latest.log chats/{OLD}.other"
    prepare(w, f"for name in {names}; do echo text > \"$name\"; done; {dates} {names}",
            f"{python('print(os.stat(sys.argv[1]).st_mtime, file=sys.stderr)')} chats/{OLD}.log",
            session=".fake/chats/*.log", headless=["${session}", "${message}"])
    run(w)
    second = resume(w)
    assert second["args"][0] == NEW and "1.0" in second["said"].splitlines()


@pytest.mark.parametrize("first, again, dropped", [
    ([], [], None),
    (["Do it.", "--quiet"], ["--quiet"], None),
    (["--model", "-m", "-p", "Do it.", "--tools", "a", "b", "--other", "value", "--model=n", "--", "--quiet"],
     ["--model", "-m", "--tools", "a", "b", "--model=n", "-p", "Go on with your work."], "--other"),
])
def test_of_the_users_arguments_only_listed_options_come_again(w, first, again, dropped):
    prepare(w, SAY)
    w.atl("run", "--", "fake", *first)
    second = resume(w)
    assert second["args"] == ["again", *again]
    assert [line.rpartition(": ")[2] for line in second["said"].splitlines() if "not given again" in line] == (
        [dropped] if dropped else [])


@pytest.mark.parametrize("first, changes, args", [
    ("true", {}, ["-p", "Do it."]),
    (SAY, {"command": ["again"]}, ["again"]),
], ids=["anew", "no-place"])
def test_a_message_with_no_place_in_the_command_goes_into_the_instructions(w, first, changes, args):
    prepare(w, first, **changes)
    w.atl("run", "--", "fake", "-p", "Do it.")
    second = resume(w, "--note", "Try @this.")
    assert second["args"] == args and "Try \\@this." in second["files"]["told"] and "Try @this." in second["note"]
    assert "finds the message in its instructions" in second["said"]


@pytest.mark.parametrize("mentions, shown", [
    (None, "@a b@c"), ("word", "\\@a b@c"), ("anywhere", "\\@a b\\@c")])
def test_a_message_stays_text(w, mentions, shown):
    odd = "--help\n/clear 'one' \"two\" $HOME ${home} `id` é "
    prepare(w, SAY, mentions=mentions)
    run(w)
    _, message = resume(w, f"--note={odd}@a b@c")["args"]
    assert message[0].isalpha() and odd + shown in message


@linux_tiers("a second tier to move to")
@pytest.mark.parametrize("by_path", [False, True])
def test_the_copy_moves(w, by_path):
    prepare(w, SAY, by_path=by_path)
    old = json.loads(run(w, tier="landlock").out.splitlines()[0])["cwd"]
    second = resume(w, "--fence", "namespaces")
    if by_path:
        assert carried(second) == {} and "the copy's path, which has changed" in second["said"]
    else:
        assert carried(second) == {"chats/one": "first\n"}
        assert f"now {second['cwd']}, and no longer {old}." in second["args"][1]


def test_it_outlasts_a_crash(w):
    prepare(w, f"{SAY}; echo paused; cat")
    process = w.start("run", "--", "fake")
    process.stdout.readline()
    assert process.stdout.readline() == b"paused\n"
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    w.finish(process, None)
    assert carried(resume(w)) == {"chats/one": "first\n"}


def test_a_round_that_cannot_start_leaves_it_alone(w):
    prepare(w, SAY)
    run(w)
    profile = w.home / ".config/atl/agents/fake.json"
    good = profile.read_text()
    profile.write_text(json.dumps({**json.loads(good), "files": {"../outside": []}}))
    w.atl("resume", code=125)
    profile.write_text(good)
    assert carried(resume(w)) == {"chats/one": "first\n"}


@pytest.mark.parametrize("changes, message", [
    ({"files": None}, '"files" is missing'),
    ({"headless": ["${session}"]}, '${session} needs "session"'),
    ({"mentions": "never"}, "must be one of word,anywhere"),
])
def test_a_bad_profile(w, changes, message):
    prepare(w, **changes)
    assert message in run(w, code=125).err
