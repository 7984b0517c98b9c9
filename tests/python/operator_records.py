"""The operator records of the built library, as tools/list_operators.c prints them."""

import re
import subprocess
from dataclasses import dataclass

NO_LIMIT = 1000
ROW = re.compile(r"\| (\w+) \| (\d+)(\+?)-?(\d*) \|.*\| (.+) \|")


@dataclass(frozen=True)
class Record:
    domain: str
    name: str
    versions: range
    gradient: str

    def __str__(self):
        last = "+" if self.versions.stop == NO_LIMIT else f"-{self.versions[-1]}"
        return f"{self.domain or 'ai.onnx'} {self.name} {self.versions.start}{last}"


def listing(build_dir):
    return subprocess.check_output([build_dir / "bin" / "list_operators"], text=True)


def records(build_dir):
    found = []
    for section in listing(build_dir).split("\n## ")[1:]:
        title, _, _header, _rule, *rows = section.strip().splitlines()
        for row in rows:
            name, since, open_ended, until, gradient = ROW.fullmatch(row).groups()
            versions = range(int(since), NO_LIMIT if open_ended else int(until or since) + 1)
            found.append(Record("" if title == "ai.onnx" else title, name, versions, gradient))
    return found
