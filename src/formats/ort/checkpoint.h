/* ONNX Runtime's training checkpoints: FlatBuffers of versions 1 and 2, and the folders before. */
#ifndef OL_FORMATS_ORT_CHECKPOINT_H
#define OL_FORMATS_ORT_CHECKPOINT_H

#include "formats/tensor_set.h"

/* A zeroed checkpoint is empty. Tensors that were read are read-only views, perhaps unaligned. */
typedef struct {
  ol_tensor_set trainable, frozen;
  bool is_nominal; /* the tensors then have an element type, rank 0 and no data */
  bool has_external_data;

  bool has_optimizer;
  int64_t step;
  float initial_rate;
  ol_tensor_set moments[2]; /* by their parameters' names; SGD has no second, and both may lack */

  ol_tensor_set properties; /* each is one int64, float32 or string */
} ol_ort_checkpoint;

/* Both fill an empty checkpoint, and leave it empty on failure. `path` is a file or a folder.
 * Parameters are numbers, and have distinct names. Each moment is of a parameter, and has its type
 * and shape unless that is nominal. A second moment comes only with a first. */
ol_status ol_ort_checkpoint_load(const char *path, ol_ort_checkpoint *checkpoint);
ol_status ol_ort_checkpoint_read(ol_buffer *file, ol_ort_checkpoint *checkpoint);

/* Writes version 2, with the parameters in PATH.data if `has_external_data` is set or if they would
 * not fit. The files appear whole or not at all. */
ol_status ol_ort_checkpoint_save(const ol_ort_checkpoint *checkpoint, const char *path);

/* The same with all in one buffer, which the caller frees with ol_free. */
ol_status ol_ort_checkpoint_write(const ol_ort_checkpoint *checkpoint, void **bytes, size_t *size);

void ol_ort_checkpoint_clear(ol_ort_checkpoint *checkpoint);

#endif
