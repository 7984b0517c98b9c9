"""What `cmake --install` lays out works after a move, for programs built against it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from release_support import (
    BUILD,
    CONSUMER,
    ROOT,
    TRAINED,
    VERSION,
    assert_consumer_trains,
    configure_consumer,
    run,
    run_path,
)

# Prints ONNX Runtime's version as the shim gives it, and the file that liborlop was loaded from.
SHIM_USER = """
import ctypes, sys
get_base = ctypes.CDLL(sys.argv[1]).OrtGetApiBase
get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_char_p))
print(get_base()[1]().decode())
print(next(line.split(None, 5)[5] for line in open("/proc/self/maps") if "liborlop" in line))
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def lib(prefix):
    return next(prefix.glob("lib*/**/liborlop.so")).parent


def test_the_program_finds_the_library_beside_it(prefix):
    assert run(prefix / "bin" / "orlop", "--version") == f"orlop {VERSION}\n"
    assert re.search(rf"liborlop\S* => {re.escape(str(prefix))}/", run("ldd", prefix / "bin/orlop"))


def test_the_static_library_claims_only_our_prefixes(lib):
    listing = run("nm", "--extern-only", "--defined-only", lib / "liborlop.a")
    names = re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.MULTILINE)
    assert names and [name for name in names if not name.startswith(("orlop_", "ol_"))] == []


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(lib, tmp_path, static):
    def query(*flags):
        return run("pkg-config", *flags, "orlop", PKG_CONFIG_PATH=str(lib / "pkgconfig")).split()

    assert query("--modversion") == [VERSION]
    flags = query("--cflags", "--libs", *["--static"] * static)
    if static:
        flags[flags.index("-lorlop")] = "-l:liborlop.a"
    shutil.copy(CONSUMER / "train.c", tmp_path)
    run("cc", "-std=c11", "-pedantic", "-Wall", "-Werror", "train.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH="" if static else lib) == TRAINED


def test_pkg_config_names_no_library_that_the_build_leaves_out(tmp_path):
    run("cmake", "-G", "Ninja", "-B", tmp_path, "-DORLOP_UNICODE=OFF", "-DORLOP_GPU=OFF", ROOT)
    flags = run("pkg-config", "--libs", "--static", tmp_path / "orlop.pc").split()
    assert "-ljansson" in flags
    assert not {"-lutf8proc", "-lpcre2-8"} & set(flags)


def test_find_package(prefix, tmp_path):
    build = configure_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert_consumer_trains(build)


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
def test_the_shim_alone_works_from_an_application_s_folder(tmp_path, place):
    for _ in range(2):  # the second time goes over the first
        run("cmake", "--install", BUILD, "--prefix", "a relative prefix", cwd=tmp_path)
    lib = next(tmp_path.glob("*/lib*/**/liborlop.so")).parent
    place(lib / "orlop/compat/libonnxruntime.so", tmp_path / "libonnxruntime.so")
    assert folder_of_liborlop(tmp_path / "libonnxruntime.so") == lib


def test_an_application_can_carry_both_libraries(lib, tmp_path):
    for name in ("libonnxruntime.so", "liborlop.so.0"):
        shutil.copy(lib / "orlop/compat" / name, tmp_path)
    assert folder_of_liborlop(tmp_path / "libonnxruntime.so") == tmp_path


def test_a_staged_shim_knows_its_final_place_only(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "/opt/orlop", DESTDIR=str(tmp_path))
    shim = next(tmp_path.rglob("libonnxruntime.so.1"))
    lib = shim.parents[2].relative_to(tmp_path)
    assert run_path(shim) == ["$ORIGIN", f"/{lib}"]
