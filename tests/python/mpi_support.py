"""Runs the orlop program under mpirun."""

import json
import os
import subprocess

from surroundings import SECONDS_TO_HANG

# Ranks talk through shared memory alone, and take turns where there are too few cores.
MPI_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def launch(cli, ranks, line):
    command = ["mpirun", "--oversubscribe", "-n", str(ranks), cli.program, *line.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=cli.folder, env=os.environ | MPI_VARIABLES, **pipes)


def finish(process):
    try:
        return process.communicate(timeout=SECONDS_TO_HANG)
    finally:
        process.terminate()  # which mpirun passes on to the ranks, as it could not a kill


def on_ranks(cli, ranks, line):
    process = launch(cli, ranks, line + " --json")
    output, errors = finish(process)
    assert process.returncode == 0, errors
    assert errors.count("wrote ") == 1
    return json.loads(output)
