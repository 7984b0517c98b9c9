"""The standard's own cases, driven by its own runner. `pytest -s` shows each suite's score."""

import warnings

import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests

from conformance_support import EXCEPTIONS, listed
from harness import options
from orlop.backend import OrlopBackend
from surroundings import CACHE, missing

# tools/setup.sh unpacks the suites that onnx no longer ships here.
PYTORCH_DATA = CACHE / "onnx-test-data"

# Each suite, and the runner's name for it.
SHIPPED = {"node": "Node", "simple": "Simple"}
PYTORCH = {"pytorch-converted": "PyTorchConverted", "pytorch-operator": "PyTorchOperator"}
SUITES = SHIPPED | PYTORCH


class OneThread(OrlopBackend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        return super().prepare(model, device, options(threads=1))


class Runner(onnx.backend.test.BackendTest):
    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, rtol, atol, model_dir=None):
        """The standard's check passes a sequence that is too short, and trips over scalar items."""
        for expected, actual in zip(ref_outputs, outputs, strict=True):
            if isinstance(expected, list):
                assert isinstance(actual, list)
                cls.assert_similar_outputs(expected, actual, rtol, atol, model_dir)
            elif expected is None:
                assert actual is None
            else:
                super().assert_similar_outputs([expected], [actual], rtol, atol, model_dir)


def failure_of(case):
    try:
        case.debug()
    except Exception as error:
        return error
    return None


@pytest.fixture(scope="module")
def failures():
    """For each suite that is at hand, a dict from each case's name to its exception or None."""
    with warnings.catch_warnings(action="ignore"):  # the generators overflow on purpose
        runner = Runner(OneThread)
    if PYTORCH_DATA.is_dir():
        for suite, category in PYTORCH.items():
            for case in load_model_tests(str(PYTORCH_DATA), suite):
                runner._add_model_test(case, category)
    classes = runner.test_cases
    return {
        suite: {
            name.removesuffix("_cpu"): failure_of(cases(name))
            for name in vars(cases)
            if name.endswith("_cpu")
        }
        for suite, category in SUITES.items()
        if (cases := classes.get(f"OnnxBackend{category}ModelTest"))
    }


def require(failures, suite):
    if suite not in failures:
        missing(f"the {suite} suite is missing from {PYTORCH_DATA}; run tools/setup.sh tests")
    return failures[suite]


@pytest.mark.parametrize("suite", SUITES)
def test_only_the_listed_cases_fail(failures, suite):
    excused, drawn = listed("failing"), listed("random")
    surprises = []
    for name, error in require(failures, suite).items():
        if name in excused:
            if not error:
                surprises.append(f"{name} passes: take it off the exceptions")
        elif error and not (name in drawn and isinstance(error, AssertionError)):
            surprises.append(f"{name}: {' '.join(str(error).split())[:300]}")
    if surprises:
        pytest.fail("\n".join(surprises), pytrace=False)


@pytest.mark.parametrize("suite", SUITES)
def test_at_least_99_percent_pass(failures, suite):
    results = require(failures, suite)
    counted = results.keys() - listed("random")
    passed = sum(results[name] is None for name in counted)
    print(f"\n{suite}: {passed} of {len(counted)} pass; {len(results) - len(counted)} not counted")
    assert passed / len(counted) >= 0.99


def test_each_exception_is_a_case_with_a_reason(failures):
    assert EXCEPTIONS.keys() <= {"failing", "random"}
    assert all(group["reason"] for groups in EXCEPTIONS.values() for group in groups)
    known = {name for suite in SUITES for name in require(failures, suite)}
    assert listed(*EXCEPTIONS) - known == set()
