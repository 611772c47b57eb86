"""Changes, and ways to look at them, that the tests of diff, Keep and undo share."""

import subprocess

from world import NOT_UTF8, snapshot

KINDS = ("absent", "file", "empty", "folder", "link")

# The same script makes the start in the project, and the change both in a job and in an unfenced twin.
MAKE = r"""
umask 022
make() {
    rm -rf "$2"
    case $1 in
    file) echo "$3 $2" > "$2" ;;
    empty) mkdir "$2" ;;
    folder) mkdir -p "$2/deep"; echo "$3" > "$2/deep/both"; echo "$3" > "$2/$3" ;;
    link) ln -s "$3-target" "$2" ;;
    esac
}
"""


def matrix(side):
    pairs = [(old, new) for old in KINDS for new in KINDS]
    made = "".join(f"make {new if side == 'new' else old} {old}-to-{new} {side}\n" for old, new in pairs)
    return f"{MAKE}{made}bad=$(printf 'bad{NOT_UTF8}')\n"


START = matrix("old") + r"""
printf 'a\r\nb\r\n' > crlf
printf '\0\1\2\377' > binary
printf '\0gone' > binary-gone
printf 'text\n' > turns-binary
printf 'no newline' > bare
printf 'newline\n' > loses-newline
printf 'emptied\n' > emptied
: > nothing-gone
for name in gains-x loses-x edited-x untouched; do echo "$name" > $name; done
chmod 755 loses-x
for name in 'a b' 'say "hi"' 'back\slash' 'été' -dash 'trailing ' "$(printf 'new\nline')" "$bad"; do
    echo old > "./$name"
done
"""

CHANGE = matrix("new") + r"""
printf 'a\r\nB\r\n' > crlf
printf '\0\1\3\376' > binary
printf '\0new' > binary-new
printf '\0text\n' > turns-binary
printf 'still no newline' > bare
printf 'newline' > loses-newline
: > emptied
: > nothing-new
rm binary-gone nothing-gone
echo more >> edited-x
chmod 755 gains-x edited-x
chmod 644 loses-x
for name in 'a b' 'say "hi"' 'back\slash' 'été' -dash 'trailing ' "$(printf 'new\nline')" "$bad"; do
    echo new > "./$name"
    : > "./empty $name"
    printf '\0' > "./binary $name"
done
"""


def texts(root):
    """The text of every file below root, less git's own."""
    found = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(root)): path.read_text() for path in found if ".git" not in path.parts}


def held(result):
    return {path: entry["held"] for path, entry in result.files.items()}


def kept(result):
    return {path for path, entry in result.files.items() if entry["kept"]}


def refusal(w, *args, **options):
    """Runs a command that must say no. Gives the error's code and the paths in the way."""
    error = w.atl(args[0], "--json", *args[1:], code=1, **options).json["error"]
    return error["code"], {entry["path"] for entry in error.get("paths", [])}


def bodies(w, kind):
    return [entry["body"] for entry in w.entries() if entry["type"] == kind]


def shell(folder, script):
    subprocess.run(["/bin/sh", "-ec", script], cwd=folder, check=True)


def twin_after(w, script):
    """What the script makes of the project when nothing stands between them."""
    twin = w.clone_project("twin")
    shell(twin, script)
    return snapshot(twin)
