/* Where a model's weights come from, if not from its own files. */
#ifndef OL_ONNX_LOAD_OPTIONS_H
#define OL_ONNX_LOAD_OPTIONS_H

#include "base/map.h"
#include "tensor/tensor.h"

typedef struct {
  const char *name;
  ol_tensor *tensor; /* a reference */
  size_t index;      /* its place in the list */
  bool may_be_unknown;
} ol_supplied_tensor;

typedef struct {
  const char *name;
  bool is_denotation;
  int64_t size;
} ol_fixed_dimension;

/* Zeroed options change nothing. Strings and entries lie in the arena. */
struct orlop_load_options {
  ol_arena arena;
  const char *data_folder;
  OL_LIST(ol_buffer *) data_files;
  ol_map data_files_by_name;
  orlop_read_fn *read;
  void *read_user;
  OL_LIST(ol_supplied_tensor *) tensors;
  ol_map tensors_by_name;
  OL_LIST(ol_fixed_dimension) fixed_dimensions;
  OL_LIST(orlop_plugin *) plugins; /* references */
};

/* These two retain what they are given. A name that is taken is an error. */
ol_status ol_load_options_add_file(orlop_load_options *options, const char *name, ol_buffer *file);
ol_status ol_load_options_add_tensor(orlop_load_options *options, const char *name,
                                     ol_tensor *tensor, bool may_be_unknown);

/* Takes back all but the first `count` tensors. */
void ol_load_options_keep_tensors(orlop_load_options *options, size_t count);

/* NULL if there is none, or if `options` is NULL. */
const ol_supplied_tensor *ol_load_options_tensor(const orlop_load_options *options,
                                                 const char *name);

void ol_load_options_clear(orlop_load_options *options);

#endif
