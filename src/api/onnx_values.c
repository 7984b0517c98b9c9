/* Values and their types in ONNX's own forms. */
#include "api/arguments.h"
#include "onnx/read_value.h"
#include "onnx/type_text.h"

orlop_status *orlop_tensor_load_proto(const char *path, orlop_proto kind, orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(path);
  ol_buffer *source;
  OL_TRY(ol_buffer_map(path, &source));
  ol_status status = ol_onnx_read_value(source, path, kind, tensor);
  ol_buffer_release(source);
  return OL_ANNOTATE(status, "reading '%s'", path);
}

orlop_status *orlop_tensor_load_proto_buffer(const void *bytes, size_t size, orlop_proto kind,
                                             orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  if (size) OL_REQUIRE(bytes);
  ol_buffer *source;
  OL_TRY(ol_buffer_copy_of(bytes, size, &source));
  ol_status status = ol_onnx_read_value(source, NULL, kind, tensor);
  ol_buffer_release(source);
  return status;
}

orlop_status *orlop_value_describe_type(const orlop_value_info *value, char **description) {
  OL_REQUIRE_RESULT(description);
  OL_REQUIRE(value);
  ol_text text = {0};
  ol_status status = ol_add_type_text(&text, value);
  if (!status && text.failed) status = ol_out_of_memory();
  if (status) ol_text_release(&text);
  *description = text.chars;
  return status;
}
