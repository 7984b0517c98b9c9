"""Runs the C# tests, on files that each fixtures_*.py writes with the oracles' help.

ORLOP_DOTNET_TESTS picks tests by a part of their names.
"""

import importlib
import os
import re
from pathlib import Path

from dotnet_support import build, dotnet


def test_the_csharp_tests_pass(tmp_path):
    for module in sorted(Path(__file__).parent.glob("fixtures_*.py")):
        importlib.import_module(module.stem).write(tmp_path)
    printed = dotnet(build("Orlop.Tests"), tmp_path, os.environ.get("ORLOP_DOTNET_TESTS", ""))
    print(printed)
    assert re.search(r"^[1-9]\d* passed, 0 failed$", printed, re.MULTILINE)
