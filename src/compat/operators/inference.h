/* The types of a custom operator's outputs, and OrtShapeInferContext. */
#ifndef OL_COMPAT_INFERENCE_H
#define OL_COMPAT_INFERENCE_H

#include "compat/operators/overload.h"

/* Sets a type for each of the node's outputs. Its element type is the first that is told by the
 * operator's declaration, its shape inference, its last input of any type, or the model. It stays
 * unknown only while an input's element type or rank is. Shapes come from shape inference alone. */
ol_status ol_ort_infer_outputs(const ol_ort_overload *overload, const ol_ort_use *use,
                               ol_type *out);

#endif
