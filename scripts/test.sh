#!/bin/sh
# Runs every test: test.sh BUILD UNIT-TEST...
set -eu

# Root can make a small volume that clones files, in a mount namespace that ends with the tests.
if [ "$(id -u)" = 0 ] && [ -z "${ATL_TEST_CLONES+set}" ] && unshare --mount true 2>/dev/null; then
	volume=$(mktemp -d)
	trap 'rmdir "$volume"' EXIT
	# shellcheck disable=SC2016 # the inner shell expands these
	ATL_TEST_CLONES=$volume unshare --mount sh -ec '
		image=$(mktemp)
		truncate -s 400M "$image"
		{ /sbin/mkfs.xfs -q "$image" && mount -o loop "$image" "$ATL_TEST_CLONES" &&
			chmod 1777 "$ATL_TEST_CLONES"; } || ATL_TEST_CLONES=
		rm "$image"
		exec sh "$@"' sh "$0" "$@"
	exit
fi

build=$1
shift
export PYTHONDONTWRITEBYTECODE=1

for program; do
	"$program"
done
/usr/bin/python3 -m pytest -q -n 2 tests/recordcheck

# The end-to-end tests run from a copy that anyone can read, wherever the checkout lies.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/build"
cp -R Makefile README.md setup.cfg docs profiles recordcheck scripts tests "$stage"
cp "$build/atl" "$build/atl-testing" "$stage/build"
chmod -R a+rX "$stage"
cd "$stage"

if [ -d tests/seatbelt ]; then
	echo "The model of Seatbelt"
	/usr/bin/python3 -m pytest -q -n 2 tests/seatbelt
fi

# suite TIER PYTEST-ARGUMENT...
suite() {
	tier=$1
	shift
	echo "End to end: $tier tier, as $(id -un)"
	ATL_TEST_TIER=$tier /usr/bin/python3 -m pytest -q -n 4 "$@"
	if [ "$(id -u)" = 0 ]; then
		echo "End to end: $tier tier, as nobody"
		ATL_TEST_TIER=$tier HOME=/nonexistent setpriv --reuid 65534 --regid 65534 --clear-groups \
			/usr/bin/python3 -m pytest -q -n 4 "$@"
	fi
}

suite namespaces tests/e2e
suite landlock tests/e2e
for abi in 3 4 6; do
	echo "With Landlock capped at ABI $abi"
	export ATL_TEST_ABI="$abi"
	suite namespaces tests/e2e/test_fence_*.py
	suite landlock tests/e2e/test_fence_*.py
done
