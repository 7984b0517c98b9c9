"""Attention and chains of element-wise nodes, which rewrites turn into single steps."""

import json

import numpy as np
import pytest

import orlop
from harness import check_error, check_forward, check_gradient, const, graph, node, op, run


def kernels(case, tmp_path):
    """The steps of one run."""
    settings = orlop.SessionOptions()
    settings.enable_profiling = True
    settings.profile_file_prefix = str(tmp_path / "trace")
    session = orlop.InferenceSession(case.model, settings)
    session.run(None, case.feeds)
    with open(session.end_profiling()) as trace:
        return [event["args"]["kernel"] for event in json.load(trace) if event["cat"] == "Node"]


def attention(q, k, v, mask=None, clears_nan=False, outputs="y"):
    nodes = [node("MatMul", "q k", "product"), node("Mul", "product scale", "scores")]
    inputs = {"q": q, "k": k, "v": v, "scale": const(np.float32(0.4))}
    if mask is not None:
        nodes.append(node("Add", "scores mask", "masked"))
        inputs["mask"] = mask
    nodes.append(node("Softmax", nodes[-1].output[0], "weights"))
    if clears_nan:
        nodes += [node("IsNaN", "weights", "bad"), node("Where", "bad zero weights", "cleared")]
        inputs["zero"] = const(np.float32(0))
    nodes.append(node("MatMul", [nodes[-1].output[0], "v"], "y"))
    return graph(nodes, inputs, outputs)


ATTENTION_SHAPES = [
    ("2,3,5,4", "2,3,4,7", "2,3,7,6", None),
    ("2,3,5,4", "2,3,4,7", "2,3,7,6", "2,1,1,7"),
    ("2,3,5,4", "2,1,4,7", "1,7,6", "5,7"),
    ("1,1,8", "1,8,70", "1,70,33", "70"),
    ("300,9", "9,37", "37,20", "300,37"),
    ("3,20", "20,2500", "2500,5", None),
    # The mask widens the scores along each axis in turn, or is the same for all keys.
    ("5,4", "4,7", "7,6", "3,5,7"),
    ("2,1,4", "2,4,7", "2,7,6", "150,7"),
    ("2,5,4", "2,4,1", "2,7,6", "5,7"),
    ("2,5,4", "2,4,7", "2,7,6", "2,5,1"),
]


def attention_of(shapes, **options):
    return attention(*[dims and f"f32[{dims}]" for dims in shapes], **options)


@pytest.mark.parametrize("shapes", ATTENTION_SHAPES, ids=str)
def test_attention_is_one_step(shapes, tmp_path):
    check_forward(attention_of(shapes))
    assert kernels(attention_of(shapes, clears_nan=True), tmp_path) == ["FusedAttention"]


@pytest.mark.parametrize("shapes", ATTENTION_SHAPES, ids=str)
def test_attention_whose_weights_are_wanted(shapes, tmp_path):
    case = attention_of(shapes, outputs="y weights")
    check_forward(case)
    assert kernels(case, tmp_path) == ["Product", "RowSoftmax", "Product"]
    check_gradient(attention_of(shapes, clears_nan=True), limit=8)


@pytest.mark.parametrize("outputs", ["y", "y weights"])
@pytest.mark.parametrize("clears_nan", [False, True])
def test_rows_that_are_wholly_masked_or_not_finite(clears_nan, outputs):
    mask = np.zeros((4, 19), np.float32)
    mask[0], mask[1, 3:], mask[2, 18] = -np.inf, -np.inf, np.nan
    case = attention("f32[4,3]", "f32[3,19]", "f32[19,2]", mask, clears_nan, outputs)
    y = check_forward(case, oracle="reference")[0]
    assert np.array_equal(y[[0, 2]], np.full((2, 2), 0 if clears_nan else np.nan), equal_nan=True)


def test_attention_over_no_keys():
    case = attention("f32[2,3,4]", "f32[2,4,0]", "f32[2,0,5]")
    check_forward(case, oracle=lambda q, k, v: np.zeros((2, 3, 5), np.float32))


def test_a_misfit_in_attention_names_its_node():
    check_error(attention("f32[5,4]", "f32[4,7]", "f32[7,6]", "f32[5,6]"), "Add.*do not broadcast")
    check_error(attention("f32[5,3]", "f32[4,7]", "f32[7,6]"), "MatMul.*cannot be multiplied")


def test_a_misfit_in_attention_is_seen_although_the_scores_have_a_fixed_shape():
    case = attention("f32[5,9]", "f32[4,7]", "f32[7,6]")
    case.model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "features"
    check_error(case, "MatMul.*cannot be multiplied", dynamic=False)


@pytest.mark.parametrize("seed", range(12))
def test_attention_between_transposes(seed):
    rng = np.random.default_rng(seed)
    shapes = {"q": [2, 3, 5, 4], "k": [2, 3, 4, 7], "v": [2, 3, 7, 6]}
    nodes, inputs = [], {}
    for name, shape in shapes.items():
        perm = rng.permutation(4)
        inputs[name] = rng.standard_normal(np.array(shape)[np.argsort(perm)], np.float32)
        nodes.append(node("Transpose", name, f"{name}t", perm=perm.tolist()))
    nodes += [
        node("MatMul", "qt kt", "scores"),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights vt", "mixed"),
        node("Transpose", "mixed", "y", perm=rng.permutation(4).tolist()),
    ]
    check_forward(graph(nodes, inputs))


def test_a_gated_activation_is_one_step(tmp_path):
    nodes = [node("Sigmoid", "x", "gate"), node("Mul", "x gate", "a"), node("Mul", "a z", "y")]
    assert kernels(graph(nodes, {"x": "f32[3,700]", "z": "f32[700]"}), tmp_path) == ["Chain"]


def test_a_broadcast_input_is_computed_once(tmp_path):
    nodes = [node("Exp", "z", "power"), node("Mul", "x power", "y")]
    assert kernels(graph(nodes, {"x": "f32[3,700]", "z": "f32[700]"}), tmp_path) == ["Exp", "Mul"]


def random_chain(seed):
    """Longer than one step can hold, with more inputs, and with values that are read twice."""
    rng = np.random.default_rng(seed)
    shapes = ["3,5,211", "3,5,211", "211", "5,1", "3,1,211", "", "3,1,1"]
    inputs = {f"x{i}": f"f32[{dims}]:0.5..1.5" for i, dims in enumerate(shapes)}
    inputs |= {"low": const(np.float32(0.3)), "high": const(np.float32(2))}
    nodes, values = [], ["x0"]

    def add(op_type, *operands, **attributes):
        values.append(f"v{len(nodes)}")
        nodes.append(node(op_type, list(operands), values[-1], **attributes))

    for _ in range(8):
        other = rng.choice([*values[-4:], *list(inputs)[:7]])
        add(rng.choice(["Add", "Sub", "Mul"]), *rng.permutation([values[-1], other]))
        name = rng.choice(["Neg", "Abs", "Erf", "Tanh", "Sigmoid", "Softplus", "HardSwish", "Gelu"])
        form = {"approximate": rng.choice(["none", "tanh"])} if name == "Gelu" else {}
        add(name, values[-1], **form)
        if rng.integers(2):
            add("Clip", values[-1], "low", "high")
            add(rng.choice(["Sqrt", "Reciprocal", "Log", "Exp"]), values[-1])
            add("Div", values[-1], "x2")
    return graph(nodes, inputs, values[-1])


@pytest.mark.parametrize("seed", range(20))
def test_chains_keep_the_bits_of_their_nodes(seed, tmp_path):
    case = random_chain(seed)
    check_forward(case, atol=1e-5)
    assert "Chain" in kernels(case, tmp_path)
    apart = orlop.InferenceSession(
        case.model, orlop.SessionOptions(disabled_rewrites=["fuse-chains"])
    )
    assert run(case)[0].tobytes() == apart.run(None, case.feeds)[0].tobytes()


@pytest.mark.parametrize("threads", [1, 3])
def test_denormals_count_as_zero_in_products_only(threads):
    tiny = np.full((200, 200), 1e-40, np.float32)
    assert not run(op("MatMul", tiny, np.ones_like(tiny)), threads=threads)[0].any()
    nodes = [node("MatMul", "x x", "product"), node("Add", "x x", "sum")]
    total = run(graph(nodes, {"x": tiny}, "product sum"), threads=threads)[1]
    assert (total.view(np.int32) == 2 * tiny.view(np.int32)).all()
    assert (tiny + tiny).view(np.int32).all(), "the caller's mode was changed"
