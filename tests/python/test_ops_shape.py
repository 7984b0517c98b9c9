"""Operators that move elements about or describe shapes."""

import numpy as np
import pytest

import orlop
from harness import (
    DTYPES,
    array,
    check_error,
    check_forward,
    check_gradient,
    computed_in,
    const,
    graph,
    ints,
    node,
    op,
    run,
)

LOWEST, HIGHEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
ELEMENT_TYPES = ["bool", "u8", "f16", "i16", "f32", "i64", "f64"]


def both(op_type, *inputs, **options):
    """Two rows: the arrays among the inputs are fed in one, and initializers in the other."""
    stored = [const(x) if isinstance(x, np.ndarray | np.generic) else x for x in inputs]
    return [op(op_type, *inputs, **options), op(op_type, *stored, **options)]


def failing(match, op_type, *inputs, **options):
    return [(case, match) for case in both(op_type, *inputs, **options)]


FORWARD = [
    op("Constant", value=array("f32[2,3]")),
    op("Constant", value=array("i64[300]"), opset=9),
    op("Constant", value_float=1.5),
    op("Constant", value_floats=[1.5, -2.0]),
    op("Constant", value_int=-7),
    op("Constant", value_ints=[3, HIGHEST]),
    op("Identity", "f32[2,3]"),
    op("Identity", "i64[]"),
    *both("Reshape", "f32[2,3,4]", ints(4, -1)),
    *both("Reshape", "f32[2,3,4]", ints(0, -1, 2), opset=7),
    *both("Reshape", "f32[2,3,4]", ints(-1, 0, 4)),
    *both("Reshape", "f32[1,1]", ints()),
    *both("Reshape", "f32[]", ints(1, -1)),
    *both("Reshape", "f32[0,3,4]", ints(3, 4, 0), allowzero=1),
    *[op("Flatten", "f32[2,3,4]", axis=axis) for axis in (0, 1, 3, -1, -3)],
    op("Flatten", "f32[2,3,4]", opset=7),
    op("Flatten", "f32[]", axis=0),
    *both("Squeeze", "f32[1,3,1,2]", ints(-2, 0)),
    *both("Squeeze", "f32[1]", ints(0)),
    op("Squeeze", "f32[1,3,1,0]"),
    op("Squeeze", "f32[1,3,1]", axes=[2], opset=7),
    op("Squeeze", "f32[1,3,1]", opset=11),
    *both("Unsqueeze", "f32[3,2]", ints(-1, 0, 2)),
    *both("Unsqueeze", "i64[]", ints(0)),
    op("Unsqueeze", "f32[3,2]", axes=[3, 1], opset=11),
    op("Shape", "f32[2,0,4]", opset=7),
    op("Shape", "bool[]"),
    *[op("Shape", "f32[2,3,4]", start=s, end=e) for s, e in [(1, None), (-9, -1), (2, 1), (1, 9)]],
    *[op("Size", x) for x in ("f32[2,3]", "u8[]", "f32[3,0]")],
    *both("ConstantOfShape", ints(2, 3)),
    *both("ConstantOfShape", ints(), value=ints(7)),
    *both("ConstantOfShape", ints(2, 0), value=np.array([True])),
    *both("ConstantOfShape", ints(300, 200), value=np.float16([1.5])),
    *both("Range", *ints(3, 10, 3)),
    *both("Range", *ints(10, 4, -2)),
    *both("Range", *ints(5, 5, 1)),
    *both("Range", *np.int16([5, 0, 1])),
    *both("Range", *np.int32([-3, 40000, 1])),
    *both("Range", *np.float32([0, 1, 0.1])),
    *both("Range", *np.float64([2, -1, -0.7])),
    *both("Expand", "f32[3,1]", ints(2, 1, 4)),
    *both("Expand", "f32[2,3,4]", ints(1, 4), opset=8),
    *both("Expand", "f32[]", ints(50001)),
    *both("Expand", "f32[3,1,1,37]", ints(3, 19, 21, 37)),
    *both("Expand", "f32[1,2]", ints(0, 2)),
    *both("Tile", "f32[2,3]", ints(2, 3), opset=7),
    *both("Tile", "f32[2,1,3]", ints(1, 4, 1)),
    *both("Tile", "f32[2,3]", ints(1, 1)),
    *both("Tile", "f32[2,3]", ints(0, 2)),
    *both("Tile", "f32[33,7]", ints(13, 17)),
    *[op("Concat", "f32[2,3,4]", "f32[2,3,4]", axis=axis) for axis in (0, 1, -1)],
    op("Concat", "f32[2,1]", "f32[2,0]", "f32[2,3]", axis=1, opset=7),
    op("Concat", "f32[0,2]", "f32[0,3]", axis=1),
    op("Concat", "f32[5]", axis=0),
    op("Concat", "f32[301,70]", "f32[301,131]", axis=1),
    *both("Split", "f32[2,7]", ints(3, 0, 4), axis=-1, outputs=3),
    *both("Split", "f32[301,201]", ints(70, 131), axis=1, outputs=2),
    op("Split", "f32[7,2]", num_outputs=3, outputs=3),
    op("Split", "f32[7,2]", num_outputs=1),
    op("Split", "f32[6,2]", outputs=3, opset=13),
    op("Split", "f32[2,6]", axis=1, outputs=2, opset=7),
    op("Split", "f32[2,6]", axis=1, split=[1, 5], outputs=2, opset=11),
    *both("Slice", "f32[5,6]", ints(1), ints(-1)),
    *both("Slice", "f32[5,6]", ints(0, -9), ints(HIGHEST, 99)),
    *both("Slice", "f32[5,6,7]", ints(1, 6), ints(9, 0), ints(-1, 1), ints(3, -2)),
    *both("Slice", "f32[5,6]", ints(-1, -1), ints(LOWEST, LOWEST), None, ints(-1, -1)),
    *both("Slice", "f32[5,6]", ints(3), ints(2), ints(1)),
    *both("Slice", "f32[0,6]", ints(-1), ints(-9), ints(0), ints(-1)),
    *both("Slice", "f32[5,6]", np.int32([1]), np.int32([4]), np.int32([1]), opset=10),
    *both("Slice", "f32[301,403]", ints(1, 400), ints(300, 2), None, ints(1, -2)),
    op("Slice", "f32[5,6]", starts=[1], ends=[99], axes=[1], opset=9),
    op("Slice", "f32[5,6]", starts=[1, -3], ends=[3, -1], opset=7),
    *[
        row
        for mode in ("constant", "reflect", "edge", "wrap")
        for row in [
            *both("Pad", "f32[3,4,5]", ints(1, 0, 3, 2, 1, 2), mode=mode),
            *both("Pad", "f32[3,4,5]", ints(2, 1), None, ints(-2), mode=mode),
            *both("Pad", "f32[3,90,80,3]", ints(0, 2, 1, 0, 0, 1, 2, 0), mode=mode),
        ]
    ],
    *both("Pad", "f32[4,5]", ints(-1, 2, 1, -2), np.float32(1.5), opset=11),
    *both("Pad", "f32[4,5]", ints(0, -1, 0, 2), mode="edge"),
    *both("Pad", "f32[4,5]", ints(0, 0, 0, 0)),
    *both("Pad", "f32[0,2]", ints(1, 0, 1, 1), np.float32(3)),
    op("Pad", "f32[2,3]", pads=[1, 0, 0, 2], value=2.5, opset=7),
    op("Pad", "f32[2,3]", pads=[1, 0, 0, 2], mode="reflect", opset=10),
    *[op("Trilu", "f32[2,3,5]", np.int64(k), upper=u) for k in (-9, -1, 0, 2, 9) for u in (0, 1)],
    op("Trilu", "f32[3,150,90]"),
    op("Trilu", "f32[0,3]"),
]


@pytest.mark.parametrize("case", FORWARD, ids=str)
def test_forward(case):
    check_forward(case, rtol=1e-6, atol=1e-7)


# The standard defines these, but ONNX Runtime refuses them or overflows.
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (op("Reshape", "f32[0,6,2]", const(ints(0, -1))), lambda x: x.reshape(0, 12)),
        (op("Range", *ints(LOWEST, HIGHEST, HIGHEST)), lambda *_: ints(LOWEST, -1, HIGHEST - 1)),
        (op("Range", *ints(0, LOWEST, LOWEST)), lambda *_: ints(0)),
        (op("Slice", "f32[3,2]", *map(ints, (1, 3, 0, HIGHEST))), lambda x, *_: x[1:2]),
        (op("Slice", "f32[3,2]", *map(ints, (2, -9, 0, LOWEST))), lambda x, *_: x[2:]),
        (op("Trilu", "f32[3,2]", np.int64(HIGHEST), upper=0), lambda x, _: x),
        (op("Trilu", "f32[3,2]", np.int64(LOWEST)), lambda x, _: x),
        (op("Pad", "f32[2]", ints(3, -4)), lambda *_: np.float32([0])),
        (op("Pad", "f32[2]", ints(-3, 4)), lambda *_: np.float32([0, 0, 0])),
        *[
            (
                op("Pad", "f32[1,3]", ints(2, 7, 2, 9), mode=mode),
                lambda x, _, mode=mode: np.pad(x, [(2, 2), (7, 9)], mode),
            )
            for mode in ("reflect", "wrap")
        ],
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_extremes(case, expected):
    check_forward(case, oracle=expected)


@pytest.mark.parametrize("kind", [*ELEMENT_TYPES, "complex128"])
def test_every_element_size(kind):
    x = array("f64[3,1,4]") * (1 + 2j) if kind == "complex128" else array(f"{kind}[3,1,4]")
    backwards = [const(ints(bound)) for bound in (-1, -9, 2, -2)]
    for case, expected in [
        (op("Expand", x, const(ints(3, 2, 4))), np.broadcast_to(x, (3, 2, 4))),
        (op("Expand", x[..., :1], const(ints(5))), np.broadcast_to(x[..., :1], (3, 1, 5))),
        (op("Tile", x, const(ints(2, 2, 2))), np.tile(x, (2, 2, 2))),
        (op("Concat", x, x, axis=2), np.concatenate([x, x], 2)),
        (op("Slice", x, *backwards), x[..., ::-2]),
        (op("Pad", x, const(ints(1, 1, 1, 1, 1, 1))), np.pad(x, 1)),
        (op("Trilu", x, const(np.int64(2))), np.triu(x, 2)),
    ]:
        np.testing.assert_array_equal(run(case)[0], expected, str(case), strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_slices_match_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        dims = rng.integers(1, 6, rng.integers(1, 5))
        x = rng.standard_normal(dims, np.float32)
        starts, ends = rng.integers(-dims, dims + 3), rng.integers(-dims - 3, dims + 3)
        steps = rng.choice([-3, -1, 1, 1, 2], len(dims))
        expected = x[tuple(map(slice, starts, ends, steps))]
        (actual,) = run(op("Slice", x, starts, ends, None, steps))
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_reshapes_of_an_empty_tensor():
    nodes = [node("Reshape", "x first", "r"), node("Reshape", "r second", "y", allowzero=1)]
    inputs = {"x": "f32[0,6,2]", "first": const(ints(3, 2, -1)), "second": const(ints(0, 0, 3))}
    check_forward(graph(nodes, inputs), oracle=lambda x: x.reshape(0, 0, 3))


def test_wrong_annotations_do_not_decide_shapes():
    nodes = [node("Relu", "x", "a"), node("Concat", "a a", "b", axis=1), node("Relu", "b", "y")]
    model = graph(nodes, {"x": "f32[1,1]"}).model
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "n"
    annotation = model.graph.input[0].type
    model.graph.output[0].type.CopyFrom(annotation)
    for name in "ab":
        model.graph.value_info.add(name=name, type=annotation)
    session = orlop.InferenceSession(model)
    for n in (1, 5, 2):
        x = array(f"f32[1,{n}]")
        (y,) = session.run(None, {"x": x})
        np.testing.assert_array_equal(y, np.tile(np.maximum(x, 0), 2), strict=True)


# Softmax along an inner axis can only be built if the rank of its input is known.
@pytest.mark.parametrize(
    ("op_type", "inputs"),
    [
        ("Reshape", ["f32[2,12]", ints(2, 3, 4)]),
        ("Expand", ["f32[3,1]", ints(2, 3, 4)]),
        ("ConstantOfShape", [ints(2, 3, 4)]),
        ("Tile", ["f32[2,3,1]", ints(1, 1, 4)]),
        ("Squeeze", ["f32[2,3,1,4]", ints(2)]),
        ("Unsqueeze", ["f32[2,3]", ints(2)]),
        ("Slice", ["f32[2,3,4]", ints(1), ints(3), ints(2)]),
        ("Pad", ["f32[2,3,4]", ints(1, 1), np.float32(0), ints(2)]),
    ],
)
def test_rank_is_known_before_shape_operands_are(op_type, inputs):
    named = {f"x{i}": x for i, x in enumerate(inputs)}
    nodes = [node(op_type, list(named), "moved"), node("Softmax", "moved", "y", axis=1)]
    check_forward(graph(nodes, named), dynamic=False)


ERRORS = [
    (op("Constant"), "0 value attributes"),
    (op("Constant", value_int=1, value_float=1.0), "2 value attributes"),
    *failing("cannot reshape", "Reshape", "f32[2,3]", ints(4, 2)),
    *failing("cannot reshape", "Reshape", "f32[2,3]", ints(4, -1)),
    *failing("more than once", "Reshape", "f32[2,3]", ints(-1, -1)),
    *failing("-2", "Reshape", "f32[2,3]", ints(-2, 3)),
    *failing("copies dimension 2", "Reshape", "f32[2,3]", ints(2, 3, 0)),
    *failing("both 0 and -1", "Reshape", "f32[0,3]", ints(0, -1), allowzero=1),
    *failing("too large", "Reshape", "f32[0]", ints(2**32, 2**32, -1)),
    *failing("at most 12", "Reshape", "f32[1]", np.ones(13, np.int64)),
    *failing("must be a vector", "Reshape", "f32[6]", np.int64([[2, 3]])),
    (op("Flatten", "f32[2,3]", axis=3), "axis 3"),
    *failing("cannot squeeze axis 1", "Squeeze", "f32[1,3]", ints(1)),
    *failing("twice", "Squeeze", "f32[1,3]", ints(0, -2)),
    *failing("out of range", "Unsqueeze", "f32[3]", ints(LOWEST)),
    *failing("rank 13", "Unsqueeze", "f32[3]", np.arange(12)),
    (op("Unsqueeze", "f32[3]", opset=11), "'axes' is missing"),
    *failing("negative", "ConstantOfShape", ints(2, -1)),
    *failing("too large", "ConstantOfShape", ints(HIGHEST, 2)),
    *failing("one element", "ConstantOfShape", ints(2), value=ints(1, 2)),
    *failing("'delta' is 0", "Range", *ints(0, 3, 0)),
    *failing("too large", "Range", *ints(LOWEST, HIGHEST, 1)),
    *failing("too large", "Range", *np.float32([0, np.inf, 1])),
    *failing("not a number", "Range", *np.float32([0, np.nan, 1])),
    *failing("one element", "Range", ints(), ints(1), ints(1)),
    *failing("broadcast", "Expand", "f32[3]", ints(4)),
    *failing("negative", "Expand", "f32[3]", ints(-1)),
    *failing("'repeats' has 1", "Tile", "f32[2,3]", ints(2)),
    *failing("negative", "Tile", "f32[2]", ints(-1)),
    *failing("too many", "Tile", "f32[4]", ints(2**62)),
    (op("Concat", "f32[2,3]", "f32[3,3]", axis=1), "cannot be joined"),
    (op("Concat", "f32[2,3]", "f32[2]", axis=0), "cannot be joined"),
    (op("Concat", "f32[2]", "f32[2]"), "'axis' is missing"),
    (op("Concat", "f32[]", "f32[]", axis=0), "axis 0"),
    *failing("adds up to 5", "Split", "f32[6]", ints(2, 3), outputs=2),
    *failing("-1", "Split", "f32[6]", ints(-1, 7), outputs=2),
    (op("Split", "f32[6]", ints(HIGHEST, HIGHEST, 8), outputs=3), "out of range"),
    *failing("'split' is", "Split", "f32[6]", ints(6), outputs=2),
    (op("Split", "f32[7]", outputs=2, opset=13), "equal parts"),
    (op("Split", "f32[5]", num_outputs=4, outputs=4), "equal parts"),
    (op("Split", "f32[6]", num_outputs=3, outputs=2), "num_outputs"),
    *failing("step", "Slice", "f32[6]", ints(0), ints(3), ints(0), ints(0)),
    *failing("'ends' has 1", "Slice", "f32[6,2]", ints(0, 0), ints(3)),
    *failing("axis 1", "Slice", "f32[6]", ints(0), ints(3), ints(1)),
    *failing("twice", "Slice", "f32[6,2]", ints(0, 0), ints(3, 3), ints(0, 0)),
    *failing("'pads' has 2", "Pad", "f32[2,3]", ints(1, 1)),
    *failing("crop more", "Pad", "f32[2]", ints(-2, -1)),
    *failing("out of range", "Pad", "f32[2]", ints(HIGHEST, HIGHEST)),
    *failing("empty axis", "Pad", "f32[0]", ints(1, 1), mode="edge"),
    *failing("one element", "Pad", "f32[2]", ints(1, 1), np.float32([])),
    *failing("mode", "Pad", "f32[2]", ints(1, 1), mode="mirror"),
    (op("Trilu", "f32[3]"), "two axes"),
    *failing("one element", "Trilu", "f32[3,3]", ints()),
]


@pytest.mark.parametrize(("case", "match"), ERRORS, ids=str)
def test_bad_input(case, match):
    check_error(case, match)


GRADIENTS = [
    op("Identity", "f32[2,3]"),
    *both("Reshape", "f32[2,3,4]", ints(0, -1)),
    op("Flatten", "f32[2,3,4]", axis=2),
    *both("Squeeze", "f32[2,1,3]", ints(1)),
    *both("Unsqueeze", "f32[2,3]", ints(1)),
    op("Squeeze", "f32[2,1,3]", axes=[1], opset=11),
    op("Unsqueeze", "f32[2,3]", axes=[1], opset=11),
    op("Split", "f32[2,7]", split=[3, 4], axis=1, outputs=2, opset=11),
    op("Pad", "f32[3,4]", pads=[1, 0, 2, 1], value=1.5, opset=10),
    op("Pad", "f32[3,4]", pads=[1, 0, 2, 1], mode="reflect", opset=10),
    computed_in("f64", op("Pad", "f32[3,4]", ints(2, 1), "f32[]", ints(-1))),
    *both("Expand", "f32[3,1]", ints(2, 1, 4)),
    *both("Tile", "f32[2,1,3]", ints(2, 3, 2)),
    op("Concat", "f32[2,1]", "f32[2,3]", "f32[2,2]", axis=-1),
    *both("Split", "f32[2,7]", ints(3, 4), axis=1, outputs=2),
    op("Split", "f32[7,2]", num_outputs=3, outputs=3),
    graph([node("Split", "x", ["", "y"], num_outputs=2)], {"x": "f32[5,2]"}),
    *both("Slice", "f32[5,6]", ints(1, 5), ints(4, 0), ints(0, 1), ints(1, -2)),
    op("Slice", "f32[5,6]", starts=[1], ends=[3], opset=9),
    *both("Pad", "f32[3,4]", ints(1, 0, 2, 1)),
    graph(
        [node("Neg", "w", "value"), node("Pad", "x pads value", "y")],
        {"x": "f32[3,4]", "pads": ints(1, 0, 2, 1), "w": "f32[]"},
    ),
    *[
        row
        for mode in ("reflect", "edge", "wrap")
        for row in both("Pad", "f32[3,4,2]", ints(2, 1, 0, 1, 3, 0), mode=mode)
    ],
    *both("Trilu", "f32[2,3,4]", np.int64(1)),
    op("Trilu", "f32[3,4]", upper=0),
]


@pytest.mark.parametrize("case", GRADIENTS, ids=str)
def test_gradient(case):
    check_gradient(case)


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_gradient_of_a_range(kind):
    case = op("Range", np.float32(0.5), const(np.array(3, DTYPES[kind])), np.float32(0.75))
    check_gradient(computed_in(kind, case), function=np.arange)


def test_gradient_of_a_crop():
    case = op("Pad", "f32[3,4]", const(ints(-1, 1, 0, -2)))
    check_gradient(case, function=lambda x, _: np.pad(x[1:, :2], [(0, 0), (1, 0)]))


def test_gradient_through_shapes_known_only_at_run_time():
    nodes = [
        node("Mul", "x w", "scaled"),
        node("Concat", "scaled x", "joined", axis=0),
        node("Slice", "joined one last", "sliced"),
        node("Tile", "sliced twice", "tiled"),
        node("Pad", "tiled pads", "padded", mode="edge"),
        node("Split", "padded", "first second", num_outputs=2),
        node("Flatten", "second", "y", axis=0),
    ]
    inputs = {"x": "f32[3,2]", "w": const("f32[2]"), "one": const(ints(1)), "last": const(ints(-1))}
    inputs |= {"twice": const(ints(2, 2)), "pads": const(ints(1, 1, 1, 1))}
    check_gradient(graph(nodes, inputs), wrt=["w"])
