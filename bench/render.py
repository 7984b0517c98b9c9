"""Rewrites the tables and the chart of docs/performance.md from two saved runs."""

import argparse
from pathlib import Path

import chart
import report
import targets
from jobs import SECTIONS
from results import Results

BEGIN, END = "<!-- bench/render.sh writes from here -->", "<!-- to here -->"
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def load_whole_run(path: Path, threads: int) -> Results:
    try:
        results = Results.load(path)
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{path} is no file of bench/run.sh --json: {error}") from error
    if results.threads != threads:
        raise ValueError(f"{path} is from --threads {results.threads}, not {threads}")
    for section in report.HEADINGS:
        if not targets.whole_section(results, section):
            raise ValueError(f"{path} lacks some of {section}: {', '.join(SECTIONS[section])}")
    return results


def blocks(two: Results, one: Results, picture: str) -> list[str]:
    at_one = {outcome.measure: report.measured(outcome) for outcome in targets.outcomes(one)}
    summary = [
        row | {"at 1 thread": at_one.get(row["measure"], report.MISSING)}
        for row in report.target_rows(two)
    ]
    return [
        f"![Orlop's speed-up on each workload, as in the tables below]({picture})",
        "### Targets, at 2 threads",
        report.table(summary),
        "### 2 threads",
        *report.details(two),
        "### 1 thread",
        *report.details(one),
    ]


def render(two: Results, one: Results, page: Path) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"{page} needs the line {BEGIN}, and later {END}")
    picture = page.with_suffix(".svg")
    chart.draw([two, one], picture)
    page.write_text(before + "\n\n".join([BEGIN, *blocks(two, one, picture.name), END]) + after)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/render.sh", description=__doc__)
    parser.add_argument("two", type=Path, help="from bench/run.sh --threads 2 --json")
    parser.add_argument("one", type=Path, help="from bench/run.sh --threads 1 --json")
    parser.add_argument("--page", type=Path, default=PAGE, help="another page to rewrite")
    arguments = parser.parse_args()
    try:
        render(load_whole_run(arguments.two, 2), load_whole_run(arguments.one, 1), arguments.page)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
