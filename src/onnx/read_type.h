/* Reading the TypeProto of a value's declaration. */
#ifndef OL_ONNX_READ_TYPE_H
#define OL_ONNX_READ_TYPE_H

#include "graph/graph.h"

/* Sets the value's type and the names of its dimensions. */
ol_status ol_read_declared_type(ol_arena *arena, ol_bytes bytes, ol_value *value);

/* For an input that has an initializer: keeps that type, and sets `as_input`. */
ol_status ol_read_overridable_type(ol_arena *arena, ol_bytes bytes, ol_value *value);

#endif
