"""The profiles that atl prints hold the table on the model Mac, however the disputed points are read."""

import errno

import pytest

import mutate
import sbpl
import tasks
import verdict

PRECEDENCES = [(), ("last_match",)]
DISPUTED = verdict.SWITCHES[1:]
# Each switch both ways under each precedence, and then each switch by itself.
READINGS = [verdict.Reading(*order, *switches) for switches in [(), DISPUTED] for order in PRECEDENCES]
EVERY_READING = READINGS + [verdict.Reading(*order, switch) for switch in DISPUTED for order in PRECEDENCES]


@pytest.fixture
def task():
    made = tasks.Task()
    yield made
    made.w.close()


@pytest.fixture(scope="module")
def full():
    task = tasks.Task()
    tasks.fill(task)
    yield task, task.printed()
    task.w.close()


def holds(profile, scene, readings):
    assert profile.doubts == []
    failures = [f"{label}, under {under[0]}" for label, under in scene.failures(profile, readings).items()]
    if failures:
        pytest.fail("\n".join([f"{len(failures)} attempts do not end as the table says:", *failures[:12]]))


def check(profile, scene, readings=READINGS):
    """The table holds. Of all that the profile names, nothing hangs on precedence, or is writable outside the job."""
    holds(profile, scene, readings)
    for operation, request in mutate.probes(profile):
        verdicts = [verdict.allows(profile, operation, request, reading) for reading in READINGS]
        assert verdicts[::2] == verdicts[1::2], (operation, request)
        if any(verdicts) and operation.startswith("file-write"):
            assert tasks.within(request.get("path", "/"), [*scene.own, "/dev"]), (operation, request)


@pytest.mark.parametrize("newer", [False, True], ids=["macOS 13", "newer"])
def test_a_task_with_one_of_everything(full, newer):
    task, printed = full
    check(*task.modelled(printed, newer), EVERY_READING if newer else READINGS)


def test_a_task_with_no_options(task):
    check(*task.modelled(task.printed()))


@pytest.mark.parametrize("seed", range(16))
def test_generated_tasks(task, seed):
    tasks.generate(task, seed)
    check(*task.modelled(task.printed()))


@pytest.mark.skipif(tasks.IS_MAC, reason="a decoy /usr/local needs a mount namespace")
@pytest.mark.parametrize("parent", ["/usr/local/src", "/usr/local/share/apps"])
@pytest.mark.parametrize("mounted", ["nothing", "a neighbour", "the parent"])
def test_a_project_in_a_system_folder(task, parent, mounted):
    task.project = f"{parent}/app"
    task.files = [f"{parent}/other/code", f"{parent}/library/code"]
    task.mounts = {"nothing": [], "a neighbour": [f"{parent}/library"], "the parent": [parent]}[mounted]
    check(*task.modelled(task.printed()))


def only_named(task, printed):
    """A protected path that a profile has no room or no string for is left to the check before Keep."""
    named = {leaf.value for leaf in sbpl.parse(printed.json["profile"], printed.json["parameters"]).leaves("path")}
    task.protected = [name for name in task.protected if f"{printed.json['paths']['copy']}/{name}" in named]
    assert [limit["held_by"] for limit in printed.json["limits"] if limit["limit"] == "protect"] == ["check"]
    return task.protected


def test_thousands_of_protected_files(task):
    task.protect = ["*.lock"]
    task.protected = [f"packages/number-{number // 10}/a-rather-long-name-{number}.lock" for number in range(3000)]
    printed = task.printed()
    assert len(only_named(task, printed)) >= 200
    holds(*task.modelled(printed), READINGS[:2])


AWKWARD = {
    "quotes": "it's \"x\"",
    "backslashes": "a\\b\\\\n\\",
    "composed accent": "caf\xe9 stra\xdfe",
    "decomposed accent": "cafe\u0301",
    "parentheses": ") (a (b",
    "semicolon": "a; b",
    "raw string": '#"a\\"',
    "a rule": 'a")) (allow default) (deny lsopen (literal "a',
    "regex": "^a.*[b-c]+?{2}|$",
    "parameter": "${HOME} %s %n",
    "long": "/".join(["long" * 50] * 3),
}
# No string of SBPL can hold these.
IMPOSSIBLE = {
    "newline": "a\n(allow default)",
    "escape": "a\x1b[2J",
    "invalid UTF-8": "a\udcff",
    "a surrogate in UTF-8": "a\udced\udca0\udc80",
    "too long": "/".join(["long" * 50] * 6),
}


def place(task, where, name):
    task.mounts = [f"{task.root}/data"]
    task.files = [f"{task.root}/data/file"]
    if where == "protected":
        task.protect, task.protected = ["*.lock"], [f"{name}/a.lock", f"{name}.lock", "plain.lock"]
    elif where == "mount":
        task.mounts, task.files = [f"{task.root}/{name}"], [f"{task.root}/{name}/file"]
    elif where == "home":
        task.home = f"{task.root}/{name}"
        task.mounts = [task.home]
    else:
        setattr(task, where, f"{task.root}/data/{name}")


@pytest.mark.parametrize("where", ["project", "home", "state", "mount", "protected"])
@pytest.mark.parametrize("kind", [*AWKWARD, *IMPOSSIBLE])
def test_an_awkward_path_stays_one_string_or_is_refused(task, kind, where):
    name = {**AWKWARD, **IMPOSSIBLE}[kind]
    place(task, where, name)
    try:
        printed = task.printed()
    except OSError as error:
        if kind not in IMPOSSIBLE or error.errno not in (errno.EILSEQ, errno.ENAMETOOLONG):
            raise
        pytest.skip("this volume has no such names")
    if kind in IMPOSSIBLE and where == "protected":
        assert only_named(task, printed) == ["plain.lock"]
    elif kind in IMPOSSIBLE or (kind == "long" and printed.code):
        assert printed.code == 2 and "profile" not in printed.json, printed
        return
    profile, scene = task.modelled(printed)
    assert any(f"/{name}/" in leaf.value + "/" for leaf in profile.leaves("path")) == (kind in AWKWARD)
    holds(profile, scene, READINGS[1:3])


def leaks(full, change):
    """The forbidden attempts that work once the profile has been changed, under each reading of precedence."""
    task, printed = full
    profile, scene = task.modelled(printed)
    changed = sbpl.Profile(change(profile.rules, task))
    return [[label for label in scene.failures(changed, [reading]) if label.startswith("never")]
            for reading in READINGS[:2]]


def rules(text):
    return sbpl.parse("(version 1)" + text).rules


def test_it_catches_a_specific_allow_that_defeats_a_later_wildcard_deny(full):
    def change(original, task):
        kept = [rule for rule in original if rule.allows or "file-read-data" not in rule.operations]
        return kept + rules(f'(allow file-read-data (subpath "{task.project}"))'
                            f'(deny file-read* (subpath "{task.project}"))')

    specific_first, last_match = leaks(full, change)
    wanted = f"never read: '{full[0].project}/.env'"
    assert wanted in specific_first and wanted not in last_match


def test_it_catches_a_closing_deny_that_does_not_cancel_a_filtered_allow(full):
    specific_first, last_match = leaks(full, lambda original, _: original + rules(
        '(allow network* (remote ip "*:*")) (deny network*)'))
    assert "never connect: 5432" in specific_first and last_match == []


def test_it_catches_either_way_to_another_environment(full):
    for rule in '(allow sysctl-read (sysctl-name-prefix "kern."))', "(allow process-info-pidinfo)":
        for found in leaks(full, lambda original, _: original + rules(rule)):
            assert "never read the environment: 'another'" in found


def test_it_catches_the_cloning_of_a_folder_that_holds_a_secret(full):
    home = full[0].home
    for found in leaks(full, lambda original, _: original + rules(f'(allow file-clone (literal "{home}"))')):
        assert f"never clone a folder above it: '{home}/.ssh/file'" in found


def test_it_catches_the_removal_of_any_denial_that_matters(full):
    task, printed = full
    profile, scene = task.modelled(printed)
    caught, missed = mutate.survey(profile, scene.attempts, READINGS[::3])
    if missed:
        pytest.fail("\n".join(f"{what}, which decides {shown}" for what, shown in missed.items()))
    assert {f"without all that closes {path}" for path in task.closed()} <= set(caught)


def test_the_survey_notices_a_table_with_rows_missing(task):
    task.protect, task.protected = ["Makefile"], ["app/Makefile"]
    profile, scene = task.modelled(task.printed())
    fewer = [attempt for attempt in scene.attempts if not attempt.label.startswith(("never rename away", "never type"))]
    missed = mutate.survey(profile, fewer, READINGS[:1])[1].values()
    assert {(operation, request["path"]) for operation, request in missed} == {
        ("file-write-unlink", f"{scene.copy}/app"), ("file-ioctl", "/dev/null")}
