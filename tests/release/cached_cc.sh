#!/bin/sh
# usage: cached_cc.sh COMPILER ARGUMENT... SOURCE
#
# A compiler launcher for a copy of Orlop's sources, such as a clone or an unpacked sdist. ccache
# knows a file by its path, so where the copy is the same as this checkout, this compiles the
# checkout's file instead, which an earlier build has left in the cache.
checkout=${0%/tests/release/*}

for source; do :; done
copy=$source
while [ -n "$copy" ] && [ ! -f "$copy/include/orlop.h" ]; do
  case $copy in */*) copy=${copy%/*} ;; *) copy="" ;; esac
done

# The answer is kept in the build folder.
has_the_same_headers() {
  [ ! -e headers-differ ] || return 1
  [ ! -e headers-match ] || return 0
  for folder in include src bindings/python/native; do
    if ! diff -rq -x '*.c' "$copy/$folder" "$checkout/$folder" >/dev/null; then
      : >headers-differ
      return 1
    fi
  done
  : >headers-match
}

if [ -n "$copy" ] && cmp -s "$source" "$checkout${source#"$copy"}" && has_the_same_headers; then
  for argument; do
    shift
    case $argument in
      "$copy"/*) argument=$checkout${argument#"$copy"} ;;
      "-I$copy"/*) argument=-I$checkout${argument#"-I$copy"} ;;
    esac
    set -- "$@" "$argument"
  done
fi
exec ccache "$@"
