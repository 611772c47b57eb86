"""Builds exports for the tests and runs recordcheck.py on them. It shares no code with the verifier."""

import base64
import ctypes
import ctypes.util
import hashlib
import json
import subprocess
import sys
from pathlib import Path

RECORDCHECK = Path(__file__).resolve().parents[2] / "recordcheck" / "recordcheck.py"
ORIGIN = "atl/" + "5e" * 16
BOM = b"\xef\xbb\xbf"

SODIUM = ctypes.CDLL(ctypes.util.find_library("sodium") or "libsodium.so")
if SODIUM.sodium_init() < 0:
    raise RuntimeError("libsodium did not start")


def sha256(data):
    return hashlib.sha256(data).digest()


def b64(data):
    return base64.b64encode(data).decode()


def merkle_root(leaves):
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256(b"")
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\x01" + merkle_root(leaves[:split]) + merkle_root(leaves[split:]))


class Signer:
    def __init__(self, seed):
        public, self.secret = ctypes.create_string_buffer(32), ctypes.create_string_buffer(64)
        SODIUM.crypto_sign_seed_keypair(public, self.secret, sha256(seed))
        self.public = public.raw

    def sign(self, message):
        signature = ctypes.create_string_buffer(64)
        SODIUM.crypto_sign_detached(signature, None, message, ctypes.c_ulonglong(len(message)), self.secret)
        return signature.raw

    def key_id(self, origin=ORIGIN):
        return sha256(origin.encode() + b"\n\x01" + self.public)[:4]

    def key(self, origin=ORIGIN):
        return "+".join([origin, self.key_id(origin).hex(), b64(b"\x01" + self.public)])


OWNER = Signer(b"owner")
STRANGER = Signer(b"stranger")


def entry(index, **fields):
    members = {
        "salt": sha256(b"%d" % index)[:16].hex(), "seq": index, "ts": "2026-01-02T03:04:05Z",
        "type": "job.opened", "actor": "owner/you", "client": None, "task": "t1", "body": {},
    }
    return json.dumps({**members, **fields}, separators=(",", ":"), ensure_ascii=False).encode()


class Ledger:
    def __init__(self, count=0, origin=ORIGIN, signer=OWNER):
        self.origin, self.signer = origin, signer
        self.lines, self.hashes, self.files = [], [], {}
        self.grow(count)

    def add_raw(self, data):
        prev = self.hashes[-1] if self.hashes else sha256(self.origin.encode())
        marks = sha256(b"marks" + prev)
        digest = sha256(b"\x00" + prev + marks + sha256(data))
        wrapper = f'{{"hash":"{digest.hex()}","marks":"{marks.hex()}","entry":'
        self.lines.append(wrapper.encode() + data + b"}\n")
        self.hashes.append(digest)
        return self

    def add(self, **fields):
        return self.add_raw(entry(len(self.lines), **fields))

    def grow(self, count):
        for _ in range(count):
            self.add()
        return self

    def attach(self, folder, suffix, content):
        name = f"{folder}/{sha256(content).hex()}{suffix}"
        self.files[name] = content
        return name

    def lock_task(self, content=b'{"schema":"atl.task/1","id":"t1"}\n'):
        self.add(type="task.locked", body={"fingerprint": sha256(content).hex()})
        return self.attach("tasks", ".json", content)

    def checkpoint(self, size=None):
        hashes = self.hashes[:size]
        text = f"{self.origin}\n{len(hashes)}\n{b64(merkle_root(hashes))}\n"
        signature = self.signer.key_id(self.origin) + self.signer.sign(text.encode())
        return f"{text}\n\N{EM DASH} {self.origin} {b64(signature)}\n".encode()

    def expect(self, name, seq):
        return f"{name}:{seq}:{self.hashes[seq].hex()}"

    def export(self, folder, size=None):
        files = {
            "ledger.jsonl": b"".join(self.lines),
            "checkpoint": self.checkpoint(size),
            "key": self.signer.key(self.origin).encode() + b"\n",
            **self.files,
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def command(*arguments):
    """Without site packages, so that only the standard library can be imported."""
    return [sys.executable, "-I", "-S", str(RECORDCHECK), *map(str, arguments)]


def run(*arguments, cwd=None):
    """Return the exit status and the output with its lines joined; the output must be plain ASCII."""
    done = subprocess.run(command(*arguments), cwd=cwd, capture_output=True, timeout=60)
    output = done.stdout + done.stderr
    assert b"Traceback" not in output, output
    assert all(byte == 0x0A or 0x20 <= byte < 0x7F for byte in output), output
    assert not (done.stdout if done.returncode == 64 else done.stderr), output
    return done.returncode, " ".join(output.decode().split())


def verdict(status, *arguments, cwd=None):
    """Return the output of a run that must end with this status."""
    found, output = run(*arguments, cwd=cwd)
    assert found == status, f"exit {found}, not {status}: {output}"
    return output
