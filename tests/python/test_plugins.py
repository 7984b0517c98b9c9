"""Running Orlop's own kind of plug-in. tests/c/sample_plugin.c says what each operator does."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

import orlop
from plugin_support import model_of, node, normal, opsets

X = normal(4, 3)
FEEDS = {"x": X}


def run(options, nodes, feeds=FEEDS, outputs="y", **settings):
    model = model_of(nodes, feeds, outputs, **settings)
    return orlop.InferenceSession(model, options).run(None, feeds)


def test_an_attribute_picks_the_type_and_the_session_holds_the_library(plugins):
    options = orlop.SessionOptions()
    options.register_custom_ops_library(str(plugins[0]))
    nodes = [
        node("test:Convert", "x", "wide", to=TensorProto.DOUBLE),
        node("test:Convert", "x", "whole", to=TensorProto.INT32),
    ]
    session = orlop.InferenceSession(model_of(nodes, FEEDS, "wide whole"), options)
    del options
    gc.collect()
    assert [output.type for output in session.get_outputs()] == ["tensor(double)", "tensor(int32)"]
    wide, whole = session.run(None, {"x": 9 * X})
    assert_array_equal(wide, (9 * X).astype(np.float64), strict=True)
    assert_array_equal(whole, (9 * X).astype(np.int32), strict=True)


@pytest.mark.parametrize(("opset", "factor"), [(1, 2), (2, 2), (3, 3), (4, 3), (None, 3)])
def test_versions(plugged, opset, factor):
    assert_array_equal(run(plugged, [node("test:Scale", "x", "y")], test=opset)[0], factor * X)


def test_a_missing_operator_mentions_plugins(plugged):
    nodes = [node("test:Scale", "x", "y")]
    with pytest.raises(orlop.UnsupportedError, match=r"(?s)test\.Scale.*A plug-in can supply"):
        run(None, nodes)
    with pytest.raises(orlop.UnsupportedError, match=r"(?s)opset 5.*plug-ins that were given"):
        run(plugged, nodes, test=5)


def test_replaces_a_standard_operator_only_for_its_models(plugged):
    nodes = [node("Softsign", "x", "y")]
    assert_array_equal(run(plugged, nodes)[0], 2 * X)
    assert_allclose(run(None, nodes)[0], X / (1 + abs(X)), rtol=1e-6)


def test_constants_are_not_shared_with_another_meaning(plugged):
    weight = orlop.OrtValue.ortvalue_from_numpy(normal(64, 64))
    plugged.add_initializer("w", weight)
    nodes = [node("test:Scale", "w", "y")]
    models = [model_of(nodes, {}, weights={"w": normal(64, 64)}, test=test) for test in (1, 3)]
    sessions = [orlop.InferenceSession(model, plugged) for model in models]
    for session, factor in zip(sessions, (2, 3), strict=True):
        assert_array_equal(session.run(None, {})[0], factor * weight.numpy())


def test_a_constant_result_that_does_not_fit_the_memory_limit(plugged):
    weights = {"w": normal(3, 20_000), "v": normal(3, 20_000, seed=1)}
    nodes = [node("test:Powers", name, f"- {name}2") for name in weights]
    nodes += [node("MatMul", f"x {name}2", f"by_{name}") for name in weights]
    nodes += [node("ReduceSum", f"by_{name}", f"sum_{name}") for name in weights]
    plugged.memory_limit = 900_000
    sums = run(plugged, nodes, {"x": X[:1]}, "sum_w sum_v", weights=weights)
    assert_allclose(np.ravel(sums), [np.sum(X[:1] @ w**2) for w in weights.values()], rtol=1e-4)


def test_inputs_and_outputs_may_be_left_out(plugged):
    feeds = {"x": X, "z": normal(4, 3, seed=1, dtype=np.float64)}
    squares, cubes = run(plugged, [node("test:Powers", "x - z -", "- a b")], feeds, "a b")
    assert_allclose(squares, X**2 + 3 * feeds["z"] ** 2, rtol=1e-6)
    assert_allclose(cubes, X**3 + 3 * feeds["z"] ** 3, rtol=1e-5)


def test_a_hundred_inputs(plugged):
    assert_allclose(run(plugged, [node("test:Powers", "x " * 100, "y")])[0], 5050 * X, rtol=1e-6)


def test_each_kind_of_attribute(plugged):
    echo = node("test:Echo", "", "y", a=7, b=0.5, c="four", d=[1, 2], e=[0.25], f=["", "xy"])
    echo.attribute.append(helper.make_attribute("g", [], attr_type=onnx.AttributeProto.FLOATS))
    expected = [100, 7, 200, 0.5, 400, 4, 100, 1, 2, 200, 0.25, 400, 0, 2, 200]
    assert_array_equal(run(plugged, [echo], {})[0], expected)


@pytest.mark.parametrize(
    ("value", "complaint"),
    [(numpy_helper.from_array(X), "must be numbers or strings"), (b"a\0b", "has a zero byte")],
)
def test_attributes_that_cannot_be_given(plugged, value, complaint):
    with pytest.raises(orlop.InvalidModelError, match=f"attribute 'a' {complaint}"):
        run(plugged, [node("test:Echo", "", "y", a=value)], {})


def test_operands_that_cannot_be_given(plugged):
    with pytest.raises(orlop.UnsupportedError, match="is string"):
        run(plugged, [node("test:Scale", "x", "y")], {"x": np.array(["a"], object)})
    with pytest.raises(orlop.InvalidModelError, match="first input is missing"):
        run(plugged, [node("test:Scale", "", "y")])


def test_shapes(plugged):
    nodes = [node("test:Scale", "x", "same"), node("test:Twice", "same", "y")]
    session = orlop.InferenceSession(model_of(nodes, FEEDS, "same y"), plugged)
    shapes = {value.name: value.shape for value in session.get_values()}
    assert shapes == {"x": ["batch", 3], "same": ["batch", 3], "y": [None, 3]}
    for rows in (4, 1, 0):
        assert_array_equal(session.run(["y"], {"x": X[:rows]})[0], np.tile(2 * X[:rows], (2, 1)))


FAULTS = {
    "infer": "100% refused",
    "compute": "it cannot compute",
    "no type": "1000 is no type of number",
    "strings": "8 is no type of number",
    "high rank": "its rank is 13",
    "no rank": "its rank is -1",
    "no dims": "'dims' is NULL",
    "doubles unknown": "dimension 0 is -2, but must be a size or -1",
    "never known": "dimension 0 is -1, but must be a size, since",
    "adds to unknown": r"is float32\[5,3\], but was float32\[0,3\]",
    "changes type": r"is float64\[4,3\], but was float32\[\?,3\]",
    "changes rank": r"is float32\[4\], but was float32\[\?,3\]",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_name_the_node(plugged, fault):
    nodes = [node("test:Faulty", "x", "y", name="n", fault=fault)]
    with pytest.raises(orlop.PluginError, match=f"Faulty node 'n': .*{FAULTS[fault]}"):
        run(plugged, nodes)


def test_a_huge_output_is_refused(plugged):
    with pytest.raises(orlop.OrlopError, match=r"Faulty node .*(large|many)"):
        run(plugged, [node("test:Faulty", "x", "y", fault="huge")])


def test_a_run_cannot_change_the_plan(plugged):
    model = model_of([node("test:Faulty", "x", "y", fault="scribbles")], FEEDS)
    session = orlop.InferenceSession(model, plugged)
    for _ in range(2):
        assert_array_equal(session.run(None, FEEDS)[0], X)


def test_goes_before_a_function_of_its_name(plugged):
    def function(domain, name, *nodes):
        return helper.make_function(domain, name, ["a"], ["b"], nodes, opsets())

    functions = [
        function("test", "Scale", node("Neg", "a", "b")),
        function("local", "Outer", node("test:Scale", "a", "b")),
    ]
    for first in ("test:Scale", "local:Outer"):
        nodes = [node(first, "x", "h"), node("test:Scale", "h", "y")]
        assert_array_equal(run(plugged, nodes, functions=functions)[0], 4 * X)
        assert_array_equal(run(None, nodes, functions=functions)[0], X)


def test_many_threads(plugged):
    nodes = [node("test:Twice", "x", "h"), node("test:Powers", "h h", "- y")]
    session = orlop.InferenceSession(model_of(nodes, FEEDS), plugged)

    def check(seed):
        x = normal(500 + seed % 3, 3, seed=seed)
        assert_allclose(session.run(None, {"x": x})[0], np.tile(3 * x * x, (2, 1)), rtol=1e-6)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(200)))


def test_files_that_are_no_plugin(tmp_path):
    options = orlop.SessionOptions()
    with pytest.raises(orlop.FileError, match=r"cannot load the library '.*absent\.so': .*No such"):
        options.register_custom_ops_library(tmp_path / "absent.so")
    (tmp_path / "text.so").write_text("no library")
    with pytest.raises(orlop.FileError, match=r"cannot load the library '.*text\.so'"):
        options.register_custom_ops_library(tmp_path / "text.so")
    with pytest.raises(orlop.OrlopError, match="orlop_plugin_operator"):
        options.register_custom_ops_library(orlop._native.__file__)
