"""The shared checks, so that an operator's test is one row.

    check_forward(op("Softmax", "f32[3,17]", axis=1))
    check_forward(op("Reshape", "f32[2,6]", const(ints(3, -1))))
    check_forward(op("Dropout", "f32[4]", None, const(np.bool_(False)), outputs=2, opset=13))
    check_gradient(op("Log", "f32[2,5]:0.5..3"))
    check_gradient(op("Gather", "f32[5,3]", "i64[4]:0..5"), wrt=[0])
    check_gradient(computed_in("f64", op("Det", "f32[3,3]")), function=np.linalg.det)
    check_error(op("Softmax", "f32[2,3]", axis=2), "axis")
    check_forward(graph([node("Add", "x b", "s"), node("Relu", "s", "y")],
                        {"x": "f32[2,3]", "b": const("f32[3]")}))
    check_forward(model_proto, {"x": x})

An input is an array or a spec, "type[dims]" with an optional range ":low..high" that excludes
`high`. Specs draw seeded values: by default floats are standard normal, signed integers lie in
-9..10 and unsigned ones in 0..10. Inputs are fed, unless `const` makes them initializers.
An object or str array is a string tensor. In `graph` and `op`, `seq(...)` is a sequence, a dict is
a map, and `optional(x)` or `optional(x, present=False)` an optional. `opset` is the standard's
version, or a dict of versions by domain; ai.onnx.ml defaults to its newest, and others to 1.
With `pytest.mark.parametrize("case", rows, ids=str)`, a row is named after what it holds.
"""

from harness.cases import (
    DTYPES,
    Case,
    array,
    computed_in,
    const,
    contrib,
    graph,
    ints,
    node,
    op,
    optional,
    seq,
    with_dynamic_shapes,
)
from harness.forward import assert_close, check_error, check_forward, run_ort, run_reference
from harness.gradients import check_gradient
from harness.running import isas, options, run, using_isa

__all__ = [
    "DTYPES",
    "Case",
    "array",
    "assert_close",
    "check_error",
    "check_forward",
    "check_gradient",
    "computed_in",
    "const",
    "contrib",
    "graph",
    "ints",
    "isas",
    "node",
    "op",
    "optional",
    "options",
    "run",
    "run_ort",
    "run_reference",
    "seq",
    "using_isa",
    "with_dynamic_shapes",
]
