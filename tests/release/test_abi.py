"""A program that was written against one release keeps working with every later one."""

import re

import pytest

import abi
import fronts
from release_support import HEADER

BROKEN = """Programs that exist rely on these. Put each back, and add a new function,
constant or last field beside it:"""

UNPINNED = """These are new, and once released can never change. If they are meant to be public, pin
them with `.venv/bin/python tests/release/abi.py`:"""


@pytest.mark.parametrize("subject", abi.SUBJECTS)
def test_it_is_as_pinned(subject):
    pins, facts = abi.pinned(subject), abi.describe(subject)
    if broken := abi.breaks(pins, facts):
        pytest.fail("\n".join([BROKEN, *broken]), pytrace=False)
    if added := abi.additions(pins, facts):
        pytest.fail("\n".join([UNPINNED, *added]), pytrace=False)


def test_the_exports_are_the_header_s_functions():
    declared = re.findall(r"^ORLOP_API [^(]*?(orlop_\w+)\(", HEADER.read_text(), re.MULTILINE)
    assert abi.describe("symbols").keys() == {"SONAME", *declared}


@pytest.mark.parametrize(
    ("subject", "old", "new", "broken"),
    [
        ("functions", "orlop_free(void *bytes)", "orlop_free(void *renamed)", []),
        ("functions", "orlop_free(void *bytes)", "orlop_free(char *bytes)", ["orlop_free"]),
        ("functions", "void orlop_free(", "void orlop_dispose(", ["orlop_free"]),
        ("functions", "void orlop_release_fn(", "int orlop_release_fn(", ["orlop_release_fn"]),
        ("constants", "ORLOP_CANCELLED = 8", "ORLOP_CANCELLED = 80", ["ORLOP_CANCELLED"]),
        ("constants", "ORLOP_MAX_RANK 12", "ORLOP_MAX_RANK 13", ["ORLOP_MAX_RANK"]),
        ("structs", "} orlop_fit;", "int later; } orlop_fit;", []),
        ("structs", "} orlop_operand;", "int later; } orlop_operand;", ["orlop_operand"]),
        ("structs", "int shuffle;", "float shuffle;", ["orlop_fit.shuffle"]),
        (
            "structs",
            "int allows_tf32;",
            "int a, allows_tf32;",
            ["orlop_device_options.allows_tf32"],
        ),
    ],
)
def test_a_break_is_told_from_growth(subject, old, new, broken, tmp_path):
    assert old in HEADER.read_text()
    (tmp_path / "orlop.h").write_text(HEADER.read_text().replace(old, new))
    describe = getattr(abi, subject)
    found = abi.breaks(describe(HEADER), describe(tmp_path / "orlop.h"))
    assert [line.split()[0] for line in found] == broken


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (lambda a, b=1, c=2, *, d=3: None, []),
        (lambda a, c=2, b=1: None, ["f(b)"]),
        (lambda a=0, b=1: None, []),
        (lambda a, b: None, ["f(b=)"]),
        (lambda renamed, b=1: None, ["f(a)"]),
    ],
)
def test_so_is_one_in_python(changed, broken):
    found = abi.breaks(fronts.parameters("f", lambda a, b=1: None), fronts.parameters("f", changed))
    assert [line.split()[0] for line in found] == broken
