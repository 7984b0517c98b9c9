"""Seeded scikit-learn pipelines, converted by skl2onnx, agree with ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn import (
    compose,
    decomposition,
    ensemble,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
)
from sklearn.base import is_classifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import orlop
from checks import TOLERANCE, cases

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TRAINING_ROWS = 300
BATCHES = (1, 7, 200)
ROWS = TRAINING_ROWS + max(BATCHES)


def numbers(rng):
    """Inputs, and a number for each that can be learnt from it."""
    x = rng.standard_normal((ROWS, 8)).astype(np.float32)
    return x, x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * rng.standard_normal(ROWS)


def numbers_with_gaps(rng):
    x, signal = numbers(rng)
    x[rng.random(x.shape) < 0.15] = np.nan
    return x, signal


def categories(rng):
    x = rng.choice(["red", "green", "blé", "teal"], (ROWS, 3)).astype(object)
    x[TRAINING_ROWS::5, 0] = "unseen"
    return x, (x == "red").sum(axis=1) + rng.standard_normal(ROWS)


def sentences(rng):
    words = ["The", "cat", "sat,", "on", "a", "mat.", "Dogs", "bark", "at", "42", "cars!"]
    x = np.array([" ".join(rng.choice(words, rng.integers(1, 12))) for _ in range(ROWS)], object)
    return x, np.array([text.count("cat") for text in x]) + rng.standard_normal(ROWS)


def logistic():
    return linear_model.LogisticRegression()


def scaled_columns():
    return compose.ColumnTransformer(
        [
            ("standard", preprocessing.StandardScaler(), [0, 1, 2]),
            ("range", preprocessing.MinMaxScaler(), [3, 5]),
            ("robust", preprocessing.RobustScaler(), [4]),
            ("binary", preprocessing.Binarizer(), [6, 7]),
        ]
    )


# The data, and the steps of the pipeline.
PIPELINES = {
    "scalers": (numbers, [scaled_columns(), preprocessing.Normalizer(), logistic()]),
    "imputer": (numbers_with_gaps, [impute.SimpleImputer(), linear_model.Ridge()]),
    "one-hot": (categories, [preprocessing.OneHotEncoder(handle_unknown="ignore"), logistic()]),
    "pca": (numbers, [decomposition.PCA(4), logistic()]),
    "svc": (numbers, [svm.SVC(probability=True)]),
    "svr": (numbers, [svm.SVR()]),
    "forest": (numbers, [ensemble.RandomForestClassifier(30)]),
    "forest-regressor": (numbers, [ensemble.RandomForestRegressor(150)]),
    "boosting": (numbers, [ensemble.GradientBoostingClassifier(n_estimators=30)]),
    "histogram": (numbers_with_gaps, [ensemble.HistGradientBoostingClassifier(max_iter=20)]),
    "neighbours": (numbers, [neighbors.KNeighborsClassifier()]),
    "mlp": (numbers, [neural_network.MLPClassifier((16,), max_iter=30)]),
    "bayes": (numbers, [naive_bayes.GaussianNB()]),
    "tf-idf": (sentences, [TfidfVectorizer(ngram_range=(1, 2)), naive_bayes.MultinomialNB()]),
}


def converted(name, labels, zip_map):
    """The model, and rows that it was not trained on."""
    make_data, steps = PIPELINES[name]
    x, y = make_data(np.random.default_rng(0))
    pipeline = make_pipeline(*steps)
    pipeline.set_params(**{key: 0 for key in pipeline.get_params() if key.endswith("random_state")})
    options = {id(step): {"locale": "C.UTF-8"} for step in steps if type(step) is TfidfVectorizer}
    if is_classifier(pipeline):
        y = np.array(labels)[y.argsort().argsort() * len(labels) // ROWS]
        options[id(steps[-1])] = {"zipmap": zip_map}
    pipeline.fit(x[:TRAINING_ROWS], y[:TRAINING_ROWS])
    return to_onnx(pipeline, x[:1], options=options).SerializeToString(), x[TRAINING_ROWS:]


def assert_same(actual, expected):
    if isinstance(expected, list):
        assert [sorted(row) for row in actual] == [sorted(row) for row in expected]
        actual, expected = (
            np.array([[row[key] for key in sorted(row)] for row in rows])
            for rows in (actual, expected)
        )
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE / 10)
    else:
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("zip_map", [False, True], ids=["tensor", "zipmap"])
@pytest.mark.parametrize("labels", [(3, 8), ("low", "middle", "high")], ids=["two", "three"])
@pytest.mark.parametrize("name", cases(PIPELINES, quick=["scalers", "svc", "forest", "tf-idf"]))
def test_pipeline(name, labels, zip_map):
    model, x = converted(name, labels, zip_map)
    session, oracle = orlop.InferenceSession(model), onnxruntime.InferenceSession(model)
    for batch in BATCHES:
        feeds = {"X": x[:batch]}
        for actual, expected in zip(session.run(None, feeds), oracle.run(None, feeds), strict=True):
            assert_same(actual, expected)
