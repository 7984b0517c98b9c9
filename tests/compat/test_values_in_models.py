"""Every kind of value on its way through a model, and the types that models declare."""

import onnx
import pytest
from onnx import TensorProto
from onnx.helper import (
    make_graph,
    make_map_type_proto,
    make_model,
    make_node,
    make_opsetid,
    make_optional_type_proto,
    make_sequence_type_proto,
    make_tensor,
    make_tensor_type_proto,
    make_value_info,
)

FLOAT, INT64, STRING = TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
ML = "ai.onnx.ml"
IDENTITY = make_node("Identity", ["x"], ["y"])


def tensor(element=FLOAT, shape=("n",)):
    return make_tensor_type_proto(element, shape)


def sequence(element=FLOAT):
    return make_sequence_type_proto(tensor(element, None))


def denoted(denotation, type_proto):
    type_proto.denotation = denotation
    return type_proto


@pytest.fixture
def save(tmp_path):
    def save_model(nodes, inputs, outputs, weights=()):
        declared = [[make_value_info(*pair) for pair in side.items()] for side in (inputs, outputs)]
        graph = make_graph(nodes, "values", *declared, weights)
        opsets = [make_opsetid("", 21), make_opsetid(ML, 3)]
        onnx.save(make_model(graph, opset_imports=opsets, ir_version=10), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save_model


@pytest.fixture
def program(client):
    return client("values_models.c")


@pytest.fixture
def agrees(program, save):
    def check(scenario, nodes, inputs, outputs, *arguments, weights=()):
        return program.agrees(scenario, save(nodes, inputs, outputs, weights), *arguments)

    return check


def test_declared_types(agrees):
    scores = make_map_type_proto(STRING, tensor(FLOAT, None))
    inputs = {
        "x": denoted("IMAGE", tensor(FLOAT, ["batch", 3, None, 0])),
        "scalar": tensor(STRING, []),
        "shapeless": tensor(INT64, None),
        "packed": tensor(TensorProto.INT4),
        "rows": denoted(
            "OUTER", make_sequence_type_proto(denoted("TEXT", tensor(STRING, ["w", 2])))
        ),
        "table": make_map_type_proto(INT64, denoted("TENSOR", tensor(TensorProto.DOUBLE, []))),
        "tables": make_sequence_type_proto(scores),
        "maybe": denoted("OUTER", make_optional_type_proto(denoted("AUDIO", tensor()))),
        "maybe_rows": make_optional_type_proto(sequence(INT64)),
    }
    lines = agrees("declared", [IDENTITY], inputs, {"y": inputs["x"]})
    assert len(lines) == len(inputs) + 1


@pytest.mark.parametrize("element", [*range(1, 8), *range(9, 14), *range(16, 21)])
def test_identity(agrees, element):
    lines = agrees("identity", [IDENTITY], {"x": tensor(element)}, {"y": tensor(element)}, element)
    assert "in place: 1" in lines


@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.UINT4])
def test_packed_elements(agrees, element):
    node = make_node("Transpose", ["x"], ["y"])
    agrees("identity", [node], {"x": tensor(element)}, {"y": tensor(element)}, element)


def test_preallocated_outputs(agrees):
    outputs = {"y": tensor(FLOAT, None), "w": tensor(FLOAT, [2])}
    weights = [make_tensor("w", FLOAT, [2], b"\0\0\x80?\0\0\0@", raw=True)]
    nodes = [make_node("Neg", ["x"], ["y"])]
    agrees("preallocated", nodes, {"x": tensor()}, outputs, weights=weights)


def test_strings(agrees):
    agrees("strings", [IDENTITY], {"x": tensor(STRING)}, {"y": tensor(STRING)})


def test_sequences_that_a_model_makes(agrees):
    nodes = [
        make_node("SequenceConstruct", ["x", "x"], ["pair"]),
        make_node("SequenceEmpty", [], ["empty"], dtype=INT64),
    ]
    agrees("make_sequences", nodes, {"x": tensor()}, {"pair": sequence(), "empty": sequence(INT64)})


def test_sequences_that_a_client_makes(agrees):
    agrees("pass_sequences", [IDENTITY], {"x": sequence(STRING)}, {"y": sequence(STRING)})


def test_a_preallocated_sequence_gets_only_the_new_items(program, save):
    """There, ONNX Runtime's Identity appends, whereas its ZipMap replaces."""
    model = save([IDENTITY], {"x": sequence(STRING)}, {"y": sequence(STRING)})
    last = program.on_ours("refill_sequence", model)[-1]
    assert last.endswith("sequence of 1: {kind 1 (type 8 [1]) 'new'}")


@pytest.mark.parametrize(
    ("key", "labels"),
    [
        (STRING, {"classlabels_strings": ["b", "c", "a"]}),
        (INT64, {"classlabels_int64s": [7, -1, 3]}),
    ],
)
def test_zip_map(agrees, key, labels):
    maps = make_sequence_type_proto(make_map_type_proto(key, tensor(FLOAT, [])))
    node = make_node("ZipMap", ["x"], ["y"], domain=ML, **labels)
    agrees("zip_map", [node], {"x": tensor(FLOAT, ["n", 3])}, {"y": maps})


def test_an_input_that_is_declared_a_scalar_takes_any_shape(program, save):
    nodes = [make_node("Neg", ["x"], ["y"]), make_node("Shape", ["y"], ["shape"])]
    outputs = {"y": tensor(FLOAT, None), "shape": tensor(INT64, None)}
    model = save(nodes, {"x": tensor(FLOAT, [])}, outputs)
    lines = program.agrees("scalar", model, "y")
    assert [line[-1] for line in lines if line.startswith("Run")] == ["0", "0", "0", "2"]

    # ONNX Runtime answers Shape from the declaration.
    shapes = [line.split(") ")[1] for line in program.on_ours("scalar", model, "shape")[1::2]]
    assert shapes == ["0100000000000000", "", "0200000000000000"]


def test_dict_vectorizer(agrees):
    node = make_node("DictVectorizer", ["x"], ["y"], domain=ML, string_vocabulary=["a", "b", "c"])
    table = make_map_type_proto(STRING, tensor(FLOAT, []))
    agrees("vectorize", [node], {"x": table}, {"y": tensor(FLOAT, [1, 3])})


def test_optionals(program, save):
    nodes = [
        IDENTITY,
        make_node("OptionalHasElement", ["x"], ["has"]),
        make_node("Optional", [], ["no_tensor"], type=tensor()),
        make_node("Optional", [], ["no_sequence"], type=sequence()),
    ]
    maybe = make_optional_type_proto(tensor())
    outputs = {
        "y": maybe,
        "has": tensor(TensorProto.BOOL, []),
        "no_tensor": maybe,
        "no_sequence": make_optional_type_proto(sequence()),
    }
    model = save(nodes, {"x": maybe}, outputs)
    program.agrees("optionals", model)

    # ONNX Runtime crashes if it is fed an absent value.
    lines = program.on_ours("feed_absent", model)
    assert lines[1::2] == ["y: absent tensor", "has: kind 1 (type 9 []) 00"]
