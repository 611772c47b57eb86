import os
import socket
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
pytest.register_assert_rewrite("world")

import world  # noqa: E402


def pytest_configure():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or "ATL_AGENT_PREFIX" not in os.environ:
        raise pytest.UsageError("real agents run only in a loopback-only network namespace: use `make test-agents`")


@pytest.fixture(scope="session")
def shared():
    """One state for many tests, so that each program is hashed and copied once."""
    made = world.World()
    yield made
    made.close()


@pytest.fixture
def w(shared):
    os.umask(0o022)
    made = world.World()
    made.state = shared.state
    made.env.update(ATL_HOME=str(shared.state),
                    PATH=f"{os.environ['ATL_AGENT_PREFIX']}/node_modules/.bin:{os.environ['PATH']}")
    yield made
    made.close()
