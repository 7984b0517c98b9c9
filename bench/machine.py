"""What is measured apart from any model: the processor, its peak, and the library's size."""

import os
import platform
import re
import subprocess
from pathlib import Path


def built(path: str) -> Path:
    return Path(os.environ["ORLOP_BUILD"], path)


def measure_peak(threads: int) -> tuple[float, str]:
    """The FMA peak in GFLOP/s, and the instruction set that reached it."""
    output = subprocess.check_output([built("bin/fma_peak"), str(threads)], text=True)
    rate, instruction_set = output.split()
    return float(rate), instruction_set


def processor_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else platform.machine()


def stripped_library_megabytes(folder: Path) -> float:
    stripped = folder / "liborlop.so"
    subprocess.check_call(["strip", "-o", stripped, built("lib/liborlop.so")])
    return stripped.stat().st_size / 2**20
