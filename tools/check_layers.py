"""Checks that each folder includes only itself and the layers below it.

Usage: check_layers.py [root]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src/, from the top down. Those in one row may not include each other.
LAYERS = [
    ("compat",),
    ("api",),
    ("train",),
    ("lora",),
    ("formats",),
    ("gpu",),
    ("runtime",),
    ("passes",),
    ("autodiff",),
    ("ops",),
    ("onnx",),
    ("graph",),
    ("kernels",),
    ("tensor",),
    ("base",),
]
DEPTH = {folder: depth for depth, row in enumerate(LAYERS) for folder in row}

# The folders of cli/, from the top down.
CLI_LAYERS = (
    "commands",
    "timing",
    "prediction",
    "training",
    "models",
    "data",
    "arguments",
    "tensors",
    "mpi",
    "base",
)

# These reach the library through include/ alone.
FRONTS = ("cli", "bindings", "examples", "shim")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".inc"))


def includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path from `root` of each of the project's files that `source` includes."""
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            for folder in (
                source.parent,
                root / source.relative_to(root).parts[0],
                root / "src",
                root / "include",
                root,
            ):
                target = (folder / match[1]).resolve()
                if target.is_file() and target.is_relative_to(root):
                    yield number, target.relative_to(root)
                    break


def objection(source: Path, target: Path) -> str | None:
    """Why `source` may not include `target`, if it may not."""
    if target.parts[0] == "include":
        return None
    upper, lower = source.parts[1], target.parts[1]
    if source.parts[0] == target.parts[0] == "cli" and {upper, lower} <= set(CLI_LAYERS):
        reaches_up = CLI_LAYERS.index(lower) < CLI_LAYERS.index(upper)
        return f"{lower}/ is not below {upper}/" if reaches_up else None
    if source.parts[0] != "src":
        own = target.parts[0] == source.parts[0]
        return None if own else f"{source.parts[0]}/ may use the library only through include/"
    if target.parts[0] != "src":
        return "the library may not use its fronts or tests"
    if upper == lower or DEPTH.get(upper, -1) < DEPTH.get(lower, -1):
        return None
    return f"{lower}/ is not below {upper}/"


def violations(root: Path) -> Iterator[str]:
    for folder in ("src", "include", *FRONTS):
        for path in sources(root / folder):
            source = path.relative_to(root)
            if folder == "src" and source.parts[1] not in DEPTH:
                yield f"{source}: its folder is not in the table of layers"
            for line, target in includes(root, path):
                if reason := objection(source, target):
                    yield f"{source}:{line}: includes {target}, but {reason}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    found = list(violations(root)) if (root / "src").is_dir() else [f"{root} has no src/"]
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
