"""Tiny models that ask for far too much. Each takes a float `x`, and gives `y`."""

import numpy as np
import onnx.parser

FEEDS = {"x": np.array(1, np.float32)}


def parsed(nodes, output="float y"):
    header = '<ir_version: 9, opset_import: ["" : 20]>'
    return onnx.parser.parse_model(f"{header} g (float x) => ({output}) {{ {nodes} }}")


def ints(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> ()\n"


def ones(name, *shape):
    fill = f"{name} = ConstantOfShape <value = float[1] {{1}}> ({name}_shape)\n"
    return ints(f"{name}_shape", *shape) + fill


def spread(name, *shape):
    return ints(f"{name}_shape", *shape) + f"{name} = Expand (x, {name}_shape)\n"


def total(name):
    return f"y = ReduceSum <keepdims = 0> ({name})"


def loop(step, start="first = Identity (x)", state="float", collects=None, before=""):
    """An endless Loop, whose `step` makes `next` from `state`. It may collect one more value."""
    results, collected = ("y, all", f", float {collects}") if collects else ("y", "")
    return parsed(
        f"""{before} {start}
        {results} = Loop ("", "", first) <body = b (int64 i, bool going, {state} state)
            => (bool going, {state} next {collected}) {{ {step} }}>""",
        f"{state} y",
    )


def large_results(count):
    """Models in which one value has `count` elements or more."""
    side = int(count**0.5)
    end = f"end = Constant <value_float = {count}.0> ()\n"
    long_text = f'text = Constant <value = string[1] {{"{"a" * 1024}"}}> ()\n'
    return {
        "ConstantOfShape": parsed(ones("c", count) + "y = Add (c, x)", "float[] y"),
        "a folded sum": parsed(ones("c", count) + total("c")),
        "Expand": parsed(spread("e", count) + total("e")),
        "Tile": parsed(spread("e", 2) + ints("n", count) + "t = Tile (e, n)" + total("t")),
        "Range": parsed(end + "r = Range (x, end, x)" + total("r")),
        "an outer product": parsed(
            spread("a", side, 1) + spread("b", 1, side) + "y = MatMul (a, b)", "float[] y"
        ),
        "a shape's source": parsed(
            spread("e", count) + "s = ReduceMax (e) n = Cast <to = 7> (s) y = Expand (x, n)",
            "float[] y",
        ),
        "StringConcat": parsed(
            long_text
            + ints("n", count // 1024)
            + "t = Cast <to = 8> (x) many = Expand (t, n) y = StringConcat (many, text)",
            "string[] y",
        ),
        "SplitToSequence": parsed(
            spread("e", count, 0) + "y = SplitToSequence (e)", "seq(float[]) y"
        ),
    }


def growing_results():
    """Models that take a little more at a time, or that take much only in the end."""
    block = spread("block", 1 << 18)
    mask = spread("e", *[1] * 11, 1 << 24).replace("(x,", "(b,")
    constants = [f"c{i}" for i in range(200)]
    return {
        "doubling": loop(
            "next = Concat <axis = 0> (state, state)", spread("first", 1), state="float[]"
        ),
        "collecting": loop(
            "next = Neg (state) piece = Mul (block, state)", collects="piece", before=block
        ),
        "appending": loop(
            "piece = Neg (block) next = SequenceInsert (state, piece)",
            "first = SequenceEmpty ()",
            state="seq(float[])",
            before=block,
        ),
        "NonZero": parsed("b = Cast <to = 9> (x)" + mask + "y = NonZero (e)", "int64[] y"),
        "one item many times": parsed(
            block + f"y = SequenceConstruct ({', '.join(['block'] * 200)})", "seq(float[]) y"
        ),
        "joining": parsed(
            block
            + f"s = SequenceConstruct ({', '.join(['block'] * 200)})"
            + "y = ConcatFromSequence <axis = 0> (s)",
            "float[] y",
        ),
        "many constants": parsed(
            "".join(ones(name, (1 << 18) + i) for i, name in enumerate(constants))
            + f"c = Concat <axis = 0> ({', '.join(constants)})"
            + total("c")
        ),
    }
