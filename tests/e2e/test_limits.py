"""Processes, memory, disk and file size. Each limit is passed once, and the same job runs to its end without it."""

import pytest

from world import PYTHON, TIER

LINGER = "import time; time.sleep(float(__import__('os').environ['LINGER']))"


@pytest.mark.parametrize("option, cause, hog", [
    (["--max-memory", "60"], "memory", "held = b'x' * 100_000_000"),
    (["--max-disk", "5"], "disk", "import os; [os.posix_fallocate(os.open(str(n), 66), 0, 2 << 20) for n in range(5)]"),
])
def test_a_watched_limit_ends_the_job(w, option, cause, hog):
    command = ["--", PYTHON, "-c", f"{hog}; {LINGER}"]
    w.atl("run", "--env", "LINGER=0.4", *command)
    job = w.atl("run", "--json", "--env", "LINGER=60", *option, *command, code=124).job
    assert (job["outcome"], job["stopped_by"]) == ("stopped", cause)
    assert next(row["held_by"] for row in job["fence"]["limits"] if row["limit"] == cause) == "watched"


def test_the_number_of_processes_is_limited(w):
    swarm = "for n in $(seq 30); do sleep %s & done; wait; echo all ran"
    assert w.sh(swarm % 0.4).out == "all ran\n"
    job = w.job(swarm % 60, "--max-processes", "10", code=None)
    assert job.code and "all ran" not in job.err
    assert "fork" in job.err if TIER == "namespaces" else job.job["stopped_by"] == "processes"


def test_no_file_grows_past_its_limit(w):
    grow = "truncate -s 3000000 big"
    w.sh(grow)
    w.write({"task.json": '{"command": ["sh", "-c", "%s"], "budget": {"file_mb": 2}}' % grow})
    assert w.atl("run", "task.json", code=None).code == 128 + 25
    assert "whole number" in w.sh("true", "--max-file", "2GB", code=125).err


def test_memory_is_counted_once_and_also_when_it_is_shared(w):
    forks = "import os, time; held = b'x' * 60_000_000; [os.fork() for _ in range(2)]; time.sleep(0.7)"
    w.atl("run", "--max-memory", "150", "--", PYTHON, "-c", forks)
    shared = "import mmap, time; m = mmap.mmap(-1, 99 << 20); [m.write(bytes(2**20)) for _ in range(99)]; time.sleep(9)"
    w.atl("run", "--max-memory", "60", "--", PYTHON, "-c", shared, code=124)


def test_a_job_that_ends_over_its_disk_limit_has_not_succeeded(w):
    assert w.job("fallocate -l 60M big", "--max-disk", "1", code=124).job["stopped_by"] == "disk"
