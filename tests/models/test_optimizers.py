"""Every loss, optimizer and schedule follows PyTorch for 20 updates of a small network."""

from functools import partial

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
import transformers
from onnx import numpy_helper
from torch.nn import functional
from torch.optim.lr_scheduler import StepLR

import orlop
from orlop import Loss

pytestmark = pytest.mark.quick

UPDATES, ROWS, CLASSES = 20, 12, 4
SHAPES = {"w1": (5, 8), "b1": (8,), "w2": (8, CLASSES), "b2": (CLASSES,)}
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
CLASS_WEIGHTS = [0.5, 1.0, 2.0, 3.0]
WEIGHTED = torch.tensor(CLASS_WEIGHTS, dtype=torch.float64)


def parse(text):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + text)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def network():
    model = parse("""
        network (float[n, 5] x) => (float[n, 4] y) {
            z = Gemm(x, w1, b1)
            hidden = Tanh(z)
            y = Gemm(hidden, w2, b2)
            columns = Transpose(y)
            loss = Softplus(y)
        }
    """)
    rng = np.random.default_rng(0)
    for name, shape in SHAPES.items():
        model.graph.initializer.append(numpy_helper.from_array(normal(rng, *shape) / 2, name))
    return model


def indices(rng):
    return rng.integers(0, CLASSES, ROWS)


def with_padding(rng):
    return np.where(np.arange(ROWS) % 3, indices(rng), -100)


def probabilities(rng):
    return rng.dirichlet(np.ones(CLASSES), ROWS).astype(np.float32)


def targets(rng, columns=CLASSES):
    return normal(rng, ROWS, columns)


def widen(array):
    tensor = torch.tensor(array)
    return tensor.double() if tensor.is_floating_point() else tensor


def on_output(function, **settings):
    return lambda y, hidden, labels: function(y, labels, **settings)


entropy = partial(on_output, functional.cross_entropy)
binary_entropy = partial(on_output, functional.binary_cross_entropy_with_logits)


def follow(
    settings, optimize, criterion=None, makers=(indices,), schedule=None, step=orlop.Trainer.step
):
    """Trains with `settings`, and in float64 with what `optimize` makes of the weights."""
    model = network()
    trainer = orlop.Trainer(model, **settings)
    weights = {
        each.name: widen(numpy_helper.to_array(each)).requires_grad_()
        for each in model.graph.initializer
    }
    optimizer = optimize(weights)
    scheduler = schedule and schedule(optimizer)
    accumulation = settings.get("accumulation", 1)
    rng = np.random.default_rng(1)
    for _ in range(UPDATES):
        optimizer.zero_grad()
        for _ in range(accumulation):
            x, labels = normal(rng, ROWS, 5), tuple(make(rng) for make in makers)
            hidden = torch.tanh(widen(x) @ weights["w1"] + weights["b1"])
            y = hidden @ weights["w2"] + weights["b2"]
            loss = (criterion or entropy())(y, hidden, *map(widen, labels))
            (loss / accumulation).backward()
            assert step(trainer, {"x": x}, labels) == pytest.approx(loss.item(), rel=1e-5)
        if "clip_norm" in settings:
            torch.nn.utils.clip_grad_norm_(weights.values(), settings["clip_norm"])
        optimizer.step()
        if scheduler:
            scheduler.step()
            assert trainer.scheduled_lr == pytest.approx(scheduler.get_last_lr()[0])
    assert trainer.step_count == UPDATES
    for name, weight in weights.items():
        np.testing.assert_allclose(
            trainer.parameter(name), weight.detach(), 1e-5, 2e-6, err_msg=name
        )


def both(name, **settings):
    """The first two arguments of `follow`, for settings that have the same names in PyTorch."""
    return {"optimizer": name, **settings}, lambda weights: OPTIMIZERS[name](
        weights.values(), **settings
    )


# SGD, unlike Adam, shows a gradient that is wrong by a factor.
SGD, sgd = both("sgd", lr=0.1)

LOG_COSH = parse("""
    log_cosh (float[n, 4] guess, float[n, 4] truth) => (float[n, 4] each) {
        error = Sub(guess, truth)
        cosh = Cosh(error)
        each = Log(cosh)
    }
""")
ACTIVITY = parse(
    "activity (float[n, 8] hidden) => (float[n, 8] each) { each = Mul(hidden, hidden) }"
)

LOSSES = {
    "cross_entropy": ("cross_entropy", entropy(), indices),
    "of probabilities": ("cross_entropy", entropy(), probabilities),
    "with padding": ("cross_entropy", entropy(), with_padding),
    "ignore_index": (Loss("cross_entropy", ignore_index=2), entropy(ignore_index=2), indices),
    "label_smoothing": (
        Loss("cross_entropy", label_smoothing=0.2),
        entropy(label_smoothing=0.2),
        indices,
    ),
    "class_weights": (
        Loss("cross_entropy", class_weights=CLASS_WEIGHTS),
        entropy(weight=WEIGHTED),
        indices,
    ),
    "class_axis": (Loss("cross_entropy", "columns", class_axis=0), entropy(), indices),
    **{
        f"all options, {make.__name__}": (
            Loss("cross_entropy", class_weights=CLASS_WEIGHTS, label_smoothing=0.1),
            entropy(weight=WEIGHTED, label_smoothing=0.1),
            make,
        )
        for make in (with_padding, probabilities)
    },
    "bce_with_logits": ("bce_with_logits", binary_entropy(), probabilities),
    "pos_weight": (
        Loss("bce_with_logits", class_weights=CLASS_WEIGHTS),
        binary_entropy(pos_weight=WEIGHTED),
        probabilities,
    ),
    "mse": ("mse", on_output(functional.mse_loss), targets),
    "l1": ("l1", on_output(functional.l1_loss), targets),
    "huber": ("huber", on_output(functional.huber_loss), targets),
    "delta": (Loss("huber", delta=0.3), on_output(functional.huber_loss, delta=0.3), targets),
    "weighted sum": (
        {"y": Loss("cross_entropy", weight=0.7), "hidden": Loss("mse", weight=2)},
        lambda y, hidden, a, b: (
            0.7 * functional.cross_entropy(y, a) + 2 * functional.mse_loss(hidden, b)
        ),
        indices,
        partial(targets, columns=8),
    ),
    "in the model": ("model", lambda y, hidden: functional.softplus(y).mean()),
    "graph": (LOG_COSH, lambda y, hidden, truth: (y - truth).cosh().log().mean(), targets),
    "graph as a penalty": (
        ["cross_entropy", Loss.from_graph(ACTIVITY, weight=0.5)],
        lambda y, hidden, a: functional.cross_entropy(y, a) + 0.5 * hidden.square().mean(),
        indices,
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_losses(name):
    loss, criterion, *makers = LOSSES[name]
    follow(SGD | {"loss": loss}, sgd, criterion, makers)


def test_external_gradients():
    def step(trainer, feeds, labels):
        y = torch.tensor(trainer.forward(feeds).predictions, requires_grad=True)
        loss = functional.multi_margin_loss(y, torch.tensor(labels[0]))
        loss.backward()
        trainer.backward(y.grad)
        trainer.update()
        trainer.reset_gradients()
        return loss.item()

    follow(SGD | {"loss": "external"}, sgd, on_output(functional.multi_margin_loss), step=step)


ADAMS = [{}, {"lr": 0.02}, {"weight_decay": 0.3}, {"betas": (0.5, 0.8)}, {"eps": 0.01}]
SGDS = [
    {},
    {"lr": 0.1, "momentum": 0.9},
    {"lr": 0.1, "weight_decay": 0.2},
    {"lr": 0.1, "momentum": 0.8, "nesterov": True, "weight_decay": 0.1},
]


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, each) for name in ("adam", "adamw") for each in ADAMS]
    + [("sgd", each) for each in SGDS],
    ids=str,
)
def test_optimizers(name, settings):
    follow(*both(name, **settings))


@pytest.mark.parametrize(
    ("name", "own"),
    [("adamw", {"betas": (0.6, 0.9), "eps": 1e-3}), ("sgd", {"momentum": 0.5, "nesterov": True})],
)
def test_groups_under_a_schedule(name, own):
    def optimize(weights):
        groups = [
            {"params": [weights["w2"]]},
            {"params": [weights["w1"]], "lr": 0.005, **own},
            {"params": [weights["b1"]], "weight_decay": 0},
            {"params": [weights["b2"]], "weight_decay": 0.4, "lr": 0.06},
        ]
        return OPTIMIZERS[name](groups, lr=0.02, weight_decay=0.1)

    groups = {
        "w1": {"lr": 0.005, **own},
        "b?": {"weight_decay": 0},
        "b2": {"weight_decay": 0.4, "lr_scale": 3},
    }
    settings = {"optimizer": name, "lr": 0.02, "weight_decay": 0.1, "groups": groups}
    halving = {"schedule": "step", "step_size": 8, "gamma": 0.5}
    follow(settings | halving, optimize, schedule=partial(StepLR, step_size=8, gamma=0.5))


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    "extra",
    [
        {"clip_norm": 0.2},
        {"clip_norm": 100},
        {"accumulation": 3},
        {"accumulation": 2, "clip_norm": 0.6},
    ],
    ids=str,
)
def test_clipping_and_accumulation(name, extra):
    settings, optimize = both(name, lr=0.02, weight_decay=0.05)
    follow(settings | extra, optimize)


@pytest.mark.parametrize("warmup", [0, 5])
@pytest.mark.parametrize(
    ("name", "total"),
    [("constant", None), ("linear", UPDATES), ("linear", 15), ("cosine", UPDATES)],
)
def test_schedules_with_warmup(name, total, warmup):
    make = getattr(transformers, f"get_{name}_schedule_with_warmup")
    lengths = [warmup, total] if total else [warmup]
    settings, optimize = both("adamw", lr=0.02)
    settings |= {"schedule": name, "warmup_steps": warmup, "total_steps": total}
    follow(settings, optimize, schedule=lambda optimizer: make(optimizer, *lengths))


@pytest.mark.parametrize("settings", [{"step_size": 7}, {"step_size": 3, "gamma": 0.6}], ids=str)
def test_the_step_schedule(settings):
    follow(SGD | settings | {"schedule": "step"}, sgd, schedule=partial(StepLR, **settings))
