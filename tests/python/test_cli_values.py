"""Strings, sequences, maps and optionals in orlop run, info and bench."""

import numpy as np
import pytest
from onnx import helper

from values_support import (
    FLOATS,
    SCORES,
    STRINGS,
    echo_model,
    optional_of,
    sequence_of,
    write_case,
)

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
