"""Times Orlop beside its peers, on the same models, inputs and thread count."""

import argparse
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import adapters
import machine
import report
from calls import typical_feeds
from catalog import make_job
from engines import ENGINES
from jobs import SECTIONS, Job
from measure import measure
from results import Results
from workloads import EXPORTERS, make_labels

PEERS = [key for key in ENGINES if key != "orlop"]


def peer_list(text: str) -> list[str]:
    peers = [] if text == "none" else text.split(",")
    for peer in peers:
        if peer not in PEERS:
            raise argparse.ArgumentTypeError(f"'{peer}' is not one of {', '.join(PEERS)}")
    return peers


def choose(sections: list[str], filters: list[str]) -> list[tuple[str, str]]:
    """The section and name of each workload that a filter names, or else is a part of."""
    known = [(key, name) for key in SECTIONS if key in sections for name in SECTIONS[key]]
    names = list(dict.fromkeys(name for _, name in known))
    wanted = set()
    for text in filters or [""]:
        matches = [text] if text in names else [name for name in names if text in name]
        if not matches:
            raise ValueError(f"'{text}' matches none of {', '.join(names)}")
        wanted.update(matches)
    return [(section, name) for section, name in known if name in wanted]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help="run the workload of this name, or else those that contain it")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("--only", choices=list(SECTIONS), action="append", help="run this section; repeatable")
    add("--peers", type=peer_list, default=PEERS, help=f"none, or some of {','.join(PEERS)}")
    add("--exporter", choices=EXPORTERS, default=EXPORTERS[0], help="whose ONNX files to run")
    add("--no-memory", action="store_true", help="skip the time to load and the memory growth")
    add("--json", type=Path, metavar="FILE", help="also save the results, for bench/render.sh")
    add(
        "--inputs",
        type=Path,
        metavar="FOLDER",
        help="time nothing: write each workload's inputs as .npy, and print orlop's arguments",
    )
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    try:
        arguments.chosen = choose(arguments.only or list(SECTIONS), arguments.filters)
    except ValueError as error:
        parser.error(str(error))
    return arguments


def make_jobs(arguments: argparse.Namespace, folder: Path) -> Iterator[Job]:
    for section, name in arguments.chosen:
        if section not in ("adapters", "size"):
            yield make_job(section, name, arguments.exporter, arguments.threads, folder)


def write_inputs(job: Job) -> None:
    """Prints their shapes, then the arguments for a command such as `orlop bench`."""
    folder = Path(job.scratch, f"{job.name}-{job.kind}")
    folder.mkdir(exist_ok=True)
    feeds, words = typical_feeds(job), [job.path]
    for name, array in feeds.items():
        np.save(folder / f"{name}.npy", array)
        words += ["-i", f"{name}={folder / name}.npy"]
    if job.kind == "training":
        np.save(folder / "labels.npy", make_labels(job.shape[0]))
        words += ["--train", "--loss", "cross_entropy"]
    shapes = " ".join(f"{name}={'x'.join(map(str, x.shape))}" for name, x in feeds.items())
    print(f"{job.name} ({job.section}): {shapes}", file=sys.stderr)
    print(shlex.join(words), flush=True)


def run(arguments: argparse.Namespace, folder: Path) -> Results:
    began = time.monotonic()

    def announce(name: str, section: str) -> None:
        print(f"[{time.monotonic() - began:3.0f} s] Measuring {name} ({section})", file=sys.stderr)

    peak, instruction_set = machine.measure_peak(arguments.threads)
    results = Results(machine.processor_name(), instruction_set, arguments.threads, [peak])
    if ("size", "library") in arguments.chosen:
        results.library_megabytes = machine.stripped_library_megabytes(folder)
    for job in make_jobs(arguments, folder):
        announce(job.name, job.section)
        results.measurements.append(measure(job, arguments.peers, not arguments.no_memory))
        # The peak moves with the machine's other work, so it is read around every job.
        results.peaks.append(machine.measure_peak(arguments.threads)[0])
    if ("adapters", "minilm") in arguments.chosen:
        announce("minilm", "adapters")
        results.adapters = adapters.costs(arguments.exporter, arguments.threads)
    return results


def main() -> int:
    arguments = parse_arguments()
    if arguments.inputs:
        arguments.inputs.mkdir(parents=True, exist_ok=True)
        for job in make_jobs(arguments, arguments.inputs.resolve()):
            write_inputs(job)
        return 0
    with tempfile.TemporaryDirectory() as folder:
        results = run(arguments, Path(folder))
    print(report.whole(results))
    if arguments.json:
        results.save(arguments.json)
    return int(any("orlop" in m.failures for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
