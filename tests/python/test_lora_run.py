"""Choosing adapters for each run, and merging them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import orlop
from cli_support import figure
from lora_support import assert_gives, delta, make_adapter, make_model, make_pair, node, normal
from surroundings import artifact
from trainer_support import initializers

FEEDS = {"x": normal(3, 6)}
WEIGHTS = {"a.weight": normal(8, 6), "a.bias": normal(8), "b.weight": normal(4, 8)}
NODES = [
    node("Gemm", ["x", "a.weight", "a.bias"], ["z"], transB=1),
    node("Tanh", ["z"], ["hidden"]),
    node("Gemm", ["hidden", "b.weight"], ["y"], transB=1),
]
MODEL = make_model(NODES, FEEDS, WEIGHTS)


def forward(*scaled_pairs, whole=None):
    """The values z and y."""
    weights = WEIGHTS | (whole or {})
    for pairs, scale in scaled_pairs:
        for module, pair in pairs.items():
            weights[f"{module}.weight"] = weights[f"{module}.weight"] + scale * delta(pair)
    z = FEEDS["x"] @ weights["a.weight"].T + weights["a.bias"]
    return z, np.tanh(z) @ weights["b.weight"].T


def make_pairs(modules="ab", rank=2, seed=0):
    return {m: make_pair(*WEIGHTS[f"{m}.weight"].shape, rank=rank, seed=seed) for m in modules}


@pytest.mark.parametrize(
    "keys",
    [
        ("base_model.model.proj.lora_A.weight", "base_model.model.proj.lora_B.weight"),
        ("lora_unet_proj.lora_down.weight", "lora_unet_proj.lora_up.weight"),
    ],
)
def test_square_weight_that_lost_its_name(keys):
    feeds = {"x": np.float32([[1, 0]])}
    nodes = [node("MatMul", ["x", "onnx::MatMul_7"], ["y"], "/proj/MatMul")]
    model = make_model(nodes, feeds, {"onnx::MatMul_7": np.eye(2, dtype=np.float32)})
    tensors = {keys[0]: np.float32([[1, 2]]), keys[1]: np.float32([[3], [4]])}
    adapter = orlop.Adapter(safetensors.numpy.save(tensors), alpha=1)
    session = orlop.InferenceSession(model)
    assert_array_equal(session.run(None, feeds, adapters=adapter)[0], [[4, 4]])
    assert_array_equal(session.run(None, feeds, adapters={adapter: 0.5})[0], [[2.5, 2]])
    assert_array_equal(session.run(None, feeds)[0], [[1, 0]])
    assert_gives(model, {adapter: 0.5}, feeds, np.array([[2.5, 2]]), tolerance=0)


@pytest.mark.parametrize("scales", [(1, 1, 1), (0.5, -2, 0), (0, 0, 0)])
def test_several_at_once(scales):
    sets = [make_pairs(), make_pairs("b", rank=3, seed=2), make_pairs(rank=1, seed=4)]
    adapters = dict(zip(map(make_adapter, sets), scales, strict=True))
    assert_gives(MODEL, adapters, FEEDS, forward(*zip(sets, scales, strict=True))[1])


def test_list_with_a_repeat():
    adapter = make_adapter(make_pairs())
    assert_gives(MODEL, [adapter, adapter], FEEDS, forward((make_pairs(), 2))[1])


def test_none_active_gives_the_bits_of_the_base():
    (base,) = orlop.InferenceSession(MODEL).run(None, FEEDS)
    session = orlop.InferenceSession(MODEL)
    assert not np.allclose(session.run(None, FEEDS, adapters=make_adapter(make_pairs()))[0], base)
    for none in (None, [], {}):
        assert session.run(None, FEEDS, adapters=none)[0].tobytes() == base.tobytes()


def test_values_by_name():
    session, adapter = orlop.InferenceSession(MODEL), make_adapter(make_pairs())
    z, y = forward((make_pairs(), 1))
    assert_allclose(session.run(["z"], FEEDS, adapters=adapter)[0], z, atol=1e-5)
    assert_allclose(session.run(["y"], {"z": np.float32(z)}, adapters=adapter)[0], y, atol=1e-5)
    with pytest.raises(orlop.InvalidArgumentError, match="'hidden'"):
        session.run(["hiden"], FEEDS, adapters=adapter)


def test_more_adapters_than_a_session_keeps_from_many_threads():
    sets = [make_pairs(["a", "b", "ab"][i % 3], rank=1 + i % 5, seed=i) for i in range(40)]
    adapters = [make_adapter(pairs) for pairs in sets]
    session = orlop.InferenceSession(MODEL)

    def check(seed):
        random = np.random.default_rng(seed)
        chosen = {i: random.uniform(-1, 1) for i in random.choice(40, random.integers(4))}
        (y,) = session.run(None, FEEDS, adapters={adapters[i]: s for i, s in chosen.items()})
        assert_allclose(y, forward(*((sets[i], s) for i, s in chosen.items()))[1], atol=1e-4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(300)))


@pytest.mark.parametrize("scale", [1, 0, -3])
def test_whole_tensors_ignore_the_scale(scale):
    whole = {"a.weight": normal(8, 6, seed=1), "a.bias": normal(8, seed=1)}
    adapter = make_adapter(make_pairs("b"), whole)
    assert_gives(MODEL, {adapter: scale}, FEEDS, forward((make_pairs("b"), scale), whole=whole)[1])


def test_pair_on_a_weight_that_another_adapter_replaces():
    whole = {"b.weight": normal(4, 8, seed=1).astype(np.float16)}
    adapters = [make_adapter(make_pairs()), make_adapter({}, whole)]
    assert_gives(MODEL, adapters, FEEDS, forward((make_pairs(), 1), whole=whole)[1])


@pytest.mark.parametrize("name", ["a.bias", "b.weight"])
def test_two_replacements_of_one_parameter(name):
    adapters = [make_adapter({}, {name: WEIGHTS[name] * factor}) for factor in (2, 3)]
    with pytest.raises(orlop.InvalidArgumentError, match=f"two adapters replace '{name}'"):
        orlop.InferenceSession(MODEL).run(None, FEEDS, adapters=adapters)
    with pytest.raises(orlop.InvalidArgumentError, match=f"two adapters replace '{name}'"):
        orlop.merge(MODEL, adapters)


TABLE, IDS = normal(9, 4), {"ids": np.array([1, 8, 3])}
TIED = make_model(
    [
        node("Gather", ["table", "ids"], ["h"], "/embed/Gather"),
        node("Transpose", ["table"], ["flipped"]),
        node("MatMul", ["h", "flipped"], ["y"], "/head/MatMul"),
    ],
    IDS,
    {"table": TABLE},
)


@pytest.mark.parametrize("modules", [["head"], ["embed"], ["embed", "head"]])
def test_tied_weight_is_replaced_only_where_it_is_named(modules):
    whole = {f"{module}.weight": normal(9, 4, seed=i + 1) for i, module in enumerate(modules)}
    embed, head = (whole.get(f"{module}.weight", TABLE) for module in ("embed", "head"))
    adapter = make_adapter({}, whole)
    assert_gives(TIED, adapter, IDS, embed[IDS["ids"]] @ head.T)
    assert len(initializers(orlop.merge(TIED, adapter))) == 2


def test_pair_on_a_tied_weight():
    pair = make_pair(9, 4)
    adapter = make_adapter({"head": pair})
    assert_gives(TIED, adapter, IDS, TABLE[IDS["ids"]] @ (TABLE + delta(pair)).T)
    assert_array_equal(initializers(orlop.merge(TIED, adapter))["table"], TABLE)


def test_module_that_runs_twice_keeps_one_weight():
    weight, pair = normal(6, 6), make_pair(6, 6)
    nodes = [node("Gemm", [x, "fc.weight"], [y], transB=1) for x, y in ("xz", "zy")]
    model, adapter = make_model(nodes, FEEDS, {"fc.weight": weight}), make_adapter({"fc": pair})
    merged = weight + delta(pair)
    assert_gives(model, adapter, FEEDS, FEEDS["x"] @ merged.T @ merged.T)
    assert list(initializers(orlop.merge(model, adapter))) == ["fc.weight"]


def test_merging_changes_only_the_named_weights(tmp_path):
    path = tmp_path / "merged.onnx"
    assert orlop.merge(MODEL, make_adapter(make_pairs("b")), path) is None
    assert list(onnx.load(path).graph.node) == NODES
    changed = {k for k, w in initializers(path.read_bytes()).items() if (w != WEIGHTS[k]).any()}
    assert changed == {"b.weight"}
    assert_gives(
        path, make_adapter(make_pairs()), FEEDS, forward((make_pairs("b"), 1), (make_pairs(), 1))[1]
    )


def test_adapters_on_supplied_weights(cli):
    """The model's own weights lie in a file that does not exist."""
    model, pairs = onnx.load_from_string(MODEL), make_pairs()
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "absent")
        tensor.ClearField("raw_data")
    (cli.folder / "model.onnx").write_bytes(model.SerializeToString())
    safetensors.numpy.save_file(WEIGHTS, cli.folder / "weights")
    adapter, expected = make_adapter(pairs), forward((pairs, 1))[1]
    adapter.save(cli.folder / "adapter")

    options = orlop.SessionOptions()
    options.add_initializers_from_safetensors(cli.folder / "weights")
    session = orlop.InferenceSession(model, options)
    assert [pair.weight for pair in adapter.match(session)] == ["a.weight", "b.weight"]
    orlop.merge(session, adapter, cli.folder / "python.onnx", external_data=orlop.ExternalData())
    assert_allclose(cli.predict("python.onnx", **FEEDS), expected, atol=1e-5)
    assert_allclose(session.run(None, FEEDS, adapters=adapter)[0], expected, atol=1e-5)
    assert_allclose(session.run(None, FEEDS)[0], forward()[1], atol=1e-5)

    assert "b.weight" in cli("lora match model.onnx adapter --weights weights")
    cli("lora merge model.onnx adapter --weights weights -o merged.onnx")
    assert_allclose(cli.predict("merged.onnx", **FEEDS), expected, atol=1e-5)


def test_bad_adapters_leave_the_session_usable():
    session = orlop.InferenceSession(MODEL)
    with pytest.raises(orlop.InvalidArgumentError, match="must be finite"):
        session.run(None, FEEDS, adapters={make_adapter(make_pairs()): float("nan")})
    with pytest.raises(orlop.OrlopError, match="absent"):
        session.run(None, FEEDS, adapters=make_adapter({"absent": make_pair(8, 6)}))
    with pytest.raises(TypeError, match="not str"):
        session.run(None, FEEDS, adapters="folder")
    with pytest.raises(orlop.InvalidArgumentError, match=r"writes 'orlop\.lora\.z_"):
        session.run(None, {"x": normal(3, 5)}, adapters=make_adapter(make_pairs()))
    assert_allclose(session.run(None, FEEDS)[0], forward()[1], atol=1e-5)


@pytest.mark.parametrize(
    ("stem", "feeds", "base", "adapted"),
    [
        (
            "ort-lora/two_params_lora_model",
            {"input_x": np.ones((4, 4), np.float32)},
            [[28, 32, 36, 40]] * 4,
            [[154, 176, 198, 220]] * 4,
        ),
        (
            "go-lora/example_lora",
            {"in": np.float32([[1, 2, 3, 4]])},
            [[90, 100, 110, 120]],
            [[440, 500, 560, 620]],
        ),
    ],
)
def test_published_onnxruntime_adapters(stem, feeds, base, adapted):
    model = artifact(f"{stem}.onnx")
    session, adapter = orlop.InferenceSession(model), orlop.Adapter(f"{model}_adapter")
    assert_gives(model, adapter, feeds, np.array(adapted), tolerance=0)
    assert_array_equal(session.run(None, feeds, adapters=adapter)[0], adapted)
    assert_array_equal(session.run(None, feeds)[0], base)
    with pytest.raises(orlop.InvalidArgumentError, match="must be 1"):
        session.run(None, feeds, adapters={adapter: 0.5})


def test_command_line(cli):
    first, second = make_pairs(), make_pairs("b", rank=3, seed=2)
    make_adapter(first).save(cli.folder / "first")
    make_adapter(second).save(cli.folder / "at:2")
    expected = forward((first, -0.5), (second, 1))[1]
    cli.save(model=onnx.load_from_string(MODEL), x=FEEDS["x"], labels=np.float32(expected))
    flags = "--adapter first:-0.5 --adapter at:2"

    cli(f"run model.onnx -i x.npy {flags} -o y.npy")
    assert_allclose(cli.load("y.npy"), expected, atol=1e-5)
    cli("lora merge model.onnx first:-0.5 at:2:1 -o merged.onnx")
    assert_allclose(cli.predict("merged.onnx", **FEEDS), expected, atol=1e-5)
    loss = cli(f"eval model.onnx --data x.npy --labels labels.npy --loss mse {flags}")
    assert figure(loss, "mean loss") < 1e-9
    assert "at:2" in cli(f"bench model.onnx -i x.npy --runs 2 {flags}")

    cli.fails("lora merge model.onnx first", "needs -o", status=2)
    cli.fails("lora merge model.onnx first:inf -o bad.onnx", "must be finite")
    cli.fails("run model.onnx -i x.npy --adapter first:half", "first:half")
