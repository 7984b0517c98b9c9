#!/bin/sh
# usage: with-wine.sh COMMAND...
#
# Runs a command that starts Windows programs, with a prefix of the project's own in build/wine. One
# server serves them all, since starting it takes longer than most tests do.
set -eu
build=$(cd "$(dirname "$0")/.." && pwd)/build

export WINEPREFIX="$build/wine" WINEDEBUG="${WINEDEBUG:--all}"
export WINEDLLOVERRIDES="winemenubuilder.exe,winedbg.exe="
export LC_ALL=C.UTF-8 # Wine names files in the locale's encoding
unset DISPLAY WAYLAND_DISPLAY

mkdir -p "$WINEPREFIX"
wineserver --persistent
trap 'wineserver --kill' EXIT

# Windows' services would keep a test's output open if it were the one to start them.
WINEDLLOVERRIDES="$WINEDLLOVERRIDES;mscoree,mshtml=" wine cmd /c exit >"$build/wine.log" 2>&1 ||
  { cat "$build/wine.log" >&2; exit 1; }
"$@"
