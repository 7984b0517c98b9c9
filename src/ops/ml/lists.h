/* Attributes that hold a list of numbers or strings, in whichever of their forms. */
#ifndef OL_OPS_ML_LISTS_H
#define OL_OPS_ML_LISTS_H

#include "ops/common.h"

/* The elements are aligned, and live as long as the node. An absent list is empty. */
typedef struct {
  orlop_dtype dtype;
  size_t count;
  const void *data;
} ol_array;

/* Reads a list, a tensor or a single value. Fails unless its elements are among `dtypes`. */
ol_array ol_attr_array_of(ol_attr_reader *reader, const char *name, ol_dtypes dtypes);

/* The one that has elements among `names`, which end in NULL. Fails unless there is just one. */
ol_array ol_attr_one_array(ol_attr_reader *reader, const char *const *names);
#define OL_ONE_ARRAY(reader, ...) \
  ol_attr_one_array(reader, (const char *const[]){__VA_ARGS__, NULL})

/* Fails unless the attribute `name` has the `expected` number of items. */
void ol_attr_check_count(ol_attr_reader *reader, const char *name, size_t count, size_t expected);

static inline const void *ol_array_at(ol_array array, size_t index) {
  return (const char *)array.data + index * ol_dtype_size(array.dtype);
}

static inline double ol_array_number(ol_array array, size_t index) {
  return ol_read_number(array.dtype, array.data, index);
}

/* A constant vector. */
ol_value *ol_emit_array(ol_builder *b, ol_array array);

#endif
