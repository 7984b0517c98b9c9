#include "formats/tensor_set_file.h"

#include "formats/arrays/array_file.h"
#include "formats/arrays/npz.h"
#include "formats/safetensors.h"
#include "onnx/identify.h"

static ol_status read_npz(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set) {
  ol_status status = ol_npz_read(file, scratch_folder, set);
  if (status) ol_tensor_set_clear(set);
  return status;
}

ol_status ol_data_set_read(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  ol_bytes bytes = {file->data, file->size};
  if (ol_is_zip(bytes)) return read_npz(file, scratch_folder, set);
  if (!ol_is_array_file(bytes) && ol_is_safetensors(bytes)) return ol_safetensors_read(file, set);
  ol_tensor *tensor;
  OL_TRY(ol_array_file_read(bytes, file, scratch_folder, &tensor));
  tensor->read_only = true;
  ol_status status = ol_tensor_set_add(set, "", tensor);
  ol_tensor_release(tensor);
  if (status) ol_tensor_set_clear(set);
  return status;
}

ol_status ol_tensor_set_read(ol_buffer *file, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  ol_bytes bytes = {file->data, file->size};
  if (ol_is_safetensors(bytes)) return ol_safetensors_read(file, set);
  if (ol_is_zip(bytes)) return read_npz(file, NULL, set);
  if (bytes.size == 0) return ol_error(ORLOP_INVALID_DATA, "the file is empty");
  const char *what = ol_identify_file(bytes);
  if (what) return ol_error(ORLOP_INVALID_DATA, "this is %s, not a safetensors file", what);
  return ol_error(ORLOP_INVALID_DATA, "this is not a safetensors file, or only the start of one");
}
