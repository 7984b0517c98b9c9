/* Declared types in the notation of ONNX's specification. */
#ifndef OL_ONNX_TYPE_TEXT_H
#define OL_ONNX_TYPE_TEXT_H

#include "base/text.h"
#include "graph/graph.h"

/* Adds text such as "optional(seq(tensor(float)))". `value` belongs to a model's graph. */
ol_status ol_add_type_text(ol_text *text, const ol_value *value);

#endif
