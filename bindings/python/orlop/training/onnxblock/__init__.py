"""Blocks that add a loss or other nodes to a model, and that make training artifacts of it."""

from orlop.training.onnxblock import blocks, loss, optim
from orlop.training.onnxblock.blocks import Block
from orlop.training.onnxblock.checkpoint_utils import load_checkpoint_to_model, save_checkpoint
from orlop.training.onnxblock.model_accessor import base, custom_op_library, empty_base
from orlop.training.onnxblock.onnxblock import ForwardBlock, TrainingBlock

__all__ = [
    "Block",
    "ForwardBlock",
    "TrainingBlock",
    "base",
    "blocks",
    "custom_op_library",
    "empty_base",
    "load_checkpoint_to_model",
    "loss",
    "optim",
    "save_checkpoint",
]
