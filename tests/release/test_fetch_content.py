"""Orlop as a part of another CMake project. It is fetched with git, so only commits count."""

import json
import re

import pytest

from release_support import CMAKE_FLAGS, ROOT, assert_consumer_trains, configure_consumer, run


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    """With no build type, so that one which was forced would show. Returns the build folder, and
    its cache and commands as they are then."""
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    options = [f"-DREPOSITORY={ROOT.as_uri()}", f"-DCOMMIT={commit}"]
    options += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_C_FLAGS=-DTHE_PARENTS_OWN"]
    build = configure_consumer(tmp_path_factory.mktemp("parent"), *options)
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))
    return build, cache, json.loads((build / "compile_commands.json").read_text())


@pytest.fixture(scope="module")
def build(configured):
    build, _, _ = configured
    run("cmake", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS=", *CMAKE_FLAGS.split(), build)
    run("cmake", "--build", build)
    return build


def test_it_trains(build):
    assert_consumer_trains(build)


def test_the_parent_gains_only_the_header_s_folder(configured):
    build, _, commands = configured
    own = [each["command"] for each in commands if each["file"].endswith("/source/train.c")]
    assert len(own) == 2
    for command in own:
        flags = {word for word in command.split() if word.startswith("-")}
        assert flags == {"-DTHE_PARENTS_OWN", f"-I{build}/_deps/orlop-src/include", "-o", "-c"}


def test_the_parent_s_settings_hold(configured):
    _, cache, commands = configured
    assert (cache["CMAKE_BUILD_TYPE"], cache["CMAKE_INSTALL_PREFIX"]) == ("", "/usr/local")
    assert not [name for name in cache if re.search("^BUILD_|^CPACK_|_OUTPUT_DIRECTORY", name)]
    assert not [each for each in commands if "/src/gpu/" in each["file"]]  # as it asked


def test_only_the_libraries_are_built(build):
    assert "Total Tests: 0" in run("ctest", "--show-only", cwd=build)
    built = {path.name for path in build.glob("_deps/orlop-build/[bl]i[nb]/*") if path.is_file()}
    assert {re.sub(r"[.\d]*$", "", name) for name in built} == {"liborlop.a", "liborlop.so"}
    assert not [name for name in ("bin", "lib", "CPackConfig.cmake") if (build / name).exists()]


def test_the_parent_installs_orlop_only_if_it_asks(build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["with_orlop_static"]

    run("cmake", "-DORLOP_INSTALL=ON", build)
    assert "share/orlop.1" in run("ninja", "-C", build, "-t", "commands")
    assert "liborlop.so" in (build / "_deps/orlop-build/cmake_install.cmake").read_text()
