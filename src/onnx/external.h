/* The files beside a model that hold its tensors' elements.
 *
 * A model names these files itself, so it must not be able to name just any. With its links
 * resolved, a data file has to lie below the folder in which the model was given or the folder in
 * which the model really is. The two differ in a Hugging Face cache. */
#ifndef OL_ONNX_EXTERNAL_H
#define OL_ONNX_EXTERNAL_H

#include "base/map.h"
#include "tensor/buffer.h"

/* Start from zero, and set `model_path` if the model is a file. */
typedef struct {
  const char *model_path;
  ol_arena arena;
  const char *given_folder, *real_folder; /* resolved when they are first needed */
  ol_map by_location, by_path;
  OL_LIST(ol_buffer *) mappings;
} ol_data_files;

/* The mapping of the file that the model calls `location`. It is borrowed from `files`. */
ol_status ol_data_files_map(ol_data_files *files, const char *location, ol_buffer **mapping);

/* Fails if `path`, which is about to be written, is a link that leaves the model's folders. */
ol_status ol_data_files_check_target(ol_data_files *files, const char *path);

void ol_data_files_release(ol_data_files *files);

#endif
