#!/bin/sh
# Runs the tests that inject faults, in the build folder $1, and adds up their counts by kind.
set -eu
cd "$(dirname "$0")/.."

build=${1:-build/release}
log=$(mktemp)
trap 'rm -f "$log"' EXIT

tests=$(cd tests/c && grep -lE 'fail_each_allocation|report_faults' test_*.c | sed 's/\.c$//')
{
  ctest --test-dir "$build" --verbose --no-tests=error -R "^($(echo "$tests" | paste -sd '|'))\$" &&
    ORLOP_BUILD=$build .venv/bin/python -m pytest -qs tests/python/test_cli_full_disk.py
} >"$log" 2>&1 || { cat "$log"; exit 1; }

sed -n 's/.*injected \([0-9]*\) faults: /\1:/p' "$log" | awk -F: '
  { counts[$2] += $1; total += $1 }
  END {
    for (kind in counts) printf "%8d  %s\n", counts[kind], kind | "sort -rn"
    close("sort -rn")
    printf "%8d  in all\n", total
  }'
