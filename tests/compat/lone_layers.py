"""Nodes of the layers' training operators, each to be run by itself."""

import onnx

from harness import array, op


def alone(op_type, *inputs, **attributes):
    case = op(op_type, *inputs, domain="com.microsoft", opset=17, **attributes)
    for output in case.model.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return case


VECTOR, POSITIVE, ROWS, STATE = "f32[3]", "f32[3]:1..2", "f32[2,4,3]", "f32[1,4,2]"
LSTM = [ROWS, "f32[1,8,3]", "f32[1,8,2]", "f32[1,16]", None, STATE, STATE, "f32[1,6]"]
GRU = [ROWS, "f32[1,6,3]", "f32[1,6,2]", "f32[1,12]", None, STATE]
BATCH = ["f32[4,3,5]", VECTOR, VECTOR, VECTOR, POSITIVE]
INVERSE = array("f32[2,4,1]:1..2")

# What generated graphs keep to themselves, or never hold.
LONE_LAYERS = [
    alone("BatchNormInternal", *BATCH, outputs=5, momentum=0.7),
    alone("BatchNormInternal", *BATCH, training_mode=0),
    alone("LayerNormalizationGrad", ROWS, ROWS, VECTOR, "f32[2,4,1]", INVERSE, outputs=3),
    alone("SimplifiedLayerNormalizationGrad", ROWS, ROWS, VECTOR, INVERSE, outputs=2),
    alone("InvertibleLayerNormalizationGrad", ROWS, ROWS, POSITIVE, VECTOR, INVERSE, outputs=3),
    alone("LSTMTraining", *LSTM, outputs=5, hidden_size=2),
    alone("GRUTraining", *GRU, outputs=3, hidden_size=2),
    alone("GRUTraining", *GRU, outputs=3, hidden_size=2, linear_before_reset=1),
]
