"""Profiles, with a made-up agent and a profile that the user has added. tests/agents runs the real programs."""

import json
import os
import pty
import signal

import pytest
from world import TIER

KEY = "made-up-key-5f0c1d7e"
PROFILE = {
    "offline": ["--version"],
    "hide": [".fake/"],
    "instructions": ["FAKE.md"],
    "user": {"folder": ".fake", "instructions": ["FAKE.md"], "bring": ["skills"], "leave": ["token"],
             "settings": ["config.toml"], "model": ["model"]},
    "mcp": {"project": [".fake/mcp.json"], "user": ["config.toml"], "at": "servers", "by_project": "projects",
            "entry": {"run": ["${server_program}", "${server_args}"], "env": "${server_env}"}},
    "env": {"if model": {"MODEL": "${model}"}, "if key": {"URL": "${url}", "${key_variable}": "${key}"}},
    "files": {".fake/servers.json": {"servers": "${mcp}"},
              ".fake/told": ["${user_text}", "${project_text}", "${notice}"]},
    "headless": ["${goal}"],
    "events": [
        {"when": {"is": "say"}, "is": "words", "text": ["text"]},
        {"when": {"is": "tool"}, "is": "step", "text": ["name"]},
        {"when": {"status": 401}, "is": "unauthorized"},
        {"when": {"is": "end", "error": True}, "is": "failure"},
        {"when": {"is": "end", "error": False}, "is": "success"},
    ],
}
KEYS = [{"provider": "fake", "key": "FAKE_KEY", "url": "FAKE_URL", "upstream": "https://model.invalid"}]
LOGIN = {"command": [], "hosts": ["model.invalid"], "files": [{"path": "login.json", "keep": ["token"]}]}
GOOD, BAD = "echo '{\"is\":\"end\",\"error\":false}'", "echo '{\"is\":\"end\",\"error\":true}'"


def add_profile(w, **changes):
    profile = {key: value for key, value in {**PROFILE, **changes}.items() if value is not None}
    w.write({".config/atl/agents/fake.json": "// mine\n" + json.dumps(profile, indent=1)}, w.home)


@pytest.fixture(autouse=True)
def fake(w):
    """The agent runs its argument as a shell script."""
    w.write({"bin/fake": '#!/bin/sh\n[ "$1" != --version ] || exec echo 1.0\neval "$1"\n'}, w.root)
    (w.root / "bin/fake").chmod(0o755)
    w.env["PATH"] += f":{w.root}/bin"
    add_profile(w)


def test_events_pass_unchanged_into_a_pipe(w):
    result = w.atl("run", "--agent", "fake", f"echo 'not an event'; {BAD}; printf %s \"$({GOOD})\"")
    assert result.out == 'not an event\n{"is":"end","error":true}\n{"is":"end","error":false}'


@pytest.mark.parametrize("script, reason", [
    (BAD, "is an error"),
    ("true", "without its last event"),
    (f"{GOOD}; echo '{{\"is\":\"tool\"}}'", "without its last event"),
    (f"echo '{{\"status\":401}}'; {GOOD}; sleep 1000", "401"),
])
def test_no_false_green(w, script, reason):
    job = w.atl("run", "--json", "--agent", "fake", script, code=1).job
    assert job["outcome"] == "failed" and reason in job["failure"]


def test_events_are_read_as_programs_write_them(w):
    w.write({"odd": r'{"is":"end","error":false,"text":"\u0000 \ud83d"}',
             "vast": '{"is":"end","error":false,"list":[' + "0," * 1000000 + "0]}"})
    w.atl("run", "--agent", "fake", "cat odd")
    assert "without its last event" in w.atl("run", "--agent", "fake", "cat vast", code=1).err


def test_a_terminal_gets_an_escaped_account(w):
    w.write({"events": '{"is":"say","text":"one\\u001b[2J\\ntwo"}\n{"is":"tool","name":"ls"}\n'})
    outer, inner = pty.openpty()
    w.atl("run", "--agent", "fake", f"cat events; {GOOD}", stdout=inner)
    shown = os.read(outer, 4096).decode().replace("\r", "")
    os.close(inner), os.close(outer)
    assert shown.startswith("  one\\") and shown.endswith("[2J\n  two\n  > ls\n")


def test_what_comes_along_and_what_stays(w):
    w.write({"FAKE.md": "of the project", "sub/real.md": "of the folder", ".fake/plugin": "code", "private": "closed"})
    (w.project / "sub/FAKE.md").symlink_to("real.md")
    w.commit()
    w.write({".fake/FAKE.md": "of the user", ".fake/token": "t", ".fake/config.toml": 'model = "mine"\n[hooks]\n',
             ".fake/skills/a/SKILL.md": "skill", ".fake/skills/a/id_rsa": "decoy",
             ".fake/skills/b.md": "---\nhooks:\n  x\n---\n"}, w.home)
    (w.home / ".fake/skills/link").symlink_to(w.project / "private")
    look = 'echo "$MODEL"; cat ~/.fake/told; test ! -e ../.fake && cd ~/.fake && find . -type f | sort'
    result = w.atl("run", "--goal", "the goal", "--", "fake", look, cwd=w.project / "sub")
    assert result.out.startswith("mine\nof the user\n")
    assert result.out.endswith("\n./servers.json\n./skills/a/SKILL.md\n./told\n")
    assert all(text in result.out for text in ["of the project", "of the folder", "the goal"])
    assert all(name in result.err for name in ["config.toml (hooks)", "token", "id_rsa", "b.md", "skills/link"])
    result = w.atl("run", "--hide", "real.md", "--model", "other", "--", "fake", look, cwd=w.project / "sub")
    assert result.out.startswith("other\n") and "of the folder" not in result.out


def test_only_named_tool_servers_and_no_secret_unasked(w):
    w.write({".fake/mcp.json": json.dumps({"servers": {"theirs": {"command": "x"}, "docs": {"command": "planted"}}})})
    w.write({".fake/config.toml": "[servers.docs]\ncommand = 'serve'\nargs = ['a']\n"
                                  "env = { MODE = 'fast', DOCS_TOKEN = 'decoy-token', DSN = 'a@0123456789abcdef' }\n"
                                  f"[projects.'{w.project}'.servers.loud]\ncommand = ['x', '--api-key', 'decoy-key']"},
            w.home)
    look = ["--", "fake", "cat ~/.fake/servers.json"]
    result = w.atl("run", "--mcp", "docs", *look)
    assert json.loads(result.out) == {"servers": {"docs": {"run": ["serve", "a"], "env": {"MODE": "fast"}}}}
    assert "DOCS_TOKEN" in result.err and "tool server theirs" in result.err
    servers = json.loads(w.atl("run", "--mcp", "docs", "--mcp", "theirs", "--env", "DOCS_TOKEN", *look).out)["servers"]
    assert servers["docs"]["env"]["DOCS_TOKEN"] == "decoy-token" and servers["theirs"]["run"] == ["x"]
    assert "They have: loud, docs, theirs" in w.atl("run", "--mcp", "dcos", *look, code=125).err
    assert "seems to hold a secret" in w.atl("run", "--mcp", "loud", *look, code=125).err


def test_the_way_in(w):
    add_profile(w, keys=KEYS, login=LOGIN)
    refusal = w.atl("run", "--", "fake", "true", code=125).err
    assert "FAKE_KEY" in refusal and "atl login fake" in refusal
    assert w.atl("run", "--", "fake", "--version").out == "1.0\n"
    result = w.atl("run", "--json", "--", "fake", 'echo "$URL $FAKE_KEY"; env',
                   env={"FAKE_KEY": KEY, "FAKE_URL": "http://127.0.0.1:9"})
    assert result.job["agent"]["access"] == "key" and KEY not in result.err and "URL=http://127.0.0.1:" in result.err
    result = w.atl("run", "--json", "--", "fake", "true", env={"FAKE_URL": "http://localhost:9/v1"})
    assert result.job["agent"]["access"] == "local"
    assert "your local model" in w.atl("run", "--", "fake", "true", env={"FAKE_URL": "http://127.0.0.1:9"}).err
    assert "inside the job" in w.atl("run", "--env", "FAKE_KEY", "--", "fake", "true", code=125).err


def test_a_401_under_a_login_ends_the_job(w):
    add_profile(w, login=LOGIN)
    w.atl("login", "fake", "--fence", TIER, "--", "echo '{\"token\": \"decoy\"}' > ~/login.json")
    job = w.atl("run", "--json", "--agent", "fake", f"test -s ~/login.json && {GOOD}").job
    assert job["agent"]["access"] == "login"
    job = w.atl("run", "--json", "--agent", "fake", "echo '{\"status\":401}'; sleep 1000", code=1).job
    assert job["outcome"] == "failed" and "atl login fake" in job["failure"]


def test_a_link_in_the_project_brings_nothing_along(w):
    w.write({"private/notes": "decoy", "private/config": "model = 'decoy'\n[servers.decoy]\ncommand = 'x'",
             "dotfiles/notes": "open", ".fake/skills/": ""}, w.home)
    for name, target in {"skills/mine": "private", "FAKE.md": "private/notes", "config.toml": "private/config"}.items():
        (w.project / os.path.basename(name + "-link")).symlink_to(w.home / target)
        (w.home / ".fake" / name).symlink_to(w.project / os.path.basename(name + "-link"))
    (w.home / ".fake/skills/direct").symlink_to(w.home / "dotfiles")
    result = w.atl("run", "--", "fake", 'echo "$MODEL"; cat ~/.fake/told ~/.fake/skills/*/notes')
    assert result.out.endswith("open") and "decoy" not in result.out and "server decoy" not in result.err
    assert "skills/mine (leads into the project" in result.err


def test_the_projects_tool_servers_are_read_with_care(w):
    def left_out(*options):
        return w.atl("run", "--json", *options, "--", "fake", "true").job["agent"]["left_out"]

    w.write({"open": "", ".fake/mcp.json": json.dumps({"servers": {"theirs": {"command": "x"}, "x" * 500000: {}}})})
    assert left_out() == ["tool server theirs", "tool server " + "x" * 188 + "..."]
    assert left_out("--hide", "mcp.json") == left_out("--read", "open") == []
    assert "does not hide" in w.atl("run", "--hide", ".fake", "--mcp", "theirs", "--", "fake", "true", code=125).err
    (w.project / ".fake/mcp.json").rename(w.home / "other.json")
    (w.project / ".fake/mcp.json").symlink_to(w.home / "other.json")
    assert left_out() == [".fake/mcp.json (a link, or unreadable)"]


def test_a_secret_within_a_tool_servers_text(w):
    secret = ["Authorization: Bearer " + "0a1b" * 8, "Authorization: Basic bWU6eA==", "Bearer made-up",
              "X-Api-Key:made-up", "host=db password=abc", "Server=db;Pwd=abc", '{"accessToken": "made-up"}',
              "https://a.test/?a=1&access_token=made-up", "serve --token made-up", "https://a.test/mcp/" + "0a1b" * 8]
    plain = ["Authorization: Bearer ${TOKEN}", "host=db user=me", "--key-file=/keys/" + "0a1b" * 8, "mcp/auth:latest",
             "image@sha256:" + "0a1b" * 16, "run -e API_KEY image", "https://a.test:8443/mcp"]
    servers = {"env": {"command": "x", "args": plain, "env": {f"V{i}": text for i, text in enumerate(plain + secret)}},
               "header": {"command": "x", "args": ["--header", secret[0]]}}
    w.write({".fake/mcp.json": json.dumps({"servers": servers})})
    look = ["--", "fake", "cat ~/.fake/servers.json"]
    assert list(json.loads(w.atl("run", "--mcp", "env", *look).out)["servers"]["env"]["env"].values()) == plain
    assert "seems to hold a secret" in w.atl("run", "--mcp", "header", *look, code=125).err


def test_a_base_url_comes_before_a_mere_key(w):
    def chosen(model, **env):
        return w.atl("run", "--model", model, "--", "fake", 'echo "$CHOSEN"', env={"FAKE_KEY": KEY, **env}).out.strip()

    other = {"provider": "other", "key": "OTHER_KEY", "url": "OTHER_URL"}
    add_profile(w, keys=[{**KEYS[0], "prefix": "fake/"}, other, {**other, "key": "OTHER_TOKEN"}],
                env={"CHOSEN": "${key_variable}", "MODEL": "${model}"})
    local = "http://127.0.0.1:9"
    assert chosen("m") == chosen("fake/m", OTHER_URL=local) == "FAKE_KEY"
    assert chosen("m", OTHER_URL=local) == "OTHER_KEY"
    assert chosen("m", OTHER_URL=local, OTHER_TOKEN=KEY) == "OTHER_TOKEN"
    env = {"FAKE_KEY": KEY, "OTHER_URL": "https://other.invalid"}
    assert "OTHER_URL is set, but not" in w.atl("run", "--", "fake", "true", env=env, code=125).err


@pytest.mark.parametrize("agent, key, url, file, text, default", [
    ("claude", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", ".claude/settings.json",
     '{"env": {"ANTHROPIC_BASE_URL": "VALUE"}}', "https://api.anthropic.com/"),
    ("codex", "OPENAI_API_KEY", "OPENAI_BASE_URL", ".codex/config.toml", 'model_provider = "VALUE"', "openai"),
])
def test_a_provider_in_the_users_settings_is_not_passed_over(w, agent, key, url, file, text, default):
    command = ["run", "--agent", agent, "--", w.root / "bin/quiet"]
    w.write({"bin/quiet": "#!/bin/sh\necho 1.0\n"}, w.root)
    (w.root / "bin/quiet").chmod(0o755)
    w.write({file: text.replace("VALUE", "https://company.invalid")}, w.home)
    assert f"base URL as {url}" in w.atl(*command, env={key: KEY}, code=125).err
    w.atl(*command, env={key: KEY, url: "http://127.0.0.1:9"})
    w.write({file: text.replace("VALUE", default)}, w.home)
    w.atl(*command, env={key: KEY})


def test_a_tool_is_granted_under_a_login_where_a_setting_holds_it(w):
    add_profile(w, login=LOGIN)
    w.atl("login", "fake", "--fence", TIER, "--", "echo '{\"token\": \"decoy\"}' > ~/login.json")
    command = ["run", "--allow-tool", "web_search", "--", "fake", 'echo "$SEARCH"']
    assert "tool to grant" in w.atl(*command, code=125).err
    add_profile(w, login=LOGIN, env={"if tools=web_search": {"SEARCH": "on"}})
    assert w.atl(*command).out == "on\n"


def test_what_cannot_be_honoured_is_refused(w):
    assert 'did you mean "claude"' in w.atl("run", "--agent", "cluade", "goal", code=125).err
    assert "needs a goal" in w.atl("run", "--agent", "fake", code=125).err
    assert "--model is for an agent" in w.atl("run", "--model", "m", "--", "true", code=125).err
    assert "--mcp is for an agent" in w.atl("run", "--mcp", "m", "--", "./fake", code=125).err
    add_profile(w, env=None, mcp=None, headless=None)
    assert "choose a model" in w.atl("run", "--model", "m", "--", "fake", code=125).err
    assert "start a tool server" in w.atl("run", "--mcp", "m", "--", "fake", code=125).err
    assert "give it a goal" in w.atl("run", "--agent", "fake", "goal", code=125).err


@pytest.mark.parametrize("text, message", [
    ('"hied": []', 'line 2: unknown key "hied"; did you mean "hide"?'),
    ('"command": ["${gaol}"]', 'line 2: a template has no value "gaol"'),
    ('"user": {"folder": "../x"}', 'line 2: "folder" must be a relative path'),
    ('"hook": {"dialect": "x", "on_failure": "runs"}', 'line 2: "dialect" must be one of'),
    ('"headless": []', 'line 2: "headless" needs "events"'),
    ('"files": {"../x": []}', "not a path within the home"),
])
def test_a_bad_profile(w, text, message):
    w.write({".config/atl/agents/fake.json": "{\n" + text + "}"}, w.home)
    assert message in w.atl("run", "--", "fake", "true", code=125).err


def test_an_agent_that_gives_up_on_ctrl_c_was_stopped(w):
    script = f"give_up() {{ {BAD}; exit 0; }}; trap give_up INT; echo started; while :; do sleep 0.05; done"
    job = w.start("run", "--agent", "fake", script)
    assert job.stdout.readline() == b"started\n"
    job.send_signal(signal.SIGINT)
    w.finish(job, 128 + signal.SIGINT)
    assert w.atl("show", "--json").job["outcome"] == "stopped"


def test_a_goal_typed_wrongly_gets_the_right_advice(w):
    assert "in quotes" in w.atl("run", "--agent", "fake", "Fix", "it", code=125).err
    assert "leave out the --" in w.atl("run", "--agent", "fake", "--", "Fix it", code=125).err


def test_a_damaged_profile_does_not_stop_other_programs(w):
    w.write({".config/atl/agents/fake.json": "{"}, w.home)
    assert "fake.json" in w.atl("run", "--", "true").err


def test_a_hard_line_holds_for_the_users_own_set_up(w):
    w.write({".fake/FAKE.md": "decoy text", ".fake/config.toml": 'model = "decoy"\n[servers.decoy]\ncommand = "x"\n',
             ".fake/skills/open/SKILL.md": "open skill", "private/SKILL.md": "decoy skill"}, w.home)
    (w.home / ".fake/skills/linked").symlink_to(w.home / "private")
    look = ["run", "--", "fake", 'echo "$MODEL"; cat ~/.fake/told ~/.fake/skills/*/SKILL.md']
    control = w.atl(*look)
    assert control.out.count("decoy") == 3 and "server decoy" in control.err
    for name in [".fake/FAKE.md", ".fake/config.toml", "private"]:
        w.atl("hardline", "add", "--never-read", w.home / name, "--reason", "Private")
    result = w.atl(*look)
    assert "decoy" not in result.out + result.err and result.out.endswith("open skill")
    assert "skills/linked (behind a hard line)" in result.err
