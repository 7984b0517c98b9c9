/* A model as protobuf, with some of its tensors in a data file. Errors go to the sinks. */
#ifndef OL_ONNX_WRITE_H
#define OL_ONNX_WRITE_H

#include "base/sink.h"
#include "graph/model.h"

/* Which tensors lie in the data file. Zeroed, none do. */
typedef struct {
  const char *data_file;
  uint64_t smallest;
  bool includes_nested; /* those of subgraphs and functions too */
} ol_placement;

typedef struct {
  uint64_t model, data;
} ol_saved_sizes;

/* Reads no elements. */
ol_status ol_onnx_measure(const ol_model *model, const ol_placement *placement,
                          ol_saved_sizes *sizes);

void ol_onnx_write(const ol_model *model, const ol_placement *placement, ol_sink *sink);
void ol_onnx_write_data(const ol_model *model, const ol_placement *placement, ol_sink *sink);

#endif
