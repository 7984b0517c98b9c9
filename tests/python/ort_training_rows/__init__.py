"""Cases of ONNX Runtime's training operators, for checks against formulas and against it."""

from ort_training_rows import activations, losses, optimizers, tensors

ROWS = activations.ROWS + losses.ROWS + tensors.ROWS + optimizers.ROWS
