"""Graphs of very many nodes. Their times are for bench/growth.py."""

import numpy as np
import pytest

import large_graphs
import orlop
from large_graphs import SHAPES, WIDTH, Graph, feeds_for

ZEROS = np.zeros(WIDTH, np.float32)


def run_and_train(model, folder):
    """The first output, and the bytes of the session's and the trainer's programs."""
    feeds, data = feeds_for(model), model.SerializeToString()
    session = orlop.InferenceSession(data)
    y = session.run(None, feeds)[0]
    trainer = orlop.Trainer(data, "mse", output=model.graph.output[0].name)
    assert trainer.step(feeds, ZEROS) == pytest.approx(np.mean(np.square(y)), rel=1e-4)
    trainer.export(folder / "trained.onnx")
    return y, np.array([user.memory_usage().programs for user in (session, trainer)])


@pytest.mark.parametrize("shape", SHAPES)
def test_programs_grow_as_the_graph_does(shape, tmp_path):
    small, large = (run_and_train(SHAPES[shape](nodes), tmp_path)[1] for nodes in (400, 1600))
    assert np.all(large < 5 * small)


def test_a_chain_of_100_000_nodes_needs_no_deep_stack(on_a_small_stack, tmp_path):
    model = large_graphs.chain(100_000)
    y, _ = on_a_small_stack(run_and_train, model, tmp_path)
    expected = feeds_for(model)["x"].astype(np.float64)
    for _ in range(100):  # by which it has long stopped changing
        powers = np.exp(np.tanh(expected))
        expected = -powers / powers.sum()
    np.testing.assert_allclose(y, expected, rtol=1e-5)


def test_nor_do_10_000_stages(on_a_small_stack):
    model = large_graphs.stages(40_000)
    feeds = feeds_for(model)
    (y,) = on_a_small_stack(lambda: orlop.InferenceSession(model).run(None, feeds))
    np.testing.assert_array_equal(y, feeds["x"])


def test_late_stages_have_early_values_and_constants(on_a_small_stack):
    """Most of the graph is out of each stage's sight. The second run joins the first's stages."""
    g = Graph()
    g.graph.input.add(name="c").type.tensor_type.elem_type = large_graphs.TensorProto.BOOL
    constant = "w"
    for _ in range(20_000):
        constant = g.node("Neg", constant)
    early = g.node("Add", "x", constant)
    value = "x"
    for _ in range(301):
        value = g.node("Relu", g.node("Neg", g.choice("c", value)))
    late = g.node("Add", "x", "x")
    model = g.finish([g.node("Sum", value, early, late, constant), constant, early, "x"])
    x = feeds_for(model)["x"]

    def run_both_ways():
        session = orlop.InferenceSession(model)
        return [session.run(None, {"x": x, "c": np.array(c)}) for c in (False, True)]

    for results, value in zip(on_a_small_stack(run_both_ways), (x, 0), strict=True):
        np.testing.assert_allclose(results, [value + 3 * x + 2, ZEROS + 1, x + 1, x], rtol=1e-6)
