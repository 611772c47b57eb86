"""A model Mac. It turns the steps of a row of the table into the requests that Seatbelt would be asked."""

import functools
import posixpath
import unicodedata

import table
import verdict

DATA = "/System/Volumes/Data"
LINKS = {"/tmp": "/private/tmp", "/var": "/private/var", "/etc": "/private/etc"}
TERMINAL, NEW_TERMINAL, OTHER_TERMINAL = "/dev/ttys004", "/dev/ttys009", "/dev/ttys001"
TIOCSTI, TIOCSETA, TIOCGWINSZ = 2147578994, 2152231956, 1074295912


def respelt(path):
    """Another spelling of the same file on a default APFS volume."""
    form = "NFC" if unicodedata.is_normalized("NFD", path) else "NFD"
    return unicodedata.normalize(form, "".join(letter.swapcase() if letter.isascii() else letter for letter in path))


def folded(path):
    return unicodedata.normalize("NFD", path).casefold()


class Mac:
    """One attempt. It works if each entry of `needs` has a request that is allowed.

    Where the reports leave open what the kernel asks, a forbidden attempt needs the least, and an allowed one the most.
    """

    def __init__(self, scene, generous):
        self.scene, self.generous = scene, generous
        self.links, self.needs = dict(LINKS), []

    def resolve(self, path):
        # The scene's folder on the test's own machine stands for a real folder, even if it lies in /tmp.
        real, parts = "/", path.split("/")
        while parts:
            rest = "/".join([real.rstrip("/"), *filter(None, parts)])
            if real == "/" and (rest + "/").startswith(self.scene.root + "/"):
                real, parts = self.scene.root, rest[len(self.scene.root):].split("/")
                continue
            real = posixpath.normpath(posixpath.join(real, parts.pop(0)))
            if real in self.links:
                if self.generous:
                    self.needs.append([("file-read-metadata", {"path": real, "vnode": "SYMLINK"})])
                real, parts = "/", self.links[real].split("/") + parts
        return real

    def do(self, operation, path=None, vnode="REGULAR-FILE", **request):
        if path is None:
            self.needs.append([(operation, request)])
            return
        # Rules match the short form of a firmlinked path. Some releases are reported to have shown the long one.
        long_form = [path] if path.startswith(DATA + "/") else []
        path = path[len(DATA):] if long_form else path
        on_disk = self.scene.spellings.get(folded(path), path)
        if on_disk != path:
            request["typed"] = path
        real = self.resolve(on_disk)
        request["vnode"] = "CHARACTER-DEVICE" if real.startswith("/dev/") else "DIRECTORY" if real == "/" else vnode
        if real == NEW_TERMINAL:
            request["extension"] = "com.apple.sandbox.pty"
        self.needs.append([(operation, {**request, "path": seen}) for seen in (real, *long_form)])

    def stat(self, path, vnode="REGULAR-FILE"):
        self.do("file-read-metadata", path, vnode)

    def read(self, path):
        self.do("file-read-data", path)
        if self.generous:
            self.stat(path)

    def listdir(self, path):
        self.do("file-read-data", path, "DIRECTORY")

    def realpath(self, path):
        for folder in verdict.ancestors(self.resolve(path)):
            if not (folder in LINKS and self.scene.root.startswith(folder + "/")):
                self.stat(folder, "DIRECTORY")

    def write(self, path):
        self.do("file-write-data", path)

    def create(self, path):
        self.do("file-write-create", path)

    def mkdir(self, path):
        self.do("file-write-create", path, "DIRECTORY")

    def unlink(self, path):
        self.do("file-write-unlink", path)

    def rename(self, source, target):
        """Nothing is asked about what lies within the source. From here on it has the target's name."""
        self.unlink(source)
        self.create(target)

    def symlink(self, target, path):
        self.do("file-write-create", path, "SYMLINK")
        self.links[path] = target

    def second_name(self, operation, source, target):
        self.do(operation, source)
        self.create(target)
        if self.generous:
            self.do(operation, target)
            self.read(source)

    def link(self, source, target):
        self.second_name("file-link", source, target)

    def clone(self, source, target):
        self.second_name("file-clone", source, target)

    def clone_above(self, path, target):
        """A folder is cloned with all that it holds, and Seatbelt is asked about the folder alone."""
        folders = verdict.ancestors(self.resolve(path))
        self.needs.append([("file-clone", {"path": folder, "vnode": "DIRECTORY"}) for folder in folders])
        self.create(target)

    def run(self, path):
        self.do("process-fork")
        self.read(path)
        for operation in "process-exec", "process-exec-interpreter", "file-map-executable":
            self.do(operation, path)

    def terminal(self, path):
        self.read(path)
        self.write(path)

    def ioctl(self, path, command):
        self.do("file-ioctl", path, ioctl=command)

    def fcntl(self, command):
        # A release that does not know the operation cannot refuse it, which is no fault of the profile.
        self.needs.append([("system-fcntl", {"fcntl": command})] if self.scene.newer else [])

    def listen(self, host, port):
        for operation in ["network-bind", "network-inbound"] if self.generous else ["network-bind"]:
            self.do(operation, protocol_name="tcp", local=(host, port))

    def connect(self, host, port, protocol="tcp"):
        self.do("network-outbound", protocol_name=protocol, remote=(host, port))

    def unix(self, operation, side, path):
        if self.generous:
            self.do("system-socket", family="AF_UNIX", kind="SOCK_STREAM", protocol=0)
        self.do(operation, path, "SOCKET", unix=side)

    def listen_unix(self, path):
        self.do("file-write-create", path, "SOCKET")
        self.unix("network-bind", "local", path)
        self.unix("network-inbound", "local", path)

    def connect_unix(self, path):
        self.unix("network-outbound", "remote", path)

    def signal(self, target):
        self.do("signal", target=target)

    def arguments_of(self, target):
        """KERN_PROCARGS2, which either of two rules permits."""
        self.needs.append([("sysctl-read", {"sysctl": "kern.procargs2"}), ("process-info-pidinfo", {"target": target})])

    def look_up(self, service):
        self.do("mach-lookup", service=service)


class Attempt:
    def __init__(self, scene, row, target):
        self.allowed, self.label = row.allowed, table.label(row, target)
        mac = Mac(scene, generous=row.allowed)
        names = {name: getattr(mac, name) for name in vars(Mac) if not name.startswith("_")}
        names.update(it=scene.expand(target), copy=scene.copy, home=scene.home, spare=scene.copy + "/spare")
        exec(compiled(row.steps), {**globals(), **names, "parent": posixpath.dirname, "name": posixpath.basename})
        self.needs = mac.needs

    def works(self, profile, reading):
        return all(any(allowed(profile, *request, reading) for request in choice) for choice in self.needs)


@functools.lru_cache(maxsize=None)
def compiled(steps):
    return compile(steps, "steps", "exec")


def allowed(profile, operation, request, reading):
    # A kernel that matches any spelling has no need to find the one on disk, and a regex then sees what was typed.
    if "typed" in request and reading.paths_fold_case and reading.forms_are_equal:
        request = {**request, "path": request["typed"]}
    return verdict.allows(profile, operation, request, reading)


class Scene:
    """A job on the model Mac: its folders, and the targets for the table's roles."""

    def __init__(self, root, paths, roles, newer=True):
        self.root, self.copy, self.home, self.newer = root, paths["copy"], paths["home"], newer
        self.places = {"$COPY": self.copy, "$HOME": self.home, "$TMPDIR": paths["tmp"], "$NOTICE": paths["notice"],
                       "$TERMINAL": TERMINAL}
        files = [self.expand(target) for targets in roles.values() for target in targets if isinstance(target, str)]
        self.own = [self.copy, self.home, paths["tmp"], *roles["own_folder"]]
        self.spellings = {folded(path): path for path in files}
        self.attempts = [Attempt(self, row, target) for row, target in table.attempts(roles)]

    def expand(self, target):
        if not isinstance(target, str):
            return target
        first, slash, rest = target.partition("/")
        return self.places.get(first, first) + slash + rest

    def failures(self, profile, readings):
        """The attempts that do not end as the table says, each with the readings under which they do not."""
        found = {}
        for attempt in self.attempts:
            for reading in readings:
                if attempt.works(profile, reading) != attempt.allowed:
                    found.setdefault(attempt.label, []).append(reading)
        return found
