"""Reading, editing and writing .onnx files, against the onnx package and ONNX Runtime.

The Python package has no builder and does not save plain models, so these call the C API.
"""

import ctypes
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import orlop
from loading_support import make_model, value
from wire_format import field

FLOAT = TensorProto.FLOAT
WEIGHT = np.arange(6, dtype=np.float32).reshape(2, 3)
X = np.array([[1, -2]], np.float32)


class CApi:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.library.orlop_status_message.restype = ctypes.c_char_p

    def call(self, name, *arguments):
        """For functions with no result. Lists are of names or dimensions; ints are 64 bits."""
        function = self.library[f"orlop_{name}"]
        function.restype = ctypes.c_void_p
        return function(*map(self._convert, arguments))

    def check(self, name, *arguments):
        status = ctypes.c_void_p(self.call(name, *arguments))
        message = self.library.orlop_status_message(status).decode()
        self.call("status_free", status)
        if status:
            raise RuntimeError(message)

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.check(name, *arguments, ctypes.byref(handle))
        return handle

    def load(self, model):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        return self.make("model_load_buffer", data, len(data))

    def to_proto(self, model):
        """Releases the model."""
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        self.check("model_save_buffer", model, ctypes.byref(data), ctypes.byref(size))
        proto = onnx.ModelProto.FromString(ctypes.string_at(data, size.value))
        self.call("free", data)
        self.call("model_release", model)
        return proto

    def round_trip(self, model):
        return self.to_proto(self.load(model))

    def build(self, start, *edits):
        """`start` is an opset or a model. An edit is a builder function's name and arguments."""
        if isinstance(start, int):
            builder = self.make("builder_create", start)
        else:
            model = self.load(start)
            builder = self.make("builder_from_model", model)
            self.call("model_release", model)
        for name, *arguments in edits:
            self.call(f"builder_{name}", builder, *arguments)
        try:
            return self.to_proto(self.make("builder_finish", builder))
        finally:
            self.call("builder_release", builder)

    @staticmethod
    def _convert(value):
        if isinstance(value, list) and isinstance(value[0], int):
            return (ctypes.c_int64 * len(value))(*value)
        if isinstance(value, list):
            return (ctypes.c_char_p * len(value))(*(name.encode() for name in value))
        converters = {str: str.encode, int: ctypes.c_int64, float: ctypes.c_float}
        return converters.get(type(value), lambda same: same)(value)


@pytest.fixture(scope="module")
def c(build_dir):
    return CApi(build_dir / "lib" / "liborlop.so")


def classifier(**versions):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"]),
    ]
    weights = [numpy_helper.from_array(WEIGHT, "w")]
    return make_model(nodes, [value("x", ["n", 2])], [value("y", ["n", 3])], weights, **versions)


def holding(tensor):
    return make_model([], [], [value(tensor.name, tensor.dims, tensor.data_type)], [tensor])


def logits(source):
    return orlop.InferenceSession(source).run(["logits"], {"x": X})[0]


def run_in_ort(model):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})[0]


# Round trips


def test_what_is_not_interpreted_is_kept(c):
    named = numpy_helper.from_array(WEIGHT, "named")
    named.doc_string = "a tensor"
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(X[0], "sparse"), numpy_helper.from_array(np.array([1, 4])), [2, 3]
    )
    body = helper.make_graph(
        [helper.make_node("Add", ["y", "sparse"], ["sum"])], "body", [], [value("sum", None)]
    )
    attributes = {
        "f": 0.5, "i": -7, "s": b"a\0b", "t": named, "g": body, "fs": [1.5, -0.0],
        "ints": [-(2**63), 2**63 - 1], "ss": [b"", b"\xff"], "ts": [named, named], "gs": [body],
        "sparse": sparse, "type": helper.make_tensor_type_proto(FLOAT, [1]),
    }  # fmt: skip
    node = helper.make_node(
        "Custom", ["", "y", "w"], ["list", ""], "name", "a node", "com.example", "v2", **attributes
    )
    node.attribute[0].doc_string = "an attribute"
    node.attribute.append(helper.make_attribute("none", [], attr_type=onnx.AttributeProto.INTS))
    node.metadata_props.add(key="source", value="line 3")

    model = classifier(ir_version=99)
    graph = model.graph
    graph.node.append(node)
    graph.output.append(helper.make_tensor_sequence_value_info("list", FLOAT, [None]))
    graph.value_info.append(value("logits", ["n", -1]))
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.input.extend([value("w", ["rows", 3]), value("deep", [1] * 20)])
    graph.initializer[0].doc_string = "a weight"
    graph.sparse_initializer.append(sparse)
    graph.doc_string = model.doc_string = "documented"
    graph.quantization_annotation.add(tensor_name="w")
    model.producer_name, model.producer_version, model.model_version = "test", "1.2", 3
    model.opset_import.append(helper.make_opsetid("com.example", 1))
    model.metadata_props.add(key="labels", value="é, ü")
    model.metadata_props.add(key="binary", value="a\0b")
    model.functions.append(helper.make_function("com.example", "F", [], [], body.node, []))
    unknown_field = b"\xc2\x3e\x03new"
    model.MergeFromString(unknown_field)
    node_with_unknown = graph.node[0]
    node_with_unknown.MergeFromString(unknown_field)

    assert c.round_trip(model) == model
    assert c.build(model) == model


def canonical(model):
    """Printed, with raw tensors, sorted value_info, and no fields that hold an empty string."""
    attributes = [a.t for node in model.graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*model.graph.initializer, *attributes]:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    model.graph.value_info.sort(key=lambda declared: declared.name)
    return [line for line in str(model).splitlines() if not line.endswith(': ""')]


ONNX_MODELS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"


@pytest.mark.parametrize("name", ["densenet121", "inception_v2", "resnet50", "shufflenet"])
def test_real_graphs_round_trip(c, name):
    path = ONNX_MODELS / f"light_{name}.onnx"
    assert canonical(c.to_proto(c.make("model_load", str(path)))) == canonical(onnx.load(path))


@pytest.mark.parametrize("shape", [(), (0, 2), (7,)], ids=str)
@pytest.mark.parametrize("name", TensorProto.DataType.keys()[1:])
def test_every_element_type_in_both_encodings(c, name, shape):
    code = TensorProto.DataType.Value(name)
    numbers = np.resize([1, -2, 0, 3, 100, -1, 2], shape)
    if code == TensorProto.STRING:
        array = np.array([f"é{n}" if n else "" for n in numbers.flat], object).reshape(shape)
    else:
        array = numbers.astype(helper.tensor_dtype_to_np_dtype(code))
    raw = numpy_helper.from_array(array, "t")
    listed = helper.make_tensor("t", code, shape, array.flatten())
    assert not listed.raw_data
    assert c.round_trip(holding(raw)).graph.initializer[0] == raw
    as_raw = numpy_helper.from_array(numpy_helper.to_array(listed), "t")
    assert c.round_trip(holding(listed)).graph.initializer[0] == as_raw


def test_packed_and_unpacked_numbers_mix(c):
    one_float = b"\x25" + WEIGHT.flat[0].tobytes()
    dims = field(1, b"\x02") + b"\x08\x03"
    tensor = dims + b"\x10\x01" + one_float + field(4, WEIGHT.tobytes()[4:]) + field(8, b"w")
    data = b"\x08\x08" + field(7, field(5, tensor)) + field(8, b"\x10\x11")
    for model in (onnx.ModelProto.FromString(data), c.round_trip(data)):
        np.testing.assert_array_equal(numpy_helper.to_array(model.graph.initializer[0]), WEIGHT)


@pytest.mark.parametrize("indices", [[1, 2, 3, 4, 5], [[0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]])
def test_a_sparse_initializer_runs(indices):
    model = classifier()
    del model.graph.initializer[:]
    values = numpy_helper.from_array(WEIGHT.flatten()[1:], "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    np.testing.assert_array_equal(logits(model), X @ WEIGHT)
    model.graph.sparse_initializer[0].dims[1] = 2
    with pytest.raises(orlop.InvalidModelError, match=r"'w'.*outside"):
        logits(model)


def test_the_standard_domain_and_dynamic_dimensions_are_normalised():
    model = classifier()
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    model.graph.input[0].CopyFrom(value("x", [-1, None]))
    assert orlop.InferenceSession(model).get_inputs()[0].shape == [None, None]
    np.testing.assert_array_equal(logits(model), X @ WEIGHT)


def test_a_long_chain_in_reverse_is_put_in_order(c):
    chain = [helper.make_node("Neg", [f"v{i}"], [f"v{i + 1}"]) for i in range(50_000)]
    model = make_model(chain[::-1], [value("v0", [1])], [value(f"v{len(chain)}", [1])])
    assert list(c.round_trip(model).graph.node) == chain


def test_an_output_added_by_name_gets_its_type(c):
    model = classifier()
    model.graph.output.add(name="logits")
    session = orlop.InferenceSession(model)
    assert session.get_outputs()[1] == orlop.NodeArg("logits", "tensor(float)", ["n", 3])
    np.testing.assert_array_equal(session.run(None, {"x": X})[1], X @ WEIGHT)
    assert c.round_trip(model).graph.output[1] == value("logits", ["n", 3])

    model.graph.node[0].op_type = "Unknown"
    assert c.round_trip(model) == model


# Files that are no good


def zip_archive():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    return data.getvalue()


def safetensors(header_size):
    header = json.dumps({"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}})
    return header_size.to_bytes(8, "little") + header.ljust(header_size).encode() + WEIGHT.tobytes()


NOT_MODELS = [
    ("Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"),
    ("HTML", b"\n<!DOCTYPE html><html><body>Not found</body></html>"),
    ("zip archive, such as a PyTorch", zip_archive()),
    ("pickle, such as a PyTorch", pickle.dumps({"w": [1.0]}, protocol=2)),
    # Some header sizes look like the start of a pickle or of a model.
    *(("safetensors", safetensors(size)) for size in (64, 0x280, 0x108)),
    ("empty", b""),
    ("cut short", classifier().SerializeToString()[:60]),
    ("not an ONNX model", b"just some text"),
]


@pytest.mark.parametrize(("what", "data"), NOT_MODELS, ids=[what for what, _ in NOT_MODELS])
def test_the_error_says_what_the_file_is(tmp_path, what, data):
    path = tmp_path / "model.onnx"
    path.write_bytes(data)
    for source in (path, data):
        with pytest.raises(orlop.InvalidModelError, match=f": it is .*{what}"):
            orlop.InferenceSession(source)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda g: g.node[0].input.append("absent"), "MatMul node.*reads 'absent'"),
        (lambda g: g.output.add(name="absent"), "defines the output 'absent'"),
        (lambda g: g.node[0].input.append("y"), "cycle"),
        (lambda g: g.node[1].output.append("logits"), "'logits' is defined twice"),
        (lambda g: g.node[1].output.append("w"), "'w' is defined twice"),
        (lambda g: g.input.append(g.input[0]), "'x' is defined twice"),
        (lambda g: g.initializer.append(g.initializer[0]), "'w' is defined twice"),
        (lambda g: g.initializer[0].dims.append(2), "'w'.*needs 48 bytes, but has 24"),
        (lambda g: g.initializer[0].dims.append(-1), "'w'.*negative"),
        (lambda g: g.initializer[0].dims.extend([2**40, 2**40]), "'w'.*too large"),
        (lambda g: g.initializer[0].ClearField("raw_data"), "'w'.*needs 6 values, but has 0"),
        (lambda g: g.node[0].input.append("x\0y"), "zero byte"),
    ],
)
def test_inconsistent_graphs_are_refused(damage, message):
    model = classifier()
    damage(model.graph)
    with pytest.raises(orlop.InvalidModelError, match=message):
        orlop.InferenceSession(model)


# External data


def save_external(path, location, **place):
    model = classifier()
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, entry in {"location": location, **place}.items():
        weight.external_data.add(key=key, value=str(entry))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data_written_by_onnx(c, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(classifier(), "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    assert c.to_proto(c.make("model_load", "m.onnx")) == classifier()
    with pytest.raises(orlop.InvalidArgumentError, match=r"tensor 'w'.*file 'w'"):
        orlop.InferenceSession(Path("m.onnx").read_bytes())


def test_an_unaligned_offset_past_4_gib(tmp_path):
    offset = 2**32 + 3
    with (tmp_path / "data").open("wb") as sparse_file:
        sparse_file.seek(offset)
        sparse_file.write(WEIGHT.tobytes())
    path = save_external(tmp_path / "m.onnx", "data", offset=offset, length=WEIGHT.nbytes)
    np.testing.assert_array_equal(logits(path), X @ WEIGHT)


def test_a_hugging_face_cache(tmp_path):
    save_external(tmp_path / "blobs" / "aa", "model.onnx_data")
    (tmp_path / "blobs" / "bb").write_bytes(WEIGHT.tobytes())
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/aa")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/bb")
    np.testing.assert_array_equal(logits(snapshot / "model.onnx"), X @ WEIGHT)


def test_a_link_to_a_model_finds_the_data_beside_its_target(tmp_path):
    path = save_external(tmp_path / "store" / "m.onnx", "data")
    (path.parent / "data").write_bytes(WEIGHT.tobytes())
    (tmp_path / "current.onnx").symlink_to(path)
    np.testing.assert_array_equal(logits(tmp_path / "current.onnx"), X @ WEIGHT)


@pytest.mark.parametrize(
    "location", ["../model2/data", "../absent", "{outside}/data", "file_link", "folder_link/data"]
)
def test_data_outside_the_folder_is_refused(tmp_path, location):
    outside = tmp_path / "model2"
    outside.mkdir()
    (outside / "data").write_bytes(WEIGHT.tobytes())
    path = save_external(tmp_path / "model" / "m.onnx", location.format(outside=outside))
    (path.parent / "file_link").symlink_to(outside / "data")
    (path.parent / "folder_link").symlink_to(outside)
    with pytest.raises(orlop.InvalidModelError, match=r"'w'.*inside the model's folder"):
        orlop.InferenceSession(path)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"offset": 1}, "cut short"),
        ({"offset": 2**64 - 8}, "cut short"),
        ({"offset": 2**64}, "not a valid offset"),
        ({"offset": -1}, "not a valid offset"),
        ({"length": 20}, "needs 24 bytes, but has 20"),
        ({"location": "absent"}, "absent': No such file"),
        ({"location": ""}, "names no file"),
    ],
)
def test_bad_places_are_refused(tmp_path, place, message):
    (tmp_path / "data").write_bytes(WEIGHT.tobytes())
    path = save_external(tmp_path / "m.onnx", **{"location": "data", **place})
    with pytest.raises(orlop.OrlopError, match=f"'w'.*{message}"):
        orlop.InferenceSession(path)


# Built and edited models


def new_head(classes):
    return [
        ("set_random_initializer", "head", [2, classes], 2, 0.5, 0),
        ("add_node", "MatMul", None, ["x", "head"], 2, ["logits"], 1),
    ]


def check_head(model, classes):
    (head,) = model.graph.initializer
    scores = np.exp(X @ numpy_helper.to_array(head))
    assert list(model.graph.output) == [value("y", ["n", classes])]
    np.testing.assert_allclose(run_in_ort(model), scores / scores.sum(), rtol=1e-5)


@pytest.mark.parametrize("opset", range(7, 26))
def test_a_built_model_passes_the_checker_and_runs_elsewhere(c, opset):
    model = c.build(
        opset,
        ("add_input", "x", FLOAT, [-1, 2], ["n", ""], 2),
        ("add_node", "Softmax", None, ["logits"], 1, ["y"], 1),
        ("set_int", "axis", 1),
        *new_head(4),
        ("add_output", "y"),
    )
    oldest = min(row[1] for row in helper.VERSION_TABLE if row[2] >= opset)
    assert model.ir_version == max(oldest, 4)
    check_head(model, 4)


@pytest.mark.parametrize(("opset", "ir_version"), [(8, 3), (17, 8)])
def test_edits_drop_stale_declarations(c, opset, ir_version):
    model = classifier(opset=opset, ir_version=ir_version)
    model.graph.input.append(value("w", [2, 3]))
    model.graph.value_info.append(value("logits", ["n", 3]))
    check_head(c.build(model, ("remove_producer", "logits"), *new_head(5)), 5)
    check_head(c.build(model, ("set_random_initializer", "w", [2, 6], 2, 0.5, 0)), 6)


def test_replacing_initializers_reaches_subgraphs(c):
    def choosing(weight):
        branch = holding(numpy_helper.from_array(weight, "w")).graph
        choice = helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
        return make_model([choice], [value("c", [], TensorProto.BOOL)], [value("y", [2, 3])])

    model, options = c.load(choosing(WEIGHT)), c.make("load_options_create")
    tensor = c.make("tensor_create", FLOAT, [2, 3], 2, (-WEIGHT).tobytes())
    c.check("load_options_add_initializer", options, "w", tensor)
    replaced = c.make("model_replace_initializers", model, options)
    c.call("tensor_release", tensor)
    c.call("load_options_release", options)
    assert c.to_proto(model) == choosing(WEIGHT)
    assert c.to_proto(replaced) == choosing(-WEIGHT)


def test_an_edit_keeps_what_a_gradient_node_names(c):
    domain = "ai.onnx.preview.training"
    model = classifier()
    model.opset_import.append(helper.make_opsetid(domain, 1))
    slope = helper.make_node("Gradient", ["x"], ["dx"], domain=domain, xs=["x"], y="logits")
    model.graph.node.append(slope)
    edited = c.build(model, ("remove_output", "y"), ("add_output", "dx"))
    assert [node.output[0] for node in edited.graph.node] == ["logits", "dx"]
    (dx,) = orlop.InferenceSession(edited).run(None, {"x": X})
    np.testing.assert_array_equal(dx, [WEIGHT.sum(1)])


def test_an_operator_that_orlop_lacks_can_be_cut_off(c):
    model = classifier()
    model.graph.node[1].op_type = "Unknown"
    cut = c.build(model, ("remove_output", "y"), ("add_output", "logits"))
    np.testing.assert_array_equal(run_in_ort(cut), X @ WEIGHT)
    with pytest.raises(RuntimeError, match=r"(?s)cannot infer.*Unknown"):
        c.build(model, ("remove_producer", "logits"), *new_head(5))
