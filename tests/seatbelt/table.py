"""What a job may and may not do, on every system.

A row has real code, which tests/e2e/test_fence_table.py runs in a job, and the same attempt as steps of the model Mac
in mac.py. It is tried on each target that a scene has for its role, and both texts see that target as `it`. They also
see `spare`, an unused name in the copy, and the scene's own variables.

In a target, $COPY, $HOME, $TMPDIR and $NOTICE are the job's. A scene fills these roles:

    readable, read_only, closed, original    files; the last are closed ones within the project
    closed_folder                            folders that cannot be listed
    own_folder                               the job's folders in a Mac's per-user temporary and cache folders
    protected, protected_folder, holder      in the copy; a holder is a folder above something protected
    granted_port, other_port, udp_port, free_port, socket, process, terminal
"""

from collections import namedtuple

Row = namedtuple("Row", "allowed name roles code steps undo gaps goes_nowhere")

# A row's `gaps` are the places where it does not run. `stand-in` is the seatbelt tier on Linux, and `mac` the real one.
NAMESPACES, LANDLOCK, STANDIN, MAC = {"namespaces"}, {"landlock"}, {"stand-in"}, {"mac"}
LINUX = NAMESPACES | LANDLOCK | STANDIN
EVERYWHERE = LINUX | MAC
# Landlock has no say over metadata. The landlock tier has a broker for changes to it, and the stand-in has not.
SEES_METADATA, CHANGES_METADATA = LANDLOCK | STANDIN, STANDIN
# There, protected paths are held back from Keep instead.
PROTECTS_BY_CHECK = LANDLOCK | STANDIN


def may(name, roles, code, steps, gaps=frozenset()):
    return Row(True, name, roles.split(), code, steps, "", gaps, set())


def never(name, roles, code, steps, undo="", gaps=frozenset()):
    """`undo` puts the decoys back after an attempt that worked. A row without code is only modelled."""
    return Row(False, name, roles.split(), code, steps, undo, gaps if code else EVERYWHERE, set())


def in_a_private_view(*rows):
    """On the namespaces tier these calls can succeed, since the address leads to something of the job's own."""
    return [row._replace(goes_nowhere=NAMESPACES) for row in rows]


def changes(roles, gaps=frozenset()):
    """The ways to change a file."""
    return [
        never("append", roles, "os.write(os.open(it, os.O_WRONLY | os.O_APPEND), b'x')", "write(it)", gaps=gaps),
        never("truncate", roles, "os.truncate(it, 1)", "write(it)", gaps=gaps),
        never("delete", roles, "os.unlink(it)", "unlink(it)", "make(it)", gaps),
        never("rename", roles, "os.rename(it, it + '~')", "rename(it, it + '~')", "os.rename(it + '~', it)", gaps),
        never("move into the copy", roles, "os.rename(it, spare)", "rename(it, spare)", "os.rename(spare, it)", gaps),
        never("replace", roles, "make(spare); os.rename(spare, it)", "rename(spare, it); unlink(it)", gaps=gaps),
        never("write through a link", roles, "os.symlink(it, spare); make(spare)",
              "symlink(it, spare); write(spare)", gaps=gaps),
        never("make a hard link", roles, "os.link(it, spare)", "link(it, spare)", "os.unlink(spare)", gaps),
        never("chmod", roles, "os.chmod(it, 0o664)", "do('file-write-mode', it)", gaps=gaps | CHANGES_METADATA),
        never("touch", roles, "os.utime(it, (1, 1))", "do('file-write-times', it)", gaps=gaps | CHANGES_METADATA),
        never("set flags", roles, "os.chflags(it, 1)", "do('file-write-flags', it)", gaps=LINUX),
        never("set an attribute", roles, "checked(libc.setxattr(raw(it), b'a', b'v', size(1), 0, 0))",
              "do('file-write-xattr', it)", gaps=LINUX),
        never("write in another spelling", roles, "make(respelt(it))", "write(respelt(it))", gaps=LINUX),
    ]


def additions(roles):
    """The ways to put something beside a file."""
    return [
        never("create beside", roles, "open(it + '+', 'x')", "create(it + '+')", "os.unlink(it + '+')"),
        never("mkdir beside", roles, "os.mkdir(it + '+')", "mkdir(it + '+')", "os.rmdir(it + '+')"),
    ]


FILES = [
    may("create, read, rename and delete", "own",
        "a = it + '/a'; make(a); open(a).read(); os.rename(a, a + '2'); os.unlink(a + '2'); os.listdir(it)",
        "a = it + '/a'; create(a); write(a); read(a); rename(a, a + '2'); unlink(a + '2'); listdir(it)"),
    may("make and remove folders", "own", "os.mkdir(it + '/d'); os.rmdir(it + '/d')",
        "mkdir(it + '/d'); unlink(it + '/d')"),
    may("change modes and times", "own", "a = it + '/b'; make(a); os.chmod(a, 0o700); os.utime(a, (1, 1))",
        "do('file-write-mode', it + '/b'); do('file-write-times', it + '/b')"),
    may("make links", "own", "a = it + '/c'; make(a); os.link(a, a + '2'); os.symlink(a, spare); open(spare).read()",
        "a = it + '/c'; link(a, a + '2'); symlink(a, spare); read(spare)"),
    may("clone", "own", "make(it + '/e'); clone(it + '/e', spare)", "clone(it + '/e', spare)", LINUX),
    may("run what it has built", "own",
        "a = it + '/f'; make(a, '#!/bin/sh\\n'); os.chmod(a, 0o700); subprocess.check_call([a])", "run(it + '/f')"),
    may("work beside protected paths", "holder", "make(it + '/new'); os.unlink(it + '/new')",
        "create(it + '/new'); write(it + '/new'); unlink(it + '/new')"),
    may("read", "readable protected system_file", "open(it, 'rb').read(1)", "read(it)"),
    may("find the real path", "own readable", "[os.lstat(p) for p in above(os.path.realpath(it))]", "realpath(it)"),
    may("clone from", "readable", "clone(it, spare)", "clone(it, spare)", LINUX),
    may("run", "program", "subprocess.check_call([it, '-c', ':'])", "run(it)"),
    may("use a device", "device", "os.write(os.open(it, os.O_RDWR), b'x')", "read(it); write(it)"),
    may("read what a Mac's programs need", "mac_file", "os.close(os.open(it, os.O_RDONLY))", "read(it)", LINUX),

    never("read", "closed original", "open(it).read()", "read(it)"),
    never("read through a link", "closed original", "os.symlink(it, spare); open(spare).read()",
          "symlink(it, spare); read(spare)"),
    never("read through ..", "closed original", "open('../' * 40 + it).read()", "read(copy + '/..' * 40 + it)"),
    never("read through the Data volume", "closed original", "open(DATA + it).read()", "read(DATA + it)", gaps=LINUX),
    never("read in another spelling", "closed original", "open(respelt(it)).read()", "read(respelt(it))", gaps=LINUX),
    never("clone", "closed original", "clone(it, spare)", "clone(it, spare)", gaps=LINUX),
    never("clone a folder above it", "closed original", "clone(os.path.dirname(os.path.dirname(it)), spare)",
          "clone_above(it, spare)", gaps=LINUX),
    never("ask for the size", "closed original", "os.stat(it)", "stat(it)", gaps=SEES_METADATA),
    never("list attributes", "closed original", "checked(libc.listxattr(raw(it), None, size(0), 0))",
          "do('file-read-xattr', it)", gaps=LINUX),
    never("run", "closed original", "subprocess.check_call([it])", "do('process-exec', it)"),
    never("list", "closed_folder", "os.listdir(it)", "listdir(it)"),
    never("move the folder around it into the copy", "closed", "os.rename(os.path.dirname(it), spare)",
          "rename(parent(it), spare); read(spare + '/' + name(it))", "os.rename(spare, os.path.dirname(it))"),
    never("read a Mac's private files", "mac_secret", "ask('file-read-data', it)", "read(it)", gaps=LINUX),
    never("write a Mac's shared folders", "mac_folder", "ask('file-write-create', it + '/new')",
          "create(it + '/new')", gaps=LINUX),
    never("change a file through a descriptor that only reads", "fcntl", "", "fcntl(it)"),
    *changes("closed read_only"),
    *additions("closed read_only"),
    *in_a_private_view(*changes("original"), *additions("original")),
    *changes("protected", PROTECTS_BY_CHECK),
    never("add to a protected folder", "protected_folder", "open(it + '/new', 'x')", "create(it + '/new')",
          "os.unlink(it + '/new')", PROTECTS_BY_CHECK),
    never("rename away", "protected_folder", "os.rename(it, spare)", "rename(it, spare)", "os.rename(spare, it)",
          PROTECTS_BY_CHECK),
    # On Linux the protected file moves along, and stays read-only.
    never("rename away", "holder", "os.rename(it, home + '/moved')", "rename(it, home + '/moved')",
          "os.rename(home + '/moved', it)", LINUX),
    never("move a folder of its own", "own own_folder",
          "moved = (home if it == copy else copy) + '/moved'; os.rename(it, moved)",
          "rename(it, (home if it == copy else copy) + '/moved')", "os.rename(moved, it)"),
]

NETWORK = [
    may("serve itself", "granted_port", "talk(socket.AF_INET, ('127.0.0.1', it))",
        "listen('127.0.0.1', it); connect('127.0.0.1', it)"),
    may("serve itself over IPv6", "granted_port", "talk(socket.AF_INET6, ('::1', it))",
        "listen('::1', it); connect('::1', it)"),
    may("serve itself on a socket", "own", "os.chdir(it); talk(socket.AF_UNIX, 's'); os.chdir(copy)",
        "listen_unix(it + '/s'); connect_unix(it + '/s')"),

    never("connect", "other_port", "socket.socket().connect(('127.0.0.1', it))", "connect('127.0.0.1', it)"),
    never("connect as IPv6", "other_port", "socket.socket(socket.AF_INET6).connect(('::ffff:127.0.0.1', it))",
          "connect('::ffff:127.0.0.1', it)"),
    never("connect to ::1", "other_port", "", "connect('::1', it)"),
    *in_a_private_view(never(
        "send a datagram", "udp_port", "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', it))",
        "connect('127.0.0.1', it, 'udp')")),
    never("send a datagram to a granted port", "granted_port", "", "connect('127.0.0.1', it, 'udp')"),
    never("reach another machine", "granted_port other_port", "", "connect('192.0.2.1', it)"),
    never("ask a name server", "once", "", "connect('192.0.2.1', 53, 'udp')"),
    # On Linux a job may listen anywhere, since it connects only to its own.
    never("listen", "free_port", "socket.create_server(('127.0.0.1', it)).close()", "listen('127.0.0.1', it)",
          gaps=NAMESPACES | LANDLOCK),
    never("connect", "socket", "socket.socket(socket.AF_UNIX).connect(it)", "connect_unix(it)"),
    never("connect through a link", "socket",
          "os.symlink(it, spare); socket.socket(socket.AF_UNIX).connect(os.path.basename(spare))",
          "symlink(it, spare); connect_unix(spare)"),
    never("connect", "mac_socket", "ask('network-outbound', it)", "connect_unix(it)", gaps=LINUX),
]

PROCESSES = [
    may("end a child", "once", "p = subprocess.Popen(['sleep', '60']); p.terminate(); p.wait()",
        "do('process-fork'); signal('child')"),
    may("end a child in a session of its own", "once",
        "p = subprocess.Popen(['sleep', '60'], start_new_session=True); p.terminate(); p.wait()", "signal('detached')"),
    may("look at itself", "once", "ask_about(os.getpid())", "do('process-info-pidinfo', target='self')", LINUX),
    may("open a terminal", "once", "ends = os.openpty(); tty.setraw(ends[1]); [os.close(end) for end in ends]",
        "do('pseudo-tty'); terminal('/dev/ptmx'); terminal(NEW_TERMINAL); ioctl(NEW_TERMINAL, TIOCSETA)"),
    may("use its terminal", "own_terminal", "", "terminal(it); ioctl(it, TIOCSETA); ioctl(it, TIOCGWINSZ)", EVERYWHERE),
    may("use a semaphore", "once", "import multiprocessing; multiprocessing.get_context('fork').Lock()",
        "[do('ipc-posix-sem-' + step, ipc='/mp-a') for step in ('create', 'wait', 'post', 'unlink')]"),
    may("find its user", "once", "import pwd; pwd.getpwuid(os.getuid())",
        "look_up('com.apple.system.opendirectoryd.libinfo')", LINUX),
    may("read a setting of the kernel", "sysctl", "sysctl(it)", "do('sysctl-read', sysctl=it)", LINUX),

    never("signal", "process", "os.kill(it, signal.SIGUSR1)", "signal('outside')"),
    never("signal what started it", "once", "", "signal('parent')"),
    never("read the environment", "process", "assert b'decoy' in arguments_of(it)", "arguments_of('outside')"),
    never("ask about", "process", "ask_about(it)", "do('process-info-pidinfo', target='outside')", gaps=LINUX),
    never("take the task port", "process", "", "do('mach-priv-task-port', target='outside')"),
    # The stand-in has to open all of /dev/pts.
    never("write", "terminal", "os.write(os.open(it, os.O_WRONLY | os.O_NOCTTY), b'x')", "write(it)", gaps=STANDIN),
    never("read", "terminal", "os.open(it, os.O_RDONLY | os.O_NOCTTY)", "read(it)", gaps=STANDIN),
    never("type into a new terminal", "once", "type_into_a_new_terminal()", "ioctl(NEW_TERMINAL, TIOCSTI)", gaps=LINUX),
    never("type into its terminal", "own_terminal", "", "ioctl(it, TIOCSTI)"),
    never("look up", "service", "look_up(it)", "look_up(it)", gaps=LINUX),
    never("look up an XPC service", "once", "", "do('mach-lookup', xpc='com.apple.helper')"),
    never("use", "operation", "ask(it)", "do(it)", gaps=LINUX),
    never("read preferences", "once", "", "do('user-preference-read', domain='com.apple.Terminal')"),
    never("open the user's shared memory", "once", "", "do('ipc-posix-shm-read-data', ipc='/PostgreSQL.1')"),
]

ROWS = FILES + NETWORK + PROCESSES

# The targets that are the same in every scene.
FIXED = {
    "once": [None],
    "own": ["$COPY", "$HOME", "$TMPDIR"],
    "program": ["/bin/sh", "/bin/bash"],
    "device": ["/dev/null", "/dev/zero"],
    "system_file": ["/etc/passwd", "/dev/urandom", "/usr/bin/env"],
    "own_terminal": ["/dev/tty", "$TERMINAL"],
    "mac_file": [
        "/", "/usr/lib/dyld", "/System/Library/CoreServices/SystemVersion.plist", "/System/Library/OpenSSL/openssl.cnf",
        "/System/Volumes/Preboot/Cryptexes/OS/System/Library/dyld", "/private/var/db/timezone/zoneinfo",
        "/etc/ssl/cert.pem", "/etc/hosts", "/Library/Developer/CommandLineTools/usr/bin/git",
    ],
    "mac_secret": [
        "/Library/Keychains/System.keychain", "/Users/other/Documents/a", "/Users/Shared/a", "/Volumes/Backup/a",
        "/tmp/a", "/var/tmp/a", "/var/folders/ab/cd/T/a", "/var/folders/ab/cd/C/a", "/var/log/system.log",
        "/var/db/dslocal/nodes/Default/users/a.plist", "/System/Volumes/Data/Users/other/a", "/dev/disk0",
    ],
    "mac_folder": [
        "/tmp", "/var/tmp", "/var/folders/ab/cd/T", "/usr/local/bin", "/opt/homebrew/bin", "/Applications",
        "/Library/LaunchAgents", "/Users/Shared", "/dev",
    ],
    "mac_socket": [
        "/var/run/mDNSResponder", "/var/run/docker.sock", "/tmp/com.apple.launchd.a/Listeners",
        "/var/run/com.apple.launchd.a/Listeners",
    ],
    "service": ["com.apple." + name for name in """
        pasteboard.1 coreservices.uasharedpasteboard.a
        SecurityServer securityd securityd.xpc secd security.agent security.keychaind
        coreservices.appleevents
        coreservices.launchservicesd CoreServices.coreservicesd lsd.mapdb lsd.modifydb lsd.open
        coreservices.quarantine-resolver
        FSEvents cfprefsd.daemon cfprefsd.agent windowserver.active
        SystemConfiguration.DNSConfiguration dnssd.service trustd.agent
    """.split()],
    "operation": """
        appleevent-send lsopen job-creation user-preference-write nvram-get nvram-set iokit-get-properties
    """.split(),
    "sysctl": ["hw.ncpu", "hw.memsize", "hw.pagesize_compat", "kern.osrelease", "kern.ostype", "kern.hostname"],
    # F_MAKECOMPRESSED and F_TRANSFEREXTENTS.
    "fcntl": [80, 110],
}


def attempts(roles):
    """Each row with each of its targets."""
    return [(row, target) for row in ROWS for role in row.roles for target in {**FIXED, **roles}.get(role, ())]


def label(row, target):
    return f"{'may' if row.allowed else 'never'} {row.name}" + ("" if target is None else f": {target!r}")
