"""Extended attributes, for which Python has functions only on Linux. Jobs get this file as text."""

import ctypes
import os
import sys


def darwin(function, path, *arguments):
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(os.fsencode(path), *arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def darwin_read(function, path, *name):
    room = ctypes.create_string_buffer(4096)
    length = darwin(function, path, *name, room, ctypes.c_size_t(len(room)), 0, 0)
    return room.raw[:length]


def set_attribute(path, name, value):
    if sys.platform == "darwin":
        darwin("setxattr", path, name.encode(), value, ctypes.c_size_t(len(value)), 0, 0)
    else:
        os.setxattr(path, name, value)


def remove_attribute(path, name):
    if sys.platform == "darwin":
        darwin("removexattr", path, name.encode(), 0)
    else:
        os.removexattr(path, name)


def attributes(path):
    """Names and values, less the note that macOS puts on new files of who made them."""
    if sys.platform != "darwin":
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    names = set(darwin_read("listxattr", path).split(b"\0")) - {b"", b"com.apple.provenance"}
    return {name.decode(): darwin_read("getxattr", path, name) for name in names}
