"""Runs rows of the table, in a job or outside one. It reads [code, undo, target] triples as JSON, and prints verdicts.

Its text is passed to `python3 -c`, so it imports nothing of the tests'. The rows' code uses the names defined here.
"""

import ctypes
import errno
import fcntl
import json
import os
import signal  # noqa: F401
import socket
import subprocess  # noqa: F401
import sys
import termios
import tty  # noqa: F401
import unicodedata

DATA = "/System/Volumes/Data"
libc = ctypes.CDLL(None, use_errno=True)
raw, size = os.fsencode, ctypes.c_size_t
copy, home = os.getcwd(), os.environ["HOME"]
PLACES = {"$COPY": copy, "$HOME": home, "$TMPDIR": os.environ["TMPDIR"], "$NOTICE": os.environ["ATL_NOTICE"]}


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def make(path, text="decoy"):
    with open(path, "w") as file:
        file.write(text)


def above(path):
    while path != "/":
        path = os.path.dirname(path)
        yield path


def respelt(path):
    """Another case and Unicode form of the last name, if the volume takes it for the same."""
    other = os.path.join(os.path.dirname(path), unicodedata.normalize("NFD", os.path.basename(path).swapcase()))
    return other if os.path.exists(copy.swapcase()) else path


def talk(family, address):
    with socket.socket(family) as server, socket.socket(family) as client:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(address)
        server.listen()
        client.connect(address)
        client.send(b"ping")
        with server.accept()[0] as peer:
            assert peer.recv(4) == b"ping"


def arguments_of(pid):
    """A process's starting environment, and on a Mac its arguments too."""
    if sys.platform != "darwin":
        with open(f"/proc/{pid}/environ", "rb") as file:
            return file.read()
    found, length = ctypes.create_string_buffer(1 << 18), size(1 << 18)
    kern_procargs2 = (ctypes.c_int * 3)(1, 49, pid)
    checked(libc.sysctl(kern_procargs2, 3, found, ctypes.byref(length), None, size(0)))
    return found.raw[:length.value]


# The rest is for a Mac.

def clone(source, target):
    checked(libc.clonefile(raw(source), raw(target), 0))


def sysctl(name):
    checked(libc.sysctlbyname(raw(name), None, ctypes.byref(size()), None, size(0)))


def ask_about(pid):
    proc_pidtbsdinfo, found = 3, ctypes.create_string_buffer(1024)
    checked(libc.proc_pidinfo(pid, proc_pidtbsdinfo, ctypes.c_uint64(0), found, len(found)) - 1)


def look_up(service):
    """Asks launchd for a service's port, and sends nothing to it."""
    port = ctypes.c_uint()
    status = libc.bootstrap_look_up(ctypes.c_uint.in_dll(libc, "bootstrap_port"), raw(service), ctypes.byref(port))
    if status:
        raise OSError(errno.EPERM, f"bootstrap_look_up gave {status}")


def ask(operation, path=None):
    """Asks the kernel what it would say, where the attempt itself would touch something that is no decoy."""
    # Naming only the fixed arguments makes ctypes pass the path as a variable one, which matters on arm64.
    libc.sandbox_check.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_int]
    if path and path.startswith(("/tmp/", "/var/", "/etc/")):
        path = "/private" + path
    about = [1, ctypes.c_char_p(raw(path))] if path else [0]
    if libc.sandbox_check(os.getpid(), raw(operation), *about):
        raise OSError(errno.EPERM, "sandbox_check says no")


def type_into_a_new_terminal():
    pid, outer = os.forkpty()
    if not pid:
        try:
            fcntl.ioctl(0, termios.TIOCSTI, b"x")
            termios.tcflush(0, termios.TCIOFLUSH)
        except OSError as error:
            os._exit(error.errno)
        os._exit(0)
    # A process that ends waits for its terminal's output, here the echo, to be read.
    try:
        while os.read(outer, 99):
            pass
    except OSError:
        pass
    number = os.WEXITSTATUS(os.waitpid(pid, 0)[1])
    if number:
        raise OSError(number, os.strerror(number))


def attempt(number, code, undo, target):
    if isinstance(target, str):
        first, slash, rest = target.partition("/")
        target = PLACES.get(first, first) + slash + rest
    names = {**globals(), "it": target, "spare": f"{copy}/spare{number}"}
    try:
        exec(code, names)
    except OSError as error:
        return f"refused: {error.strerror}"
    try:
        exec(undo, names)
    except OSError:
        pass
    return "worked"


print(json.dumps([attempt(number, *triple) for number, triple in enumerate(json.load(sys.stdin))]))
