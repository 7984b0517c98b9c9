"""The operator records, against docs/operators.md and against the standard."""

import re
import subprocess
from pathlib import Path

import onnx
import pytest

DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "operators.md"

# The versions of each domain that Orlop serves.
OPSETS = {
    "": range(6, onnx.defs.onnx_opset_version() + 1),
    "ai.onnx.ml": range(1, onnx.defs.onnx_ml_opset_version() + 1),
}


@pytest.fixture(scope="module")
def listing(build_dir):
    return subprocess.check_output([build_dir / "bin" / "list_operators"], text=True)


def recorded(listing, domain):
    section = listing.partition(f"\n## {domain or 'ai.onnx'}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (\w+) \| (\d+)(\+?)-?(\d*) \|", section, re.MULTILINE)
    return {
        (name, version)
        for name, since, open_ended, until in rows
        for version in range(int(since), 1000 if open_ended else int(until or since) + 1)
    }


def test_the_document_is_current(listing):
    assert DOCUMENT.read_text().splitlines() == listing.splitlines(), "run `make docs`"


@pytest.mark.parametrize("domain", OPSETS)
def test_every_version_of_every_operator_has_a_record(listing, domain):
    """A deprecated operator is no longer valid, as ONNX's own checker has it."""
    names = {s.name for s in onnx.defs.get_all_schemas_with_history() if s.domain == domain}
    standard = {
        (name, version)
        for name in names
        for version in OPSETS[domain]
        if onnx.defs.has(name, version, domain)
        and not onnx.defs.get_schema(name, version, domain).deprecated
    }
    assert standard
    missing = {}
    for name, version in sorted(standard - recorded(listing, domain)):
        missing.setdefault(name, []).append(version)
    assert not missing, "\n".join(f"{name}: {versions}" for name, versions in missing.items())
