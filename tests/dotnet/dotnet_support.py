"""Building and running the C# projects."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("ORLOP_BUILD", "build/release")).resolve()
PROJECTS = ROOT / "bindings" / "dotnet"


def dotnet(*arguments, cwd=None, **variables):
    command = [ROOT / "tools" / "dotnet.sh", *map(str, arguments)]
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(project):
    """Returns the path of the project's assembly."""
    dotnet("build", PROJECTS / project, "--configuration", "Release")
    name = Path(project).name
    return ROOT / "build" / "dotnet" / "bin" / name / "release" / f"{name}.dll"
