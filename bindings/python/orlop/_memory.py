"""What a session or trainer holds."""

from typing import NamedTuple


class MemoryUsage(NamedTuple):
    """Bytes by category.

    Attributes:
        mapped_weights: The model's, in files. They take memory only while the system has room.
        memory_weights: The model's others.
        copies: Packed, converted and otherwise computed from weights.
        shared_copies: The part of `copies` that another session or trainer uses too.
        workspaces: The activations and scratch of runs.
        programs: Prepared graphs, with their plans.
        training: A trainer's trained weights, statistics, gradients and optimizer state.
    """

    mapped_weights: int
    memory_weights: int
    copies: int
    shared_copies: int
    workspaces: int
    programs: int
    training: int
