"""Saving and loading checkpoints, and their properties, from Python."""

import numpy as np
import pytest

import orlop
from trainer_support import LABELS, X, classifier, initializers


def trained(**settings):
    trainer = orlop.Trainer(classifier(), **settings)
    trainer.step({"x": X}, LABELS)
    return trainer


@pytest.mark.parametrize("form", ["path", "str", "bytes", "memoryview"])
def test_a_loop_goes_on_from_what_a_callback_saved(form, tmp_path):
    settings = {"lr": 0.1, "schedule": "cosine", "warmup_steps": 2, "accumulation": 2}
    unbroken, resumed = (orlop.Trainer(classifier(), **settings) for _ in range(2))
    path = tmp_path / "run.ckpt"

    def save(progress):
        if (progress.epoch, progress.offset) == (1, 4):  # in mid-epoch and mid-accumulation
            assert unbroken.save(path) is None
            assert unbroken.save() == path.read_bytes()

    unbroken.fit({"x": X}, LABELS, epochs=4, batch_size=2, display=save)
    data = path.read_bytes()
    resumed.load(
        {"path": path, "str": str(path), "bytes": data, "memoryview": memoryview(data)}[form]
    )
    assert (resumed.position, resumed.step_count) == ((1, 4), 2)
    resumed.fit({"x": X}, LABELS, epochs=4, batch_size=2)
    assert resumed.export() == unbroken.export()


def test_weights_alone_go_into_another_optimizer():
    source, target = trained(), orlop.Trainer(classifier(), optimizer="sgd")
    with pytest.raises(orlop.OrlopError, match="adamw"):
        target.load(source.save())
    target.load(source.save(), weights_only=True)
    assert (target.export(), target.step_count) == (source.export(), 0)


def test_what_the_flags_add_and_leave_out():
    trainer = trained(trainable="b")
    frozen_bytes = initializers(classifier())["w"].tobytes()
    assert frozen_bytes not in trainer.save()
    assert frozen_bytes in trainer.save(frozen=True)
    assert len(trainer.save(weights_only=True)) < len(trainer.save())


def test_a_failed_load_changes_nothing(tmp_path):
    trainer = trained()
    before = trainer.save()
    with pytest.raises(orlop.InvalidDataError):
        trainer.load(trained(lr=1).save()[:-1])
    with pytest.raises(orlop.FileError, match="nowhere"):
        trainer.load(tmp_path / "nowhere")
    assert trainer.save() == before


def test_properties_keep_their_types():
    scalars = {"count": 2**40, "best": 0.1, "name": "naïve", "empty": "", "is_done": True}
    table = np.arange(6, dtype=np.int16).reshape(2, 3)
    source, target = trained(), trained()
    source.properties.update(scalars, table=table.T)
    target.properties["replaced"] = 1
    target.load(source.save())

    target.properties["table"][:] = 0  # changes a copy
    np.testing.assert_array_equal(target.properties.pop("table"), table.T, strict=True)
    assert (target.properties, len(target.properties)) == (scalars, 5)
    for name, value in scalars.items():
        assert type(target.properties[name]) is type(value)


def test_bad_properties():
    properties = trained().properties
    with pytest.raises(KeyError):
        properties["ghost"]
    with pytest.raises(KeyError):
        del properties["ghost"]
    for value in (None, {"a": 1}, ["a", "b"]):
        with pytest.raises(orlop.InvalidArgumentError):
            properties["bad"] = value
    assert not properties
