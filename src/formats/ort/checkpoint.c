/* Telling which form a checkpoint has, and checking what is common to them. */
#include "formats/ort/checkpoint.h"

#include "base/path.h"
#include "formats/ort/adapter.h"
#include "formats/ort/checkpoint_parts.h"
#include "formats/ort/flatbuffer.h"
#include "formats/safetensors.h"
#include "onnx/fields.h"
#include "onnx/identify.h"
#include "onnx/wire.h"

void ol_ort_checkpoint_clear(ol_ort_checkpoint *checkpoint) {
  ol_tensor_set_clear(&checkpoint->trainable);
  ol_tensor_set_clear(&checkpoint->frozen);
  for (size_t i = 0; i < OL_COUNT(checkpoint->moments); i++)
    ol_tensor_set_clear(&checkpoint->moments[i]);
  ol_tensor_set_clear(&checkpoint->properties);
  *checkpoint = (ol_ort_checkpoint){0};
}

ol_status ol_add_ort_property(ol_ort_checkpoint *checkpoint, const char *name, orlop_dtype dtype,
                              const void *value) {
  ol_tensor *tensor;
  OL_TRY(ol_tensor_from_data(&(ol_type){dtype}, value, &tensor));
  ol_status status = ol_tensor_set_add(&checkpoint->properties, name, tensor);
  ol_tensor_release(tensor);
  return status;
}

static bool is_onnx_model(ol_bytes bytes) {
  ol_fields f = ol_fields_of(bytes);
  if (!ol_next_field(&f) || f.number != MODEL_IR_VERSION || f.type != OL_WIRE_VARINT) return false;
  return ol_next_numbered(&f, MODEL_GRAPH) && f.type == OL_WIRE_BYTES;
}

static ol_status explain_other_file(ol_bytes bytes) {
  const size_t head_size = 8;
  if (bytes.size == 0) return ol_error(ORLOP_INVALID_DATA, "the file is empty");
  if (ol_is_safetensors(bytes)) {
    return ol_error(ORLOP_INVALID_DATA,
                    "this is a safetensors file, not a checkpoint of ONNX Runtime; if it is one of "
                    "Orlop's own checkpoints, load it into a trainer");
  }
  const char *what = ol_is_ort_adapter(bytes) ? "a LoRA adapter"
                     : is_onnx_model(bytes)   ? "an ONNX model"
                                              : ol_identify_file(bytes);
  if (what)
    return ol_error(ORLOP_INVALID_DATA, "this is %s, not a checkpoint of ONNX Runtime", what);
  if (bytes.size < head_size)
    return ol_error(ORLOP_INVALID_DATA, "the file is cut short after %zu bytes", bytes.size);
  return ol_error(ORLOP_INVALID_DATA, "this is not a checkpoint of ONNX Runtime");
}

static ol_status read_file(ol_buffer *file, const char *path, ol_ort_checkpoint *checkpoint) {
  ol_bytes bytes = {file->data, file->size};
  if (!ol_flatbuffer_is(bytes, OL_ORT_IDENTIFIER)) return explain_other_file(bytes);
  return ol_read_ort_flatbuffer(file, path, checkpoint);
}

static ol_status check_moment(const ol_ort_checkpoint *c, ol_named_tensor moment) {
  const ol_tensor *parameter = ol_tensor_set_find(&c->trainable, moment.name);
  if (!parameter) parameter = ol_tensor_set_find(&c->frozen, moment.name);
  if (!parameter) {
    return ol_error(ORLOP_INVALID_DATA, "the optimizer has a state for '%s', which is no parameter",
                    moment.name);
  }
  if (!ol_tensor_set_find(&c->moments[0], moment.name))
    return ol_error(ORLOP_INVALID_DATA, "'%s' has a second moment, but no first", moment.name);
  const ol_type *type = &moment.tensor->type;
  bool fits = type->dtype == parameter->type.dtype &&
              (c->is_nominal || ol_shapes_equal(type, &parameter->type));
  if (fits) return NULL;
  return ol_error(ORLOP_INVALID_DATA, "'%s' is %s, but one of its moments is %s", moment.name,
                  ol_describe(&parameter->type).text, ol_describe(type).text);
}

static ol_status check_whole(const ol_ort_checkpoint *c) {
  for (size_t i = 0; i < c->frozen.tensors.count; i++) {
    const char *name = c->frozen.tensors.items[i].name;
    if (ol_tensor_set_find(&c->trainable, name))
      return ol_error(ORLOP_INVALID_DATA, "'%s' is both trainable and frozen", name);
  }
  if (c->step < 0) return ol_error(ORLOP_INVALID_DATA, "the optimizer's step is negative");
  for (size_t m = 0; m < OL_COUNT(c->moments); m++) {
    for (size_t i = 0; i < c->moments[m].tensors.count; i++)
      OL_TRY(check_moment(c, c->moments[m].tensors.items[i]));
  }
  return NULL;
}

static ol_status finish_reading(ol_status status, ol_ort_checkpoint *checkpoint) {
  if (!status) status = check_whole(checkpoint);
  if (!status) return NULL;
  ol_ort_checkpoint_clear(checkpoint);

  status = ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_DATA);
  return ol_recode(status, ORLOP_INVALID_MODEL, ORLOP_INVALID_DATA);
}

ol_status ol_ort_checkpoint_read(ol_buffer *file, ol_ort_checkpoint *checkpoint) {
  return finish_reading(read_file(file, NULL, checkpoint), checkpoint);
}

ol_status ol_ort_checkpoint_load(const char *path, ol_ort_checkpoint *checkpoint) {
  ol_buffer *file = NULL;
  if (!ol_path_is_folder(path)) OL_TRY(ol_buffer_map(path, &file));
  ol_status status =
      file ? read_file(file, path, checkpoint) : ol_read_ort_folder(path, checkpoint);
  ol_buffer_release(file);
  status = finish_reading(status, checkpoint);
  return OL_ANNOTATE(status, "reading '%s'", path);
}
