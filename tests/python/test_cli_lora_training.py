"""orlop train, for adapters."""

import pytest
from numpy.testing import assert_allclose

import orlop
from lora_training_support import Base, contents, data
from trainer_support import initializers

X, LABELS = data()
TRAIN = "train m.onnx --data x.npy --labels y.npy --batch-size 8 --lr 0.02"
LORA = f"{TRAIN} --lora-rank 2 --lora-alpha 4 --lora-targets fc,classifier"


@pytest.fixture(autouse=True)
def usual_files(cli):
    cli.save(m=Base().model, x=X, y=LABELS)


def saved(cli, folder):
    return orlop.Adapter(cli.folder / folder)


@pytest.mark.parametrize("form", ["float", "4_bits"])
def test_a_folder_gets_the_adapter_and_a_file_the_model(cli, form):
    cli.save(m=Base(form).model)
    output = cli(f"{LORA} --epochs 20 -o adapter/")
    assert "rank 2, alpha 4, on fc,classifier" in output and "200 parameters in 4" in output
    config = contents(saved(cli, "adapter"))[1]
    assert (config["r"], config["lora_alpha"]) == (2, 4)
    session = orlop.InferenceSession(cli.folder / "m.onnx")
    adapted = session.run(None, {"x": X}, adapters=saved(cli, "adapter"))[0]
    assert (adapted.argmax(1) == LABELS).mean() > 0.9
    cli(f"{LORA} --epochs 20 -o merged.onnx")
    assert_allclose(cli.predict("merged.onnx", x=X), adapted, atol=1e-4)
    assert (cli.weights("merged.onnx").keys() == cli.weights("m.onnx").keys()) == (form == "float")


def test_training_goes_on_from_a_folder_and_may_replace_it(cli):
    cli(f"{TRAIN} --lora-rank 2 --trainable classifier.* -o a")
    first = contents(saved(cli, "a"))[0]
    assert "going on from a" in cli(f"{TRAIN} --adapter a --lr 1e-5 -o a")
    second = contents(saved(cli, "a"))[0]
    assert second.keys() == first.keys() and "classifier.weight" in first
    for name in first:
        assert 0 < abs(second[name] - first[name]).max() < 1e-4


def test_a_resumed_run_ends_like_a_whole_one(cli):
    line = f"{LORA} --lora-dropout 0.1"
    cli(f"{line} --epochs 4 -o whole")
    cli(f"{line} --epochs 2 --resume -o parts/")
    cli.fails(f"{LORA} --lora-dropout 0.2 --resume -o parts", "it had --lora-dropout 0.1")
    cli.fails(f"{line} --lora-alpha 2 --resume -o parts", "lora_scale")
    cli.fails(f"{line} --lora-rank 4 --resume -o parts", "cannot resume")
    assert "after 2 of 4 epochs" in cli(f"{line} --epochs 4 --resume -o parts")
    assert saved(cli, "parts").to_bytes() == saved(cli, "whole").to_bytes()


@pytest.mark.parametrize(
    ("flags", "complaint", "status"),
    [
        ("--lora-alpha 4 -o a", "need --lora-rank", 2),
        ("--lora-rank 2 --adapter b -o a", "has its own rank", 2),
        ("--lora-rank 2 --lora-targets query -o a", "the model has 'fc', 'classifier'", 1),
        ("--lora-rank 2 -o x.npy", "cannot write", 1),
        ("--lora-rank 2 -o missing/a", "its folder does not exist", 1),
        ("--adapter missing -o a", "missing", 1),
    ],
)
def test_refusals_come_before_training(cli, flags, complaint, status):
    assert "epoch" not in cli.fails(f"{TRAIN} {flags}", complaint, status)
    assert not (cli.folder / "a").exists()


def test_what_peft_cannot_hold_is_refused_before_training(cli):
    model = Base().model
    model.graph.node[-2].name = ""
    model.graph.node[-1].input[0] = model.graph.initializer[-1].name = "shift"
    assert "shift" in initializers(model)
    cli.save(m=model)
    line = f"{TRAIN} --lora-rank 2 --trainable shift"
    assert "epoch" not in cli.fails(f"{line} -o a", "PEFT's format cannot hold 'shift'")
    cli(f"{line} -o merged.onnx")


def test_info_counts_the_pairs(cli):
    assert "128 parameters in 2 tensors" in cli("info m.onnx --lora-rank 2")
