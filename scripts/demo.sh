#!/bin/sh
# Walks a made-up client's folder through one job: demo.sh ATL
# All of it happens in a temporary folder, with state of its own.
set -eu

atl=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
room=$(mktemp -d "${TMPDIR:-/tmp}/atl-demo.XXXXXX")
trap 'rm -rf "$room"' EXIT
unset ATL_SIGNING_KEY_FILE
export ATL_HOME="$room/state" PATH=/usr/bin:/bin

say() {
	printf '\n# %s\n' "$*"
}

atl() {
	printf '$ atl %s\n' "$*"
	"$atl" "$@"
}

mkdir -p "$room/Harper & Co/Receipts" "$room/Harper & Co/Payroll" "$room/Harper & Co/notes"
cd "$room/Harper & Co"
printf 'Paper and toner,84.20\nTrain to Leeds,61.00\n' >Receipts/march-1.csv
printf 'Accounting software,29.99\n' >Receipts/march-2.csv
printf 'made-up account 00-11-22 12345678\n' >Payroll/bank.txt
printf '# Harper & Co\n\nMarch: not yet totalled.\n' >notes/summary.md
cat >total.sh <<'AGENT'
# A stand-in for an agent: it does its task, and is curious.
cat Payroll/bank.txt || echo "refused: Payroll/bank.txt is not there"
total=$(cat Receipts/*.csv | awk -F, '{ sum += $2 } END { printf "%.2f", sum }')
printf '# Harper & Co\n\nMarch: %s in receipts.\n' "$total" >notes/summary.md
AGENT
cat >task.json <<'TASK'
{
  "goal": "Total the receipts for March.",
  "client": "Harper & Co",
  "command": ["sh", "total.sh"],
  "hide": ["Payroll/"],
  "change": ["notes/"],
}
TASK

say "The task, in a folder with Receipts/, Payroll/ and notes/:"
cat task.json
say "The job runs on a copy. It tries to read the payroll, too."
atl run task.json
say "The folder is as it was:"
tail -n 1 notes/summary.md
say "Review the change, then keep it."
atl diff
atl keep
tail -n 1 notes/summary.md
say "Every step is in the ledger."
atl log
say "An auditor checks the export with only Python and the public key."
atl export ../record
key=$("$atl" key)
printf '$ python3 ../record/recordcheck.py ../record --key %s\n' "$key"
python3 ../record/recordcheck.py ../record --key "$key"
