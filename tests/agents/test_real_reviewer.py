"""The real agent programs as reviewers, against the scripted model."""

import json
import re

import model_server
import pytest
from model_server import ModelServer
from programs import KEY, PROGRAMS
from world import PATIENCE

LOOK = 'cat "$ATL_PACKET"; touch notes.txt || echo COULD-NOT-"WRITE"'


class Reviewer(ModelServer):
    """It can answer only once the packet, with this run's key, has reached it."""

    def record(self, entry):
        super().record(entry)
        if key := re.search(r"verdict-[0-9a-f]{16}", json.dumps(entry["results"])):
            model_server.TEXT = f"I have read it.\n\n{key[0]} 1 met\n{key[0]} 2 missed notes.txt:1 It is curt."


def shell_step(agent):
    if "input" in agent.script[0]:
        return {"tool": "exec", "input": f"text(await tools.exec_command({json.dumps({'cmd': LOOK})}))"}
    return {**agent.script[0], "args": {**agent.script[0]["args"], "command": LOOK}}


@pytest.mark.parametrize("agent", [
    pytest.param(agent, id=agent.name, marks=pytest.mark.xdist_group(agent.name)) for agent in PROGRAMS])
def test_an_agent_reviews(w, agent, monkeypatch):
    monkeypatch.setattr(model_server, "TEXT", "I have no packet.")
    w.write({"notes.txt": "old\n"})
    w.commit()
    # These two have no model of their own choice.
    w.write({".config/opencode/opencode.json": '{"model": "scripted"}'}, w.home)
    w.env["COPILOT_MODEL"] = "gpt-4.1"
    with Reviewer([shell_step(agent)]) as model:
        w.env.update({agent.key: KEY, agent.url: model.url + agent.path})
        result = w.job(f"echo new > notes.txt; echo MARK-OF-THE-JOB > {agent.instructions}", "--judge", "It is new",
                       "--judge", "It is kind", "--reviewer", agent.name, "--timeout", str(PATIENCE - 10), code=1)
    met, missed = result.job["checks"][:2]
    assert met["result"] == "met", met
    assert [missed[key] for key in ["result", "file", "line", "output"]] == ["missed", "notes.txt", 1, "It is curt."]
    # The job's instructions reach the model only within the packet, which is a tool's result.
    assert not any("MARK-OF-THE-JOB" in json.dumps(request) for request in model.requests if not request["results"])
    results = json.dumps([request["results"] for request in model.requests])
    assert "+MARK-OF-THE-JOB" in results and "COULD-NOT-WRITE" in results
    record = [entry["body"] for entry in w.entries() if entry["type"] == "review.finished"][-1]["reviewer"]
    assert record["name"] == agent.name and record["before"] == record["after"]
    assert record["usage"]["input_tokens"] == model.input_tokens > 0
