#!/bin/sh
# Prints where a tool that Debian lacks is, after getting it from conda-forge if need be.
#   tool.sh program NAME VERSION   the program; one on PATH will do
#   tool.sh folder NAME VERSION    the folder that it is installed in
set -eu

kind=$1 name=$2 version=$3
[ "$kind" != program ] || ! command -v "$name" || exit 0

folder=${XDG_CACHE_HOME:-$HOME/.cache}/atl-tools/$name-$version
if [ ! -e "$folder/.complete" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "This needs $name $version, which micromamba gets from conda-forge, and micromamba is not on PATH." >&2
		[ "$kind" != program ] && or= || or=", or put $name on PATH"
		echo "Install micromamba$or." >&2
		exit 1
	fi
	echo "Installing with micromamba, in $folder: $name $version" >&2
	rm -rf "$folder"
	micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$name=$version" >&2
	touch "$folder/.complete"
fi

if [ "$kind" = program ]; then echo "$folder/bin/$name"; else echo "$folder"; fi
