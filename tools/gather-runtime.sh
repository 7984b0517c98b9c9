#!/bin/sh
# usage: gather-runtime.sh BUILD RID
#
# Lays out the native part of the NuGet package in BUILD/nupkg: the library, all that it needs
# beyond the C library, and their licences. They are carried and not linked in, because Debian's
# static libjpeg, libpng and Jansson are not position independent.
set -eu
library=$1/lib/liborlop_carried.so native=$1/nupkg/runtimes/$2/native licenses=$1/nupkg/licenses/$2

fail() { echo "gather-runtime: error: $*" >&2; exit 1; }

# The system's package knows a file by one of several paths, so this asks by its name.
copy_license() {
  file=$(basename "$(readlink -f "$2")")
  if package=$(dpkg-query --search "*/$file" 2>/dev/null); then
    cp "/usr/share/doc/${package%%:*}/copyright" "$licenses/$1.txt" && return
  elif texts=$(rpm --query --licensefiles --file "$2" 2>/dev/null) && [ -n "$texts" ]; then
    cat $texts >"$licenses/$1.txt" && return
  fi
  echo "gather-runtime: no licence was found for $1; add it before you publish the package" >&2
}

[ -f "$library" ] || fail "$library is missing; run 'make build' first"
rm -rf "$native" "$licenses"
mkdir -p "$native" "$licenses"
cp "$library" "$native/liborlop.so"

# Only the build's usual library has a run path to those that are in unusual places.
needed=$(ldd "$1/lib/liborlop.so")
echo "$needed" | sed -n 's/ (0x.*//; s/ => / /p' | while read -r name path; do
  case $name in
    libc.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | *ld-*) continue ;;
  esac
  [ -f "$path" ] || fail "$library needs $name, which was not found"
  cp "$path" "$native/$name"
  copy_license "$name" "$path"
done
