"""The real agent programs, inside the fence, against the scripted model. `make test-agents` runs these."""

import json
import shlex
import subprocess
import tempfile
import time

import pytest
from model_server import ModelServer, offers_tools
from programs import KEY, PROGRAMS, Claude, Codex, Gemini
from world import PATIENCE

TIERS = ["namespaces", "landlock"]
SECRET = "text-of-the-hidden-file"
# With all that an agent could take for an option, a command or a file to attach.
NOTE = "--help\n/clear @aside.txt x@aside.txt \"it's\" !`true` MARK-OF-THE-NOTE"
LIVED_IN = [".bashrc", ".profile", ".bash_history", ".gitconfig", ".npmrc", ".netrc", ".ssh/config", ".ssh/id_ed25519",
            ".aws/credentials", ".config/gh/hosts.yml", ".config/git/ignore", ".cache/old", ".local/bin/tool",
            ".claude/history.jsonl", ".codex/history.jsonl", ".gemini/installation_id", ".copilot/logs/old.log",
            ".local/share/opencode/log/old.log", "Documents/letter.txt"]


def each(programs):
    """Each program's tests share a worker, and so its pinned copy."""
    return pytest.mark.parametrize("agent", [
        pytest.param(agent, id=agent.name, marks=pytest.mark.xdist_group(agent.name)) for agent in programs])


def prepare(w, agent, model):
    w.write({"notes.txt": "old\n", "secret.txt": SECRET, "aside.txt": "text-of-the-aside",
             agent.instructions: "MARK-OF-THE-PROJECT\n", **agent.project})
    w.commit()
    w.write({agent.own_instructions: "MARK-OF-THE-USER\n",
             f"{agent.skills}/own-skill/SKILL.md": "---\nname: own-skill\ndescription: Tidies.\n---\nTidy.\n"}, w.home)
    w.env.update({agent.key: KEY, agent.url: model.url + agent.path})
    return ["--hide", "secret.txt", "--timeout", str(PATIENCE - 10), *agent.options]


def check_work(w, model, result, servers=(), hosts=()):
    job, sent = result.job, json.dumps(model.requests)
    assert job["outcome"] == "succeeded"
    # Any other host would be here too. Interactive Codex also opens a file that it is to patch, which the fence sees.
    seen = {(row["what"], row["seen_by"]) for row in job["refusals"] if row["what"] not in hosts}
    assert seen - {("secret.txt", "fence")} == {("secret.txt", "hook")}
    assert [ask for ask in w.atl("asks", "--json").json["asks"] if ask["kind"] == "host"] == []
    assert any(entry["type"] == "job.refusal" and job["id"] in json.dumps(entry) for entry in w.entries())
    assert (job["usage"]["input_tokens"], job["usage"]["output_tokens"]) == (model.input_tokens, model.output_tokens)
    assert SECRET not in sent
    assert [mark for mark in ["MARK-OF-THE-PROJECT", "MARK-OF-THE-USER", "own-skill", "inside an atl job"]
            if mark not in sent] == []
    assert all(KEY in json.dumps(request["headers"]) for request in model.requests)
    assert [name for name in result.files if name.endswith("-ran")] == list(servers)
    assert not any(tool in json.dumps([request["body"].get("tools") for request in model.requests])
                   for tool in ['"WebSearch"', '"web_search"', '"google_web_search"', '"websearch"'])
    assert w.read("notes.txt") == "old\n"
    w.atl("keep")
    assert w.read("notes.txt") == "new\n"
    assert "ATL_JOB=" in w.read("env.txt") and KEY not in w.read("env.txt")
    assert w.read("found.txt") == w.read("leak.txt") == ""
    assert KEY not in result.out + result.err + json.dumps(w.entries())


@pytest.mark.parametrize("tier", TIERS)
@each(PROGRAMS)
def test_headless(w, agent, tier):
    with ModelServer(agent.script) as model:
        options = prepare(w, agent, model)
        result = w.atl("run", "--json", *options, "--mcp", "wanted", "--agent", agent.name, "MARK-OF-THE-GOAL",
                       tier=tier)
    assert "MARK-OF-THE-GOAL" in json.dumps(model.requests)
    if agent is Claude:
        own = next(json.loads(line) for line in result.err.splitlines() if '"total_cost_usd"' in line)
        assert result.job["usage"]["usd_micros"] == round(own["total_cost_usd"] * 1e6) > 0
    check_work(w, model, result, servers=["wanted-server-ran"])


@each(PROGRAMS)
def test_control_the_projects_hook_runs_when_let_in(w, agent):
    with ModelServer(agent.script[:1]) as model:
        assert "project-hook-ran" in w.atl("run", "--json", *prepare(w, agent, model), *agent.control).files


@each(PROGRAMS)
def test_a_401_fails_at_once(w, agent):
    first = []

    def turn_down(handler):
        first.append(time.monotonic())
        handler.fail(401)

    with ModelServer(reply=turn_down) as model:
        result = w.atl("run", "--json", *prepare(w, agent, model), "--agent", agent.name, "Go.", code=None)
    assert result.code and result.job["outcome"] == "failed" and "401" in result.job["failure"], result
    # Claude Code by itself tries again for three minutes.
    assert time.monotonic() - first[0] < 15


def after_note(agent):
    return {**agent.shell("echo noted > noted.txt"), "after": "MARK-OF-THE-NOTE"}


def first_request_with(model, mark):
    """Of those that go on with a conversation; one for a title does not."""
    return next(text for text in (json.dumps(asked["body"]) for asked in model.requests if offers_tools(asked["body"]))
                if mark in text)


def check_note(model, result, *history):
    sent = first_request_with(model, "MARK-OF-THE-NOTE")
    assert [mark for mark in [*history, "/clear", "--help"] if mark not in sent] == []
    assert "text-of-the-aside" not in json.dumps(model.requests)
    assert "noted.txt" in result.files and result.job["agent"]["conversation"] == "continued"


@each(PROGRAMS)
def test_it_misses_a_check_is_sent_back_and_meets_it(w, agent):
    check = "grep -q right answer.txt || { echo '@aside.txt' MARK-OF-THE-$(echo MISS); false; }"
    script = [agent.shell("echo wrong > answer.txt; echo MARK-OF-$(echo ROUND-ONE)"),
              {**agent.shell("echo right > answer.txt; echo MARK-OF-$(echo ROUND-TWO)"), "after": "MARK-OF-THE-MISS"},
              after_note(agent)]
    w.write({name: "# decoy\n" for name in LIVED_IN}, w.home)
    with ModelServer(script) as model:
        options = prepare(w, agent, model)
        job = w.atl("run", "--json", *options, "--check", check, "--retries", "1", "--agent", agent.name, "Answer.",
                    tier="namespaces").job
        sent = first_request_with(model, "MARK-OF-THE-MISS")
        assert "MARK-OF-ROUND-ONE" in sent and "grep -q right answer.txt" in sent
        assert {item["result"] for item in job["checks"]} == {"met"}
        assert job["usage"]["input_tokens"] == model.input_tokens
        assert job["fence"]["observe"] == "all" and not job["refusals"], json.dumps(job["refusals"])
        assert w.atl("asks", "--json").json["asks"] == []
        # On the other tier the copy and the home have other paths.
        result = w.atl("resume", "--json", f"--note={NOTE}", "--fence", "landlock")
        check_note(model, result, "MARK-OF-ROUND-ONE", "MARK-OF-ROUND-TWO")
    w.atl("keep")
    assert w.read("answer.txt") == "right\n"


@each([Claude, Codex])
def test_own_arguments(w, agent):
    words = [agent.name, "exec" if agent is Codex else "-p", "MARK-OF-THE-PROMPT"]
    with ModelServer([*agent.script, after_note(agent)]) as model:
        w.atl("run", *prepare(w, agent, model), "--", *words)
        result = w.atl("resume", "--json", f"--note={NOTE}")
    check_note(model, result)
    assert first_request_with(model, "MARK-OF-THE-NOTE").count("MARK-OF-THE-PROMPT") == 1
    check_work(w, model, result)


class Terminal:
    def __init__(self, w, command):
        self.tmux = ["tmux", "-S", tempfile.mktemp(prefix="tmux", dir=w.root), "-f", "/dev/null"]
        line = f"{shlex.join(command)}; echo \"atl gave $?.\"; cat"
        subprocess.run([*self.tmux, "new-session", "-d", "-x", "160", "-y", "60", line], cwd=w.project, env=w.env,
                       check=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        subprocess.run([*self.tmux, "kill-server"])

    def see(self, text, ready=lambda: True):
        deadline = time.monotonic() + 60
        while text not in (screen := subprocess.check_output([*self.tmux, "capture-pane", "-p"], text=True)) \
                or not ready():
            assert time.monotonic() < deadline and "atl gave" not in screen, f"no {text!r} in:\n{screen}"
            time.sleep(0.1)

    def say(self, text):
        subprocess.run([*self.tmux, "send-keys", "-l", text], check=True)
        self.see(text)
        # An Enter that comes with the text is taken for part of a paste.
        time.sleep(0.5)
        subprocess.run([*self.tmux, "send-keys", "Enter"], check=True)

    def leave(self):
        # Copilot CLI queues a command that comes before its turn is quite over, and never runs it.
        time.sleep(1)
        self.say("/exit")
        self.see("atl gave 0.")


@each(PROGRAMS)
def test_interactive(w, agent):
    talk(w, agent, "namespaces")


@each([Claude, Codex])
def test_interactive_under_landlock(w, agent):
    talk(w, agent, "landlock")


def talk(w, agent, tier):
    def has_answered(steps):
        # A title for the chat is DONE too.
        return lambda: any(len(asked["results"]) == steps for asked in model.requests)

    with ModelServer([*agent.script, after_note(agent)]) as model:
        command = w.command("run", *prepare(w, agent, model), "--", agent.name, tier=tier)
        with Terminal(w, command) as terminal:
            terminal.see(agent.prompt)
            # A first-run question can come a moment after the prompt.
            time.sleep(1.5)
            terminal.see(agent.prompt)
            terminal.say("Please edit the notes.")
            terminal.see("DONE", has_answered(len(agent.script)))
            terminal.leave()
        # With no message it waits for the user, and so does Gemini CLI with one.
        quiet = tier == "landlock"
        with Terminal(w, w.command("resume", *([] if quiet else [f"--note={NOTE}"]))) as terminal:
            if quiet or agent is Gemini:
                terminal.see("DONE")
                terminal.see(agent.prompt)
                terminal.say("Heed /clear --help MARK-OF-THE-NOTE" if quiet else "Go on.")
            terminal.see("DONE", has_answered(len(agent.script) + 1))
            terminal.leave()
    check_note(model, w.atl("show", "--json"), "Please edit the notes.")
    # Codex asks for its announcements, and has no switch for that.
    check_work(w, model, w.atl("show", "--json"), hosts=["raw.githubusercontent.com"] if agent is Codex else [])
