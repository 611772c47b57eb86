# What the scripts need to know of this system. They read it from the top of the checkout.
# shellcheck shell=sh disable=SC2034

system=$(uname -s)

if [ "$system" = Darwin ]; then
	# Homebrew has no pytest-xdist, and its Python takes packages only in a virtualenv.
	virtualenv=$PWD/build/python
	python=$virtualenv/bin/python3
else
	python=/usr/bin/python3
fi
