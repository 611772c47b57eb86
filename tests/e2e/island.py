"""
island.py REPORT COMMAND...: runs the command in a network of its own, which has a mock resolver and a mock site and
leads nowhere else. REPORT gets the names that were looked up and the addresses that were visited.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from sites import Site

OWN, PUBLIC, PRIVATE = "11.0.0.1", "11.0.0.2", "10.0.0.2"
PORT = 8080
# By a name's first part. Each look-up uses up one answer, but for the last.
ANSWERS = {
    "public": [[PUBLIC]], "own": [[OWN]], "private": [[PRIVATE]], "loopback": [["127.0.0.1"]],
    "mixed": [["127.0.0.1", PRIVATE, PUBLIC]], "turncoat": [[PUBLIC], ["127.0.0.1"]],
}
NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
BIND, ALL_PRIVATE = 0x1000, 0x44000
SET_FLAGS, SET_ADDRESS, UP = 0x8914, 0x8916, 1
UNAVAILABLE = 77


def leave_the_machine(folder):
    libc = ctypes.CDLL(None)
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(NEW_MOUNTS | NEW_NETWORK | (NEW_USERS if user else 0)):
        sys.exit(UNAVAILABLE)
    if user:
        for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
            Path("/proc/self", name).write_text(text)
    if libc.mount(None, b"/", None, ALL_PRIVATE, None):
        sys.exit(UNAVAILABLE)
    for name, text in {"resolv.conf": "nameserver 127.0.0.1\n", "nsswitch.conf": "hosts: dns\n"}.items():
        (folder / name).write_text(text)
        assert libc.mount(bytes(folder / name), f"/etc/{name}".encode(), None, BIND, None) == 0
    # That daemon would look names up from outside.
    assert not os.path.isdir("/run/nscd") or libc.mount(b"none", b"/run/nscd", b"tmpfs", 0, None) == 0
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
        # On loopback, an address brings its whole network along.
        for alias, address in {b"lo:1": OWN, b"lo:2": "10.0.0.1"}.items():
            request = struct.pack("16sH2x4s16x", alias, socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(handle, SET_ADDRESS, request)


def resolve(listener, asked):
    while True:
        query, client = listener.recvfrom(512)
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += query[at] + 1
        asked.append(".".join(labels))
        answers = ANSWERS.get(labels[0], [[]]) if query[at + 2] == 1 else [[]]
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        records = b"".join(struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(one) for one in addresses)
        head = query[:2] + struct.pack(">5H", 0x8180, 1, len(addresses), 0, 0)
        listener.sendto(head + query[12:at + 5] + records, client)


def main(report, *command):
    leave_the_machine(Path(report).parent)
    asked = []
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 53))
    threading.Thread(target=resolve, args=[listener, asked], daemon=True).start()
    sites = {address: Site(host=address, port=PORT) for address in [OWN, PUBLIC, PRIVATE, "127.0.0.1"]}
    code = subprocess.run(command).returncode
    visits = {address: site.visits for address, site in sites.items() if site.visits}
    Path(report).write_text(json.dumps({"asked": sorted(set(asked)), "visits": visits}))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
