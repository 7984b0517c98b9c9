#!/bin/sh
# Tests whole networks against ONNX Runtime and PyTorch.
#
# usage: tests/models/run.sh [--quick] [pytest's options]
#   --quick        run the share that CI runs
#   ORLOP_BUILD    the build to test (default: build/release)
#   FASHION_MNIST  the folder of Fashion-MNIST's four files (default: where Debian installs them)
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
. "$root/tests/models/environment.sh"

if [ "${1-}" = --quick ]; then
  shift
  set -- -m quick "$@"
fi
exec "$python" -m pytest "$root/tests/models" "$@"
