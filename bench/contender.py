"""One engine at work on one job, in this process or in a fresh one.

As a program, this is that fresh process: it answers a `Remote` over its standard streams.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import timing
from calls import make_inputs, start
from engines import ENGINES
from jobs import Job
from workloads import CACHE


def resident_megabytes(field: str, file: str = "status") -> float:
    """Reads a size of Linux's, such as VmHWM. The peak in getrusage would include the parent's."""
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self", file).read_text())
    assert match
    return int(match[1]) / 1024


class Local:
    """An engine in this process."""

    def __init__(self, key: str, job: Job) -> None:
        self._engine = ENGINES[key]
        self._job = job
        self._engine.load()
        self._inputs = make_inputs(job)
        self._call: Callable[[], Any]

    def version(self) -> str:
        return str(sys.modules[self._engine.package].__version__).split("-")[0]

    def first_results(self) -> Any:
        """Loads the model, and gives its first two losses, or the output at each first shape."""
        self._call = start(self._engine, self._job, self._inputs)
        if self._job.kind == "training":
            return [self._call(), self._call()]
        if self._job.changes_shape:
            return np.concatenate([self._call().ravel() for _ in range(timing.CALLS_IN_SERIES)])
        return np.array(self._call())

    def turn(self) -> list[float]:
        take = timing.take_series if self._job.changes_shape else timing.take_turn
        return take(self._call)

    def footprint(self) -> tuple[float, float]:
        """Seconds to load and give a first result, and the megabytes that three results take."""
        before = resident_megabytes("VmRSS")
        began = time.perf_counter()
        call = start(self._engine, self._job, self._inputs)
        call()
        seconds = time.perf_counter() - began
        call()
        call()
        return seconds, resident_megabytes("VmHWM") - before

    def close(self) -> None:
        vars(self).pop("_call", None)


class Remote:
    """A `Local` in a process of its own, in the environment that its engine needs."""

    def __init__(self, key: str, job: Job) -> None:
        environment = ENGINES[key].environment
        python = CACHE / environment / "bin" / "python" if environment else Path(sys.executable)
        if not python.exists():
            raise RuntimeError("not installed: run tools/setup-models.sh --bench")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        self._process = subprocess.Popen(
            [python, __file__, key, json.dumps(asdict(job))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def _ask(self, method: str) -> Any:
        assert self._process.stdin and self._process.stdout
        print(method, file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            if status < 0:
                raise RuntimeError(f"its process died of {signal.Signals(-status).name}")
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RuntimeError(f"its process ended with status {status}. {last_words}")
        reply = json.loads(line)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def version(self) -> str:
        return str(self._ask("version"))

    def first_results(self) -> Any:
        return self._ask("first_results")

    def turn(self) -> list[float]:
        return list(self._ask("turn"))

    def footprint(self) -> tuple[float, float]:
        seconds, megabytes = self._ask("footprint")
        return seconds, megabytes

    def close(self) -> None:
        self._process.communicate()
        self._log.close()


def serve(key: str, job: Job) -> None:
    # Whatever an engine prints must not pass for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    contender = None
    for method in sys.stdin:
        try:
            contender = contender or Local(key, job)
            reply = {"result": getattr(contender, method.strip())()}
        except Exception as error:
            reply = {"error": str(error) or repr(error)}
        timing.settle()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    fields = json.loads(sys.argv[2])
    serve(sys.argv[1], Job(**fields | {"shape": tuple(fields["shape"])}))
