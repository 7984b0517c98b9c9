#!/bin/sh
# usage: check_dlls.sh OBJDUMP ORLOP_DLL SHIM_DLL HEADER
#
# Checks what a run under Wine would not show.
set -eu
export LC_ALL=C
objdump=$1 orlop=$2 shim=$3 header=$4

# expect WHAT FOUND WANTED
expect() {
  [ "$2" = "$3" ] && return
  printf '%s:\n%s\nbut should be:\n%s\n' "$1" "$2" "$3" >&2
  exit 1
}

imports() { "$objdump" -p "$1" | sed -n 's/.*DLL Name: //p' | sort | xargs; }
exports() { "$objdump" -p "$1" | sed -n '/Name Pointer\] Table/,/^$/s/.*[0-9]\] //p'; }

expect "the library needs" "$(imports "$orlop")" "ADVAPI32.dll KERNEL32.dll msvcrt.dll"
expect "the shim needs" "$(imports "$shim")" "KERNEL32.dll liborlop.dll msvcrt.dll"

declared=$(tr '\n' ' ' <"$header" | grep -o 'ORLOP_API [^(;#]*(' | grep -o 'orlop_[a-z0-9_]*($')
expect "the library exports" "$(exports "$orlop")" "$(echo "$declared" | tr -d '(' | sort)"
expect "the shim's first ordinals are" "$(exports "$shim" | head -n 2 | xargs)" \
  "OrtGetApiBase OrtSessionOptionsAppendExecutionProvider_CPU"

# These fault unless the address is a multiple of 32 or 64, which one on the stack need not be.
moves=$("$objdump" -d --no-show-raw-insn "$orlop" | grep -E 'vmov(ap[sd]|dqa|up[sd]).*%[yz]mm')
expect "its aligned moves of wide vectors are" "$(echo "$moves" | grep -v vmovup | head -n 5)" ""
