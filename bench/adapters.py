"""What adapters cost on MiniLM, and what a second session does."""

import itertools
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import report
import timing
from contender import resident_megabytes
from workloads import WORKLOADS, Exporter, exported, make_feeds, relative_error

RANK, WIDTH, LAYERS, ADAPTERS = 8, 384, 6, 4
PROJECTIONS = ("self.query", "self.key", "self.value", "output.dense")
SHAPE = WORKLOADS["minilm"].shape("inference")
SECONDS = 8

Call = Callable[[], object]


def open_session(path: Path, threads: int, adapters: object = None) -> Any:
    import orlop

    options = orlop.SessionOptions()
    options.intra_op_num_threads = threads
    return orlop.InferenceSession(path, options, adapters=adapters)  # type: ignore[arg-type]


def make_adapter(seed: int) -> object:
    import safetensors.numpy

    import orlop

    numbers = np.random.default_rng(seed)
    tensors = {}
    for layer, projection in itertools.product(range(LAYERS), PROJECTIONS):
        stem = f"base_model.model.bert.encoder.layer.{layer}.attention.{projection}"
        for matrix, shape in ("A", (RANK, WIDTH)), ("B", (WIDTH, RANK)):
            tensors[f"{stem}.lora_{matrix}.weight"] = numbers.normal(0, 0.02, shape).astype("f4")
    return orlop.Adapter(safetensors.numpy.save(tensors), alpha=2 * RANK)


def time_in_rounds(calls: dict[str, Call]) -> dict[str, list[float]]:
    """One call of each in every round, in a new order. They share one engine's threads."""
    names, order = list(calls), random.Random(0)
    times: dict[str, list[float]] = {name: [] for name in names}
    timing.settle()
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        order.shuffle(names)
        for name in names:
            start = time.perf_counter()
            calls[name]()
            times[name].append(time.perf_counter() - start)
    return times


def added_share(times: list[float], base: list[float]) -> str:
    return f"{statistics.median(a / b for a, b in zip(times, base, strict=True)) - 1:+.1%}"


def time_overhead(session: Any, adapter: object) -> str:
    feeds = make_feeds(SHAPE)
    times = time_in_rounds(
        {
            "base": lambda: session.run(None, feeds),
            "adapted": lambda: session.run(None, feeds, adapters=adapter),
        }
    )
    base = report.milliseconds(statistics.median(times["base"]))
    return f"{added_share(times['adapted'], times['base'])} of {base}"


def time_switch(session: Any, adapters: list[object]) -> str:
    """On one token, where a switch is the largest share of a run."""
    feeds, others = make_feeds((1, 1)), itertools.cycle(adapters)
    times: dict[str, list[float]] = {"switched": [], "kept": []}
    end = time.perf_counter() + SECONDS / 4
    while time.perf_counter() < end:
        adapter = next(others)
        for series in times.values():
            start = time.perf_counter()
            session.run(None, feeds, adapters=adapter)
            series.append(time.perf_counter() - start)
    added = statistics.median(a - b for a, b in zip(*times.values(), strict=True))
    return f"{1000 * added:+.3f} ms"


def time_none_active(session: Any, fresh: Any) -> str:
    """Sessions have threads of their own, so these two take turns."""
    feeds = make_feeds(SHAPE)
    is_same = session.run(None, feeds)[0].tobytes() == fresh.run(None, feeds)[0].tobytes()
    times = timing.take_turns(
        {
            "used": lambda: timing.take_turn(lambda: session.run(None, feeds, adapters=[])),
            "fresh": lambda: timing.take_turn(lambda: fresh.run(None, feeds)),
        }
    )
    ratio = statistics.median(times["used"]) / statistics.median(times["fresh"])
    return f"{ratio - 1:+.1%}, {'the same' if is_same else 'DIFFERENT'} bits"


def weigh_second_session(path: Path, threads: int) -> str:
    """Each session maps the file, and the resident size would count those pages twice."""
    sessions, sizes = [], []
    for _ in range(2):
        sessions.append(open_session(path, threads))
        sessions[-1].run(None, make_feeds(SHAPE))
        sizes.append([resident_megabytes(field, "smaps_rollup") for field in ("Pss", "Pss_File")])
    (added, mapped), model = np.subtract(sizes[1], sizes[0]), path.stat().st_size / 2**20
    share = f"{added / model:.1%} of the model's {model:.0f} MB"
    return f"{added:.1f} MB ({mapped:.1f} in file pages), {share}"


def measure(path: Path, threads: int) -> Iterator[tuple[str, str]]:
    # This comes first, since sessions here would take a share of the file's pages.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        second_session = process.submit(weigh_second_session, path, threads).result()

    session, feeds = open_session(path, threads), make_feeds(SHAPE)
    adapters = [make_adapter(seed) for seed in range(ADAPTERS)]
    (base,) = session.run(None, feeds)
    for adapter in adapters:
        (unmerged,) = session.run(None, feeds, adapters=adapter)
        (merged,) = open_session(path, threads, adapter).run(None, feeds)
        if not relative_error(unmerged, merged) < 1e-4 < relative_error(base, merged):
            raise RuntimeError("an adapter has no effect, or another one than when it is merged")

    yield f"rank {RANK} on the attention, unmerged", time_overhead(session, adapters[0])
    yield "a switch between loaded adapters", time_switch(session, adapters)
    fresh = open_session(path, threads)
    yield "none active, against a session that never had one", time_none_active(session, fresh)
    yield "a second session", second_session


def costs(exporter: Exporter, threads: int) -> dict[str, str]:
    return dict(measure(exported("minilm", "inference", exporter), threads))
