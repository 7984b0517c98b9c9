#!/bin/sh
# Runs fuzz targets one after another, and then prints what each did. It fails if any found a fault.
#
#   run.sh BUILD [TARGET]...    BUILD is of the preset `fuzz`; with no target, all of them
#
# FUZZ_SECONDS is the time for each: by default 10 minutes, and an hour for `graph`.
# FUZZ_FOLDER keeps each corpus under its target's name, so that runs add up, and beside those the
# seeds, logs and findings.
# In a target's own folder, `dictionary` has its tokens, and `flags` more of libFuzzer's flags. Its
# `seeds.py` makes more seeds, once; delete FUZZ_FOLDER/more-seeds to have them made again.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
programs=$(cd "${1:?usage: run.sh BUILD [TARGET]...}/tests/fuzz" && pwd)
shift
folder=${FUZZ_FOLDER:-${XDG_CACHE_HOME:-$HOME/.cache}/orlop/fuzz}
targets=${*:-$(cd "$programs" && for program in fuzz_*; do echo "${program#fuzz_}"; done)}
for target in $targets; do
  [ -x "$programs/fuzz_$target" ] || { echo "run.sh: there is no target '$target'" >&2; exit 2; }
done

# Some targets write files, and one that has crashed leaves them behind.
TMPDIR=$(mktemp -d)
export TMPDIR UBSAN_OPTIONS="${UBSAN_OPTIONS:-print_stacktrace=1}"
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM

# fuzz TARGET SECONDS
fuzz() {
  name=$1 own=$here/$1
  set -- "$programs/fuzz_$1" -max_total_time="$2" -artifact_prefix="$folder/findings/$1-" \
    -timeout=10 -malloc_limit_mb=256 -print_final_stats=1
  [ ! -f "$own/dictionary" ] || set -- "$@" -dict="$own/dictionary"
  # shellcheck disable=SC2046 # a flag for each word
  [ ! -f "$own/flags" ] || set -- "$@" $(grep -v '^#' "$own/flags")
  set -- "$@" "$folder/$name" "$folder/seeds/$name"
  [ ! -d "$own/regressions" ] || set -- "$@" "$own/regressions"
  [ ! -d "$folder/more-seeds/$name" ] || set -- "$@" "$folder/more-seeds/$name"
  "$@" >"$folder/$name.log" 2>&1
}

make_seeds() {
  "$programs/replay_$1" --write-seeds "$folder/seeds/$1"
  if [ -f "$here/$1/seeds.py" ] && [ ! -d "$folder/more-seeds/$1" ]; then
    "$here/../../.venv/bin/python" "$here/$1/seeds.py" "$folder/more-seeds/$1"
  fi
}

# libFuzzer's lines of progress start with the executions so far.
last_progress() {
  sed -n -e 's/^#\([0-9]*\).* cov: \([0-9]*\) .*/executions=\1 edges=\2/p' \
    -e 's/^stat::number_of_executed_units: */executions=/p' "$1"
}

row() { printf '%-16s %8s %12s %8s %8s  %s\n' "$@" >>"$TMPDIR/summary"; }

row target seconds executions edges corpus finding
status=0
for target in $targets; do
  log=$folder/$target.log
  case $target in graph) seconds=3600 ;; *) seconds=600 ;; esac
  seconds=${FUZZ_SECONDS:-$seconds}
  echo "fuzzing $target for $seconds s; the log is $log"
  mkdir -p "$folder/$target" "$folder/seeds/$target" "$folder/findings"
  make_seeds "$target"

  started=$(date +%s) finding=none executions=0 edges=0
  if ! fuzz "$target" "$seconds"; then
    status=1
    finding=$(sed -n 's/.*Test unit written to //p' "$log" | tail -n 1)
    grep -m 1 -A 25 -E 'ERROR|runtime error|check failed' "$log" || true
  fi
  eval "$(last_progress "$log")"
  row "$target" $(($(date +%s) - started)) "$executions" "$edges" \
    "$(find "$folder/$target" -type f | wc -l)" "${finding:-see the log}"
done
cat "$TMPDIR/summary"
exit $status
