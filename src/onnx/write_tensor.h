/* Writing TensorProto, and the elements that go to a data file. */
#ifndef OL_ONNX_WRITE_TENSOR_H
#define OL_ONNX_WRITE_TENSOR_H

#include "onnx/encoder.h"
#include "onnx/write.h"

/* One walk over a model. */
typedef struct {
  ol_encoder e;
  const ol_placement *placement;
  ol_sink *data; /* NULL unless this walk writes the data file */
  uint64_t data_size;
  int depth; /* in subgraphs and functions */
} ol_onnx_writer;

void ol_put_tensor(ol_onnx_writer *w, uint32_t field, const ol_tensor *tensor, const char *name,
                   ol_bytes extra);

/* Of a tensor of numbers. Mapped pages are given back as it goes. */
void ol_write_elements(ol_sink *sink, const ol_tensor *tensor);

/* A StringStringEntryProto. */
void ol_put_entry(ol_encoder *e, uint32_t field, const char *key, const char *value);

#endif
