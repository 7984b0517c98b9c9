"""The shared checks, so that an operator's test is one row.

    check_forward(op("Softmax", "f32[3,17]", axis=1))
    check_forward(op("Reshape", "f32[2,6]", const(ints(3, -1))))
    check_forward(op("Dropout", "f32[4]", None, const(np.bool_(False)), outputs=2, opset=13))
    check_gradient(op("Log", "f32[2,5]:0.5..3"))
    check_gradient(op("Gather", "f32[5,3]", "i64[4]:0..5"), wrt=[0])
    check_error(op("Softmax", "f32[2,3]", axis=2), "axis")
    check_forward(graph([node("Add", "x b", "s"), node("Relu", "s", "y")],
                        {"x": "f32[2,3]", "b": const("f32[3]")}))
    check_forward(model_proto, {"x": x})

An input is an array or a spec, "type[dims]" with an optional range ":low..high" that excludes
`high`. Specs draw seeded values: by default floats are standard normal, signed integers lie in
-9..10 and unsigned ones in 0..10. Inputs are fed, unless `const` makes them initializers.
An object or str array is a string tensor. In `graph` and `op`, `seq(...)` is a sequence, a dict is
a map, and `optional(x)` or `optional(x, present=False)` an optional. `opset` is the standard's
version, or a dict of versions by domain; ai.onnx.ml defaults to its newest, and others to 1.
With `pytest.mark.parametrize("case", rows, ids=str)`, a row is named after what it holds.
"""

import contextlib
import functools
import itertools
import os
import re
import zlib
from dataclasses import dataclass
from unittest import mock

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel

import orlop

OPSET = 21
ML_OPSET = 5
THREADS = (1, 2, 5)

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "bool": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}

# Default (rtol, atol) of forward results. Other types must be equal.
TOLERANCES = {
    "float64": (1e-9, 1e-10),
    "float32": (1e-4, 1e-5),
    "float16": (2e-3, 1e-3),
    "bfloat16": (2e-2, 1e-2),
}


# ---- Making models ----


def array(spec, seed=0):
    """Seeded values for a spec such as "f32[3,17]" or "i64[4]:0..5"; an array stays as it is."""
    if not isinstance(spec, str):
        given = np.asarray(spec)
        return given.astype(object) if given.dtype.kind == "U" else given
    kind, dims, low, high = re.fullmatch(r"(\w+)\[([\d, ]*)\](?::(.+?)\.\.(.+))?", spec).groups()
    shape = tuple(int(dim) for dim in dims.split(",") if dim.strip())
    rng = np.random.default_rng([seed, zlib.crc32(spec.encode())])
    if kind == "bool":
        values = rng.integers(0, 2, shape)
    elif kind[0] in "iu":
        bounds = (int(low), int(high)) if low else (-9 if kind[0] == "i" else 0, 10)
        values = rng.integers(*bounds, shape, dtype=DTYPES[kind])
    else:
        values = rng.uniform(float(low), float(high), shape) if low else rng.standard_normal(shape)
    return np.asarray(values).astype(DTYPES[kind])


def ints(*values):
    """An int64 vector, as axes and shapes are."""
    return np.array(values, np.int64)


@dataclass
class const:
    """Marks an input as an initializer."""

    value: object


class seq(list):
    """A sequence of arrays or specs. An empty one is declared to hold float32."""

    def __init__(self, *items):
        super().__init__(array(item, seed) for seed, item in enumerate(items))


@dataclass
class optional:
    """An optional input with the type of `value`."""

    value: object
    present: bool = True


def _feed(given, seed):
    if isinstance(given, optional):
        return _feed(given.value, seed) if given.present else None
    if isinstance(given, seq):
        return list(given)
    return given if isinstance(given, dict) else array(given, seed)


def _type_of(given, with_shape=True):
    if isinstance(given, optional):
        return helper.make_optional_type_proto(_type_of(given.value))
    if isinstance(given, seq):
        return helper.make_sequence_type_proto(_type_of(given[0] if given else "f32[]", False))
    if isinstance(given, dict):
        key, value = next(iter(given.items()))
        key_type = TensorProto.STRING if isinstance(key, str) else TensorProto.INT64
        value = np.float32(value) if type(value) is float else np.asarray(value)
        return helper.make_map_type_proto(key_type, _type_of(value))
    x = array(given)
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    return helper.make_tensor_type_proto(element, x.shape if with_shape else None)


def _imports(nodes, opset):
    versions = {n.domain: ML_OPSET if n.domain == "ai.onnx.ml" else 1 for n in nodes}
    versions |= {"": OPSET} | (opset if isinstance(opset, dict) else {"": opset})
    return [helper.make_opsetid(domain, version) for domain, version in sorted(versions.items())]


@dataclass
class Case:
    """A model and what to feed it."""

    model: onnx.ModelProto
    feeds: dict
    name: str = "model"

    def __str__(self):
        return self.name


def node(op_type, inputs, outputs, **attributes):
    """Names are lists or space-separated. An array attribute becomes a tensor."""
    names = [given.split() if isinstance(given, str) else given for given in (inputs, outputs)]
    made = helper.make_node(op_type, *names, domain=attributes.pop("domain", None))
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        empty = isinstance(value, list | tuple) and not value
        kind = onnx.AttributeProto.INTS if empty else None
        if value is not None:
            made.attribute.append(helper.make_attribute(key, value, attr_type=kind))
    return made


def graph(nodes, inputs, outputs=None, *, opset=OPSET, seed=0, dynamic=False, name=None):
    """A case from nodes and a dict of inputs. The outputs default to the last node's."""
    feeds, initializers = {}, []
    for index, (key, given) in enumerate(inputs.items()):
        if isinstance(given, const):
            initializers.append(numpy_helper.from_array(array(given.value, seed + index), key))
        else:
            feeds[key] = _feed(given, seed + index)
    if outputs is None:
        outputs = [output for output in nodes[-1].output if output]
    declared = [helper.make_value_info(key, _type_of(inputs[key])) for key in feeds]
    results = [
        helper.make_empty_tensor_value_info(key)
        for key in (outputs.split() if isinstance(outputs, str) else outputs)
    ]
    imports = _imports(nodes, opset)
    ir_version = max(helper.find_min_ir_version_for(imports, ignore_unknown=True), 4)
    body = helper.make_graph(nodes, "test", declared, results, initializers)
    model = helper.make_model(body, opset_imports=imports, ir_version=ir_version)
    with contextlib.suppress(onnx.shape_inference.InferenceError):  # rows may be wrong on purpose
        model = onnx.shape_inference.infer_shapes(model)
    del model.graph.value_info[:]
    name = name or "-".join(n.op_type for n in nodes)
    return Case(with_dynamic_shapes(model) if dynamic else model, feeds, name)


def op(op_type, *inputs, outputs=1, opset=OPSET, seed=0, dynamic=False, **attributes):
    """A case of one node with inputs x0, x1... and outputs y0, y1... None leaves an input out."""
    names = ["" if given is None else f"x{i}" for i, given in enumerate(inputs)]
    only = node(op_type, names, [f"y{i}" for i in range(outputs)], **attributes)
    words = [op_type, str(opset), *map(_label, inputs)]
    words += [f"{key}={_label(value)}" for key, value in attributes.items()]
    given = {key: value for key, value in zip(names, inputs, strict=True) if key}
    label = "-".join(words).replace(" ", "")
    return graph([only], given, opset=opset, seed=seed, dynamic=dynamic, name=label)


def _label(value):
    if isinstance(value, const):
        return f"const({_label(value.value)})"
    if isinstance(value, np.ndarray):
        return str(value.tolist()) if value.size <= 6 else f"{value.dtype}{list(value.shape)}"
    return str(value)


def _copy(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def with_dynamic_shapes(model):
    """A copy whose inputs declare only their ranks, and whose other values no shapes."""
    model = _copy(model)
    constants = {tensor.name for tensor in model.graph.initializer}
    for value in model.graph.input:
        if value.name not in constants:
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                dim.dim_param = f"{value.name}_{axis}"
    for value in model.graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model


def _case(case, feeds):
    if isinstance(case, Case):
        return case
    given = enumerate((feeds or {}).items())
    kept = list | dict | None  # sequences, maps and absent values
    return Case(case, {k: x if isinstance(x, kept) else _feed(x, seed) for seed, (k, x) in given})


# ---- Running them in every configuration ----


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
    case = _case(case, feeds)
    return orlop.InferenceSession(case.model, options(threads, rewrites)).run(None, case.feeds)


def _bits(value):
    """Something that is equal for two values only if all their bits are."""
    if isinstance(value, list):
        return [_bits(item) for item in value]
    if value is None or isinstance(value, dict):
        return repr(value)
    return value.tolist() if value.dtype == object else value.tobytes()


def _in_every_configuration(cases, compute, check):
    """Checks `compute(case, options)`, a list of arrays, for each way of running each case."""
    for isa, case, rewrites in itertools.product(isas(), cases, (True, False)):
        try:
            with using_isa(isa):
                first, *others = [compute(case, options(n, rewrites)) for n in THREADS]
            check(first)
            for threads, other in zip(THREADS[1:], others, strict=True):
                same = _bits(first) == _bits(other)
                assert same, f"the bits differ between 1 and {threads} threads"
        except Exception as error:
            error.add_note(f"with ORLOP_ISA={isa}, {case}, rewrites={rewrites}")
            raise
    return first


def _declared_and_dynamic(case, dynamic):
    cases = [Case(case.model, case.feeds, "declared shapes")]
    if dynamic and case.feeds:
        cases.append(Case(with_dynamic_shapes(case.model), case.feeds, "dynamic shapes"))
    return cases


# ---- Forward ----


def _as_result(y):
    if isinstance(y, list):
        return [_as_result(item) for item in y]
    return y if y is None or isinstance(y, dict) else array(np.asarray(y))


def run_reference(model, feeds):
    with np.errstate(all="ignore"):
        return _as_result(list(ReferenceEvaluator(model).run(None, feeds)))


def run_ort(model, feeds):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, feeds)


def _ort_can_exchange(model):
    """Its Python package knows NumPy's own types, which ONNX numbers below bfloat16."""
    values = [*model.graph.input, *model.graph.output]
    return all(value.type.tensor_type.elem_type < TensorProto.BFLOAT16 for value in values)


def _as_list(result):
    return _as_result(list(result) if isinstance(result, list | tuple) else [result])


def _expected(case, oracle):
    if callable(oracle):
        return _as_list(oracle(*case.feeds.values()))
    assert oracle in ("ort", "reference")
    if oracle == "ort" and _ort_can_exchange(case.model):
        with contextlib.suppress(MissingKernel):
            return run_ort(case.model, case.feeds)
    return run_reference(case.model, case.feeds)


def _assert_items_close(actual, expected, rtol, atol, name):
    assert type(actual) is type(expected), name
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), name
        values = [array([each[key] for key in expected]) for each in (actual, expected)]
        # Python's floats do not say that they were float32.
        narrowed = [x.astype(np.float32) if x.dtype == np.float64 else x for x in values]
        assert_close(*narrowed, rtol, atol, name)
    elif expected is not None:
        assert len(actual) == len(expected), name
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, rtol, atol, f"{name}[{index}]")


def assert_close(actual, expected, rtol=None, atol=None, name="the result"):
    """Equal types and shapes, and values within the tolerance of the type."""
    if expected is None or isinstance(expected, list | dict):
        _assert_items_close(actual, expected, rtol, atol, name)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    default_rtol, default_atol = TOLERANCES.get(expected.dtype.name, (0, 0))
    if expected.dtype.kind in "biucO":
        np.testing.assert_array_equal(actual, expected, err_msg=name)
        return
    np.testing.assert_allclose(
        actual.astype(np.float64),
        expected.astype(np.float64),
        rtol=default_rtol if rtol is None else rtol,
        atol=default_atol if atol is None else atol,
        err_msg=name,
    )


def check_forward(case, feeds=None, *, oracle="ort", rtol=None, atol=None, dynamic=True):
    """Compares Orlop with an oracle in every configuration, and returns Orlop's outputs.

    `case` is a Case, or a ModelProto with `feeds`. `oracle` is "ort", which falls back on
    onnx.reference where ONNX Runtime lacks the kernel; "reference"; or a function of the feeds.
    """
    case = _case(case, feeds)
    expected = _expected(case, oracle)
    fed_bytes = _bits(list(case.feeds.values()))

    def compute(variant, settings):
        return orlop.InferenceSession(variant.model, settings).run(None, variant.feeds)

    def check(outputs):
        assert _bits(list(case.feeds.values())) == fed_bytes, "an input was changed"
        for value, actual, wanted in zip(case.model.graph.output, outputs, expected, strict=True):
            assert_close(actual, wanted, rtol, atol, f"output {value.name}")

    return _in_every_configuration(_declared_and_dynamic(case, dynamic), compute, check)


def check_error(case, match, feeds=None, *, error=orlop.OrlopError, dynamic=True):
    """Loading or running must raise `error`, with a message that the regex `match` is found in."""
    case = _case(case, feeds)
    for variant in _declared_and_dynamic(case, dynamic):
        for rewrites in (True, False):
            with pytest.raises(error, match=match):
                run(variant, rewrites=rewrites)


# ---- Gradients ----


def _widen(x):
    return x.astype(np.float64) if x.dtype.name in TOLERANCES else x


def _drop(entries, names):
    for index in reversed(range(len(entries))):
        if entries[index].name in names:
            del entries[index]


def _in_float64(model):
    """A copy that computes in float64, with every initializer fed instead of stored."""
    model = _copy(model)
    del model.graph.initializer[:]
    tensors = []
    for each in model.graph.node:
        for attribute in each.attribute:
            if attribute.HasField("t"):
                tensors.append(attribute.t)
            elif (each.op_type, attribute.name, attribute.i) == ("Cast", "to", TensorProto.FLOAT):
                attribute.i = TensorProto.DOUBLE
            elif each.op_type == "Constant" and attribute.name in ("value_float", "value_floats"):
                value = numpy_helper.from_array(np.array(helper.get_attribute_value(attribute)))
                attribute.CopyFrom(helper.make_attribute("value", value))
    for tensor in tensors:
        tensor.CopyFrom(numpy_helper.from_array(_widen(numpy_helper.to_array(tensor)), tensor.name))
    return model


def _redirect(model, name, nodes):
    """Puts `nodes` first, and makes what read `name` read their last output instead."""
    for reader in model.graph.node:
        reader.input[:] = [nodes[-1].output[0] if read == name else read for read in reader.input]
    for index, each in enumerate(nodes):
        model.graph.node.insert(index, each)


def _with_weights(model, weights):
    """A copy in which each of `weights` is an initializer that a Trainer can train."""
    model = _copy(model)
    _drop(model.graph.input, weights)
    _drop(model.graph.initializer, weights)
    for name, value in weights.items():
        if value.size < 2:  # a Trainer takes a lone number for a constant, so pick it from three
            picks = numpy_helper.from_array(np.zeros(value.shape, np.int64), f"{name}.picks")
            model.graph.initializer.append(picks)
            _redirect(model, name, [node("Gather", [name, picks.name], [f"{name}.picked"])])
            value = np.resize(value, 3)
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def _with_hidden_shapes(model, weights):
    """A copy that reshapes each of `weights` like a new input, and the feeds for those inputs.

    An initializer's shape is always known. Behind the Reshape it is not, as an activation's is not.
    """
    model = _copy(model)
    feeds = {}
    for name, value in weights.items():
        like, shape, hidden = f"{name}.like", f"{name}.shape", f"{name}.hidden"
        nodes = [node("Shape", [like], [shape]), node("Reshape", [name, shape], [hidden])]
        _redirect(model, name, nodes)
        model.graph.input.append(helper.make_tensor_value_info(like, TensorProto.BOOL, value.shape))
        feeds[like] = np.zeros(value.shape, bool)
    return model, feeds


def _directions(shape, rng, limit):
    """Unit vectors as rows: one for each element, or for big inputs a few random ones."""
    size = int(np.prod(shape))
    if size <= limit:
        return np.eye(size)
    return rng.choice([-1.0, 1.0], (12, size)) / np.sqrt(size)


def check_gradient(
    case,
    feeds=None,
    *,
    wrt=None,
    output=0,
    function=None,
    rtol=1e-3,
    step=1e-6,
    limit=128,
    seed=0,
    dynamic=True,
):
    """Compares a Trainer's loss and gradients with central differences in float64.

    The loss is the MSE of `output` (an index or a name) against a random target. `wrt` lists names,
    or indices into `op`'s inputs; by default, the float32 feeds, or in a ModelProto the float32
    initializers. They are trained as initializers. `function` replaces onnx.reference: it takes
    every input by name, in float64, and returns that output; for `op`, it takes them in order.
    Inputs of more than `limit` elements are checked along random directions. Returns the gradients.
    """
    from_row = isinstance(case, Case)
    case = _case(case, feeds)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in case.model.graph.initializer}
    values = case.feeds | stored
    if wrt is None:
        candidates = case.feeds if from_row else {n: x for n, x in stored.items() if x.size > 1}
        wrt = [name for name, x in candidates.items() if x.dtype == np.float32]
    wrt = [f"x{name}" if isinstance(name, int) else name for name in wrt]
    assert wrt, "nothing to differentiate"
    if isinstance(output, int):
        output = case.model.graph.output[output].name

    point = {name: _widen(x) for name, x in values.items()}
    if function is None:
        evaluator = ReferenceEvaluator(_in_float64(case.model))

    def forward(inputs):
        if function is None:
            return np.asarray(evaluator.run([output], inputs)[0])
        if all(re.fullmatch(r"x\d", name) for name in inputs):
            return np.asarray(function(*(inputs[name] for name in sorted(inputs))))
        return np.asarray(function(**inputs))

    rng = np.random.default_rng(seed)
    prediction = forward(point)
    assert prediction.dtype == np.float64, "the oracle lost precision; pass a float64 `function`"
    target = np.asarray(rng.standard_normal(prediction.shape), np.float32)
    residual = prediction - target

    def slope(name, direction):
        shift = step * direction.reshape(point[name].shape)
        above, below = (
            forward(point | {name: np.asarray(point[name] + sign * shift)}) for sign in (1, -1)
        )
        return np.mean(residual * (above - below)) / step

    directions = {name: _directions(point[name].shape, rng, limit) for name in wrt}
    slopes = {name: np.array([slope(name, row) for row in directions[name]]) for name in wrt}
    fed = {name: x for name, x in case.feeds.items() if name not in wrt}
    overall = max(np.abs(row).max(initial=0) for row in slopes.values())

    def compute(variant, settings):
        trainer = orlop.Trainer(
            variant.model, "mse", "sgd", 0, wrt, output=output, sess_options=settings
        )
        loss = trainer.step(variant.feeds, target)
        gradients = trainer.gradients()
        for name in wrt:
            if values[name].size < 2:
                gradients[name] = gradients[name][: values[name].size].reshape(values[name].shape)
        return [np.float64(loss), *(gradients[name] for name in wrt)]

    def check(results):
        np.testing.assert_allclose(results[0], np.mean(residual**2), rtol=rtol, err_msg="the loss")
        for name, gradient in zip(wrt, results[1:], strict=True):
            assert (gradient.dtype, gradient.shape) == (values[name].dtype, values[name].shape)
            # Rounding scales with the terms of a sum, even where they cancel.
            atol = rtol * (np.abs(slopes[name]).max(initial=0) / 10 + overall / 1000) + 1e-7
            along = directions[name] @ gradient.astype(np.float64).ravel()
            np.testing.assert_allclose(
                along, slopes[name], rtol, atol, False, f"gradient of {name}"
            )

    weights = {name: values[name] for name in wrt}
    variants = [Case(_with_weights(case.model, weights), fed, "declared shapes")]
    hidden, likes = _with_hidden_shapes(case.model, {n: weights[n] for n in wrt if n in case.feeds})
    if dynamic and (fed or likes):
        model = with_dynamic_shapes(_with_weights(hidden, weights))
        variants.append(Case(model, fed | likes, "dynamic shapes"))
    results = _in_every_configuration(variants, compute, check)
    return dict(zip(wrt, results[1:], strict=True))
