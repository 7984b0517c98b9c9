#!/bin/sh
# Installs what is missing for each group named, and does nothing when nothing is.
#
#   library  a C compiler, CMake, Ninja and the libraries that Orlop links
#   python   Python, with venv and its headers
#   tests    cmocka, Python, .venv with tools/requirements.txt, and ONNX's PyTorch test suites
#   cli      Open MPI, the shells, man and locales, which the tests of the command line and logs use
#   opencl   OpenCL's headers, CLBlast, and PoCL, which runs the GPU kernels on the CPU
#   data     Fashion-MNIST, unless DATA names another folder
#   lint     clang-tidy
#   ccache   for checks that build the same sources several times
#   aarch64  a compiler and an emulator for AArch64, and its libraries in build/sysroot-aarch64
#   windows  MinGW, and its libraries in build/sysroot-windows
#   wine     Wine, which runs the tests for Windows
#   deb      what CPack needs to make a Debian package
#   fresh    debootstrap
#   fuzz     Clang, with libFuzzer and the sanitizers
#   simde    SIMDe, which emulates AVX-512
#
# It uses apt-get on Debian and Ubuntu. Elsewhere it names what to install.
# PYTHON chooses the interpreter that .venv is made from.
set -eu
cd "$(dirname "$0")/.."

debian_data=/usr/share/datasets/fashion-mnist
packages=""
descriptions=""

say() { echo "setup: $*"; }
fail() { say "$@" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
wanted() { case " $groups " in *" $1 "*) true ;; *) false ;; esac; }

# need PACKAGE DESCRIPTION TEST...: notes the Debian package as missing unless the test passes.
need() {
  package=$1 description=$2
  shift 2
  "$@" >/dev/null 2>&1 && return
  packages="$packages $package"
  descriptions="$descriptions
  $description"
}

# has_header HEADER COMPILER...
has_header() {
  header=$1
  shift
  echo "#include <$header>" | "$@" -fsyntax-only -x c -
}

has_libfuzzer() {
  echo "int LLVMFuzzerTestOneInput(void) { return 0; }" |
    clang -fsanitize=fuzzer,address -x c - -o /dev/null
}

python_has_headers() {
  "$python" -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))'
}

is_recent_python() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

find_python() {
  for candidate in .venv/bin/python ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
    if is_recent_python "$candidate"; then echo "$candidate"; return; fi
  done
  echo "${PYTHON:-python3}"
}

need_python() {
  python=$(find_python)
  need python3-venv "Python 3.11 or later, with venv" "$python" -c "import ensurepip"
  need python3-dev "Python's headers" python_has_headers
}

install_packages() {
  [ -n "$packages" ] || return 0
  have apt-get || fail "install these with your package manager, then try again:$descriptions"
  sudo=""
  if [ "$(id -u)" != 0 ]; then
    have sudo || fail "run this as root, then try again: apt-get install$packages"
    sudo=sudo
  fi
  say "installing with ${sudo:+sudo }apt-get:$packages"
  $sudo apt-get update -qq || say "some package lists could not be updated; going on"
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
}

make_environment() {
  if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    is_recent_python "$python" ||
      fail "Python 3.11 or later is needed; install it, and set PYTHON if it is not on the PATH"
    say "making .venv with $python"
    rm -f .venv/requirements.txt
    "$python" -m venv .venv
  fi
  cmp -s tools/requirements.txt .venv/requirements.txt && return
  say "installing tools/requirements.txt into .venv"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r tools/requirements.txt
  cp tools/requirements.txt .venv/requirements.txt
}

# Later releases of onnx no longer ship these two suites.
unpack_onnx_suites() {
  suites=${XDG_CACHE_HOME:-$HOME/.cache}/orlop/onnx-test-data
  [ ! -d "$suites" ] || return 0
  say "unpacking the PyTorch suites of onnx 1.23.2 into $suites"
  mkdir -p "$(dirname "$suites")"
  scratch=$(mktemp -d "$suites.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  .venv/bin/python -m pip download --quiet --disable-pip-version-check --no-deps \
    --only-binary :all: --dest "$scratch" onnx==1.23.2
  .venv/bin/python -m zipfile -e "$scratch"/onnx-*.whl "$scratch"
  mkdir "$scratch/suites"
  mv "$scratch"/onnx/backend/test/data/pytorch-* "$scratch/suites"
  mv "$scratch/suites" "$suites"
}

groups=${*:-library tests data}
for group in $groups; do
  case $group in
    library)
      need build-essential "a C11 compiler (GCC or Clang)" has_header stdio.h ${CC:-cc}
      need cmake "CMake 3.21 or later" have cmake
      need ninja-build "Ninja" have ninja
      need pkg-config "pkg-config" have pkg-config
      need libutf8proc-dev "utf8proc, with its headers" pkg-config --exists libutf8proc
      need libpcre2-dev "PCRE2, with its headers" pkg-config --exists libpcre2-8
      need libjansson-dev "Jansson, with its headers" pkg-config --exists jansson
      need zlib1g-dev "zlib, with its headers" pkg-config --exists zlib
      need libminizip-dev "minizip, with its headers" pkg-config --exists minizip
      need libjpeg-dev "libjpeg-turbo, with its headers" pkg-config --exists libjpeg
      need libpng-dev "libpng, with its headers" pkg-config --exists libpng
      ;;
    python) need_python ;;
    tests)
      need libcmocka-dev "cmocka, with its headers" pkg-config --exists cmocka
      need_python
      ;;
    cli)
      need libopenmpi-dev "Open MPI, with its headers" have mpicc
      need openmpi-bin "Open MPI's mpirun" have mpirun
      need man-db "man" have man
      need zsh "zsh" have zsh
      need fish "fish" have fish
      need locales "the sources of locales" test -d /usr/share/i18n/charmaps
      ;;
    opencl)
      need ocl-icd-opencl-dev "OpenCL's loader, with its headers" pkg-config --exists OpenCL
      need libclblast-dev "CLBlast, with its headers" pkg-config --exists clblast
      need pocl-opencl-icd "PoCL" test -f /etc/OpenCL/vendors/pocl.icd
      ;;
    data)
      if [ -d "${DATA:-$debian_data}" ]; then
        continue
      elif [ "${DATA:-$debian_data}" != $debian_data ]; then
        fail "DATA is $DATA, which is not a folder"
      elif have apt-get; then
        need dataset-fashion-mnist "Fashion-MNIST" false
      else
        say "the demo needs the four .gz files of github.com/zalandoresearch/fashion-mnist:"
        say "put them in a folder, and run 'make demo DATA=folder'"
      fi
      ;;
    lint) need clang-tidy "clang-tidy" have clang-tidy ;;
    ccache) need ccache "ccache" have ccache ;;
    deb)
      need dpkg-dev "Debian's dpkg-shlibdeps" have dpkg-shlibdeps
      need file "file" have file
      ;;
    fresh) need debootstrap "debootstrap" have debootstrap ;;
    aarch64)
      need gcc-aarch64-linux-gnu "aarch64-linux-gnu-gcc" have aarch64-linux-gnu-gcc
      need libc6-dev-arm64-cross "its C library" has_header stdio.h aarch64-linux-gnu-gcc
      need qemu-user "qemu-aarch64" have qemu-aarch64
      ;;
    windows)
      need gcc-mingw-w64-x86-64-win32 "MinGW-w64's GCC" have x86_64-w64-mingw32-gcc-win32
      need dpkg-dev "dpkg-source" have dpkg-source
      ;;
    wine)
      need wine "Wine" have wine
      need wine64 "its 64-bit part" wineserver --version
      ;;
    fuzz)
      need clang "Clang" have clang
      need libclang-rt-dev "Clang's libFuzzer and sanitizers" has_libfuzzer
      need llvm "llvm-symbolizer" have llvm-symbolizer
      ;;
    simde) need libsimde-dev "SIMDe" has_header simde/simde-common.h ${CC:-cc} ;;
    *) fail "unknown group '$group'; the top of tools/setup.sh lists them" ;;
  esac
done

install_packages
if wanted tests; then
  make_environment
  unpack_onnx_suites
fi
if wanted aarch64; then tools/setup-cross.sh aarch64; fi
if wanted windows; then tools/setup-cross.sh windows; fi
