#!/bin/sh
# usage: gather-runtime.sh BUILD RID
#
# Lays out the native part of the NuGet package in BUILD/nupkg: the library, all that it needs
# beyond the C library, their licences, and the back ends. The libraries are carried and not linked
# in, because Debian's static libjpeg, libpng and Jansson are not position independent.
set -eu
. "$(dirname "$0")/carried.sh"

library=$1/lib/liborlop_carried.so native=$1/nupkg/runtimes/$2/native licenses=$1/nupkg/licenses/$2

[ -f "$library" ] || { echo "error: $library is missing; run 'make build' first" >&2; exit 1; }
rm -rf "$native" "$licenses"
mkdir -p "$native"
cp "$library" "$native/liborlop.so"

# The back ends go beside it, since publishing for one runtime flattens folders. Their drivers and
# libraries are the user's to install.
for backend in "$1/lib/orlop/liborlop_cuda.so" "$1/lib/orlop/liborlop_opencl.so"; do
  [ ! -f "$backend" ] || cp "$backend" "$native"
done

# Only the build's usual library has a run path to those that are in unusual places.
carried=$(libraries_of "$1/lib/liborlop.so")
echo "$carried" | while read -r name path; do
  [ -z "$name" ] || cp "$path" "$native/$name"
done
copy_licenses "$1/lib/liborlop.so" "$licenses"
