#include "formats/tensor_set_file.h"

#include "formats/safetensors.h"
#include "onnx/identify.h"

ol_status ol_tensor_set_read(ol_buffer *file, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  ol_bytes bytes = {file->data, file->size};
  if (ol_is_safetensors(bytes)) return ol_safetensors_read(file, set);
  if (bytes.size == 0) return ol_error(ORLOP_INVALID_DATA, "the file is empty");
  const char *what = ol_identify_file(bytes);
  if (what) return ol_error(ORLOP_INVALID_DATA, "this is %s, not a safetensors file", what);
  return ol_error(ORLOP_INVALID_DATA, "this is not a safetensors file, or only the start of one");
}
