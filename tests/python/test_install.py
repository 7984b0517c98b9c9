"""What `cmake --install` lays out works after a move, for programs built against it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONSUMER = r"""
#include <orlop.h>
#include <stdio.h>

int main(void) {
  orlop_tensor *tensor;
  orlop_status *status = orlop_tensor_load_buffer("\0\0\x08\1\0\0\0\2ab", 10, &tensor);
  if (status) return 1;
  printf("%s %zu\n", orlop_version(), orlop_tensor_count(tensor));
  orlop_tensor_release(tensor);
  return 0;
}
"""

CONSUMER_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(orlop 0.1 REQUIRED)
foreach(library orlop orlop_static)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} orlop::${library})
endforeach()
"""

# Prints ONNX Runtime's version as the shim gives it, and the file that liborlop was loaded from.
SHIM_USER = """
import ctypes, sys
get_base = ctypes.CDLL(sys.argv[1]).OrtGetApiBase
get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_char_p))
print(get_base()[1]().decode())
print(next(line.split(None, 5)[5] for line in open("/proc/self/maps") if "liborlop" in line))
"""


def run(*command, cwd=None, **variables):
    environment = os.environ | {"LD_LIBRARY_PATH": ""} | variables
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build_dir, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def lib(prefix):
    return next(prefix.glob("lib*/**/liborlop.so")).parent


@pytest.fixture(scope="module")
def header(prefix):
    return (prefix / "include" / "orlop.h").read_text()


@pytest.fixture(scope="module")
def version(header):
    return re.search(r'#define ORLOP_VERSION "(.+)"', header)[1]


def test_the_program_finds_the_library_beside_it(prefix, version):
    assert run(prefix / "bin" / "orlop", "--version") == f"orlop {version}\n"
    assert re.search(rf"liborlop\S* => {re.escape(str(prefix))}/", run("ldd", prefix / "bin/orlop"))


def test_exports_are_the_header_s_functions(lib, header):
    listing = run("nm", "--dynamic", "--defined-only", "--format=posix", lib / "liborlop.so")
    exported = {line.split()[0] for line in listing.splitlines()}
    assert exported == set(re.findall(r"^ORLOP_API [^(]*?(orlop_\w+)\(", header, re.MULTILINE))


def test_the_static_library_claims_only_our_prefixes(lib):
    listing = run("nm", "--extern-only", "--defined-only", lib / "liborlop.a")
    names = re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.MULTILINE)
    assert names and [name for name in names if not name.startswith(("orlop_", "ol_"))] == []


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(lib, version, tmp_path, static):
    def query(*flags):
        return run("pkg-config", *flags, "orlop", PKG_CONFIG_PATH=str(lib / "pkgconfig")).split()

    assert query("--modversion") == [version]
    flags = query("--cflags", "--libs", *["--static"] * static)
    if static:
        flags[flags.index("-lorlop")] = "-l:liborlop.a"
    (tmp_path / "main.c").write_text(CONSUMER)
    run("cc", "-std=c11", "-pedantic", "-Wall", "-Werror", "main.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH="" if static else str(lib)) == f"{version} 2\n"


def test_find_package(prefix, version, tmp_path):
    (tmp_path / "main.c").write_text(CONSUMER)
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER_PROJECT)
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    for program in ("with_orlop", "with_orlop_static"):
        assert run(tmp_path / "build" / program) == f"{version} 2\n"


def folder_of_liborlop(shim):
    version, path = run(sys.executable, "-I", "-c", SHIM_USER, shim).strip().splitlines()
    assert re.fullmatch(r"1\.\d+\.\d+", version)
    return Path(path).parent


def test_onnx_runtime_s_names_stay_in_their_own_folder(prefix, lib):
    compat = lib / "orlop" / "compat"
    found = list(prefix.rglob("*onnxruntime*"))
    assert {path.resolve() for path in found} == {compat / "libonnxruntime.so.1"}
    assert {path.parent for path in found} == {compat}
    expected = {
        "libonnxruntime.so",
        "libonnxruntime.so.1.18.0",
        "onnxruntime.so",
        "onnxruntime.dll",
    }
    assert expected <= {path.name for path in found}


def test_the_shim_finds_the_library_after_a_move(lib):
    assert folder_of_liborlop(lib / "orlop/compat/libonnxruntime.so") == lib


@pytest.mark.parametrize("place", [os.symlink, shutil.copy])
def test_the_shim_alone_works_from_an_application_s_folder(build_dir, tmp_path, place):
    for _ in range(2):  # the second time goes over the first
        run("cmake", "--install", build_dir, "--prefix", "a relative prefix", cwd=tmp_path)
    lib = next(tmp_path.glob("*/lib*/**/liborlop.so")).parent
    place(lib / "orlop/compat/libonnxruntime.so", tmp_path / "libonnxruntime.so")
    assert folder_of_liborlop(tmp_path / "libonnxruntime.so") == lib


def test_an_application_can_carry_both_libraries(lib, tmp_path):
    for name in ("libonnxruntime.so", "liborlop.so.0"):
        shutil.copy(lib / "orlop/compat" / name, tmp_path)
    assert folder_of_liborlop(tmp_path / "libonnxruntime.so") == tmp_path


def test_a_staged_shim_knows_its_final_place_only(build_dir, tmp_path):
    run("cmake", "--install", build_dir, "--prefix", "/opt/orlop", DESTDIR=str(tmp_path))
    shim = next(tmp_path.rglob("libonnxruntime.so.1"))
    lib = shim.parents[2].relative_to(tmp_path)
    assert f"[$ORIGIN:/{lib}]" in run("readelf", "--dynamic", shim)
