"""Adapters' files against PEFT and diffusers: what they write, Orlop reads, and the reverse."""

import warnings
from types import SimpleNamespace

import peft
import pytest
import safetensors.torch
import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

import orlop


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.q = nn.Linear(6, 6)
        self.k = nn.Linear(6, 6)

    def forward(self, x):
        return self.k(self.q(x).tanh())


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embed_tokens = nn.Embedding(11, 6)
        self.blocks = nn.Sequential(Block(), Block())
        self.q = nn.Linear(6, 6)
        self.transposed = Conv1D(4, 6)
        self.line = nn.Conv1d(5, 3, 3, padding=1)
        self.plane = nn.Conv2d(1, 2, 3, padding=1)
        self.point = nn.Conv2d(2, 2, 1)
        self.norm = nn.BatchNorm2d(2)
        self.head = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 2, bias=False))

    def get_input_embeddings(self):
        return self.embed_tokens

    def get_output_embeddings(self):
        return self.q

    def forward(self, tokens):
        x = self.line(self.transposed(self.q(self.blocks(self.embed_tokens(tokens)))))
        return self.head(self.norm(self.point(self.plane(x[:, None]))))


CASES = {
    "plain": {},
    "rslora": {"use_rslora": True, "rank_pattern": {"k": 5}},
    "patterns": {
        "rank_pattern": {"^q": 1, r"1\.[qk]": 4},
        "alpha_pattern": {"blocks.0.*": 0.3, "q": 7},
    },
    "convolutions": {"target_modules": ["line", "plane", "point"]},
    "embedding": {"target_modules": ["embed_tokens", "q"]},
    "fan_in_fan_out": {"target_modules": ["transposed"], "fan_in_fan_out": True},
    "modules_to_save": {"modules_to_save": ["head", "norm"]},
    "own_biases": {"bias": "lora_only"},
    "all_biases": {"bias": "all", "modules_to_save": ["head"]},
}


def trained(settings):
    config = peft.LoraConfig(**{"r": 3, "lora_alpha": 5, "target_modules": ["q", "k"]} | settings)
    model = peft.get_peft_model(Network(), config).eval()
    with torch.no_grad():
        for name, value in [*model.named_parameters(), *model.named_buffers()]:
            is_saved_state = "modules_to_save" in name and value.is_floating_point()
            is_saved_table = name.endswith("embed_tokens.base_layer.weight")
            if value.requires_grad or is_saved_state or is_saved_table:
                value.uniform_(0.1, 0.5)
    return model


def deltas(model):
    return {
        name: module.get_delta_weight("default")
        for name, module in model.named_modules()
        if isinstance(module, peft.tuners.lora.LoraLayer)
    }


def assert_peft_loads(adapter, original, folder):
    adapter.save(folder)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(missing|Unexpected|fan_in_fan_out|pattern)")
        loaded = peft.PeftModel.from_pretrained(Network(), folder)
    torch.testing.assert_close(deltas(loaded), deltas(original), rtol=1e-6, atol=0)
    tokens = torch.arange(10).reshape(2, 5)
    torch.testing.assert_close(loaded(tokens), original(tokens))


@pytest.mark.quick
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
@pytest.mark.parametrize("case", CASES)
def test_pefts_folder_comes_back(case, tmp_path):
    model = trained(CASES[case])
    model.save_pretrained(tmp_path / "theirs")
    assert_peft_loads(orlop.Adapter(tmp_path / "theirs"), model, tmp_path / "ours")


def test_keys_may_keep_the_adapters_name(tmp_path):
    model = trained(CASES["modules_to_save"])
    state = {key: value for key, value in model.state_dict().items() if ".default" in key}
    adapter = orlop.Adapter(safetensors.torch.save(state), model.peft_config["default"].to_dict())
    assert_peft_loads(adapter, model, tmp_path)


def test_replacements_need_no_config(tmp_path):
    model = trained({"modules_to_save": ["head"]})
    weights = safetensors.torch.save(peft.get_peft_model_state_dict(model))
    assert_peft_loads(orlop.Adapter(weights, alpha=5), model, tmp_path)
    assert peft.PeftConfig.from_pretrained(tmp_path).modules_to_save == ["head.0"]


@pytest.mark.filterwarnings("ignore:PiSSA changes")
def test_pissa_is_read_only_once_converted(tmp_path):
    config = peft.LoraConfig(r=2, target_modules=["k"], init_lora_weights="pissa")
    model = peft.get_peft_model(Network(), config).eval()
    model.peft_config["default"].init_lora_weights = True
    model.save_pretrained(tmp_path / "start")
    model.peft_config["default"].init_lora_weights = "pissa"
    with torch.no_grad():
        model.blocks[0].k.lora_B["default"].weight.add_(0.5)
    tokens = torch.arange(10).reshape(2, 5)
    expected = model(tokens)

    model.save_pretrained(tmp_path / "raw")
    with pytest.raises(orlop.UnsupportedError, match="PiSSA"):
        orlop.Adapter(tmp_path / "raw")
    start = str(tmp_path / "start")
    model.save_pretrained(tmp_path / "converted", path_initial_model_for_weight_conversion=start)
    orlop.Adapter(tmp_path / "converted").save(tmp_path / "ours")
    loaded = peft.PeftModel.from_pretrained(Network(), tmp_path / "ours")
    torch.testing.assert_close(loaded(tokens), expected)


def test_diffusers_file_carries_its_config(tmp_path):
    from diffusers.loaders import StableDiffusionLoraLoaderMixin

    model = trained(CASES["patterns"])
    state = peft.get_peft_model_state_dict(model)
    StableDiffusionLoraLoaderMixin.save_lora_weights(
        tmp_path / "theirs",
        unet_lora_layers={key.removeprefix("base_model.model."): state[key] for key in state},
        unet_lora_adapter_metadata=model.peft_config["default"].to_dict(),
    )
    assert_peft_loads(orlop.Adapter(tmp_path / "theirs"), model, tmp_path / "ours")


def sdxl_modules():
    """The layers of SDXL's UNet that kohya's scripts can adapt, with one transformer block each."""
    resnet = ["in_layers.2", "out_layers.3", "emb_layers.1", "skip_connection"]
    attention = ["proj_in", "transformer_blocks.0.attn2.to_out.0", "transformer_blocks.0.ff.net.2"]
    resnets = [f"input_blocks.{i}.0" for i in (1, 2, 4, 5, 7, 8)]
    resnets += ["middle_block.0", "middle_block.2", *(f"output_blocks.{i}.0" for i in range(9))]
    attentions = [f"input_blocks.{i}.1" for i in (4, 5, 7, 8)]
    attentions += ["middle_block.1", *(f"output_blocks.{i}.1" for i in range(6))]
    return [
        *(f"{block}.{layer}" for block in resnets for layer in resnet),
        *(f"{block}.{layer}" for block in attentions for layer in attention),
        *["input_blocks.3.0.op", "input_blocks.6.0.op"],
        *["output_blocks.2.2.conv", "output_blocks.5.2.conv"],
        *["input_blocks.0.0", "out.2", "time_embed.0", "time_embed.2"],
        *["label_emb.0.0", "label_emb.0.2"],
    ]


def test_sdxls_names_are_translated_as_diffusers_does():
    from diffusers.loaders import lora_conversion_utils as conversion
    from diffusers.utils import convert_unet_state_dict_to_peft

    stems = ["lora_unet_" + module.replace(".", "_") for module in sdxl_modules()]
    state = {
        f"{stem}.lora_{half}.weight": torch.full((1, 1), float(number))
        for number, stem in enumerate(stems)
        for half in ("down", "up")
    }
    unet = SimpleNamespace(layers_per_block=2)
    theirs = conversion._maybe_map_sgm_blocks_to_diffusers(dict(state), unet)
    theirs, _ = conversion._convert_non_diffusers_lora_to_diffusers(theirs)
    downs = {k: v for k, v in convert_unet_state_dict_to_peft(theirs).items() if ".lora_A." in k}
    assert len(downs) == len(stems)
    for key, number in downs.items():
        name = key.removeprefix("unet.").removesuffix(".lora_A.weight").replace(".", "_")
        pair = {k: v for k, v in state.items() if k.startswith(stems[int(number)] + ".")}
        # Loading fails unless the adapter has a module of this name.
        orlop.Adapter(safetensors.torch.save(pair), name_map={name: "weight"})
