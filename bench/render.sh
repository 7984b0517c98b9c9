#!/bin/sh
# Rewrites the tables and the chart of docs/performance.md; see bench/render.sh --help.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tests/models/environment.sh"

exec "$python" "$root/bench/render.py" "$@"
