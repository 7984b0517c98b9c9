/* Reading ONNX models. Fields that Orlop does not interpret are carried along, so a
 * model that is read and written again means what it meant. */
#ifndef OL_ONNX_READ_H
#define OL_ONNX_READ_H

#include "graph/model.h"

/* Makes a finished model of the bytes in `source`, which its tensors point into and retain. `path`
 * is where they came from, or NULL. `options` may be NULL too. */
ol_status ol_onnx_read(ol_buffer *source, const char *path, const orlop_load_options *options,
                       ol_model **model);

#endif
