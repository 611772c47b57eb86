import functools
import json
import os

import pytest

pytest.register_assert_rewrite("world")

import world  # noqa: E402


@functools.cache
def tier_problem():
    probe = world.World()
    try:
        tiers = json.loads(probe.atl("doctor", "--json", code=None).raw)["tiers"]
    finally:
        probe.close()
    return next(tier["problem"] for tier in tiers if tier["tier"] == world.TIER)


@pytest.fixture
def w():
    """A World. Its jobs run on the tier that ATL_TEST_TIER names."""
    os.umask(0o022)
    if tier_problem():
        world.lacks(f"the {world.TIER} tier ({tier_problem()})")
    made = world.World()
    yield made
    made.close()
