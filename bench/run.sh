#!/bin/sh
# Times Orlop beside its peers and prints Markdown tables; see bench/run.sh --help.
# ORLOP_BUILD names the build to measure (default: build/release).
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tests/models/environment.sh"

exec "$python" "$root/bench/benchmark.py" "$@"
