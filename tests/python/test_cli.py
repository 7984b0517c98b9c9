"""The command line itself, and the info and bench commands."""

import os
import re
import resource

import numpy as np
import pytest
from onnx import helper

from cli_support import figure, identity, linear, make_model

FLAGS = {
    "train": "--data --labels --val-data --val-labels --epochs --batch-size --lr --loss "
    "--optimizer --seed --threads --trainable -o --checkpoint --resume --tie --schedule",
    "eval": "--data --labels --batch-size --loss --threads",
    "run": "-i -o --value --threads",
    "info": "--help",
    "bench": "-i --shape --train --runs --seed --threads",
    "profile": "-i --shape --train --runs --by-node -o",
}


def test_version(cli):
    assert re.fullmatch(r"orlop \d+\.\d+\.\d+\n", cli("--version"))


@pytest.mark.parametrize("command", FLAGS)
def test_help(cli, command):
    assert f"  {command} " in cli("--help")
    text = cli(f"{command} --help")
    assert text == cli(f"help {command}") == cli(f"{command} m.onnx -h")
    assert set(FLAGS[command].split()) <= set(re.findall(r"(?<= )--?[a-z-]+", text))
    assert max(map(len, text.splitlines())) <= 88


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "name a command"),
        ("trian", "did you mean 'train'?"),
        ("info", "needs a model"),
        ("info a.onnx b.onnx", "unexpected 'b.onnx'"),
        ("train m --epoch 2", "did you mean '--epochs'?"),
        ("train m --batch_size=2", "did you mean '--batch-size'?"),
        ("run m --epochs 2", "run has no flag '--epochs'\n"),
        ("train m --epochs", "--epochs needs a value"),
        ("train m --data --labels y", "--data needs a value"),
        ("train m --epochs 0", "at least 1, not '0'"),
        ("train m --epochs 1.5", "whole number"),
        ("train m --threads 99999999999", "too large"),
        ("train m --seed -1", "at least 0"),
        ("train m --lr nan", "a number above 0"),
        ("train m --lr 1e-3x", "a number above 0"),
        ("bench m --train=no", "takes no value"),
        ("bench m --lora-rank 4", "--lora-rank needs --train"),
        ("profile m --recompute", "--recompute needs --train"),
        ("train m --data x --labels y", "needs -o"),
        ("train m --data x -o t --loss model --labels y", "takes no labels"),
        ("train m --data x --labels y -o t --nesterov", "needs --momentum"),
        ("train m --gamma -1", "a number of at least 0"),
    ],
)
def test_usage_errors(cli, line, complaint):
    assert cli.fails(line, complaint, status=2) == ""


def test_lost_output_is_an_error(cli):
    with open("/dev/full", "w") as full, cli.start("--help", stdout=full) as process:
        assert "cannot write to standard output" in process.stderr.read()
    assert process.returncode == 1


def test_info(cli):
    model = linear(sample=(1, 28, 28), softmax=True)
    model.graph.node.append(helper.make_node("Softmax", ["y"], ["again"]))
    helper.set_model_props(model, {"title": "clear\x1b[2J", "notes": "first\nsecond"})
    cli.save(m=model)
    lines = [" ".join(line.split()) for line in cli("info m.onnx").splitlines()]
    assert lines[1:] == [
        "IR version 8",
        "opset ai.onnx 17",
        "input x: float32[batch,1,28,28]",
        "output y: float32[batch,3]",
        "parameters 2355 in 2 tensors, 9.4 kB",
        "nodes 4",
        "2 Softmax",
        "1 Flatten",
        "1 Gemm",
        r"metadata title: clear\x1b[2J",
        "metadata notes: first...",
        "check Orlop can run this model",
        "training Orlop can train 2355 parameters in 2 tensors",
    ]


def test_info_on_training(cli):
    cli.save(m=linear())
    assert "can train 3 parameters in 1 tensor\n" in cli("info m.onnx --freeze w")
    assert "can train 51 parameters" in cli("info m.onnx --value y")

    nodes = [("Mul", "x w", "a"), ("Bernoulli", "a", "b"), ("Mul", "x v", "c")]
    nodes += [("ArgMax", "c", "d"), ("CastLike", "d x", "e"), ("Add", "b e", "y")]
    weights = {"w": np.float32([0.1, 0.2]), "v": np.float32([0.3, 0.4])}
    cli.save(m=make_model(nodes, {"x": ["n", 2]}, {"y": ["n", 2]}, weights))
    verdict = cli("info m.onnx").partition("Orlop cannot train it:")[2]
    assert all(name in verdict for name in ("'w'", "'v'", "Bernoulli", "ArgMax"))


def test_info_reads_no_weights(cli):
    """The weight is 4 GB of a sparse file, which would show in the peak of resident memory."""
    side = 1 << 15
    model = make_model([("MatMul", "x w", "y")], {"x": ["n", side]}, {"y": ["n", side]})
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[side, side], data_location=1)
    weight.external_data.add(key="location", value="w.bin")
    cli.save(m=model)
    with open(cli.folder / "w.bin", "wb") as data:
        data.truncate(4 * side * side)
    with cli.start("info m.onnx") as process:
        assert f"can train {side * side} parameters" in process.stdout.read()
        peak_kb = os.wait4(process.pid, 0)[2].ru_maxrss
    inherited_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert peak_kb < inherited_kb + 500_000


def test_info_describes_a_model_that_cannot_run(cli):
    cli.save(m=make_model([("Frob", "x", "t"), ("Nicate", "t", "y")], {"x": [1]}, {"y": [1]}))
    for missing in ("Frob", "Nicate"):
        assert "x: float32[1]" in cli.fails("info m.onnx", missing)


@pytest.mark.parametrize("command", ["info", "run", "bench", "profile"])
def test_bad_model_files(cli, command):
    (cli.folder / "cut.onnx").write_bytes(linear().SerializeToString()[:100])
    cli.fails(f"{command} cut.onnx", "cut.onnx")
    cli.fails(f"{command} absent.onnx", "cannot read 'absent.onnx'")


def test_bench_reports_median_and_spread(cli):
    cli.save(m=linear())
    output = cli("bench m.onnx --runs 7 --threads 3")
    assert "x = random float32[1,1,4,4]" in output and "over 7 runs" in output
    assert figure(output, "threads") == 3
    times = [figure(output, label) for label in ("min", "10%", "median", "90%", "max")]
    assert times == sorted(times) and times[-1] > 0


def test_bench_shares_named_dimensions(cli):
    dims = ["batch", "time"]
    model = make_model([("Add", "a b", "y")], {"a": dims, "b": dims}, {"y": dims})
    cli.save(m=model, b=np.ones((3, 4), np.float32))
    assert "a = random float32[2,5]" in cli("bench m.onnx --runs 1 --shape b=2x5")
    assert "a = random float32[3,4]" in cli("bench m.onnx --runs 1 -i b=b.npy")


def test_bench_trains(cli):
    cli.save(m=linear())
    output = cli("bench m.onnx --train --batch-size 8 --runs 3 --trainable b")
    assert "float32[8,1,4,4]" in output and "over 3 steps" in output
    assert "cross_entropy" in output and "3 parameters in 1 tensor" in output
    assert "mse of 'y'" in cli("bench m.onnx --train --loss mse --runs 1")


def test_bench_refuses_bad_shapes(cli):
    cli.save(m=identity(["n", 3]))
    cli.fails("bench m.onnx --shape 2x4", "gives float32[2,4], but the model's input 'x'")
    cli.fails("bench m.onnx --shape z=2x3", "no input 'z'; it has 'x'")
    cli.fails("bench m.onnx --shape 999999999999999999x3", "too large")
    for text in ("2x", "2,3", "x3", "-2x3", "9" * 30):
        cli.fails(f"bench m.onnx --shape x={text}", "such as 1x3x224x224", status=2)


@pytest.mark.parametrize("command", ["bench", "bench --train", "profile", "check --rewrites"])
def test_a_size_that_is_taken_for_1_is_noted_before_it_fails(cli, command):
    weights = {"w": np.ones((4, 2), np.float32)}
    nodes = [("Flatten", "x", "flat"), ("MatMul", "flat w", "y")]
    cli.save(m=make_model(nodes, {"x": [2, "h", "w"]}, {"y": [2, 2]}, weights))
    assert "open sizes of 'x' are taken as 1; --shape" in cli.fails(f"{command} m.onnx", "MatMul")


def test_an_operand_where_none_is_taken(cli):
    cli.fails("manual train", "unexpected 'train'", status=2)
    assert cli("help --help") == cli("--help")
