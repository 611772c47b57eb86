#!/bin/sh
# Finds what is missing for building, the demo, the tests or the linters.
#   packages.sh check GROUP...     names it, and fails
#   packages.sh install GROUP...   gets it with the system's package manager
set -eu

# A group, a Debian package, and the test that shows it is there.
needs() {
	cat <<'TABLE'
build build-essential compiler
build pkg-config program pkg-config
build libsodium-dev library libsodium
build libcjson-dev library libcjson
build libgit2-dev library libgit2
build libutf8proc-dev library libutf8proc
build libseccomp-dev library libseccomp
build zlib1g-dev library zlib
demo python3 program /usr/bin/python3
test libcmocka-dev library cmocka
test python3-pytest module pytest
test python3-pytest-xdist module xdist
test git program git
test procps program pgrep
test nodejs program /usr/bin/node
test acl program setfacl
test xfsprogs program /sbin/mkfs.xfs
bench bubblewrap program bwrap
lint clang-format program clang-format
lint clang-tidy program clang-tidy
lint shellcheck program shellcheck
lint flake8 module flake8
lint mypy module mypy
TABLE
}

present() {
	case $1 in
	compiler) echo '#include <stdio.h>' | ${CC:-cc} -E - ;;
	program) command -v "$2" ;;
	library) ${PKG_CONFIG:-pkg-config} --exists "$2" ;;
	module) /usr/bin/python3 -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$2'))" ;;
	esac >/dev/null 2>&1
}

missing() {
	needs | while read -r group package kind name; do
		case " $* " in
		*" $group "*) present "$kind" "$name" </dev/null || printf ' %s' "$package" ;;
		esac
	done
}

action=$1
shift
packages=$(missing "$@")
[ -n "$packages" ] || exit 0

if [ "$action" = check ] || ! command -v apt-get >/dev/null; then
	echo "Missing (by their Debian names):$packages" >&2
	echo "On Debian or Ubuntu, get them with: sudo apt-get install$packages" >&2
	[ "$action" != check ] || echo "Or run 'make demo' or 'make test', which get what they need." >&2
	exit 1
fi

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing with ${sudo:+sudo }apt-get:$packages"
$sudo apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
exec sh "$0" check "$@"
