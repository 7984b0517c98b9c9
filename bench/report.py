"""Prints measurements as Markdown tables."""

import textwrap

from engines import ENGINES
from measure import Measurement

MISSING = "-"
HEADINGS = {"inference": "inference", "training": "training step", "gemm": "SGEMM"}


def print_table(rows: list[dict[str, str]]) -> None:
    widths = {column: max(len(column), *(len(row[column]) for row in rows)) for column in rows[0]}
    header = {column: column for column in widths}
    rule = {column: "-" * width for column, width in widths.items()}
    print()
    for row in (header, rule, *rows):
        print("|", " | ".join(row[column].ljust(width) for column, width in widths.items()), "|")


def milliseconds(seconds: float) -> str:
    value = 1000 * seconds
    return f"{value:.0f} ms" if value >= 100 else f"{value:#.3g} ms"


def share(m: Measurement, seconds: float, peak: float) -> str:
    return f"{m.flops / seconds / peak:.0%}"


def ratio_to_fastest_peer(m: Measurement) -> str:
    peers = [m.median(key) for key in m.times if key != "orlop"]
    return f"{m.median('orlop') / min(peers):.2f}" if peers and "orlop" in m.times else MISSING


def speed_row(m: Measurement, keys: list[str], peak: float) -> dict[str, str]:
    row = {HEADINGS[m.job.kind]: m.job.name, "input": "x".join(map(str, m.job.shape))}
    for key in keys:
        if key not in m.times:
            cell = MISSING
        else:
            shares = share(m, m.median(key), peak)
            if m.job.kind == "gemm":
                shares += f", best {share(m, min(m.times[key]), peak)}"
            cell = f"{milliseconds(m.median(key))} ({shares})"
        row[ENGINES[key].title] = cell
    return row | {"Orlop / fastest peer": ratio_to_fastest_peer(m)}


def footprint_row(m: Measurement, keys: list[str]) -> dict[str, str]:
    loads = m.job.kind == "inference"
    row = {"load and first result, memory growth" if loads else "memory growth": m.job.name}
    for key in keys:
        if key not in m.megabytes:
            cell = MISSING
        else:
            cell = f"{m.megabytes[key]:.0f} MB"
            if loads:
                cell = f"{milliseconds(m.load_seconds[key])}, {cell}"
        row[ENGINES[key].title] = cell
    return row


def print_failures(measurements: list[Measurement]) -> None:
    jobs: dict[tuple[str, str], list[str]] = {}
    for m in measurements:
        for key, reason in m.failures.items():
            brief = reason if key == "orlop" else textwrap.shorten(reason, 200, placeholder=" ...")
            jobs.setdefault((key, brief), []).append(m.job.name)
    if jobs:
        print()
    for (key, reason), names in jobs.items():
        print(f"- {ENGINES[key].title} is not timed on {', '.join(names)}: {reason}")


def print_section(measurements: list[Measurement], peak: float) -> None:
    """Prints the tables of one kind of job. `peak` is in FLOP/s."""
    tried = [key for key in ENGINES if any(key in m.times | m.failures for m in measurements)]
    print_table([speed_row(m, tried, peak) for m in measurements])
    print_failures(measurements)
    weighed = [key for key in ENGINES if any(key in m.megabytes for m in measurements)]
    if weighed:
        print_table([footprint_row(m, weighed) for m in measurements])
