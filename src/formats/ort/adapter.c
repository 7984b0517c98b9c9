#include "formats/ort/adapter.h"

#include <string.h>

#include "formats/ort/flat_tensor.h"

enum { ADAPTER_FORMAT_VERSION = 0, ADAPTER_PARAMETERS = 3 };
enum { PARAMETER_NAME, PARAMETER_DIMS, PARAMETER_DATA_TYPE, PARAMETER_RAW_DATA };

bool ol_is_ort_adapter(ol_bytes bytes) {
  return ol_flatbuffer_is(bytes, "TORT");
}

/* `unclaimed` counts down the file's bytes, so that parameters which overlap cannot make a small
 * file stand for a great deal of memory. */
static ol_status read_parameter(ol_buffer *file, ol_flat_table parameter, size_t *unclaimed,
                                ol_tensor_set *set) {
  const char *name = ol_flat_read_string(parameter, PARAMETER_NAME);
  ol_flat_vector shape = ol_flat_read_vector(parameter, PARAMETER_DIMS, sizeof(int64_t));
  ol_flat_vector data = ol_flat_read_vector(parameter, PARAMETER_RAW_DATA, 1);
  int32_t dtype = ORLOP_UNDEFINED;
  ol_flat_read_scalar(parameter, PARAMETER_DATA_TYPE, &dtype, sizeof dtype);
  OL_TRY(ol_flatbuffer_check(parameter.buffer));
  if (!name || !*name) return ol_error(ORLOP_INVALID_DATA, "it has no name");
  if (ol_tensor_set_find(set, name)) {
    return ol_error(ORLOP_INVALID_DATA, "the name '%s' is taken", name);
  }
  size_t claimed = strlen(name) + data.count;
  if (claimed > *unclaimed) return ol_error(ORLOP_INVALID_DATA, "'%s' overlaps others", name);
  *unclaimed -= claimed;

  ol_type type;
  OL_TRY(ol_flat_tensor_type(dtype, shape, &type));
  return ol_add_flat_tensor(set, name, &type, file, (ol_bytes){data.items, data.count});
}

ol_status ol_ort_adapter_read(ol_buffer *file, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  ol_flatbuffer buffer = {.bytes = {file->data, file->size}};
  ol_flat_table root = ol_flatbuffer_root(&buffer);
  int32_t version = 0;
  ol_flat_read_scalar(root, ADAPTER_FORMAT_VERSION, &version, sizeof version);
  OL_TRY(ol_flatbuffer_check(&buffer));
  if (version != 1) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "it is in version %d of ONNX Runtime's adapter format, and Orlop reads 1",
                    (int)version);
  }
  ol_flat_vector parameters = ol_flat_read_tables(root, ADAPTER_PARAMETERS);
  ol_status status = ol_flatbuffer_check(&buffer);
  size_t unclaimed = file->size;
  for (size_t i = 0; i < parameters.count && !status; i++) {
    status = read_parameter(file, ol_flat_table_at(parameters, i), &unclaimed, set);
    status = OL_ANNOTATE(status, "parameter %zu", i);
  }
  if (status) ol_tensor_set_clear(set);
  return status;
}
