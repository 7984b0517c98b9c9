"""Each operator record that maps floats to floats has a checked gradient, or says why it has none.

The schemas of ONNX and ONNX Runtime tell which those are, and harness/census.py what was checked.
"""

import functools
import re

import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from harness import census
from operator_records import NO_LIMIT, Record, records

FLOAT = re.compile(r"(seq\(|optional\()*tensor\((float|double|float16|bfloat16)\)+")


@functools.cache
def schemas():
    """ONNX Runtime's serve for the operators that the standard lacks."""
    standard, others = {}, {}
    for schema in onnx.defs.get_all_schemas_with_history():
        standard.setdefault((schema.domain, schema.name), []).append(schema)
    for schema in get_all_operator_schema():
        others.setdefault((schema.domain, schema.name), []).append(schema)
    return others | standard


def has_float(parameters):
    return any(FLOAT.fullmatch(kind) for each in parameters for kind in each.types)


def maps_floats_to_floats(record):
    """An operator with no schema is taken to."""
    known = schemas().get((record.domain, record.name))
    return not known or any(has_float(each.inputs) and has_float(each.outputs) for each in known)


def fault_of(record, verified):
    if record.gradient.startswith("no: "):
        return None
    if record.gradient == "no":
        return "has neither a gradient nor a reason in `no_gradient`"
    if record.gradient == "-":
        floats = maps_floats_to_floats(record)
        return "maps floats to floats, but gives no reason in `no_gradient`" if floats else None
    if any((record.domain, record.name, version) in verified for version in record.versions):
        return None
    if maps_floats_to_floats(record):
        return "has a gradient that no passing call of check_gradient goes through"
    return "is listed with an unchecked gradient; if it has none, its inputs need OL_NO_GRADIENT"


def faults(all_records, verified):
    found = [(record, fault_of(record, verified)) for record in all_records]
    return [f"{record} {fault}" for record, fault in found if fault]


def test_every_operator_has_a_checked_gradient_or_a_reason(build_dir):
    all_records = records(build_dir)
    assert sum(record.gradient == "yes" for record in all_records) > 100
    found = faults(all_records, census.verified)
    if found:  # perhaps the tests with those rows were not part of this run
        found = faults(all_records, census.verified | census.take())
    assert not found, "\n" + "\n".join(found)


@pytest.mark.parametrize(
    ("name", "gradient", "verified", "passes"),
    [
        ("Add", "yes", {("", "Add", 14)}, True),
        ("Add", "yes", {("", "Add", 6)}, False),
        ("Add", "yes", {("com.microsoft", "Add", 14), ("", "Sub", 14)}, False),
        ("Add", "no", {("", "Add", 14)}, False),
        ("Add", "no: a reason", set(), True),
        ("Add", "-", set(), False),
        ("SequenceErase", "-", set(), False),
        ("Unheard", "-", set(), False),
        ("Less", "-", set(), True),
        ("Less", "yes", set(), False),
    ],
)
def test_the_walk_can_fail(name, gradient, verified, passes):
    assert (not faults([Record("", name, range(7, NO_LIMIT), gradient)], verified)) == passes
