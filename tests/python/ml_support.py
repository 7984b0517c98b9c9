"""Cases of ai.onnx.ml for the harness."""

import numpy as np

from harness import op

X = "f32[7,4]"
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


def ml(op_type, *inputs, version=3, **attributes):
    """A case of one node, in that version of the domain."""
    case = op(op_type, *inputs, domain="ai.onnx.ml", **attributes)
    case.model.opset_import[1].version = version
    case.name = case.name.replace("domain=ai.onnx.ml", f"v{version}")[:120]
    return case


def floats(count, seed=0):
    """Seeded values for an attribute."""
    return np.random.default_rng(seed).standard_normal(count).tolist()


def strings(values):
    return np.array(values, object)


def linear(x=X, scores=3, labels=(5, 6, 7), **attributes):
    weights = {"coefficients": floats(4 * scores), "intercepts": floats(scores, 1)}
    kind = "strings" if isinstance(labels[0], str) else "ints"
    attributes[f"classlabels_{kind}"] = labels
    return ml("LinearClassifier", x, outputs=2, **weights | attributes)


def svr(x=X, **attributes):
    machine = {"support_vectors": floats(20), "coefficients": floats(5, 1), "rho": [0.3]}
    machine |= {"n_supports": 5, "kernel_params": [0.3, 0.5, 3.0]}
    return ml("SVMRegressor", x, **machine | attributes)


def svc(classes, x=X, probabilities=False, **attributes):
    sizes, pairs = [2, 9, 1, 4][:classes], classes * (classes - 1) // 2
    machine = {
        "kernel_type": "RBF",
        "kernel_params": [0.3, 0.5, 2.0],
        "classlabels_ints": list(range(3, 3 + classes)),
        "vectors_per_class": sizes,
        "support_vectors": floats(4 * sum(sizes)),
        "coefficients": floats((classes - 1) * sum(sizes), 1),
        "rho": floats(pairs, 2),
    }
    if probabilities:
        machine |= {"prob_a": floats(pairs, 3), "prob_b": floats(pairs, 4)}
    return ml("SVMClassifier", x, outputs=2, **machine | attributes)
