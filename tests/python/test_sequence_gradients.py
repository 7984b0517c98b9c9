"""The gradients of sequences and optionals, against central differences of NumPy's lists."""

import numpy as np
import pytest
from onnx import helper

import orlop
from control_support import BOOL, COUNTER, FLOAT, FLOATS, body
from harness import array, check_gradient, const, graph, ints, node, seq


@pytest.mark.parametrize(("insert", "erase"), [(None, None), (0, 2), (-1, -4), (3, 0), (-3, -1)])
def test_construct_insert_erase_and_concat(insert, erase):
    def forward(a, b, t, i=3, e=-1):
        items = [a, b, a]
        items.insert(i, t)
        del items[e]
        return np.concatenate(items, -1)

    given = insert is not None
    nodes = [
        node("SequenceConstruct", "a b a", "three"),
        node("SequenceInsert", "three t i" if given else "three t", "four"),
        node("SequenceErase", "four e" if given else "four", "left"),
        node("ConcatFromSequence", "left", "y", axis=-1),
    ]
    inputs = {"a": "f32[2,1]", "b": "f32[2,3]", "t": "f32[2,2]"}
    inputs |= {"i": np.int64(insert), "e": np.int32(erase)} if given else {}
    check_gradient(graph(nodes, inputs), function=forward)


@pytest.mark.parametrize(
    ("split", "keepdims", "cuts"),
    [(None, 1, 5), (None, 0, 5), (np.int64(2), 0, [2, 4]), (ints(1, 0, 3, 1), 1, [1, 1, 4])],
)
def test_split_and_at(split, keepdims, cuts):
    """One piece is read twice, and some never."""

    def forward(x, first, last, split=None):
        pieces = np.split(x, cuts, 1)
        if split is None and not keepdims:
            pieces = [piece[:, 0] for piece in pieces]
        return pieces[0] * pieces[-1] + pieces[0]

    inputs = {"x": "f32[2,5,3]"} | ({} if split is None else {"split": split})
    nodes = [
        node("SplitToSequence", list(inputs), "pieces", axis=-2, keepdims=keepdims),
        node("SequenceAt", "pieces first", "a"),
        node("SequenceAt", "pieces last", "b"),
        node("SequenceAt", "pieces first", "again"),
        node("Mul", "a b", "m"),
        node("Add", "m again", "y"),
    ]
    inputs |= {"first": np.int64(0), "last": const(np.int64(-1))}
    check_gradient(graph(nodes, inputs), function=forward)


def test_sequence_map():
    def forward(x, v, shift, w, zero):
        return np.stack([np.sin(a * b + shift) @ w for a, b in zip(x, v, strict=True)][1:], 1)

    steps = [
        node("Mul", "a b", "m"),
        node("Add", "m s", "t"),
        node("Sin", "t", "u"),
        node("MatMul", "u w", "r"),
    ]
    each = body(steps, dict.fromkeys("abs", FLOAT), {"m": FLOAT, "r": FLOAT})
    nodes = [
        node("SplitToSequence", "x", "xs", keepdims=0),
        node("SplitToSequence", "v", "vs", keepdims=0),
        node("SequenceMap", "xs vs shift", "unread mapped", body=each),
        node("SequenceErase", "mapped zero", "rest"),
        node("ConcatFromSequence", "rest", "y", axis=1, new_axis=1),
    ]
    inputs = {"x": "f32[3,4]", "v": "f32[3,4]", "shift": "f32[4]", "w": "f32[4,2]"}
    check_gradient(graph(nodes, inputs | {"zero": np.int64(0)}), function=forward)


def test_a_loop_that_reads_one_sequence_and_grows_another():
    def forward(x, w, last):
        items = [x[0]]
        for row in x:
            items.append(np.tanh(items[-1] @ w + row * x[-1]))
        return np.stack(items)

    steps = [
        node("SequenceAt", "rows i", "row"),
        node("SequenceAt", "rows last", "end"),
        node("SequenceAt", "items last", "h"),
        node("MatMul", "h w", "m"),
        node("Mul", "row end", "p"),
        node("Add", "m p", "t"),
        node("Tanh", "t", "h2"),
        node("SequenceInsert", "items h2", "more"),
    ]
    turn = body(steps, COUNTER | {"items": FLOATS}, {"c": (BOOL, []), "more": FLOATS})
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceLength", "rows", "n"),
        node("Sub", "n n", "zero"),
        node("SequenceAt", "rows zero", "h0"),
        node("SequenceEmpty", "", "empty"),
        node("SequenceInsert", "empty h0", "start"),
        node("Loop", ["n", "", "start"], "all", body=turn),
        node("ConcatFromSequence", "all", "y", axis=0, new_axis=1),
    ]
    inputs = {"x": "f32[4,3]", "w": "f32[3,3]", "last": const(np.int64(-1))}
    check_gradient(graph(nodes, inputs), function=forward)


def test_optionals():
    nodes = [node("Optional", "x", "maybe"), node("OptionalGetElement", "maybe", "y")]
    check_gradient(graph(nodes, {"x": "f32[3]"}), function=lambda x: x)


@pytest.mark.parametrize("trips", [1, 3])
def test_a_loop_that_carries_an_optional(trips):
    """It is empty in the first turn."""
    vector = helper.make_tensor_type_proto(FLOAT, None)
    maybe = helper.make_optional_type_proto(vector)
    present = [node("OptionalGetElement", "state", "h"), node("Mul", "h w", "a")]
    branches = {
        "then_branch": body(present, {}, {"a": FLOAT}),
        "else_branch": body([node("Sin", "x", "b")], {}, {"b": FLOAT}),
    }
    steps = [
        node("OptionalHasElement", "state", "has"),
        node("If", "has", "h2", **branches),
        node("Optional", "h2", "next"),
    ]
    turn = body(steps, COUNTER | {"state": maybe}, {"c": (BOOL, []), "next": maybe})
    nodes = [
        node("Optional", "", "nothing", type=vector),
        node("Loop", ["n", "", "nothing"], "last", body=turn),
        node("OptionalGetElement", "last", "y"),
    ]
    case = graph(nodes, {"x": "f32[3]", "w": "f32[3]", "n": np.int64(trips)})
    check_gradient(case, function=lambda x, w, n: np.sin(x) * w ** (n - 1))


@pytest.mark.parametrize(("kind", "wide"), [("f16", np.float32), ("f64", np.float64)])
def test_a_caller_gives_and_gets_whole_sequences(kind, wide):
    items = seq(f"{kind}[2]", f"{kind}[3,1]", f"{kind}[]")
    inputs = {"items": items, "unread": items, "at": np.int64(1)}
    case = graph([node("SequenceErase", "items at", "y")], inputs)
    cotangent = [array(f"{kind}[2]", 5), array(f"{kind}[]", 6)]
    found = orlop.grad(case.model, case.feeds, "y", ["items", "unread"], {"y": cotangent})
    zeros = [np.zeros(item.shape) for item in items]
    for name, expected in {
        "items": [cotangent[0], zeros[1], cotangent[1]],
        "unread": zeros,
    }.items():
        for actual, item in zip(found[name], expected, strict=True):
            np.testing.assert_array_equal(actual, item.astype(wide), strict=True)

    for wrong in (cotangent[:1], cotangent[::-1]):
        with pytest.raises(orlop.OrlopError, match=r"a gradient is .*, but its value is"):
            orlop.grad(case.model, case.feeds, "y", "items", {"y": wrong})
