"""The options that sessions and trainers share."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field


class GraphOptimizationLevel(enum.IntEnum):
    """ONNX Runtime's levels. The first switches every rewrite off; the others are alike."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


@dataclass(kw_only=True, slots=True)
class SessionOptions:
    """Read when a session or trainer is made; later changes do not affect it.

    Attributes:
        intra_op_num_threads: Threads that work on one run. 0 is the number of usable CPUs.
        graph_optimization_level: `ORT_DISABLE_ALL` switches every rewrite off.
        disabled_rewrites: Names from `orlop.rewrites()` to switch off.
    """

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    disabled_rewrites: list[str] = field(default_factory=list)


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, and not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def settings(options: SessionOptions | None, threads: int = 0) -> tuple[int, tuple[str, ...]]:
    """The form that the extension takes. `threads`, unless 0, overrides the options."""
    if options is None:
        options = SessionOptions()
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be an orlop.SessionOptions, not {type(options)}")
    disabled = as_names(options.disabled_rewrites)
    if int(options.graph_optimization_level) == GraphOptimizationLevel.ORT_DISABLE_ALL:
        disabled += ("all",)
    return threads or options.intra_op_num_threads, disabled
