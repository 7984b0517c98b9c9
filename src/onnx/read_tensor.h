/* Reading TensorProto and SparseTensorProto. */
#ifndef OL_ONNX_READ_TENSOR_H
#define OL_ONNX_READ_TENSOR_H

#include "onnx/external.h"
#include "onnx/wire.h"
#include "tensor/tensor.h"

/* What the readers of one model share. */
typedef struct {
  ol_buffer *source;
  ol_data_files files;
  ol_arena scratch; /* lasts until the model is read */
  bool in_function;
} ol_onnx_reader;

typedef struct {
  ol_tensor *tensor; /* read-only; a reference if reading succeeded, and otherwise NULL */
  const char *name;  /* in the reader's scratch memory, as is `extra` */
  ol_bytes extra;
  bool is_external;
} ol_stored_tensor;

ol_status ol_read_tensor(ol_onnx_reader *reader, ol_bytes bytes, ol_stored_tensor *stored);

/* The result is dense. */
ol_status ol_read_sparse_tensor(ol_onnx_reader *reader, ol_bytes bytes, ol_stored_tensor *stored);

/* Reads a StringStringEntryProto, leaving its key and value in place. */
ol_status ol_read_entry(ol_bytes bytes, ol_bytes *key, ol_bytes *value);

#endif
