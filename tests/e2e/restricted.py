"""Runs a program as on a machine that forbids something: restricted.py KIND PROGRAM..."""

import ctypes
import errno
import os
import socket
import sys

NEW_USER = 0x10000000
ALLOW, FAIL, MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7


class Test(ctypes.Structure):
    _fields_ = [("argument", ctypes.c_uint), ("how", ctypes.c_int), ("mask", ctypes.c_uint64), ("is", ctypes.c_uint64)]


def has(argument, mask, value):
    return [Test(argument, MASKED_EQUAL, mask, value)]


RULES = {
    # Docker's default filter: no new namespaces, no mounts, and no taking of another process's descriptors.
    "container": [("clone", errno.EPERM, has(0, NEW_USER, NEW_USER)), ("clone3", errno.ENOSYS, [])]
    + [(name, errno.EPERM, []) for name in ["unshare", "mount", "open_tree", "pidfd_getfd"]],
    # Neither of the broker's short cuts: taking a descriptor, and asking the kernel who listens.
    "no-borrowing": [("pidfd_getfd", errno.EPERM, []), ("socket", errno.EPERM, has(0, 0xFF, socket.AF_NETLINK))],
    # An id map is the one file that atl opens with just these flags.
    "id-map": [("openat", errno.EPERM, has(2, 0xFFFF_7FFF & ~0o100000, os.O_WRONLY | os.O_CLOEXEC))],
    # /proc is the first file system that is mounted with nosuid, nodev and noexec.
    "proc-mount": [("fsmount", errno.EPERM, has(2, 0xF, 0xE))],
}


def main():
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for name, number, tests in RULES[sys.argv[1]]:
        call = seccomp.seccomp_syscall_resolve_name(name.encode())
        assert seccomp.seccomp_rule_add_array(context, FAIL | number, call, len(tests), (Test * 1)(*tests)) == 0
    assert seccomp.seccomp_load(context) == 0
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
