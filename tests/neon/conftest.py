"""Runs the AArch64 build's orlop program under qemu. The native package only makes the cases."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # for the harness

from surroundings import BUILD

sys.path.insert(0, str(BUILD / "python"))
pytest.register_assert_rewrite("cli_support", "neon_support")

from neon_support import CPUS, EmulatedCli  # noqa: E402


@pytest.fixture(params=CPUS)
def cli(request, tmp_path, monkeypatch):
    """The program on each CPU, where it chooses its own instruction set."""
    monkeypatch.delenv("ORLOP_ISA", raising=False)
    return EmulatedCli(request.param, tmp_path)
