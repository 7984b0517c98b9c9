"""Writes a run's results as blocks of Markdown."""

import textwrap
from collections.abc import Iterator

import targets
from engines import ENGINES
from results import Measurement, Results

MISSING = "-"
HEADINGS = {
    "inference": "inference",
    "training": "training step",
    "other-inference": "other networks, inference",
    "other-training": "other networks, training step",
    "special": "special workloads",
    "gemm": "SGEMM",
}

Row = dict[str, str]


def table(rows: list[Row]) -> str:
    """The first row names the columns, and the others may leave some out."""
    widths = {name: max(len(name), *(len(row.get(name, "")) for row in rows)) for name in rows[0]}
    header = {name: name for name in widths}
    rule = {name: "-" * width for name, width in widths.items()}
    return "\n".join(
        f"| {' | '.join(row.get(name, '').ljust(width) for name, width in widths.items())} |"
        for row in (header, rule, *rows)
    )


def milliseconds(seconds: float) -> str:
    value = 1000 * seconds
    return f"{value:.0f} ms" if value >= 99.95 else f"{value:#.3g} ms"


def factor(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f}x"


def time_cell(results: Results, m: Measurement, key: str) -> str:
    if key not in m.seconds:
        return MISSING
    if m.flops is None:
        return milliseconds(m.seconds[key])
    shares = f"{results.share_of_peak(m.flops, m.seconds[key]):.0%}"
    if m.section == "gemm":
        shares += f", best {results.share_of_peak(m.flops, m.best_seconds[key]):.0%}"
    return f"{milliseconds(m.seconds[key])} ({shares})"


def speed_table(results: Results, section: str) -> str:
    group, heading = results.section(section), HEADINGS[section]
    tried = [key for key in ENGINES if any(key in m.seconds or key in m.failures for m in group)]
    rows = []
    for m in group:
        times = {ENGINES[key].title: time_cell(results, m, key) for key in tried}
        rows.append({heading: m.name, "input": m.input, **times, "speed-up": factor(m.speed_up())})
    if section in targets.SPEED_UPS and len(group) > 1:
        for how in targets.MEAN, targets.LOWEST:
            combined = targets.combine(how, group, Measurement.speed_up)
            rows.append({heading: f"*{how}*", "speed-up": factor(combined)})
    return table(rows)


def footprint_row(m: Measurement, keys: list[str]) -> Row:
    loads = m.section == "inference"
    row = {"load and first result, memory growth" if loads else "memory growth": m.name}
    for key in keys:
        if key not in m.megabytes:
            cell = MISSING
        else:
            cell = f"{m.megabytes[key]:.0f} MB"
            if loads:
                cell = f"{milliseconds(m.load_seconds[key])}, {cell}"
        row[ENGINES[key].title] = cell
    if loads:
        row["load speed-up on ORT"] = factor(m.load_speed_up())
    return row | {f"memory over {'ORT' if loads else 'PyTorch'}'s": factor(m.memory_share())}


def failures(group: list[Measurement]) -> str:
    jobs: dict[tuple[str, str], list[str]] = {}
    for m in group:
        for key, reason in m.failures.items():
            brief = reason if key == "orlop" else textwrap.shorten(reason, 200, placeholder=" ...")
            jobs.setdefault((key, brief), []).append(m.name)
    return "\n".join(
        f"- {ENGINES[key].title} is not timed on {', '.join(names)}: {reason}"
        for (key, reason), names in jobs.items()
    )


def setting(results: Results) -> str:
    versions = {key: version for m in results.measurements for key, version in m.versions.items()}
    versions.pop("torch-channels-last", None)
    peak, lowest = max(results.peaks), min(results.peaks)
    lines = [
        f"{results.processor} ({results.instruction_set}), threads: {results.threads}.",
        "; ".join(f"{ENGINES[key].title} {text}" for key, text in versions.items()) + ".",
        f"FMA peak: {peak:.0f} GFLOP/s (the lowest reading was {lowest:.0f}).",
        "Times are medians, with their share of the peak.",
        "A speed-up is the fastest peer's time over Orlop's: above 1 favours Orlop.",
    ]
    return "\n".join(lines)


def details(results: Results) -> Iterator[str]:
    """The machine, then the tables of each section that was run."""
    if results.measurements:
        yield setting(results)
    for section in HEADINGS:
        if not (group := results.section(section)):
            continue
        yield speed_table(results, section)
        if notes := failures(group):
            yield notes
        if weighed := [key for key in ENGINES if any(key in m.megabytes for m in group)]:
            yield table([footprint_row(m, weighed) for m in group])
    if results.adapters:
        costs = results.adapters.items()
        yield table([{"adapters on minilm": what, "adds": cost} for what, cost in costs])


def measured(outcome: targets.Outcome) -> str:
    return MISSING if outcome.value is None else outcome.pattern.format(outcome.value)


def target_rows(results: Results) -> list[Row]:
    return [
        {
            "measure": outcome.measure,
            "target": f"{outcome.relation} {outcome.pattern.format(outcome.bound)}",
            "measured": measured(outcome),
            "met": "yes" if outcome.is_met else "**no**",
        }
        for outcome in targets.outcomes(results)
    ]


def whole(results: Results) -> str:
    blocks = list(details(results))
    if rows := target_rows(results):
        blocks.append(table(rows))
    return "\n\n".join(blocks)
