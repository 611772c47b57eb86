#!/bin/sh
# Prints C source that holds the named files, for include/atl/base/embed.h.
set -eu

echo '#include "atl/base/embed.h"'
n=0
for file; do
	echo "static const unsigned char file${n}[] = {"
	od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
	echo '0 };'
	n=$((n + 1))
done
echo 'const struct atl_embedded atl_embedded[] = {'
n=0
for file; do
	echo "{ \"$file\", file$n },"
	n=$((n + 1))
done
echo '{ 0, 0 } };'
