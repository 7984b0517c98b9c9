#!/bin/sh
# usage: fresh.sh [STEP...]
#
# Runs the README's commands on what is committed, in a new Debian that has only git and make.
#
#   root  makes that system with debootstrap, in place of the last one
#   demo  `make demo` there
#   test  `make test` there, where a missing tool fails a test instead of skipping it
#   deb   `make deb` there; the package then trains on a second system, which has no compiler
#
# The default is all four. To try some again on the same system: `make test-fresh STEPS=deb`.
# It needs root, and takes its packages from where this machine does. SUITE and MIRROR choose
# another Debian.
set -eu
cd "$(dirname "$0")/../.."

roots=${XDG_CACHE_HOME:-$HOME/.cache}/orlop/fresh
bare=$roots/bare builder=$roots/builder user=$roots/user
commit=$(git rev-parse HEAD)

fail() { echo "fresh: $*" >&2; exit 1; }

# within ROOT COMMAND: its mounts and processes end with it, so a root is always safe to remove.
within() {
  unshare --mount --pid --fork --kill-child sh -ec '
    mount -t proc proc "$1/proc"
    mount -t sysfs -o ro sysfs "$1/sys"
    mount -t tmpfs tmpfs "$1/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$1/dev/pts"
    exec chroot "$1" env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 \
      ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} \
      sh -ec "$2"' - "$@"
}

# Nothing, on a system that is not Debian: debootstrap then uses its own default.
debian_mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1
}

# What it takes to reach the packages, and no setting that would change which are installed.
copy_network_settings() {
  cp -L /etc/hosts /etc/resolv.conf "$bare/etc"
  apt-config dump Acquire::http Acquire::https >"$bare/etc/apt/apt.conf.d/50network"
  pip_settings=$(python3 -m pip config list 2>/dev/null) || true
  echo "[global]" >"$bare/etc/pip.conf"
  for name in index-url extra-index-url trusted-host proxy cert; do
    value=$(echo "$pip_settings" | sed -n "s/^[^.]*\.$name='\(.*\)'$/\1/p" | head -n 1)
    [ -n "$value" ] || continue
    if [ $name = cert ]; then
      cp -L "$value" "$bare/etc/pip.pem"
      value=/etc/pip.pem
    fi
    echo "$name = $value" >>"$bare/etc/pip.conf"
  done
}

step_root() {
  tools/setup.sh fresh
  rm -rf "$roots"
  mkdir -p "$roots"
  debootstrap --variant=minbase "${SUITE:-stable}" "$bare" ${MIRROR:-$(debian_mirror)}
  copy_network_settings
  cp -a "$bare" "$builder"
  within "$builder" "apt-get install -y -qq --no-install-recommends git make"
}

# in_checkout COMMAND: in the builder's clone, which is first brought up to date.
in_checkout() {
  [ -d "$builder" ] || fail "there is no system yet; begin with the step 'root'"
  git bundle create --quiet "$builder/orlop.bundle" HEAD
  within "$builder" "
    [ -d /orlop ] || git init --quiet --initial-branch main /orlop
    cd /orlop
    git fetch --quiet /orlop.bundle HEAD
    git checkout --quiet --detach $commit
    $1"
}

step_demo() { in_checkout "make demo"; }
step_test() { in_checkout "CI=true make test"; }

step_deb() {
  in_checkout "make deb"
  rm -rf "$user"
  cp -a "$bare" "$user"
  cp "$builder"/orlop/dist/orlop_*.deb tests/release/consumer/train.sh "$user/root"
  within "$user" "
    cd /root
    apt-get install -y -qq ./orlop_*.deb
    ldconfig --print-cache | grep liborlop.so.0
    ./train.sh"
}

[ "$(id -u)" = 0 ] || fail "debootstrap and chroot need this to be run as root"
for step in ${*:-root demo test deb}; do
  case $step in
    root | demo | test | deb) echo "==== $step" && "step_$step" ;;
    *) fail "unknown step '$step'; the top of $0 lists them" ;;
  esac
done
echo "==== passed"
