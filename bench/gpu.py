"""Times Orlop on a device beside eager PyTorch, and prints a Markdown table.

Both take their batch from the host's memory and bring their result back to it on every call.
PyTorch works on the same GPU if it is CUDA's. It has no OpenCL, so beside that it uses the CPU.
"""

import argparse
import functools
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import networks
import orlop
import timing
from agreement import check_losses, check_output
from engines import LEARNING_RATE
from jobs import SECTIONS
from report import Row, factor, milliseconds, table
from workloads import WORKLOADS, Feeds, Purpose, exported, make_feeds, make_labels

LAYOUTS = {"PyTorch": torch.contiguous_format, "channels-last": torch.channels_last}

# Gives the loss of a training step, or the network's output.
Call = Callable[[], Any]


def orlop_call(name: str, purpose: Purpose, feeds: Feeds, device: orlop.Device) -> Call:
    path = exported(name, purpose)
    if purpose == "inference":
        session = orlop.InferenceSession(path, orlop.SessionOptions(device=device))
        return lambda: session.run(None, feeds)[0]
    trainer = orlop.Trainer(path, "cross_entropy", "adamw", LEARNING_RATE, device=device)
    labels = make_labels(WORKLOADS[name].training_shape[0])

    def step() -> float:
        loss = trainer.step(feeds, labels)
        device.wait()
        return loss

    return step


def pytorch_call(name: str, purpose: Purpose, feeds: Feeds, device: str, layout: Any) -> Call:
    network = networks.build(name, purpose).to(device, memory_format=layout)

    def forward() -> Any:
        inputs = [x.to(device) for x in networks.as_tensors(feeds)]
        return network(*(x.contiguous(memory_format=layout) if x.dim() == 4 else x for x in inputs))

    if purpose == "inference":

        def infer() -> Any:
            with torch.inference_mode():
                return forward().cpu().numpy()

        return infer

    optimizer = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, fused=True)
    labels = torch.from_numpy(make_labels(WORKLOADS[name].training_shape[0]))

    def step() -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(forward(), labels.to(device))
        loss.backward()
        optimizer.step()
        return loss.item()  # which waits for the update too

    return step


def make_calls(name: str, purpose: Purpose, device: orlop.Device) -> dict[str, Call]:
    feeds = make_feeds(WORKLOADS[name].shape(purpose))
    peer_device = device.name if device.name.startswith("cuda") else "cpu"
    calls = {"Orlop": orlop_call(name, purpose, feeds, device)}
    has_convolutions = name not in ("mlp", "minilm")
    for label in LAYOUTS if has_convolutions else ["PyTorch"]:
        calls[label] = pytorch_call(name, purpose, feeds, peer_device, LAYOUTS[label])
    return calls


def compare(calls: dict[str, Call], purpose: Purpose) -> None:
    if purpose == "inference":
        check_output(calls["PyTorch"](), calls["Orlop"]())
    else:
        check_losses(*(np.array([calls[key](), calls[key]()]) for key in ("PyTorch", "Orlop")))


def measure(name: str, purpose: Purpose, device: orlop.Device) -> Row:
    """Results are compared without TF32, whose rounding would hide a fault."""
    allow_tf32(False)
    compare(make_calls(name, purpose, orlop.Device(device.name)), purpose)
    allow_tf32(device.allow_tf32)

    calls = make_calls(name, purpose, device)
    turns: dict[str, timing.Turn] = {
        key: functools.partial(timing.take_turn, call) for key, call in calls.items()
    }
    medians = {key: statistics.median(times) for key, times in timing.take_turns(turns).items()}
    own = medians.pop("Orlop")
    row = {"workload": f"{name} {purpose}", "Orlop": milliseconds(own)}
    row |= {label: milliseconds(medians[label]) if label in medians else "" for label in LAYOUTS}
    return row | {"speed-up": factor(min(medians.values()) / own)}


def allow_tf32(allows: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = allows
    torch.backends.cudnn.allow_tf32 = allows


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/gpu.sh", description=__doc__)
    parser.add_argument("device", help="such as cuda, cuda:1 or opencl")
    parser.add_argument("--tf32", action="store_true", help="allow TF32 to both")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    arguments = parser.parse_args()
    try:
        device = orlop.Device(arguments.device, allow_tf32=arguments.tf32)
    except orlop.OrlopError as error:
        parser.exit(1, f"{error}\n")
    shares_gpu = device.name.startswith("cuda")
    if shares_gpu and not torch.cuda.is_available():
        parser.exit(1, "this PyTorch cannot use CUDA\n")

    jobs: list[tuple[str, Purpose]] = [(name, "training") for name in SECTIONS["training"]]
    jobs += [(name, "inference") for name in SECTIONS["inference"]]
    rows = [measure(name, purpose, device) for name, purpose in jobs if name in arguments.only]
    peer = f"PyTorch {torch.__version__} on {'the same' if shares_gpu else 'the CPU'}"
    print(f"Orlop on {device.description}, {peer}, TF32 {'on' if arguments.tf32 else 'off'}.\n")
    print(table(rows))


if __name__ == "__main__":
    main()
