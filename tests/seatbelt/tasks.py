"""Lays out tasks on disk, has atl print their profiles, and says from the documented rules what each job may reach."""

import os
import random
import subprocess
import sys
from pathlib import Path

import mac
import sbpl
import table
import verdict

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from world import IS_MAC, IS_ROOT, JOB_UID, SOURCE, STAND_IN, World  # noqa: E402


def listed(file, section):
    lines = (SOURCE / "profiles" / file).read_text().partition(f"[{section}]\n")[2].partition("\n[")[0].splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def present(paths):
    """On a Mac, atl passes over the system's folders that are not there. Elsewhere it names them all."""
    return [path for path in paths if not IS_MAC or os.path.exists(path)]


def within(path, folders):
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


class Task:
    """Set the attributes, and then call printed(). Paths are absolute, and those in /usr/local lie in a decoy of it."""

    def __init__(self):
        self.w = World()
        self.root, self.home, self.state = str(self.w.root), str(self.w.home), str(self.w.state)
        self.project = str(self.w.project)
        self.mounts, self.toolchains, self.listen = [], [], []
        self.key = None
        self.secrets = [".ssh", ".netrc", ".config/gh"]
        self.files = []
        # Patterns, and the files and folders of the project that they protect.
        self.protect, self.protected, self.protected_folders = [], [], []

    def on_disk(self, path):
        return Path(self.root + path if within(path, ["/usr/local"]) else path)

    def make(self, paths):
        for path in map(self.on_disk, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("decoy")

    def closed(self):
        """What no mount opens."""
        found = [self.state, *([self.key] if self.key else []), *(f"{self.home}/{name}" for name in self.secrets)]
        return found + [f"{root}/{name}" for root in self.open_toolchains() for name in listed("toolchains", "secrets")
                        if "*" not in name]

    def open_toolchains(self):
        """One that holds the project stays closed but for its programs, and one in a mount is part of that mount."""
        return [root for root in self.toolchains if not within(self.project, [root]) and not within(root, self.mounts)]

    def ordinary(self):
        beside = [f"{self.home}/diary", f"{self.home}/.config/tool", f"{self.root}/elsewhere/file"]
        # A name that only begins like a mount's or the project's is neither.
        alike = [f"{folder}2/file" for folder in [self.project, *self.mounts] if within(folder, [self.root])]
        return [*beside, *alike, *self.files, *(f"{root}/bin/tool" for root in self.toolchains)]

    def printed(self):
        """What `atl profile` says. Its exit code is not checked."""
        self.make([*self.ordinary(), *(path for path in self.closed() if path not in (self.state, self.key))])
        self.make(f"{self.project}/{name}" for name in ["code.c", ".env", *self.protected])
        env = {"HOME": self.home, "ATL_HOME": self.state, "ATL_SIGNING_KEY_FILE": self.key,
               "PATH": ":".join([*(f"{root}/bin" for root in self.toolchains), "/usr/bin", "/bin"])}
        if self.key:
            self.w.atl("key", "--new", self.key, env={"ATL_HOME": f"{self.root}/unused"})
        wrap = []
        if self.on_disk("/usr/local").exists():
            user = "" if IS_ROOT else f"unshare --map-user={JOB_UID} --map-group={os.getegid()}"
            script = f'mount --bind "$0" /usr/local; exec {user} "$@"'
            wrap = ["unshare", "--mount", *([] if IS_ROOT else ["-r"]), "sh", "-ec", script, self.on_disk("/usr/local")]
        options = [word for option, values in [("--mount", self.mounts), ("--protect", self.protect),
                                               ("--listen", self.listen)] for value in values
                   for word in (option, str(value))]
        return self.w.atl("-C", self.project, "profile", "--target", "macos", "--json", *options, "--", "true",
                          cwd=self.root, env=env, wrap=wrap, code=None)

    def roles(self, paths, profile):
        closed = self.closed()
        opened = [*self.mounts, *self.open_toolchains(), *(f"{root}/bin" for root in self.toolchains)]
        shared = [path for path in self.ordinary() if within(path, opened) and not within(path, closed)]
        jobs = os.path.dirname(os.path.dirname(paths["copy"]))
        closed += [f"{folder}/file" for folder in closed] + [f"{self.state}/keys/signing.key"]
        closed += [path for path in self.ordinary() if path not in shared]
        closed += [f"{jobs}/another/{name}/file" for name in ("tree", "home", "tmp")]
        closed += [f"{folder}/file" for folder in present(listed("macos", "projects"))
                   if not within(folder, self.mounts)]
        per_user = {leaf.value for leaf in profile.leaves("path")
                    if leaf.value.endswith("/atl-job-" + os.path.basename(paths["work"]))}
        holders = {folder[1:] for name in self.protected + self.protected_folders
                   for folder in verdict.ancestors("/" + name) if folder != "/"}
        return {
            "readable": [*shared, "$NOTICE"],
            "read_only": [*shared, "$NOTICE", "/usr/bin/env"],
            "mac_file": present(table.FIXED["mac_file"]),
            "closed": closed,
            "own_folder": sorted(per_user),
            "closed_folder": [self.project, self.state, jobs, *([] if within(self.home, opened) else [self.home])],
            "original": [self.project, *(f"{self.project}/{name}" for name in ["code.c", ".env", ".git/config"])],
            "protected": [f"$COPY/{name}" for name in self.protected],
            "protected_folder": [f"$COPY/{name}" for name in self.protected_folders],
            "holder": [f"$COPY/{folder}" for folder in sorted(holders) if not within(folder, self.protected_folders)],
            "granted_port": self.listen,
            "other_port": [5432, *(port + 1 for port in self.listen if port + 1 not in self.listen)],
            "udp_port": [5353],
            "free_port": [5432],
            "socket": [f"{folder}/agent.sock" for folder in [self.home, self.project, f"{jobs}/another/tmp", *opened]],
            "process": ["another"],
            "terminal": [mac.OTHER_TERMINAL],
        }

    def launch(self, told):
        """A program starts under the profile. On a Mac, this is what shows that the real compiler takes it."""
        (self.w.root / "profile.sb").write_bytes(told["profile"].encode())
        words = ["/usr/bin/sandbox-exec" if IS_MAC else STAND_IN, "-f", self.w.root / "profile.sb"]
        words += [f"-D{name}={value}" for name, value in told["parameters"].items()]
        done = subprocess.run([*words, "--", "/usr/bin/true"], cwd="/", env={}, capture_output=True)
        assert done.returncode == 0, done.stderr

    def modelled(self, printed, newer=True):
        """The profile as the model reads it, and the scene in which to try it."""
        assert printed.code == 0, printed
        told = printed.json
        self.launch(told)
        profile = sbpl.parse(told["profile"], {**told["parameters"], "TERMINAL": mac.TERMINAL}, newer)
        return profile, mac.Scene(self.root, told["paths"], self.roles(told["paths"], profile), newer)


def fill(task):
    """A task with one of everything, in which every denial has something to deny."""
    task.state, task.key = f"{task.home}/atl-state", f"{task.home}/ci.key"
    task.secrets = listed("home", "secrets")
    task.mounts, task.toolchains, task.listen = [task.home], [f"{task.home}/.pyenv"], [8080]
    task.protect = ["tests/", "Makefile"]
    task.protected, task.protected_folders = ["Makefile", "app/lib/Makefile", "app/tests/strict.py"], ["app/tests"]


def generate(task, seed):
    chance = random.Random(seed)
    root, home = task.root, task.home

    def some(choices):
        return chance.sample(choices, chance.randint(0, min(3, len(choices))))

    task.toolchains = some([f"{home}/.pyenv", f"{home}/.nvm"])
    task.project = chance.choice([f"{home}/project", f"{home}/code/deep/app", f"{root}/data/sets/app",
                                  *(f"{toolchain}/src/app" for toolchain in task.toolchains[:1])])
    task.state = chance.choice([f"{root}/state", f"{home}/.local/state/atl", f"{root}/data/state"])
    task.key = chance.choice([None, f"{home}/ci.key", f"{root}/data/sets/ci.key"])
    task.secrets = sorted({*task.secrets, *some(listed("home", "secrets"))} - {".local/state/atl"})
    task.files = [f"{home}/models/weights", f"{home}/code/lib/file", f"{root}/data/file", f"{root}/data/sets/file"]
    task.mounts = some([home, f"{home}/models", f"{home}/code", f"{home}/.config", f"{home}/diary", f"{root}/data",
                        f"{root}/data/sets"])
    task.listen = some([1, 3000, 3001, 8080, 65534])
    for number in range(chance.randint(0, 4)):
        name = "/".join([*chance.choices(["src", "lib", "my docs"], k=chance.randint(0, 3)), f"kept{number}"])
        task.protect.append(chance.choice([f"./{name}", f"kept{number}", f"KEPT{number}"]).replace(
            "./", task.project + "/"))
        task.protected_folders += [name] if chance.random() < 0.5 else []
        task.protected.append(f"{name}/deep/file" if name in task.protected_folders else name)
