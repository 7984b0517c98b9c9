"""Measures one job: checks each engine's results, times the engines, then weighs them."""

import statistics
from contextlib import ExitStack, closing

import numpy as np

import timing
from agreement import make_check
from calls import sentence_lengths
from contender import Local, Remote
from engines import ENGINES
from flops import count_flops
from jobs import Job
from results import Measurement

WEIGHED_SECTIONS = ("inference", "training")


def describe_input(job: Job) -> str:
    if job.kind == "decoding":
        return "1 token"
    if job.kind == "lengths":
        return f"{job.shape[1]} to {max(sentence_lengths(job.shape[1]))} tokens"
    return "x".join(map(str, job.shape))


def measure_time(job: Job, keys: list[str], measurement: Measurement) -> None:
    check = make_check(job)
    with ExitStack() as stack:
        turns: dict[str, timing.Turn] = {}
        for key in keys:
            try:
                contender = Remote(key, job) if ENGINES[key].environment else Local(key, job)
                stack.callback(contender.close)
                measurement.versions[key] = contender.version()
                check(np.asarray(contender.first_results()))
                turns[key] = contender.turn
            except Exception as error:
                measurement.failures[key] = str(error) or repr(error)
        for key, times in timing.take_turns(turns).items():
            measurement.seconds[key] = statistics.median(times)
            measurement.best_seconds[key] = min(times)


def measure_footprint(job: Job, key: str, measurement: Measurement) -> None:
    # Memory hardly varies between processes, and a trainer's time to load is not reported.
    samples = []
    for _ in range(3 if job.kind == "inference" else 1):
        with closing(Remote(key, job)) as contender:
            samples.append(contender.footprint())
    seconds, megabytes = np.median(samples, axis=0)
    measurement.load_seconds[key] = float(seconds)
    measurement.megabytes[key] = float(megabytes)


def measure(job: Job, peers: list[str], footprints: bool) -> Measurement:
    measurement = Measurement(job.section, job.name, describe_input(job))
    if job.section == "special":
        peers = [key for key in peers if key == "ort"]
    else:
        measurement.flops = count_flops(job)
    measure_time(
        job, [key for key in ("orlop", *peers) if ENGINES[key].does(job.kind)], measurement
    )
    if footprints and job.section in WEIGHED_SECTIONS:
        for key in measurement.seconds:
            if ENGINES[key].weighed:
                measure_footprint(job, key, measurement)
    return measurement
