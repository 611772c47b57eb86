#!/bin/sh
# Checks all code, tests included: lint.sh COMPILER-FLAG...
set -eu

# From the top down. A module includes only those after it.
modules="cli flow audit keep job fence copy change task store ledger base"

echo "clang-format"
find include src tests -name '*.[ch]' -exec clang-format --dry-run --Werror {} +

echo "includes"
above=
for module in $modules; do
	for higher in $above; do
		if grep -rn "#include \"atl/${higher}[./]" "src/$module" include/atl/"$module"* 2>/dev/null | grep .; then
			echo "$module must not include $higher, which stands above it" >&2
			exit 1
		fi
	done
	above="$above $module"
done

echo "flake8, mypy, shellcheck"
/usr/bin/python3 -m flake8 recordcheck tests
/usr/bin/python3 -m mypy --strict --python-version 3.9 --cache-dir=/dev/null recordcheck/recordcheck.py
shellcheck scripts/*.sh .ci/run

echo "clang-tidy"
find src tests -name '*.c' -print0 |
	xargs -0 -P "$(getconf _NPROCESSORS_ONLN)" -I {} clang-tidy --quiet {} -- "$@" -fno-caret-diagnostics
