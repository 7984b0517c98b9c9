"""The standard's attention operators, and those that transformers use around them."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import check_error, check_forward, check_gradient, const, graph, ints, node, op

Q, K, V = "f32[2,4,3,8]", "f32[2,2,5,8]", "f32[2,2,5,6]"
PAST = ["f32[2,2,4,8]", "f32[2,2,4,6]"]


def newest(op_type, *inputs, **attributes):
    return op(op_type, *inputs, opset=29, **attributes)


def attention(*inputs, **attributes):
    return newest("Attention", *inputs, **attributes)


@pytest.mark.parametrize(
    "case",
    [
        attention(*["f32[2,3,37,20]"] * 3, is_causal=1),
        attention("f32[2,33,48]", "f32[2,70,16]", "f32[2,70,20]", q_num_heads=6, kv_num_heads=2),
        attention(Q, K, V, "bool[2,1,3,5]", scale=0.7),
        attention(Q, K, V, np.zeros((3, 5), bool)),
        attention(Q, K, V, "f32[4,3,4]", None, None, ints(4, 2), is_causal=1),
        attention(Q, K, V, None, *PAST, left_window_size=2, right_window_size=1, outputs=3),
        attention(Q, K, V, left_window_size=2**63 - 1, right_window_size=2**63 - 1),
        *(
            attention(
                Q,
                K,
                V,
                "f32[3,9]",
                *PAST,
                is_causal=1,
                softcap=1.5,
                qk_matmul_output_mode=mode,
                outputs=4,
            )
            for mode in (1, 2, 3)
        ),
        attention("f64[2,4,3,8]", "f64[2,2,5,8]", "f64[2,2,5,6]", "f64[3,5]", is_causal=1),
        attention("f32[2,4,0,8]", K, V),
    ],
    ids=str,
)
def test_attention(case):
    check_forward(case, oracle="reference")


def test_the_first_scores_are_not_capped():
    case = attention(Q, K, V, softcap=0.5, scale=1.0, outputs=4)
    del case.model.graph.output[:3]
    check_forward(case, oracle=lambda q, k, v: q @ np.repeat(k, 2, 1).swapaxes(2, 3))


@pytest.mark.parametrize(
    "case",
    [
        graph(
            [
                node("Neg", "b", "mask"),
                node("Attention", "q k v mask", "y", is_causal=1, softcap=2.0),
            ],
            {"q": Q, "k": K, "v": V, "b": "f32[3,5]"},
            opset=24,
        ),
        attention("f32[2,3,8]", "f32[2,5,8]", "f32[2,5,4]", q_num_heads=2, kv_num_heads=2),
    ],
    ids=str,
)
def test_attention_gradient(case):
    check_gradient(case)


def test_rotary_gradient():
    tables = [const("f32[2,3,2]")] * 2
    check_gradient(newest("RotaryEmbedding", Q, *tables, rotary_embedding_dim=4))


def test_rms_normalization_gradient():
    def expected(x, scale):
        return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 0.25) * scale

    case = newest("RMSNormalization", "f32[2,3,19]", "f32[19]", epsilon=0.25)
    check_gradient(case, function=expected)


def flex(modifier, **inputs):
    scores, result = (helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in "sm")
    body = helper.make_graph([modifier], "modifier", [scores], [result])
    only = node("FlexAttention", "q k v", "y", domain="ai.onnx.preview", score_mod=body)
    return graph([only], {"q": Q, "k": K, "v": V, **inputs}, opset=26)


def test_flex_attention_reads_outer_values():
    def expected(q, k, v, bias):
        powers = np.exp(q @ np.repeat(k, 2, 1).swapaxes(2, 3) / 8**0.5 + bias)
        return powers / powers.sum(-1, keepdims=True) @ np.repeat(v, 2, 1)

    check_forward(flex(node("Add", "s bias", "m"), bias="f32[3,5]"), oracle=expected)


def linear(*inputs, q_num_heads=4, **attributes):
    tokens = [f"f32[2,6,{q_num_heads * 5}]", "f32[2,6,10]:-0.5..0.5", "f32[2,6,36]"]
    heads = {"q_num_heads": q_num_heads, "kv_num_heads": 2}
    return newest("LinearAttention", *tokens, *inputs, **heads, **attributes)


def causal_conv(length, *inputs, **attributes):
    x = f"f32[2,3,{length}]"
    return newest("CausalConvWithState", x, "f32[3,1,4]", *inputs, outputs=2, **attributes)


@pytest.mark.parametrize(
    "case",
    [
        newest("RotaryEmbedding", Q, "f32[9,4]", "f32[9,4]", "i64[2,3]:0..9", interleaved=1),
        newest("RotaryEmbedding", "f32[2,3,40]", "f32[2,3,10]", "f32[2,3,10]", num_heads=2),
        newest("RMSNormalization", Q, "f32[3,8]", axis=-2, epsilon=0.1),
        newest("RMSNormalization", "f32[90,203]", const("f32[203]")),
        newest("RMSNormalization", "f16[3,8]", "f32[8]"),
        linear(update_rule="linear", outputs=2),
        linear("f32[2,2,5,18]", "f32[2,6,10]:-1..0", "f32[2,6,1]:0..1", outputs=3, scale=0.5),
        linear(
            None, "f32[2,6,4]:-1..0", "f32[2,6,4]:0..1", q_num_heads=2, v_num_heads=4, outputs=2
        ),
        causal_conv(100, "f32[3]", activation="silu"),
        causal_conv(2, None, "f32[2,3,6]", dilation=2),
        causal_conv(0, None, "f32[2,3,3]"),
    ],
    ids=str,
)
def test_companions(case):
    check_forward(case, oracle="reference")


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "tokens", "depth"), [("f32", 1, 9), ("f32", 230, 9), ("f32", 3, 0), ("f64", 5, 9)]
)
def test_grouped_matmul(dtype, tokens, depth, transposed):
    def expected(x, weights, indices, bias):
        matrices = weights.swapaxes(1, 2) if transposed else weights
        return np.einsum("mk,mskn->msn", x, matrices[indices]) + bias[indices]

    weights = [3, 21, depth] if transposed else [3, depth, 21]
    inputs = f"{dtype}[{tokens},{depth}]", f"{dtype}{weights}", f"i32[{tokens},2]:0..3"
    case = newest("GroupedMatMul", *inputs, f"{dtype}[3,21]", transB=transposed)
    check_forward(case, oracle=expected)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (attention("f32[2,3,3,8]", K, V), "3 query heads cannot share 2"),
        (attention(Q, K, V, "f32[3,6]"), "does not fit"),
        (attention(Q, K, V, "f32[2,5]"), "does not fit"),
        (attention(Q, K, V, None, None, None, ints(1, 2, 3)), "sequence lengths"),
        (attention(Q, K, V, None, PAST[0]), "together"),
        (attention(*["f32[2,3,8]"] * 3), "q_num_heads"),
        (flex(node("Flatten", "s", "m")), "a modifier gave"),
        (newest("RotaryEmbedding", Q, "f32[2,3,5]", "f32[2,3,5]"), "do not fit"),
        (linear(), "takes a 'decay' and a 'beta'"),
        (linear("f32[2,2,5,17]", update_rule="linear"), "past_state"),
        (causal_conv(5, None, "f32[2,3,2]"), "past_state"),
        (causal_conv(5, dilation=2**62), "too long"),
        (newest("GroupedMatMul", "f32[1,2]", "f32[3,2,2]", ints(-1)[None]), "out of range"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)
