#!/bin/sh
# Installs the Python package as users do, each way into a new environment, and trains with it from
# outside the checkout. The way through git sees only what is committed.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "$root"
tools/setup.sh ccache

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/tmp"

# Each way compiles the same sources in a temporary folder. With the same relative paths, all but
# the first come from the cache.
export TMPDIR="$scratch/tmp" CCACHE_BASEDIR="$scratch" SKBUILD_BUILD_DIR=build/wheel
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_ARGS="${CMAKE_FLAGS-}"
export PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH

python=${PYTHON:-$root/.venv/bin/python}
PYTHON=$python make wheel
cp tests/python/installed_check.py tests/python/typed_program.py "$scratch"
git ls-files bindings/python/orlop > "$scratch/files.txt"
cd "$scratch"
"$python" installed_check.py write

# install NAME PIP_ARGUMENT...
install() {
  name=$1
  shift
  "$python" -m venv --without-pip "$name"
  "$python" -m pip --python "$name/bin/python" install --quiet --no-compile "$@"
}

install wheel "$root"/dist/orlop-*.whl
wheel/bin/python installed_check.py complete self_contained licensed backends
"$python" -m mypy --strict --python-executable wheel/bin/python typed_program.py
wheel/bin/python typed_program.py

# The stub's capitalized names are types, which the extension does not have.
printf '%s\n' 'orlop\._native\.[A-Z]\w*' > only_types.txt
PYTHONPATH=$(echo "$scratch"/wheel/lib/python*/site-packages) \
  "$python" -m mypy.stubtest --allowlist only_types.txt orlop._native

install git "git+file://$root"
git/bin/python installed_check.py complete backends

# As on a machine that has only a compiler.
install sdist "$root"/dist/orlop-*.tar.gz \
  -Ccmake.define.JANSSON_LIBRARY=OFF -Ccmake.define.PCRE2_LIBRARY=OFF
sdist/bin/python installed_check.py bare
