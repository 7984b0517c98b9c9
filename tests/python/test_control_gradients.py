"""The gradients of If, Loop and Scan, against central differences of NumPy's loops."""

import numpy as np
import pytest
from onnx import TensorProto

import orlop
from control_support import BOOL, COUNTER, FLOAT, INT64, body, branch
from harness import array, check_gradient, const, graph, ints, node

GOES_ON = {"c": (BOOL, [])}


def either(condition, output, then_nodes, else_nodes):
    branches = {"then_branch": branch(*then_nodes), "else_branch": branch(*else_nodes)}
    return node("If", condition, output, **branches)


def loop(state, outputs, turn):
    return node("Loop", ["n", "", *state.split()], outputs, body=turn)


@pytest.mark.parametrize("condition", [True, False])
def test_if(condition):
    """One branch hands on a capture twice, the other a constant, and one output is unused."""

    def forward(x, w, v, c):
        return np.tanh(x) @ w * 2 + x if c else v * v + x

    two = node("Constant", "", "two", value=np.float32([2]))
    then_nodes = [node("MatMul", "e w", "a"), two, node("Neg", "v", "unused")]
    branches = {
        "then_branch": body(then_nodes, {}, dict.fromkeys(["a", "two", "unused"], FLOAT)),
        "else_branch": body([], {}, dict.fromkeys(["v", "e"], FLOAT)),
    }
    branches["else_branch"].output.insert(0, branches["else_branch"].output[0])
    nodes = [
        node("Tanh", "x", "e"),
        node("If", "c", "p q r", **branches),
        node("Mul", "p q", "m"),
        node("Add", "m x", "y"),
    ]
    inputs = {"x": "f32[2,3]", "w": "f32[3,3]", "v": const("f32[3]"), "c": np.bool_(condition)}
    check_gradient(graph(nodes, inputs), wrt=["x", "w", "v"], function=forward)


@pytest.mark.parametrize("output", ["last", "all"])
@pytest.mark.parametrize(("trips", "limit"), [(4, 99), (99, 2), (1, 99)])
def test_loop_with_a_growing_state_and_a_nested_branch(trips, limit, output):
    def forward(x, w, n, limit, on, two):
        state, totals = x, []
        for i in range(min(n, limit + 1)):
            state = np.concatenate([np.tanh(state @ w) if i < two else -state, x])
            totals.append(np.sin(state).sum(0))
        return state if output == "last" else np.stack(totals)

    nodes = [
        node("Less", "i two", "early"),
        either(
            "early",
            "changed",
            [node("MatMul", "state w", "m"), node("Tanh", "m", "a")],
            [node("Neg", "state", "b")],
        ),
        node("Concat", "changed x", "longer", axis=0),
        node("Sin", "longer", "sines"),
        node("Einsum", "sines", "total", equation="ij->j"),
        node("Less", "i limit", "going"),
    ]
    results = {"going": (BOOL, []), "longer": FLOAT, "total": FLOAT}
    only = node("Loop", "n on x", "last all", body=body(nodes, COUNTER | {"state": FLOAT}, results))
    inputs = {"x": "f32[2,3]", "w": "f32[3,3]", "n": np.int64(trips), "limit": np.int64(limit)}
    inputs |= {"on": np.True_, "two": const(np.int64(2))}
    check_gradient(graph([only], inputs), output=output, function=forward)


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_loop_that_carries_integers_bools_inputs_and_captures(trips):
    """`a` becomes `b`, an input of the body, and `b` becomes `w`, a capture."""

    def forward(x, v, w, n, k0, f0, one):
        h, a, b, k, flag = x, v, x, k0, f0
        for _ in range(n):
            h, a, b, k, flag = np.where(flag, h * a, h + a) / k, b, w, k + one, ~flag
        return h * a + b

    nodes = [
        node("Mul", "h a", "product"),
        node("Add", "h a", "sum"),
        node("Where", "flag product sum", "picked"),
        node("Cast", "k", "divisor", to=FLOAT),
        node("Div", "picked divisor", "h2"),
        node("Add", "k one", "k2"),
        node("Not", "flag", "flag2"),
    ]
    turn = body(
        nodes,
        COUNTER | {"h": FLOAT, "k": INT64, "a": FLOAT, "b": FLOAT, "flag": BOOL},
        GOES_ON | {"h2": FLOAT, "k2": INT64, "b": FLOAT, "w": FLOAT, "flag2": BOOL},
    )
    nodes = [
        loop("x k0 v x f0", "hn kn an bn fn", turn),
        node("Mul", "hn an", "m"),
        node("Add", "m bn", "y"),
    ]
    inputs = dict.fromkeys(["x", "v", "w"], "f32[3]") | {"n": np.int64(trips), "k0": np.int64(1)}
    inputs |= {"f0": np.array([True, False, True]), "one": np.int64(1)}
    check_gradient(graph(nodes, inputs), function=forward)


def test_a_scan_inside_a_loop_inside_a_branch():
    def forward(x, xs, w, n, on):
        for _ in range(n):
            for row in xs:
                x = np.tanh(x @ w + row)
        return x

    nodes = [node("MatMul", "s w", "m"), node("Add", "m row", "t"), node("Tanh", "t", "s2")]
    step = body(nodes, {"s": FLOAT, "row": FLOAT}, {"s2": FLOAT})
    scan = node("Scan", "h xs", "h2", body=step, num_scan_inputs=1)
    turn = body([scan], COUNTER | {"h": FLOAT}, GOES_ON | {"h2": FLOAT})
    only = either("on", "y", [loop("x", "hn", turn)], [node("Neg", "x", "other")])
    inputs = {"x": "f32[2,3]", "xs": "f32[2,3]", "w": "f32[3,3]", "n": np.int64(2), "on": np.True_}
    check_gradient(graph([only], inputs), function=forward)


def test_a_carried_value_that_the_loss_never_reads_spoils_nothing():
    """The square root has no finite slope at 0, so even a gradient of zeros would become NaN."""
    nodes = [node("Mul", "h w", "h2"), node("Sqrt", "h", "root2")]
    turn = body(
        nodes, COUNTER | {"h": FLOAT, "root": FLOAT}, GOES_ON | {"h2": FLOAT, "root2": FLOAT}
    )
    inputs = {"x": np.float32([0, 1]), "w": np.float32([2, 3]), "n": np.int64(3)}
    case = graph([loop("x x", "y unread", turn)], inputs)
    check_gradient(case, function=lambda x, w, n: x * w**n)


STEP = body(
    [node("Add", "s a", "t"), node("Mul", "t b", "next"), node("Mul", "t gain", "out")],
    dict.fromkeys(["s", "a", "b"], (FLOAT, [2, 3])),
    dict.fromkeys(["next", "out"], (FLOAT, [2, 3])),
)


def run_steps(state, first, second, gain):
    outputs = np.zeros(first.shape)
    for turn, (a, b) in enumerate(zip(first, second, strict=True)):
        state, outputs[turn] = (state + a) * b, (state + a) * gain
    return state, outputs


@pytest.mark.parametrize(
    ("length", "output", "wrt"),
    [(4, 0, None), (4, 1, None), (4, 1, ["ys"]), (4, 1, ["gain"]), (0, 0, ["s0", "gain"])],
)
def test_scan_axes_and_directions(length, output, wrt):
    def forward(s0, xs, ys, gain):
        last, outputs = run_steps(s0, np.moveaxis(xs, 1, 0)[::-1], np.moveaxis(ys, -1, 0), gain)
        return np.moveaxis(outputs[::-1], 0, -2) if output else last

    settings = {"scan_input_axes": [1, -1], "scan_input_directions": [1, 0]}
    settings |= {"scan_output_axes": [-2], "scan_output_directions": [1]}
    scan = node("Scan", "s0 xs ys", "last all", body=STEP, num_scan_inputs=2, **settings)
    inputs = {"s0": "f32[2,3]", "xs": f"f32[2,{length},3]", "ys": f"f32[2,3,{length}]"}
    case = graph([scan], inputs | {"gain": "f32[3]"})
    check_gradient(case, wrt=wrt, output=output, function=forward)


@pytest.mark.parametrize("output", [0, 1])
def test_batched_scan_with_lengths(output):
    def forward(lens, s0, xs, ys, gain):
        results = np.zeros(s0.shape), np.zeros(xs.shape)
        for i, n in enumerate(lens):
            results[0][i], results[1][i, :n] = run_steps(s0[i], xs[i, :n], ys[i, :n][::-1], gain)
        return results[output]

    scan = node(
        "Scan", "lens s0 xs ys", "last all", body=STEP, num_scan_inputs=2, directions=[0, 1]
    )
    inputs = {"lens": ints(3, 0, 2), "s0": "f32[3,2,3]", "xs": "f32[3,3,2,3]", "ys": "f32[3,3,2,3]"}
    case = graph([scan], inputs | {"gain": "f32[3]"}, opset=8)
    check_gradient(case, output=output, function=forward)


@pytest.mark.parametrize(
    ("kind", "element", "wide", "rtol"),
    [
        ("f16", TensorProto.FLOAT16, np.float32, 4e-3),
        ("f64", TensorProto.DOUBLE, np.float64, 1e-14),
    ],
)
def test_other_float_types(kind, element, wide, rtol):
    nodes = [node("Mul", "s w", "m"), node("Add", "m row", "s2")]
    step = body(nodes, {"s": element, "row": element}, {"s2": element})
    scan = node("Scan", "x rows", "y", body=step, num_scan_inputs=1)
    inputs = {"x": f"{kind}[4]:1..2", "rows": f"{kind}[2,4]:1..2", "w": f"{kind}[4]:1..2"}
    case = graph([scan], inputs)
    x, rows, w = (value.astype(np.float64) for value in case.feeds.values())
    expected = {"x": w * w, "rows": np.stack([w, np.ones(4)]), "w": 2 * x * w + rows[0]}
    for name, gradient in orlop.grad(case.model, case.feeds, "y", list(expected)).items():
        assert gradient.dtype == wide
        np.testing.assert_allclose(gradient, expected[name], rtol)


def test_each_turn_drops_the_same_elements_in_both_directions():
    """The trainer's mode overrides the model's. With w = 1, each result is also its own slope."""
    nodes = [node("Dropout", "w half", "kept")]
    turn = body(nodes, COUNTER, GOES_ON | {"kept": FLOAT})
    inputs = {"n": np.int64(3), "w": const(np.ones(64, np.float32)), "half": const(np.float32(0.5))}
    case = graph([loop("", "y", turn)], inputs)
    trainer = orlop.Trainer(case.model, "mse", "sgd", 0, ["w"])
    # Each turn has a target of its own, so the gradient tells which turns kept an element.
    slopes = np.float32([1, 2, 4])[:, None]
    target = np.broadcast_to(2 - slopes, (3, 64)).copy()
    loss = trainer.step(case.feeds, target)
    code = np.rint(trainer.gradients()["w"] * target.size / 4).astype(int)
    kept = code & slopes.astype(int) != 0
    assert len(set(code)) == 8
    assert loss == pytest.approx(np.mean((2 * kept - target) ** 2), rel=1e-6)
    np.testing.assert_array_equal(trainer.run(["y"], case.feeds)[0], np.ones((3, 64)))


def test_recomputation_and_an_external_loss_give_the_same_gradients():
    steps = [node("MatMul", "h w", "m"), node("Tanh", "m", "h2")]
    turn = body(steps, COUNTER | {"h": FLOAT}, GOES_ON | {"h2": FLOAT})
    nodes = [node("MatMul", "x w", "x0")]
    for i in range(4):
        nodes += [node("Sin", f"x{i}", f"s{i}"), loop(f"s{i}", f"x{i + 1}", turn)]
    case = graph(nodes, {"x": "f32[2,3]", "w": const("f32[3,3]"), "n": np.int64(2)})

    def forward(x, w, n):
        h = x @ w
        for _ in range(4):
            h = np.tanh(np.tanh(np.sin(h) @ w) @ w)
        return h

    check_gradient(case, wrt=["w"], function=forward)
    target = array("f32[2,3]", 3)
    plain, sparing = (
        orlop.Trainer(case.model, "mse", "sgd", 0, recompute=r) for r in (False, True)
    )
    assert plain.step(case.feeds, target) == sparing.step(case.feeds, target)
    external = orlop.Trainer(case.model, "external", "sgd", 0)
    y = external.forward(case.feeds).predictions
    external.backward(2 * (y - target) / y.size)
    for other in (sparing, external):
        np.testing.assert_allclose(other.gradients()["w"], plain.gradients()["w"], 1e-5, 1e-7)


def follow(case, steps, predict):
    """Trains `w` on each step's feeds. `predict` gives y, and y's slope by `w`, elementwise."""
    trainer = orlop.Trainer(case.model, "mse", "sgd", 0.1, ["w"])
    w = trainer.parameter("w").astype(np.float64)
    for changes in steps:
        feeds = case.feeds | changes
        y, slope = predict(w, **feeds)
        loss = trainer.step(feeds, np.zeros(y.shape, np.float32))
        assert loss == pytest.approx(np.mean(y**2), rel=1e-5)
        w -= 0.1 * (2 * y * slope / y.size).reshape(-1, w.size).sum(0)
        np.testing.assert_allclose(trainer.parameter("w"), w, rtol=1e-5)


ALTERNATING = [{"c": np.array(bool(c))} for c in (1, 0, 0, 1, 0)]
CHOICE_INPUTS = {"x": "f32[2,3]", "w": const("f32[3]"), "c": np.True_}


def test_a_trainer_follows_a_result_whose_rank_changes():
    nodes = [
        either("c", "r", [node("Mul", "x w", "a")], [node("Sin", "w", "b")]),
        node("Neg", "r", "y"),
    ]

    def predict(w, x, c):
        return (-x * w, -x) if c else (-np.sin(w), -np.cos(w))

    follow(graph(nodes, CHOICE_INPUTS), ALTERNATING, predict)


@pytest.mark.parametrize("other", [TensorProto.DOUBLE, INT64])
def test_a_trainer_follows_a_result_whose_element_type_changes(other):
    nodes = [
        either("c", "r", [node("Sin", "w", "a")], [node("Cast", "w", "b", to=other)]),
        node("Cast", "r", "f", to=FLOAT),
        node("Add", "f w", "y"),
    ]

    def predict(w, x, c):
        if c:
            return np.sin(w) + w, np.cos(w) + 1
        return (np.trunc(w) + w, 1) if other == INT64 else (2 * w, 2)

    follow(graph(nodes, CHOICE_INPUTS), ALTERNATING, predict)


def test_control_flow_in_a_frozen_part_just_runs():
    nodes = [
        either("c", "r", [node("Mul", "x frozen", "a")], [node("Sin", "frozen", "b")]),
        node("Mul", "r w", "y"),
    ]
    frozen = array("f32[3]", 7)

    def predict(w, x, c):
        features = x * frozen if c else np.sin(frozen)
        return features * w, features

    follow(graph(nodes, CHOICE_INPUTS | {"frozen": const(frozen)}), ALTERNATING, predict)


def test_a_reshape_whose_rank_only_a_run_tells():
    nodes = [node("Mul", "x w", "m"), node("Reshape", "m shape", "r"), node("Sin", "r", "y")]
    case = graph(nodes, {"x": "f32[2,3]", "w": const("f32[3]"), "shape": ints(6)}, dynamic=True)

    def predict(w, x, shape):
        return np.sin(x * w).reshape(shape), (np.cos(x * w) * x).reshape(shape)

    shapes = [ints(6), ints(3, 2), ints(1, 2, 3), ints(2, 3), ints(6)]
    follow(case, [{"shape": shape} for shape in shapes], predict)
