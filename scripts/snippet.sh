#!/bin/sh
# Prints a page's code in one language, and fails if there is none: snippet.sh LANGUAGE PAGE
exec awk -v opening="\`\`\`$1" '
	/^```/ { inside = $0 == opening; next }
	inside { print; found = 1 }
	END { exit !found }' "$2"
