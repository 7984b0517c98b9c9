"""Every workload, as both exporters write it, gives ONNX Runtime's results."""

import onnxruntime
import pytest

from checks import TOLERANCE, assert_matches_onnxruntime, cases
from workloads import EXPORTERS, WORKLOADS, exported, make_feeds, relative_error

NAMES = cases(WORKLOADS, quick=["mlp", "cnn", "mobilenetv2", "minilm"])


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", NAMES)
def test_results_match_onnxruntime(name, exporter):
    workload = WORKLOADS[name]
    first = workload.inference_shape
    others = [(3, 17), (2, 2), (5, 64)] if workload.reads_tokens else [(3, *first[1:])]
    shapes = [first, *others, first]
    batches = [make_feeds(shape, seed, padded=True) for seed, shape in enumerate(shapes)]
    assert_matches_onnxruntime(exported(name, "inference", exporter), batches)


@pytest.mark.parametrize("name", NAMES)
def test_workload_depends_on_its_input(name):
    """Otherwise a match with the oracle would say nothing of the early layers."""
    oracle = onnxruntime.InferenceSession(str(exported(name, "inference")))
    shape = WORKLOADS[name].inference_shape
    first, second = (oracle.run(None, make_feeds(shape, seed))[0] for seed in (0, 1))
    assert relative_error(first, second) > 100 * TOLERANCE
