#!/bin/sh
# Runs the .NET SDK's `dotnet`: the system's if it has an SDK, or else conda-forge's, which is first
# installed outside the checkout.
set -eu
. "$(dirname "$0")/environments.sh"

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
export DOTNET_CLI_USE_MSBUILD_SERVER=0 MSBUILDDISABLENODEREUSE=1

if [ -n "$(dotnet --list-sdks 2>/dev/null)" ]; then exec dotnet "$@"; fi

sdk=$cache/dotnet
if [ ! -x "$sdk/lib/dotnet/dotnet" ] && ! conda_create "$sdk" dotnet-sdk >&2; then
  echo "Install the .NET SDK, version 10 or later, or a conda client to fetch it with." >&2
  exit 127
fi
export DOTNET_ROOT="$sdk/lib/dotnet"
exec "$DOTNET_ROOT/dotnet" "$@"
