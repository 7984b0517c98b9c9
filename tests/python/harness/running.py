"""Runs a case on every instruction set and thread count, with and without rewrites."""

import contextlib
import functools
import itertools
import os
from unittest import mock

import orlop
from harness.cases import Case, as_case, with_dynamic_shapes

THREADS = (1, 2, 5)


def using_isa(name):
    """A context in which new sessions and trainers use that instruction set."""
    return mock.patch.dict(os.environ, ORLOP_ISA=name)


@functools.cache
def isas():
    """The instruction sets that this build can run here."""
    found = ["baseline"]
    for name in ("avx2", "avx512", "neon"):
        with using_isa(name), contextlib.suppress(orlop.OrlopError):
            if orlop.isa() == name:
                found.append(name)
    assert orlop.isa() in found, "add the new instruction set to this function"
    return found


def options(threads=1, rewrites=True):
    return orlop.SessionOptions(
        intra_op_num_threads=threads, disabled_rewrites=[] if rewrites else ["all"]
    )


def run(case, feeds=None, *, threads=1, rewrites=True):
    """Orlop's outputs."""
    case = as_case(case, feeds)
    return orlop.InferenceSession(case.model, options(threads, rewrites)).run(None, case.feeds)


def bits_of(value):
    """Something that is equal for two values only if all their bits are."""
    if isinstance(value, list):
        return [bits_of(item) for item in value]
    if value is None or isinstance(value, dict):
        return repr(value)
    return value.tolist() if value.dtype == object else value.tobytes()


def in_every_configuration(cases, compute, check):
    """Checks `compute(case, options)`, a list of arrays, for each way of running each case."""
    for isa, case, rewrites in itertools.product(isas(), cases, (True, False)):
        try:
            with using_isa(isa):
                first, *others = [compute(case, options(n, rewrites)) for n in THREADS]
            check(first)
            for threads, other in zip(THREADS[1:], others, strict=True):
                same = bits_of(first) == bits_of(other)
                assert same, f"the bits differ between 1 and {threads} threads"
        except Exception as error:
            error.add_note(f"with ORLOP_ISA={isa}, {case}, rewrites={rewrites}")
            raise
    return first


def declared_and_dynamic(case, dynamic):
    cases = [Case(case.model, case.feeds, "declared shapes")]
    if dynamic and case.feeds:
        cases.append(Case(with_dynamic_shapes(case.model), case.feeds, "dynamic shapes"))
    return cases
