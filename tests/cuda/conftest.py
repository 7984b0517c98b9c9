"""The CUDA back end without a GPU. Each test runs in a process of its own, since a driver stays
loaded for good, and the stand-in of on_stand_in.sh ends a process that breaks its rules."""

import gc
import multiprocessing
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # for the harness

from surroundings import BUILD, SECONDS_TO_HANG, missing

sys.path.insert(0, str(BUILD / "python"))
pytest.register_assert_rewrite("cuda_support")

from cuda_support import StandIn  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def built():
    """The build's folder of these tests."""
    folder = BUILD / "tests" / "cuda"
    if not (folder / "stand_in" / "libcuda.so.1").exists():
        missing(f"{BUILD} has no CUDA back end, which needs the CUDA toolkit and cuDNN")
    return folder


@pytest.fixture
def stand_in(built, monkeypatch):
    """Makes the stand-in the test's driver, and checks that the test leaves nothing on it."""
    monkeypatch.setenv("ORLOP_KERNEL_CACHE", str(built / "stand_in" / "kernels"))
    return StandIn(built / "stand_in" / "libcuda.so.1")


def _run(function, arguments, stand_in):
    if stand_in:
        stand_in.load()
    function(**arguments)
    if stand_in:
        gc.collect()
        assert stand_in.holdings() == 0, "something was not released"


def pytest_pyfunc_call(pyfuncitem):
    given = pyfuncitem.funcargs
    code = pyfuncitem.function.__code__
    arguments = {name: given[name] for name in code.co_varnames[: code.co_argcount]}
    gc.freeze()  # or the child's collection would copy all the pages that it shares
    child = multiprocessing.get_context("fork").Process(
        target=_run, args=(pyfuncitem.function, arguments, given.get("stand_in"))
    )
    child.start()
    child.join(SECONDS_TO_HANG)
    child.kill()
    if child.exitcode != 0:
        pytest.fail(f"its process ended with {child.exitcode}; see its stderr", pytrace=False)
    return True
