"""Leads a terminal's session as a login shell would: leader.py DESCRIPTOR

For each line of JSON it runs a program in the foreground, and prints its id and then its exit code. It outlives them,
since macOS takes a terminal away from everyone when the leader ends.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios

terminal = int(sys.argv[1])


def take_foreground():
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(terminal, os.getpid())
    signal.signal(signal.SIGTTOU, signal.SIG_DFL)


fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
for order in map(json.loads, sys.stdin):
    program = subprocess.Popen(order["words"], env=order["env"], preexec_fn=take_foreground,
                               stdin=terminal, stdout=terminal, stderr=terminal)
    print(program.pid, flush=True)
    print(program.wait(), flush=True)
