"""Shows how CPU time and memory grow with the number of nodes, for several shapes of graph.

Each graph is measured in a process of its own, on a thread with a small stack.
"""

import argparse
import concurrent.futures
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

import orlop
from large_graphs import SHAPES, WIDTH, feeds_for

STACK_BYTES = 256 << 10
MEMORY = "programs"

Figures = dict[str, float]
Result = TypeVar("Result")


def go_through_a_model(shape: str, nodes: int, folder: Path) -> Figures:
    figures: Figures = {}

    def timed(phase: str, work: Callable[[], Result]) -> Result:
        start = time.process_time()
        result = work()
        figures[phase] = time.process_time() - start
        return result

    model = SHAPES[shape](nodes)
    feeds, output = feeds_for(model), model.graph.output[0].name
    data = model.SerializeToString()
    options = orlop.SessionOptions()
    options.intra_op_num_threads = 1

    session = timed("load and check", lambda: orlop.InferenceSession(data, options))
    timed("first run", lambda: session.run(None, feeds))
    programs = session.memory_usage().programs
    timed("save", lambda: orlop.save(session, folder / "saved.onnx"))
    timed("release", session.trim)
    trainer = timed(
        "trainer", lambda: orlop.Trainer(data, "mse", output=output, sess_options=options)
    )
    timed("first step", lambda: trainer.step(feeds, np.zeros(WIDTH, np.float32)))
    timed("checkpoint", lambda: trainer.load(trainer.save()))
    timed("export", lambda: trainer.export(folder / "trained.onnx"))
    return figures | {MEMORY: (programs + trainer.memory_usage().programs) / 1e6}


def on_a_small_stack(shape: str, nodes: int) -> Figures:
    threading.stack_size(STACK_BYTES)
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor() as thread:
        return thread.submit(go_through_a_model, shape, nodes, Path(folder)).result()


def measure(shape: str, nodes: int) -> Figures:
    context = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(1, context) as process:
        return process.submit(on_a_small_stack, shape, nodes).result()


def cell(phase: str, small: float, large: float) -> str:
    figure = f"{large:.0f} MB" if phase == MEMORY else f"{large:.2f} s"
    return f"{figure} ({large / small:.0f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)} (default: all)")
    parser.add_argument("--nodes", type=int, default=100_000, help="of the larger graphs")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - set(SHAPES):
        parser.error(f"there is no shape called {', '.join(sorted(unknown))}")

    print(f"At {arguments.nodes:,} nodes, and as a multiple of the figure at a tenth of that:\n")
    for row, shape in enumerate(arguments.shapes or SHAPES):
        small, large = measure(shape, arguments.nodes // 10), measure(shape, arguments.nodes)
        if row == 0:
            print("| graph |", " | ".join(large), "|")
            print("| --- " * (len(large) + 1) + "|")
        cells = (cell(phase, small[phase], large[phase]) for phase in large)
        print(f"| {shape} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
