"""The package of `make deb`, unpacked into a scratch root. fresh.sh installs it for real."""

import gzip
import os
import re
import shutil
import tarfile

import pytest

from release_support import (
    BUILD,
    CONSUMER,
    ROOT,
    VERSION,
    assert_consumer_trains,
    assert_portable,
    configure_consumer,
    run,
)

pytestmark = pytest.mark.skipif(
    not shutil.which("dpkg") and os.environ.get("CI") != "true", reason="this is not Debian"
)


@pytest.fixture(scope="module")
def package(make):
    [path] = make("deb").iterdir()
    assert path.name == f"orlop_{VERSION}_{run('dpkg', '--print-architecture').strip()}.deb"
    return path


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--raw-extract", package, folder)
    return folder


@pytest.fixture(scope="module")
def lib(root):
    return next(root.glob("usr/lib/*/liborlop.so")).parent


def listed(package, field):
    """The first choice of each entry, without its version."""
    return set(re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "--field", package, field)))


def packages_linked_by(*binaries):
    names = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", *binaries)))
    patterns = [f"*/lib/*-gnu/{name}" for name in names if not name.startswith("liborlop")]
    owners = run("dpkg-query", "--search", *patterns)
    return set(re.findall(r"^([\w.+-]+):\w+: ", owners, re.MULTILINE))


def test_the_command_trains(root, tmp_path):
    path = f"{root}/usr/bin{os.pathsep}{os.defpath}"
    assert "100.00%" in run(CONSUMER / "train.sh", cwd=tmp_path, PATH=path)


def test_a_cmake_project_trains(root, tmp_path):
    build = configure_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={root}/usr")
    run("cmake", "--build", build)
    assert_consumer_trains(build)


def test_it_requires_only_what_the_library_and_the_command_link(package, root, lib):
    required = packages_linked_by(root / "usr/bin/orlop", lib / "liborlop.so")
    assert "libjansson4" in required
    assert listed(package, "Depends") == required
    assert not listed(package, "Recommends")


@pytest.mark.parametrize("module", ["opencl", "mpi"])
def test_a_module_s_libraries_are_only_suggested(package, lib, module):
    name = f"liborlop_{module}.so"
    if not (BUILD / "lib/orlop" / name).exists() and os.environ.get("CI") != "true":
        pytest.skip(f"this machine does not build {name}")
    optional = packages_linked_by(lib / "orlop" / name) - {"libc6"}
    assert optional and optional <= listed(package, "Suggests") - listed(package, "Depends")


def test_it_follows_debian_s_policy(package, root, tmp_path):
    assert (root / "usr/share/doc/orlop/copyright").read_text() == (ROOT / "LICENSE").read_text()
    changelog = root / "usr/share/doc/orlop/changelog.gz"
    assert run("dpkg-parsechangelog", "--file", changelog, "-SVersion") == f"{VERSION}\n"
    assert b".TH ORLOP 1" in gzip.decompress((root / "usr/share/man/man1/orlop.1.gz").read_bytes())
    assert (root / "usr/share/zsh/vendor-completions/_orlop").is_file()
    assert (root / "DEBIAN/triggers").read_text() == "activate-noawait ldconfig\n"
    assert (root / "DEBIAN/shlibs").read_text() == f"liborlop 0 orlop (>= {VERSION})\n"

    run("sh", "-c", f"dpkg-deb --fsys-tarfile '{package}' > files.tar", cwd=tmp_path)
    with tarfile.open(tmp_path / "files.tar") as archive:
        for member in archive:
            assert member.name.startswith("./usr") and member.uid == 0
            assert member.issym() or member.mode in (0o644, 0o755), member.name


def test_it_names_no_folder_of_this_machine(root, packaging):
    assert_portable(root, packaging)
