#!/bin/sh
# usage: wheel.sh [FOLDER]
#
# Writes the Python package's sdist, and a wheel that is built from it, by default to dist/.
# On Linux the wheel carries the libraries that it links, with their licences, so it needs only the
# system's C library. A GPU's back end is the exception: it takes its driver and its libraries from
# the machine, when it is first used.
#
# PYTHON chooses the interpreter.
set -eu
cd "$(dirname "$0")/.."

. tools/environments.sh
. tools/carried.sh

dist=${1:-dist}
tools=$cache/packaging
set -- build
if [ "$(uname)" = Linux ]; then set -- "$@" auditwheel patchelf wheel; fi
if ! has "$tools" "$@"; then
  "${PYTHON:-python3}" -m venv --clear "$tools"
  pip_install "$tools" "$@"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$tools/bin/python" -m build --config-setting cmake.define.ORLOP_PACKAGE=ON --outdir "$scratch" .

mkdir -p "$dist"
rm -f "$dist"/orlop-*.whl "$dist"/orlop-*.tar.gz
mv "$scratch"/orlop-*.tar.gz "$dist"
if [ "$(uname)" = Linux ]; then
  "$tools/bin/wheel" unpack --dest "$scratch/unpacked" "$scratch"/orlop-*.whl
  unpacked=$(echo "$scratch"/unpacked/orlop-*)
  copy_licenses "$unpacked/orlop/_native.abi3.so" "$(echo "$unpacked"/orlop-*.dist-info)/licenses"
  rm "$scratch"/orlop-*.whl

  # auditwheel would copy in all that the back ends link, so they are put back after it has run.
  mkdir "$scratch/backends"
  find "$unpacked/orlop" -name 'liborlop_*.so' -exec mv {} "$scratch/backends" \;
  "$tools/bin/wheel" pack --dest-dir "$scratch" "$unpacked"
  PATH="$tools/bin:$PATH" auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/orlop-*.whl
  "$tools/bin/wheel" unpack --dest "$scratch/whole" "$scratch"/repaired/orlop-*.whl
  whole=$(echo "$scratch"/whole/orlop-*)
  cp -R "$scratch/backends/." "$whole/orlop"
  "$tools/bin/wheel" pack --dest-dir "$dist" "$whole"
else
  mv "$scratch"/orlop-*.whl "$dist"
fi
ls "$dist"/orlop-*
