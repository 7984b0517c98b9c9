#include "formats/ort/flat_tensor.h"

#include <string.h>

ol_status ol_flat_tensor_type(int32_t dtype, ol_flat_vector shape, ol_type *type) {
  if (!ol_dtype_valid(dtype) || dtype == ORLOP_STRING) {
    return ol_error(ORLOP_INVALID_DATA, "%d is not a numeric element type", (int)dtype);
  }
  int64_t dims[OL_MAX_RANK];
  memcpy(dims, shape.items, OL_MIN(shape.count, OL_COUNT(dims)) * sizeof *dims);
  ol_status status = ol_type_make((orlop_dtype)dtype, dims, shape.count, type);
  return ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_DATA);
}

ol_status ol_add_flat_tensor(ol_tensor_set *set, const char *name, const ol_type *type,
                             ol_buffer *file, ol_bytes data) {
  if (data.size != ol_type_size(type)) {
    return ol_error(ORLOP_INVALID_DATA, "'%s' is %s, which takes %zu bytes, but it has %zu", name,
                    ol_describe(type).text, ol_type_size(type), data.size);
  }
  return ol_tensor_set_add_view(set, name, type, file, data.data);
}
