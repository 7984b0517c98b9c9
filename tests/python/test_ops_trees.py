"""Tree ensembles: seeded random forests, whose thresholds often equal the features."""

import collections

import numpy as np
import pytest

from harness import check_error, check_forward
from ml_support import ml

MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
FEATURES = 6
VALUES = [-np.inf, -1, -0.3, 0, 0.1, 1, 2, np.inf]


def rows(count, dtype=np.float32):
    values = [*VALUES, np.nan, 0.5] if np.dtype(dtype).kind == "f" else [-2, -1, 0, 1, 2]
    return np.random.default_rng(count).choice(values, (count, FEATURES)).astype(dtype)


def forest(prefix="target", trees=5, targets=(0,), modes=("LEQ",), low=-1.0, first_id=0):
    """The attributes of a classifier's or a regressor's trees."""
    rng = np.random.default_rng(trees)
    lists = collections.defaultdict(list)

    def add(**values):
        for name, value in values.items():
            lists[name].append(value)

    def grow(tree, ids, depth):
        own, place = next(ids), len(lists["nodes_modes"])
        is_leaf = depth == 0 or rng.random() < 0.15
        add(nodes_treeids=tree, nodes_nodeids=own, nodes_truenodeids=0, nodes_falsenodeids=0)
        add(nodes_modes="LEAF" if is_leaf else f"BRANCH_{rng.choice(modes)}")
        add(nodes_featureids=int(rng.integers(FEATURES)), nodes_values=float(rng.choice(VALUES)))
        add(nodes_missing_value_tracks_true=int(rng.integers(2)))
        if is_leaf:
            for target in targets:
                leaf = {"treeids": tree, "nodeids": own, "ids": target}
                leaf["weights"] = rng.uniform(low, 1) / trees
                add(**{f"{prefix}_{name}": value for name, value in leaf.items()})
        else:
            lists["nodes_truenodeids"][place] = grow(tree, ids, depth - 1)
            lists["nodes_falsenodeids"][place] = grow(tree, ids, depth - 1)
        return own

    for tree in range(trees):
        grow(tree, iter(range(first_id, 1000)), 4)
    return dict(lists)


def regressor(x, targets=1, changes=None, **attributes):
    settings = {key: attributes.pop(key) for key in ("trees", "modes", "low") if key in attributes}
    trees = forest(targets=range(targets), **settings) | (changes or {})
    return ml("TreeEnsembleRegressor", x, n_targets=targets, **attributes, **trees)


@pytest.mark.parametrize("count", [0, 1, 11, 12, 33, 600])
@pytest.mark.parametrize("modes", [["LEQ"], MODES[:4], MODES], ids=len)
def test_batches(count, modes):
    check_forward(regressor(rows(count), 2, trees=70, modes=modes), dynamic=False)


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64])
def test_input_types(dtype):
    labels = {"classlabels_strings": ["a", "b", "c"]}
    trees = forest("class", targets=range(3), modes=MODES[:4])
    check_forward(ml("TreeEnsembleClassifier", rows(20, dtype), outputs=2, **labels, **trees))


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("aggregate", ["AVERAGE", "MIN", "MAX"])
def test_aggregates(aggregate, count):
    settings = {"aggregate_function": aggregate, "base_values": [1.0, -2.0]}
    check_forward(regressor(rows(count), 2, trees=70, **settings), dynamic=False)


@pytest.mark.parametrize("transform", ["SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"])
def test_transforms(transform):
    check_forward(regressor(rows(5), 3, low=0.0, post_transform=transform), atol=1e-4)


@pytest.mark.parametrize("base", [None, [0.1]], ids=str)
@pytest.mark.parametrize("low", [-1.0, 0.0])
@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
def test_one_score_for_two_classes(transform, low, base):
    settings = {"classlabels_int64s": [4, 7], "post_transform": transform, "base_values": base}
    trees = forest("class", low=low)
    check_forward(ml("TreeEnsembleClassifier", rows(40), outputs=2, **settings, **trees))


def test_ids_need_not_be_places():
    expected = check_forward(regressor(rows(9)))
    check_forward(regressor(rows(9), changes=forest(first_id=3)), oracle=lambda x: expected)


def stump(x, mode, split, dtype, **changes):
    """A TreeEnsemble that gives 1 where its test holds, and otherwise 0."""
    attributes = {
        "tree_roots": [0],
        "nodes_modes": np.array([mode], np.uint8),
        "nodes_splits": np.array([split], dtype),
        "nodes_featureids": [0],
        "nodes_truenodeids": [1],
        "nodes_falsenodeids": [0],
        "nodes_trueleafs": [1],
        "nodes_falseleafs": [1],
        "leaf_weights": np.array([0, 1], dtype),
        "leaf_targetids": [0, 0],
        "n_targets": 1,
    }
    return ml("TreeEnsemble", x.reshape(-1, 1), version=5, **attributes | changes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", range(6))
def test_double_thresholds_are_exact(mode, dtype):
    tests = [np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal]
    x = np.array([np.nextafter(dtype(0.1), 0), 0.1, np.nextafter(dtype(0.1), 1)], dtype)
    check_forward(
        stump(x, mode, 0.1, np.float64),
        oracle=lambda x: tests[mode](x.astype(np.float64), 0.1).astype(dtype),
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("missing", [0, 1])
def test_membership(missing, dtype):
    members = [9, 2, 0, 5, 3]
    sets = np.array([*members, np.nan], dtype)
    x = np.array([*range(-1, 14), np.nan], dtype)
    check_forward(
        stump(x, 6, 0, dtype, membership_values=sets, nodes_missing_value_tracks_true=[missing]),
        oracle=lambda x: (np.isin(x, members) | (np.isnan(x) & bool(missing))).astype(dtype),
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_trueleafs": [0], "nodes_truenodeids": [0]}, "cycle"),
        ({"nodes_truenodeids": [2]}, "no leaf 2"),
        ({"tree_roots": [-1]}, "no node -1"),
        ({"nodes_featureids": [1]}, "read feature 1"),
        ({"nodes_featureids": [-1]}, "out of range"),
        ({"nodes_featureids": [0, 0]}, "2 items"),
        ({"leaf_targetids": [0, 1]}, "target 1"),
        ({"n_targets": -1}, "targets"),
        ({"nodes_modes": np.array([6], np.uint8)}, "too few sets"),
        ({"nodes_modes": np.array([7], np.uint8)}, "mode"),
        ({"post_transform": 5}, "from 0 to 4"),
    ],
    ids=str,
)
def test_bad_trees(changes, message):
    check_error(stump(np.zeros(2, np.float32), 0, 0, np.float32, **changes), message)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nodes_truenodeids", 0, "cycle"),
        ("nodes_truenodeids", 999, "no node 999"),
        ("nodes_nodeids", 0, "same id"),
        ("target_treeids", 99, "tree 99"),
        ("nodes_modes", "BRANCH", "mode"),
    ],
)
def test_bad_ids(name, value, message):
    check_error(regressor(rows(2), changes={name: [value] * len(forest()[name])}), message)
