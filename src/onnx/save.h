/* Saving a model to files, a callback or memory, with a data file where it needs one. */
#ifndef OL_ONNX_SAVE_H
#define OL_ONNX_SAVE_H

#include "graph/model.h"

/* The largest message that protobuf's own libraries read. */
#define OL_PROTOBUF_LIMIT ((uint64_t)INT32_MAX)

struct orlop_save_options {
  uint64_t external_above;
  uint64_t smallest_external;
  char *data_file; /* NULL for the default */
};

/* Smaller tensors stay in the model's file, where shape inference can read them. */
#define OL_DEFAULT_SAVE_OPTIONS ((orlop_save_options){OL_PROTOBUF_LIMIT, 1024, NULL})

/* Fails unless `name` is a plain path that leads down from a folder. */
ol_status ol_check_data_file_name(const char *name);

/* In each of these, `options` may be NULL. */

/* A failure leaves both files as they were. */
ol_status ol_onnx_save(const ol_model *model, const orlop_save_options *options, const char *path);

ol_status ol_onnx_save_stream(const ol_model *model, const orlop_save_options *options,
                              orlop_write_fn *write, void *user);

/* The results start as NULL and zero. */
ol_status ol_onnx_save_buffers(const ol_model *model, const orlop_save_options *options,
                               void **bytes, size_t *size, void **data, size_t *data_size);

#endif
