#!/bin/sh
# usage: gather-cross-runtime.sh BUILD SYSROOT RID PACKAGE
#
# Does what gather-runtime.sh does, for a library that was cross-compiled in BUILD against SYSROOT,
# and adds the result to the folder PACKAGE.
set -eu
build=$1 sysroot=$2 rid=$3
native=$4/runtimes/$rid/native licenses=$4/licenses/$rid

rm -rf "$native" "$licenses"
mkdir -p "$native" "$licenses"

case $rid in
  win-*)
    cp "$build/bin/liborlop.dll" "$native"
    cp "$sysroot"/licenses/* "$licenses"
    ;;
  *)
    cp "$build/lib/liborlop_carried.so" "$native/liborlop.so"
    # Those libraries need only each other and the C library, which the sysroot lacks.
    needed=$(readelf --dynamic "$native/liborlop.so")
    for name in $(echo "$needed" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
      case $name in libc.* | libm.* | ld-*) continue ;; esac
      cp "$sysroot"/usr/lib/*/"$name" "$native"
      cp "$sysroot/licenses/$name.txt" "$licenses"
    done
    ;;
esac
