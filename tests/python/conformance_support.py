"""The standard's cases that are excused."""

import tomllib
from pathlib import Path

EXCEPTIONS = tomllib.loads(Path(__file__).with_name("conformance_exceptions.toml").read_text())


def listed(*kinds):
    groups = [group for kind in kinds for group in EXCEPTIONS.get(kind, [])]
    return {name for group in groups for name in group["cases"]}
