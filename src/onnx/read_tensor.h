/* Reading TensorProto and SparseTensorProto. */
#ifndef OL_ONNX_READ_TENSOR_H
#define OL_ONNX_READ_TENSOR_H

#include "onnx/external.h"
#include "onnx/supply.h"
#include "onnx/wire.h"
#include "tensor/tensor.h"

/* What the readers of one model share. */
typedef struct {
  ol_buffer *source;
  ol_data_files files;
  ol_supply supply;
  ol_arena scratch; /* lasts until the model is read */
  bool in_function;
  size_t external_count;  /* of the tensors so far that refer to data files */
  uint64_t expanded_size; /* of the sparse tensors so far */
} ol_onnx_reader;

typedef struct {
  ol_tensor *tensor; /* a reference if reading succeeded, and otherwise NULL */
  const char *name;  /* in the reader's scratch memory, as is `extra` */
  ol_bytes extra;
  bool is_external; /* its elements came from outside the message */
} ol_stored_tensor;

/* The result is read-only. */
ol_status ol_read_tensor(ol_onnx_reader *reader, ol_bytes bytes, ol_stored_tensor *stored);

/* The result is dense. */
ol_status ol_read_sparse_tensor(ol_onnx_reader *reader, ol_bytes bytes, ol_stored_tensor *stored);

/* One of those two, unless the caller supplies the tensor. */
ol_status ol_read_initializer(ol_onnx_reader *reader, bool sparse, ol_bytes bytes,
                              ol_stored_tensor *stored);

/* Reads a StringStringEntryProto, leaving its key and value in place. */
ol_status ol_read_entry(ol_bytes bytes, ol_bytes *key, ol_bytes *value);

#endif
