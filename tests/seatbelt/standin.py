#!/usr/bin/python3 -IBS
"""Stands in for /usr/bin/sandbox-exec on Linux, so that the code which both systems share runs under a real profile.

    standin.py -f FILE [-D KEY=VALUE]... -- COMMAND...

The model judges the profile, and Landlock imitates it: reading, writing, executing, ports, socket paths and signals.
This is no fence. It does not imitate rules on metadata, denials within a writable folder, or a port's host. A folder
that holds something closed cannot be listed. /proc, /dev/pts and /dev/shm are open, since Linux programs need them.

In place of the Mach name atl.job.HEX, the job's processes have the first seven digits of HEX as their RLIMIT_LOCKS.
"""

import _signal
import ctypes
import os
import resource
import stat
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

import sbpl  # noqa: E402
import verdict  # noqa: E402

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE = (1 << bit for bit in range(6))
MAKE_DIR, MAKE_FILE, MAKE_SOCKET, MAKE_PIPE, MAKE_LINK = (1 << bit for bit in (7, 8, 9, 10, 12))
REFER, TRUNCATE, IOCTL, CONNECT = (1 << bit for bit in range(13, 17))
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL | CONNECT
READING = EXECUTE | READ_FILE | READ_DIR
DEVICE = READ_FILE | WRITE_FILE | TRUNCATE | IOCTL

# Landlock's rights, and the operations that a profile has to allow for them.
RIGHTS = [
    (READ_FILE | READ_DIR, ["file-read-data"]),
    (EXECUTE, ["file-read-data", "process-exec"]),
    (WRITE_FILE | TRUNCATE | IOCTL, ["file-write-data"]),
    (MAKE_DIR | MAKE_FILE | MAKE_PIPE | MAKE_LINK | REFER, ["file-write-create"]),
    (REMOVE_DIR | REMOVE_FILE, ["file-write-unlink"]),
    (MAKE_SOCKET, ["file-write-create", "network-bind"]),
    (CONNECT, ["network-outbound"]),
]
# The right, the Landlock ABI that brought it, and the request that it stands for.
PORT_RIGHTS = [
    (1, 4, "tcp", "network-bind", "local"),
    (2, 4, "tcp", "network-outbound", "remote"),
    (4, 10, "udp", "network-bind", "local"),
    (8, 10, "udp", "network-outbound", "remote"),
]
SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS = 1, 2
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PR_SET_NO_NEW_PRIVS = 38
RLIMIT_LOCKS = 10
MARK = "atl.job."
NO_MARK = 1 << 28
UNNAMED = "\x01"  # A name that no profile can hold.

libc = ctypes.CDLL(None, use_errno=True)


def fail(status, message):
    os.write(2, f"sandbox-exec: {message}\n".encode(errors="backslashreplace"))
    os._exit(status)


def call(function, *arguments):
    result = function(*(ctypes.c_long(word) if isinstance(word, int) else word for word in arguments))
    if result < 0:
        fail(71, f"sandbox_apply: {os.strerror(ctypes.get_errno())}")
    return result


def packed(*numbers):
    return b"".join(number.to_bytes(8, sys.byteorder) for number in numbers)


class Imitation:
    def __init__(self, profile):
        self.profile = profile
        self.reading = verdict.Reading()
        self.abi = call(libc.syscall, CREATE_RULESET, 0, 0, 1)
        self.handled = (1 << (17 if self.abi >= 9 else 16 if self.abi >= 5 else 12 + min(self.abi, 3))) - 1
        self.known = {}
        # For each folder, the paths within it at which the verdict can change.
        self.within = {}
        for rule in profile.rules:
            if rule.filter and (rule.allows or not rule.operations.isdisjoint(verdict.lineage("file-read-data"))):
                for leaf in rule.filter.leaves():
                    if leaf.subject == "path" and leaf.how in ("equal", "subpath") and leaf.value.startswith("/"):
                        for folder in verdict.ancestors(leaf.value):
                            self.within.setdefault(folder, set()).add(leaf.value)

    def allows(self, operation, **request):
        return verdict.allows(self.profile, operation, request, self.reading)

    def rights(self, path, wanted=~0):
        if (path, wanted) not in self.known:
            self.known[path, wanted] = sum(
                rights for rights, operations in RIGHTS if rights & wanted and all(
                    self.allows(name, path=path, vnode="REGULAR-FILE", unix="local" if "bind" in name else "remote")
                    for name in operations))
        return self.known[path, wanted]

    def grant(self, path, rights):
        try:
            fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        rights &= self.handled & (~0 if stat.S_ISDIR(os.fstat(fd).st_mode) else FOR_FILES)
        if rights:
            call(libc.syscall, ADD_RULE, self.ruleset, 1, packed(rights, fd), 0)
        os.close(fd)

    def walk(self, path, granted):
        """Landlock cannot subtract, so a readable folder that holds something closed is granted piece by piece."""
        try:
            mode = os.lstat(path).st_mode
        except OSError:
            return
        if not stat.S_ISDIR(mode):
            # As on a Mac, a rule that names a link says nothing of where it leads.
            if not stat.S_ISLNK(mode):
                self.grant(path, self.rights(path) & ~granted)
            return
        stem = path.rstrip("/") + "/"
        named = self.within.get(path, ())
        whole = usual = self.rights(stem + UNNAMED)
        for inner in named if usual & ~granted & READING else ():
            whole &= ~READING | (self.rights(inner, READING) & self.rights(f"{inner}/{UNNAMED}", READING))
        self.grant(path, whole & ~granted)
        names = {inner[len(stem):].partition("/")[0] for inner in named}
        if usual & ~whole & ~granted and os.access(path, os.R_OK):
            names.update(os.listdir(path))
        for name in names - {"", ".", ".."}:
            self.walk(stem + name, granted | whole)

    def ports(self):
        """The rights that have to be handled, and those of them that each port gets."""
        named = {leaf.value[2] for side in ("local", "remote") for leaf in self.profile.leaves(side)} - {None}
        handled, granted = 0, dict.fromkeys(named, 0)
        for right, abi, protocol, operation, side in PORT_RIGHTS:
            open_ports = {port for port in (0, *named)
                          if self.allows(operation, protocol_name=protocol, **{side: ("127.0.0.1", port)})}
            if self.abi >= abi and 0 not in open_ports:
                handled |= right
                for port in open_ports:
                    granted[port] |= right
        return handled, granted

    def apply(self):
        network, ports = self.ports()
        scopes = SCOPE_ABSTRACT_SOCKETS | (0 if self.allows("signal", target="outside") else SCOPE_SIGNALS)
        attributes = packed(self.handled, network, scopes if self.abi >= 6 else 0)
        self.ruleset = call(libc.syscall, CREATE_RULESET, attributes, len(attributes), 0)
        for port, rights in ports.items():
            if rights:
                call(libc.syscall, ADD_RULE, self.ruleset, 2, packed(rights, port), 0)
        self.walk("/", 0)
        self.grant("/proc", READ_FILE | READ_DIR)
        if self.allows("pseudo-tty"):
            self.grant("/dev/pts", DEVICE)
        self.grant("/dev/shm", READ_FILE | WRITE_FILE | TRUNCATE | MAKE_FILE | REMOVE_FILE)
        call(libc.prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        call(libc.syscall, RESTRICT_SELF, self.ruleset, 0)
        os.close(self.ruleset)

    def mark(self):
        for leaf in self.profile.leaves("service"):
            digits = leaf.value[len(MARK):]
            if leaf.value.startswith(MARK) and self.allows("mach-lookup", service=leaf.value):
                if len(digits) >= 7 and not digits.strip("0123456789abcdef"):
                    return int(digits[:7], 16)
        return NO_MARK


def read_arguments(words):
    file, parameters = None, {}
    while words and words[0].startswith("-"):
        option = words.pop(0)
        if option == "--":
            break
        value = option[2:] or (words.pop(0) if words else "")
        if option[:2] == "-f":
            file = value
        elif option[:2] == "-D" and "=" in value:
            parameters.update([value.split("=", 1)])
        else:
            fail(64, f"illegal option {option}")
    if not file or not words:
        fail(64, "usage: sandbox-exec -f FILE [-D KEY=VALUE]... [--] COMMAND...")
    return file, parameters, words


def main():
    file, parameters, command = read_arguments(sys.argv[1:])
    try:
        with open(file, "rb") as source:
            imitation = Imitation(sbpl.parse(source.read().decode(errors="surrogateescape"), parameters))
    except (OSError, sbpl.Rejected) as error:
        fail(65, f"{file}: {error}")
    if resource.getrlimit(RLIMIT_LOCKS)[1] != resource.RLIM_INFINITY:
        fail(71, "sandbox_apply: Operation not permitted")
    # Python has added a locale to its own environment, and ignores two signals.
    with open("/proc/self/environ", "rb") as source:
        environment = dict(entry.split(b"=", 1) for entry in source.read().split(b"\0") if b"=" in entry)
    for number in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(number, _signal.SIG_DFL)
    resource.setrlimit(RLIMIT_LOCKS, (imitation.mark(),) * 2)
    imitation.apply()
    try:
        (os.execve if "/" in command[0] else os.execvpe)(command[0], command, environment)
    except OSError as error:
        fail(71, f"execvp() of '{command[0]}' failed: {error.strerror}")


if __name__ == "__main__":
    main()
