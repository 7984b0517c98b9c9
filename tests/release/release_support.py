"""Running a user's commands, and looking into what they make."""

import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = (ROOT / os.environ.get("ORLOP_BUILD", "build/release")).resolve()
HEADER = ROOT / "include" / "orlop.h"
VERSION = re.search(r'#define ORLOP_VERSION "(.+)"', HEADER.read_text())[1]

CONSUMER = HERE / "consumer"
TRAINED = f"{VERSION} 0.30 -0.20\n"  # what its train.c prints

# Nothing of the checkout may reach a user's program, nor the flags of the make that runs the tests.
CLEARED = ("LD_LIBRARY_PATH", "PYTHONPATH", "ORLOP_BUILD", "MAKEFLAGS")

# A build that has the compiler and the flags of build/release takes its objects from ccache.
CMAKE_FLAGS = os.environ.get("CMAKE_FLAGS", "")
CACHING = {
    "CC": os.environ.get("CC", "cc"),
    "CMAKE_ARGS": CMAKE_FLAGS,
    "CMAKE_C_COMPILER_LAUNCHER": HERE / "cached_cc.sh",
}


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in CLEARED}
    environment |= {name: str(value) for name, value in (CACHING | variables).items()}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure_consumer(folder, *options):
    shutil.copytree(CONSUMER, folder / "source")
    run("cmake", "-G", "Ninja", "-S", "source", "-B", "build", *options, cwd=folder)
    return folder / "build"


def assert_consumer_trains(build):
    for program in ("with_orlop", "with_orlop_static"):
        assert run(build / program) == TRAINED


def is_elf(path):
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def run_path(binary):
    match = re.search(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "--dynamic", binary))
    return match[1].split(":") if match else []


def assert_portable(folder, built_in):
    """No file of an unpacked package names a folder of this machine, or searches one."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = list(filter(is_elf, files))
    assert binaries
    for binary in binaries:
        for entry in run_path(binary):
            assert entry.startswith("$ORIGIN"), f"{binary} searches '{entry}'"

    for place in (ROOT, built_in, Path.home()):
        pattern = re.compile(rb"(?<![\w./-])" + re.escape(bytes(place)) + b"/")
        assert not [path for path in files if pattern.search(path.read_bytes())], f"name {place}"
