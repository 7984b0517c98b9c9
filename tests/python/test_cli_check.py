"""orlop check."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

from harness import array, const, graph, node
from values_support import (
    FLOATS,
    SCORES,
    STRINGS,
    WORDS,
    X,
    encode,
    optional_of,
    sequence_of,
    write_case,
)

SIMPLE_SUITE = Path(onnx.__file__).parent / "backend/test/data/simple"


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
