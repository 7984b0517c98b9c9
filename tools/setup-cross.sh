#!/bin/sh
# usage: setup-cross.sh aarch64|windows
#
# Fills build/sysroot-TARGET with the libraries that Orlop and its tests link there, unless this
# script has done so already. All are Debian's: its arm64 packages, or for Windows its MinGW zlib and
# its sources, built into static libraries. tools/setup.sh runs this once the compilers are there.
set -eu
cd "$(dirname "$0")/.."

root=$PWD target=$1
sysroot=$root/build/sysroot-$target

say() { echo "setup: $*"; }

# With package lists of its own, so that the system gains no second architecture and no sources.
own_apt() {
  apt-get -qq -o Dir::Cache="$scratch" -o Dir::State::Lists="$scratch/lists" \
    -o Dir::State::status=/dev/null "$@"
}

# update APT...
update() { "$@" update || say "some package lists could not be updated; going on"; }

arm64_apt() { own_apt -o APT::Architecture=arm64 -o APT::Architectures=arm64 "$@"; }
source_apt() { own_apt -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$scratch/parts" "$@"; }

fill_aarch64() {
  update arm64_apt
  arm64_apt download libcmocka0 libcmocka-dev libjansson4 libjansson-dev zlib1g zlib1g-dev \
    libminizip1 libminizip-dev libutf8proc2 libutf8proc-dev libpcre2-8-0 libpcre2-dev \
    libjpeg62-turbo libjpeg62-turbo-dev libpng16-16 libpng-dev
  for package in *.deb; do
    dpkg-deb --extract "$package" files
    for library in $(dpkg-deb --fsys-tarfile "$package" | tar -t | grep -o '[^/]*\.so\.[0-9]*$'); do
      keep_license "files/usr/share/doc/${package%%_*}/copyright" "$library"
    done
  done

  # zlib lies in /lib, and its link there is absolute.
  libraries=files/usr/lib/aarch64-linux-gnu
  [ ! -d files/lib/aarch64-linux-gnu ] || mv files/lib/aarch64-linux-gnu/* $libraries
  ln -sf libz.so.1 $libraries/libz.so
}

# keep_license FILE LIBRARY, for the NuGet package.
keep_license() {
  mkdir -p files/licenses
  cp "$1" "files/licenses/$2.txt"
}

# build_with_cmake SOURCE TARGET FLAGS...
build_with_cmake() {
  folder=$1 goal=$2
  shift 2
  cmake -S "$folder" -B "$folder/out" -G Ninja -DCMAKE_BUILD_TYPE=Release "$@" \
    --toolchain "$root/cmake/x86_64-w64-mingw32.cmake" >log 2>&1 &&
    cmake --build "$folder/out" --target "$goal" >>log 2>&1 || { cat log >&2; exit 1; }
}

fill_windows() {
  mkdir -p parts files/usr/include/minizip files/usr/lib/pkgconfig
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ ! -f "$list" ] || sed -E 's/^deb (.*)/&\ndeb-src \1/; s/^Types:.*/Types: deb deb-src/' \
      "$list" >"parts/${list##*/}"
  done
  update source_apt
  source_apt download libz-mingw-w64-dev
  source_apt source cmocka jansson minizip >/dev/null 2>log || { cat log >&2; exit 1; }
  include=files/usr/include libraries=files/usr/lib mingw=x86_64-w64-mingw32

  dpkg-deb --extract libz-mingw-w64-dev_*.deb zlib
  cp zlib/usr/$mingw/include/*.h $include
  cp zlib/usr/$mingw/lib/libz.a $libraries
  keep_license zlib/usr/share/doc/libz-mingw-w64-dev/copyright zlib

  $mingw-gcc-win32 -O2 -w -DNOCRYPT -I$include -c minizip-*/ioapi.c minizip-*/unzip.c minizip-*/zip.c
  $mingw-ar rcs $libraries/libminizip.a ioapi.o unzip.o zip.o
  cp minizip-*/ioapi.h minizip-*/unzip.h minizip-*/zip.h $include/minizip
  keep_license minizip-*/debian/copyright minizip

  build_with_cmake jansson-*/ jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_WITHOUT_TESTS=ON
  cp jansson-*/out/include/*.h $include
  cp jansson-*/out/lib/libjansson.a $libraries
  keep_license jansson-*/debian/copyright jansson

  build_with_cmake cmocka-*/ cmocka-static -DWITH_STATIC_LIB=ON -DWITH_EXAMPLES=OFF
  cp cmocka-*/include/cmocka.h $include
  cp cmocka-*/out/src/libcmocka-static.a $libraries/libcmocka.a
  printf '%s\n' "Name: cmocka" "Description: cmocka" "Version: 1" "Cflags: -I/usr/include" \
    "Libs: -L/usr/lib -lcmocka" >$libraries/pkgconfig/cmocka.pc

  # The DLL also holds parts of MinGW's C library.
  keep_license /usr/share/doc/mingw-w64-x86-64-dev/copyright mingw-w64
}

case $target in aarch64 | windows) ;; *) say "unknown target '$target'" >&2; exit 2 ;; esac
! cmp -s tools/setup-cross.sh "$sysroot/made-by.sh" || exit 0
if ! command -v apt-get >/dev/null; then
  [ ! -d "$sysroot" ] || exit 0
  say "put the libraries for $target into $sysroot, laid out as tools/setup-cross.sh does" >&2
  exit 1
fi

say "putting the libraries for $target into build/sysroot-$target"
mkdir -p build
scratch=$(mktemp -d "$sysroot.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial
"fill_$target"
cp "$root/tools/setup-cross.sh" files/made-by.sh
rm -rf "$sysroot"
mv files "$sysroot"
