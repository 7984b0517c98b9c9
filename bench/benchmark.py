"""Times Orlop beside its peers, on the same models, inputs and thread count."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import helper

import adapters
import report
from engines import ENGINES, Job
from measure import Measurement, measure
from workloads import EXPORTERS, TRAINED, WORKLOADS, exported

GEMM_SHAPE = (1024, 1024)
# A Gemm's name says whether A and B are transposed, as in BLAS.
NAMES = {
    "inference": ("mlp", "resnet50", "mobilenetv2", "minilm"),
    "training": TRAINED,
    "gemm": ("gemm-nn", "gemm-nt", "gemm-tn", "gemm-tt"),
    "adapters": ("minilm",),
}
PEERS = [key for key in ENGINES if key != "orlop"]


def peer_list(text: str) -> list[str]:
    peers = [] if text == "none" else text.split(",")
    for peer in peers:
        if peer not in PEERS:
            raise argparse.ArgumentTypeError(f"'{peer}' is not one of {', '.join(PEERS)}")
    return peers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help="run the workloads whose names contain one of these")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("--only", choices=list(NAMES), help="run one kind of workload")
    add("--peers", type=peer_list, default=PEERS, help=f"none, or some of {','.join(PEERS)}")
    add("--exporter", choices=EXPORTERS, default=EXPORTERS[0], help="whose ONNX files to run")
    add("--no-memory", action="store_true", help="skip the time to load and the memory growth")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    kinds = [arguments.only] if arguments.only else list(NAMES)
    known = [(kind, name) for kind in kinds for name in NAMES[kind]]
    for text in arguments.filters:
        if not any(text in name for _, name in known):
            names = ", ".join(dict.fromkeys(name for _, name in known))
            parser.error(f"'{text}' matches none of {names}")
    filters = arguments.filters or [""]
    arguments.chosen = [job for job in known if any(text in job[1] for text in filters)]
    return arguments


def write_gemm(name: str, folder: Path) -> Path:
    """Both operands are fed, so the time includes packing them."""
    a, b, y = (helper.make_tensor_value_info(v, onnx.TensorProto.FLOAT, GEMM_SHAPE) for v in "aby")
    transpose_a, transpose_b = (int(letter == "t") for letter in name[-2:])
    node = helper.make_node("Gemm", ["a", "b"], ["y"], transA=transpose_a, transB=transpose_b)
    graph = helper.make_graph([node], name, [a, b], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path = folder / f"{name}.onnx"
    onnx.save(model, path)
    return path


def make_jobs(arguments: argparse.Namespace, folder: Path) -> Iterator[Job]:
    shape: tuple[int, ...]
    for kind, name in arguments.chosen:
        if kind == "adapters":
            continue
        if kind == "gemm":
            path, shape = write_gemm(name, folder), GEMM_SHAPE
        else:
            path, shape = exported(name, kind, arguments.exporter), WORKLOADS[name].shape(kind)
        yield Job(kind, name, str(path), shape, arguments.threads, str(folder))


def measure_peak(threads: int) -> tuple[float, str]:
    """The FMA peak in GFLOP/s, and the instruction set that reached it."""
    program = Path(os.environ["ORLOP_BUILD"], "bin", "fma_peak")
    rate, instruction_set = subprocess.check_output([program, str(threads)], text=True).split()
    return float(rate), instruction_set


def processor_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else platform.machine()


def print_report(measurements: list[Measurement], peaks: list[tuple[float, str]]) -> None:
    peak, instruction_set = max(peaks)
    versions = {key: version for m in measurements for key, version in m.versions.items()}
    print(f"{processor_name()} ({instruction_set}), threads: {measurements[0].job.threads}.")
    print("; ".join(f"{ENGINES[key].title} {text}" for key, text in versions.items()) + ".")
    print(f"FMA peak: {peak:.0f} GFLOP/s (the lowest reading was {min(peaks)[0]:.0f}).")
    print("Times are medians, with their share of the peak. A ratio below 1 favours Orlop.")
    for kind in NAMES:
        if section := [m for m in measurements if m.job.kind == kind]:
            report.print_section(section, 1e9 * peak)


def main() -> int:
    arguments = parse_arguments()
    measurements = []
    # The peak moves with the machine's other work, so it is read around every job.
    peaks = [measure_peak(arguments.threads)]
    with tempfile.TemporaryDirectory() as folder:
        for job in make_jobs(arguments, Path(folder)):
            print(f"Measuring {job.name} ({job.kind})", file=sys.stderr)
            measurements.append(measure(job, ["orlop", *arguments.peers], not arguments.no_memory))
            peaks.append(measure_peak(arguments.threads))
    if measurements:
        print_report(measurements, peaks)
    if ("adapters", "minilm") in arguments.chosen:
        print("Measuring minilm (adapters)", file=sys.stderr)
        adapters.print_section(arguments.exporter, arguments.threads)
    return int(any("orlop" in m.failures for m in measurements))


if __name__ == "__main__":
    sys.exit(main())
