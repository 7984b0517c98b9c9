# Sourced by the scripts that run in the peers' environment, once they have set $root.
# It sets $python, and lets that interpreter import the built package and the workloads.

python=${XDG_CACHE_HOME:-$HOME/.cache}/orlop/models/bin/python
ORLOP_BUILD=${ORLOP_BUILD:-$root/build/release}

if [ ! -x "$python" ]; then
  echo "$python is missing: run tools/setup-models.sh" >&2
  exit 1
fi
if [ ! -d "$ORLOP_BUILD/python/orlop" ]; then
  echo "$ORLOP_BUILD has no Python package: build with -DORLOP_PYTHON=ON, or set ORLOP_BUILD" >&2
  exit 1
fi

ORLOP_BUILD=$(cd "$ORLOP_BUILD" && pwd)
export ORLOP_BUILD
export PYTHONPATH="$ORLOP_BUILD/python:$root/tests/models:$root/tests/python"
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
