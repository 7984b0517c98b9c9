"""orlop check, and values other than numeric tensors in the other commands."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import array, const, graph, node
from values_support import FLOATS, SCORES, STRINGS, WORDS, X, echo_model, optional_of, sequence_of

SIMPLE_SUITE = Path(onnx.__file__).parent / "backend/test/data/simple"


def encode(declared, value):
    kind = declared.WhichOneof("value")
    if kind == "map_type":
        items = [np.asarray(x, object if isinstance(x, str) else "f4") for x in value.values()]
        listed = helper.make_sequence(
            "", onnx.SequenceProto.TENSOR, list(map(numpy_helper.from_array, items))
        )
        return helper.make_map("", declared.map_type.key_type, encode_keys(value), listed)
    if kind == "sequence_type":
        items = [encode(declared.sequence_type.elem_type, item) for item in value]
        has_maps = declared.sequence_type.elem_type.HasField("map_type")
        return onnx.SequenceProto(**{"map_values" if has_maps else "tensor_values": items})
    if kind == "optional_type":
        return numpy_helper.from_optional(value, dtype=onnx.OptionalProto.TENSOR)
    return numpy_helper.from_array(value)


def encode_keys(mapping):
    return [key.encode() if isinstance(key, str) else key for key in mapping]


def write_case(folder, given, expected, declared=None):
    """A case whose model gives its input back."""
    if declared is None:
        declared = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(given.dtype), None)
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(echo_model(declared))
    (data / "input_0.pb").write_bytes(encode(declared, given).SerializeToString())
    (data / "output_0.pb").write_bytes(encode(declared, expected).SerializeToString())
    return data


def words(*items):
    return np.array(items, object)


def test_the_standards_own_folders(cli):
    (cli.folder / "simple").symlink_to(SIMPLE_SUITE)
    output = cli("check simple/test_sequence_model1 simple/test_sign_model/")
    assert output.endswith("ok   simple/test_sign_model/\n2 of 2 cases passed\n")


@pytest.mark.parametrize(
    ("declared", "given", "other", "complaint"),
    [
        (None, X, X * np.float32(1.002), "element 0 is 1, not 1.00"),
        (None, X, X.ravel(), "it is float32[2,2], not float32[4]"),
        (None, X, X.astype(np.float64), "not float64[2,2]"),
        (None, np.float32([np.nan, 1]), np.float32([np.nan, np.inf]), "element 1 is 1, not inf"),
        (None, np.float32([np.nan]), np.float32([0]), "is nan, not 0"),
        (None, np.int64([2**60]), np.int64([2**60 + 1]), "1 of 1 differ"),
        (None, np.complex64([1, 2j]), np.complex64([1, 3j]), "element 1 is 2, not 3"),
        (None, X.astype(ml_dtypes.bfloat16), X.T.astype(ml_dtypes.bfloat16), "is 2, not 3"),
        (STRINGS, words("a", "é"), words("a", "e"), 'element 1 is "é", not "e"'),
        (sequence_of(FLOATS), [X], [X, X], "sequence of 1, not sequence of 2"),
        (sequence_of(FLOATS), [X, X], [X, -X], "item 1: element 0"),
        (sequence_of(SCORES), [{1: 0.5}], [{1: 0.25}], "item 0: values: element 0 is 0.5"),
        (WORDS, {"a": "b"}, {"c": "b"}, 'keys: element 0 is "a"'),
        (optional_of(FLOATS), None, X, "it is absent, not float32[2,2]"),
    ],
)
def test_each_kind_passes_and_fails(cli, declared, given, other, complaint):
    write_case(cli.folder / "all/bad", given, other, declared)
    write_case(cli.folder / "all/deep/good", given, given, declared)
    bad, good, total = cli.fails("check all", "1 case failed").splitlines()
    assert bad.startswith("FAIL all/bad: test_data_set_0: x: ") and complaint in bad
    assert (good, total) == ("ok   all/deep/good", "1 of 2 cases passed")


def test_tolerances_come_from_flags_and_then_the_case(cli):
    write_case(cli.folder / "near", X, X * np.float32(1.0005))
    write_case(cli.folder / "far", X, X + np.float32(0.01))
    cli("check near")
    cli.fails("check near --rtol 0", "failed")
    cli("check far --atol 0.02")
    (cli.folder / "far/data.json").write_text('{"model_name": "m", "atol" : 2e-2}')
    cli("check far")
    cli.fails("check far --atol 0", "failed")


def test_broken_cases_fail_and_the_rest_still_run(cli):
    data = {name: write_case(cli.folder / "all" / name, X, X) for name in "abcde"}
    (data["a"] / "output_0.pb").unlink()
    (data["b"] / "output_1.pb").touch()
    (data["c"].parent / "model.onnx").write_text("no model")
    data["d"].rename(data["d"].with_name("other"))
    (cli.folder / "all/circle").symlink_to(".")
    lines = cli.fails("check all", "4 cases failed").splitlines()
    complaints = ["output_0.pb", "has 1 output", "cannot load", "no test_data_set", "ok", "1 of 5"]
    assert all(part in line for part, line in zip(complaints, lines, strict=True))


def test_damaged_values_fail_cleanly(cli):
    declared, value = sequence_of(SCORES), [{1: 0.5, 2: 0.25}]
    whole = encode(declared, value).SerializeToString()
    cut = [whole[:end] for end in range(len(whole))]
    garbled = [whole[:at] + b"\xff" + whole[at + 1 :] for at in range(len(whole))]
    for index, damaged in enumerate(cut + garbled):
        data = write_case(cli.folder / f"all/{index}", value, value, declared)
        (data / "input_0.pb").write_bytes(damaged)
    assert f"of {2 * len(whole)} cases passed" in cli.fails("check all", "failed")


@pytest.mark.parametrize(
    ("line", "complaint", "status"),
    [
        ("check", "needs a folder", 2),
        ("check .", "no model.onnx", 1),
        ("check ghost", "cannot search 'ghost'", 1),
        ("check . -i x.npy", "need --rewrites", 2),
        ("check . --rtol=-1", "at least 0", 2),
        ("check --rewrites a b", "one model", 2),
    ],
)
def test_mistakes(cli, line, complaint, status):
    cli.fails(line, complaint, status)


def test_rewrites_finds_a_change_that_asking_for_everything_would_hide(cli):
    """Folding BatchNormalization into a convolution changes the rounding, and so the bits."""
    nodes = [
        node("Conv", "x w", "convolved"),
        node("BatchNormalization", "convolved scale bias mean variance", "normal"),
        node("Sigmoid", "normal", "y"),
    ]
    statistics = {name: const("f32[4]:0.5..2") for name in ("scale", "bias", "mean", "variance")}
    cli.save(m=graph(nodes, {"x": "f32[1,3,8,8]", "w": const("f32[4,3,3,3]")} | statistics).model)
    assert "change none of 3 values" in cli("check --rewrites m.onnx")
    cli.save(x=array("f32[1,3,8,8]"))
    output = cli.fails("check --rewrites m.onnx -i x.npy --rtol 0 --atol 0", "value 'normal'")
    assert "normal, from BatchNormalization\n" in output
    assert "switch off '" in output


def test_rewrites_are_not_blamed_for_random_draws(cli):
    nodes = [
        node("Identity", "x", "same"),
        node("Dropout", "same ratio training", "once"),
        node("Dropout", "once ratio training", "y"),
    ]
    inputs = {"x": "f32[99]", "ratio": const(np.float32(0.5)), "training": const(np.bool_(True))}
    cli.save(m=graph(nodes, inputs).model)
    assert "rewrites change none" in cli("check --rewrites m.onnx")


TEXT = np.array([["", "é", "猫 😀"], ["a\0b", "x" * 100, "\udcff"]])


@pytest.mark.parametrize(
    "stored", [TEXT, np.asfortranarray(TEXT), TEXT.astype(">U100"), TEXT[:0], TEXT[0, 2]]
)
def test_run_reads_and_writes_numpys_strings(cli, stored):
    (cli.folder / "m.onnx").write_bytes(echo_model(STRINGS))
    cli.save(x=stored)
    for name in ("y.npy", "y.npz"):
        cli.start(f"run m.onnx -i x.npy -o {name}", errors="replace").communicate()
    assert cli.load("y.npy").tolist() == cli.load("y.npz")["x"].tolist() == stored.tolist()


def test_run_fits_and_prints_strings(cli):
    (cli.folder / "m.onnx").write_bytes(echo_model(helper.make_tensor_type_proto(8, ["n", 1])))
    cli.save(x=np.array([b"a", "é".encode()]), bad=np.uint32([0x110000]).view("U1"))
    output = cli("run m.onnx -i x.npy")
    assert "x: string[2,1]\n" in output and '["a", "é"]' in output
    cli.fails("run m.onnx -i bad.npy", "no character")
    cli.fails("bench m.onnx", "give it with -i")


def test_run_and_info_show_containers(cli):
    scores = [{1: 0.5, 2: 0.25}]
    write_case(cli.folder / "c", scores, scores, sequence_of(SCORES))
    assert "x: seq(map(int64,tensor(float)))" in cli("info c/model.onnx")
    output = cli("run c/model.onnx -i c/test_data_set_0/input_0.pb -o y.npz")
    assert "x: sequence of 1\n" in output and "[{1: 0.5, 2: 0.25}]" in output
    saved = {name: x.tolist() for name, x in cli.load("y.npz").items()}
    assert saved == {"x.0.keys": [1, 2], "x.0.values": [0.5, 0.25]}
    cli.fails("run c/model.onnx -i y.npz", "needs a .pb file")


def test_run_leaves_an_optional_input_absent(cli):
    (cli.folder / "m.onnx").write_bytes(echo_model(optional_of(FLOATS)))
    assert "x: absent" in cli("run m.onnx")
