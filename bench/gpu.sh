#!/bin/sh
# Times Orlop on a device beside PyTorch; see bench/gpu.sh opencl --help.
# ORLOP_BUILD names the build to measure (default: build/release).
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tests/models/environment.sh"

# The usual environment's PyTorch is built without CUDA.
case ${1-} in
  cuda*)
    "$ORLOP_BUILD/bin/orlop" devices >&2
    "$python" -c 'import orlop, sys; orlop.Device(sys.argv[1])' "$1" 2>/dev/null || exit 1
    . "$root/tools/environments.sh"
    install_cuda_pytorch >&2
    python=$cuda_pytorch/bin/python
    ;;
esac

exec "$python" "$root/bench/gpu.py" "$@"
