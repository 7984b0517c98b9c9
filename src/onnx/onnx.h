/* Reading and writing ONNX models. Fields that Orlop does not interpret are carried along, so a
 * model that is read and written again means what it meant. */
#ifndef OL_ONNX_ONNX_H
#define OL_ONNX_ONNX_H

#include "base/sink.h"
#include "graph/model.h"

/* The largest message that protobuf's own libraries read. */
#define OL_PROTOBUF_LIMIT ((uint64_t)INT32_MAX)

/* Makes a finished model of the bytes in `source`, which its tensors point into and retain. `path`
 * is where they came from, or NULL. `options` may be NULL too. */
ol_status ol_onnx_read(ol_buffer *source, const char *path, const orlop_load_options *options,
                       ol_model **model);

/* Writes the model as one message, whatever its size. Errors go to the sink. */
void ol_onnx_write(const ol_model *model, ol_sink *sink);

/* Writes a file. If it would be larger than `limit` bytes, the large tensors go to a second file,
 * named like the first with ".data" added. A failure leaves both paths as they were. */
ol_status ol_onnx_save(const ol_model *model, const char *path, uint64_t limit);

#endif
