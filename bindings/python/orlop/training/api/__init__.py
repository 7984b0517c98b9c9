"""Trains on artifacts, whether ONNX Runtime or `orlop.training.artifacts` made them."""

from orlop.training.api.checkpoint_state import CheckpointState
from orlop.training.api.lr_scheduler import LinearLRScheduler
from orlop.training.api.module import Module
from orlop.training.api.optimizer import Optimizer

__all__ = ["CheckpointState", "LinearLRScheduler", "Module", "Optimizer"]
