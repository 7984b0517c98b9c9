"""Gradients through the operators of ai.onnx.ml.

onnx.reference computes these in float32, so the formulas to differentiate are written out here.
"""

import itertools

import numpy as np
import pytest
from onnx import helper

from harness import check_gradient, ints, run
from ml_support import KERNELS, X, floats, linear, ml, svc, svr


def attributes_of(case):
    given = {
        each.name: helper.get_attribute_value(each) for each in case.model.graph.node[0].attribute
    }
    return {key: x.decode() if isinstance(x, bytes) else np.array(x) for key, x in given.items()}


def softmax(x, counted=True):
    weights = np.exp(x) * counted
    return weights / weights.sum(1, keepdims=True)


def probit(p, a=0.147):
    logarithm = np.log(4 * p * (1 - p))
    middle = 2 / (np.pi * a) + logarithm / 2
    return np.sign(p - 0.5) * np.sqrt(2 * (np.sqrt(middle**2 - logarithm / a) - middle))


TRANSFORMS = {
    "NONE": lambda x: x,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "SOFTMAX": softmax,
    "SOFTMAX_ZERO": lambda x: softmax(x, x != 0),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_linear_classifier(transform):
    weights = np.float32([*floats(8), 0, 0, 0, 0])  # the last class always scores zero
    case = linear(
        coefficients=weights.tolist(), intercepts=[1.0, -1.0, 0.0], post_transform=transform
    )
    function = TRANSFORMS[transform]
    check_gradient(
        case, output=1, function=lambda x: function(x @ weights.reshape(3, 4).T + [1, -1, 0])
    )


def test_linear_regressor():
    case = ml("LinearRegressor", X, coefficients=floats(8), intercepts=[1.0, 2.0], targets=2)
    check_gradient(case, function=lambda x: x @ np.reshape(floats(8), (2, 4)).T + [1, 2])


def test_probit():
    chances = np.float32([[0.01], [0.3], [0.5], [0.50002], [0.502], [0.97]])
    case = ml("LinearRegressor", chances, coefficients=[1.0], post_transform="PROBIT")
    check_gradient(case, function=probit, step=1e-4)  # its formula cancels near a half


def kernel_values(machine, x):
    support = machine["support_vectors"].reshape(-1, 4)
    gamma, offset, degree = machine["kernel_params"]
    dots = x @ support.T
    return {
        "LINEAR": dots,
        "POLY": (gamma * dots + offset) ** degree,
        "RBF": np.exp(-gamma * ((x[:, None] - support) ** 2).sum(2)),
        "SIGMOID": np.tanh(gamma * dots + offset),
    }[machine["kernel_type"]]


@pytest.mark.parametrize("kernel", KERNELS)
def test_svm_regressor(kernel):
    case = svr(kernel_type=kernel)
    machine = attributes_of(case)
    weights = machine["coefficients"][:, None]
    check_gradient(case, function=lambda x: kernel_values(machine, x) @ weights + machine["rho"])


def decisions(machine, x):
    sizes = machine["vectors_per_class"]
    owners = np.repeat(range(len(sizes)), sizes)
    rows = machine["coefficients"].reshape(-1, len(owners))
    pairs = itertools.combinations(range(len(sizes)), 2)
    weights = [rows[j - 1] * (owners == i) + rows[i] * (owners == j) for i, j in pairs]
    return kernel_values(machine, x) @ np.transpose(weights) + machine["rho"]


@pytest.mark.parametrize(("classes", "signs"), [(2, [-1, 1]), (4, 1)])
def test_svm_decisions(classes, signs):
    case = svc(classes)
    check_gradient(case, output=1, function=lambda x: decisions(attributes_of(case), x) * signs)


def coupled(classes, chances):
    """The shares p that sum to 1 and minimize the sum over pairs of ((1 - r) p_i - r p_j)^2."""
    unit = np.eye(classes)
    pairs = zip(itertools.combinations(range(classes), 2), chances, strict=True)
    terms = np.array([(1 - r) * unit[i] - r * unit[j] for (i, j), r in pairs])
    system = np.pad(terms.T @ terms, (0, 1), constant_values=1)
    system[-1, -1] = 0
    return np.linalg.solve(system, np.eye(classes + 1)[-1])[:-1]


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_probabilities(classes):
    case = svc(classes, probabilities=True)
    machine = attributes_of(case)

    def exact(x):
        chances = 1 / (1 + np.exp(decisions(machine, x) * machine["prob_a"] + machine["prob_b"]))
        return np.array([coupled(classes, row) for row in chances])

    # The forward pass stops short of the minimum, as LIBSVM does. The gradient is the minimum's.
    shortfall = run(case)[1] - exact(case.feeds["x0"].astype(np.float64))
    assert np.abs(shortfall).max() < 0.01
    check_gradient(case, output=1, function=lambda x: exact(x) + shortfall)


FEATURES = [
    (
        ml("Scaler", X, offset=floats(4), scale=floats(4, 1)),
        lambda x: (x - floats(4)) * floats(4, 1),
    ),
    (ml("Normalizer", "f32[3,4]:1..2", norm="MAX"), lambda x: x / x.max(1, keepdims=True)),
    (ml("Normalizer", X, norm="L1"), lambda x: x / np.linalg.norm(x, 1, 1, keepdims=True)),
    (ml("Normalizer", X, norm="L2"), lambda x: x / np.linalg.norm(x, 2, 1, keepdims=True)),
    (
        ml(
            "Imputer",
            np.float32([[1, np.nan]]),
            imputed_value_floats=[7.0],
            replaced_value_float=np.nan,
        ),
        lambda x: np.nan_to_num(x, nan=7),
    ),
    (ml("ArrayFeatureExtractor", X, ints(2, 0, 2)), lambda x, places: x[:, places]),
    (
        ml("FeatureVectorizer", X, "f32[7,2]", inputdimensions=[3, 4]),
        lambda x, y: np.hstack([x[:, :3], y, 0 * y]),
    ),
]


@pytest.mark.parametrize(("case", "function"), FEATURES, ids=[str(row[0]) for row in FEATURES])
def test_features(case, function):
    check_gradient(case, function=function)


def test_a_row_of_zeros_passes_through_a_normalizer():
    case = ml("Normalizer", np.float32([[0, 0], [3, 4]]), norm="L2")
    check_gradient(case, function=lambda x: np.stack([x[0], x[1] / np.linalg.norm(x[1])]))
