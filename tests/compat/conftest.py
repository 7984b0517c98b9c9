import functools
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # for the harness
pytest.register_assert_rewrite("compat_support")

from compat_support import OURS, Client  # noqa: E402
from operator_libraries import custom_op_library, library  # noqa: E402, F401
from surroundings import BUILD  # noqa: E402

if not OURS.is_dir():
    raise pytest.UsageError(f"{OURS} is missing; run `make build` first")
sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Builds a program of clients/ by its file's name, once."""
    return functools.cache(lambda name: Client(name, tmp_path_factory.mktemp("client")))
