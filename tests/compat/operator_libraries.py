"""Fixtures that build libraries/ against ONNX Runtime's headers."""

import functools

import pytest

from compat_support import HERE, compile_with_headers


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Builds a library by its source's name and any more flags, once."""

    @functools.cache
    def build(name, *flags):
        source = HERE / "libraries" / name
        output = tmp_path_factory.mktemp("library") / f"lib{source.stem}.so"
        return compile_with_headers(source, output, "-shared", "-fPIC", "-lm", *flags)

    return build


@pytest.fixture(scope="session")
def custom_op_library(library):
    """The path of the one with test.customop's CustomOpOne and CustomOpTwo."""
    return library("test_operators.c")
