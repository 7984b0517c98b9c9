/* What a file of named tensors holds, whatever its format: readers fill a set and writers take one.
 */
#ifndef OL_FORMATS_TENSOR_SET_H
#define OL_FORMATS_TENSOR_SET_H

#include "base/map.h"
#include "graph/model.h"
#include "tensor/tensor.h"

typedef struct {
  const char *name;
  ol_tensor *tensor; /* if it was read, a read-only view into the file that may be unaligned */
} ol_named_tensor;

/* A zeroed set is empty. The lists keep the order in which their items were added. */
struct orlop_tensor_set {
  ol_arena arena;
  OL_LIST(ol_named_tensor) tensors;
  OL_LIST(ol_metadata) metadata;
  ol_map places_by_name; /* to a size_t, the index in `tensors` */
  ol_map metadata_by_key;
};

typedef orlop_tensor_set ol_tensor_set;

/* These copy the strings and retain the tensor. A name or key that is taken is an error. */
ol_status ol_tensor_set_add(ol_tensor_set *set, const char *name, ol_tensor *tensor);
ol_status ol_tensor_set_add_metadata(ol_tensor_set *set, const char *key, const char *value);

/* Adds a read-only view of `data`, which lies in `file`. */
ol_status ol_tensor_set_add_view(ol_tensor_set *set, const char *name, const ol_type *type,
                                 ol_buffer *file, const void *data);

/* Retains `tensor` in place of the one called `name`, if there is one. */
void ol_tensor_set_replace(ol_tensor_set *set, const char *name, ol_tensor *tensor);

/* Borrowed; NULL if there is none. */
ol_tensor *ol_tensor_set_find(const ol_tensor_set *set, const char *name);
const char *ol_tensor_set_find_metadata(const ol_tensor_set *set, const char *key);

/* Frees all that the set holds, and leaves it empty. */
void ol_tensor_set_clear(ol_tensor_set *set);

#endif
