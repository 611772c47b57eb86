#!/bin/sh
# Runs the real agent programs under atl, against a scripted model: sh scripts/test-agents.sh BUILD [PYTEST-ARGUMENT...]
# They get an empty environment, a made-up key, and a network that is nothing but its own loopback.
set -eu
cd "$(dirname "$0")/.."
# shellcheck source=scripts/system.sh
. scripts/system.sh

if [ "$(uname -s)" != Linux ]; then
	echo "make test-agents needs Linux, for a network namespace." >&2
	exit 1
fi
if ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
	echo "make test-agents needs Node 20 or later on PATH, for Gemini CLI." >&2
	exit 1
fi
build=$1
shift

# Under root a job runs as another user, who has to be able to read the programs.
cache=${XDG_CACHE_HOME:-$HOME/.cache}
[ "$(id -u)" != 0 ] || cache=/var/cache
prefix=${ATL_AGENT_PREFIX:-$cache/atl-agents}
packages=$(grep -v '^#' tests/agents/versions)
if [ -z "${ATL_AGENT_PREFIX:-}" ] && [ "$packages" != "$(cat "$prefix/installed" 2>/dev/null)" ]; then
	echo "Installing the agents into $prefix..."
	umask 022
	mkdir -p "$prefix"
	# shellcheck disable=SC2086
	npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --save-exact --loglevel error $packages
	echo "$packages" > "$prefix/installed"
fi

# Without root, the right to set the loopback up is given up again before the tests start.
enter="unshare --net" leave=
if [ "$(id -u)" != 0 ]; then
	enter="unshare --map-current-user --keep-caps --net" leave="setpriv --inh-caps=-all --ambient-caps=-all"
fi
# shellcheck disable=SC2086
exec env -i PATH="$(dirname "$(command -v node)"):/usr/bin:/bin" LANG=C.UTF-8 CI="${CI:-}" ATL_TEST_BUILD="$build" \
	ATL_AGENT_PREFIX="$prefix" $enter "$python" tests/agents/loopback.py $leave \
	"$python" -B -m pytest -q -p no:cacheprovider -n2 --dist loadgroup --tb=short tests/agents "$@"
