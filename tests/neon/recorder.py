"""A pytest plug-in under which `check_forward` writes each case, with its oracle's results, into
the folder that --record names. Tests that do not call it are left out."""

import itertools
from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--record", type=Path)


def pytest_sessionstart(session):
    # Only now has conftest.py put the package on the path.
    import harness
    from harness.cases import as_case
    from harness.forward import TOLERANCES, expected_outputs
    from neon_support import holds_tensors_only, write_case

    serials = itertools.count()

    def record(case, feeds=None, *, oracle="ort", rtol=None, atol=None, dynamic=True):
        case = as_case(case, feeds)
        if holds_tensors_only(case.model):
            expected = expected_outputs(case, oracle)
            kinds = {y.dtype.name for y in expected} & TOLERANCES.keys()
            usual_rtol, usual_atol = min(map(TOLERANCES.get, kinds), default=(0, 0))
            name = f"{next(serials)}-{case.model.graph.node[0].op_type}"
            write_case(
                session.config.option.record / name,
                case.model,
                [case.feeds[value.name] for value in case.model.graph.input],
                expected,
                usual_rtol if rtol is None or not kinds else rtol,
                usual_atol if atol is None or not kinds else atol,
            )
        return harness.run(case)

    harness.check_forward = record
    harness.check_gradient = lambda *args, **kwargs: None  # it would only repeat a native check


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "check_forward" in item.function.__code__.co_names]
