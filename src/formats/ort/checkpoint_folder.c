/* Reading the folders of ONNX Runtime 1.13 to 1.15. Each file in one is a varint count, and then
 * that many TensorProtos, each after its length as a varint. */
#include <string.h>

#include "base/path.h"
#include "formats/ort/checkpoint_parts.h"
#include "onnx/read_tensor.h"

#define TRAINABLE_FILE "paramtrain_tensors.pbseq"

static ol_status add_stored(const ol_stored_tensor *stored, ol_tensor_set *set) {
  OL_TRY(ol_check_booleans(stored->tensor));
  return ol_tensor_set_add(set, stored->name, stored->tensor);
}

static ol_status read_sequence(ol_onnx_reader *reader, ol_tensor_set *set) {
  ol_bytes rest = {reader->source->data, reader->source->size};
  uint64_t left;
  ol_wire_fault fault = ol_take_varint(&rest, &left);
  for (; !fault && left; left--) {
    uint64_t size;
    ol_bytes message;
    fault = ol_take_varint(&rest, &size);
    if (!fault) fault = ol_take_bytes(&rest, size, &message);
    if (fault) break;
    ol_stored_tensor stored;
    OL_TRY(ol_read_tensor(reader, message, &stored));
    ol_status status = add_stored(&stored, set);
    ol_tensor_release(stored.tensor);
    OL_TRY(status);
  }
  if (fault == OL_WIRE_CUT_SHORT) return ol_error(ORLOP_INVALID_DATA, "it is cut short");
  return fault || rest.size ? ol_error(ORLOP_INVALID_DATA, "it is damaged") : NULL;
}

/* A file that is not there leaves the set and *is_there as they are. */
static ol_status read_file(const char *folder, const char *name, ol_tensor_set *set,
                           bool *is_there) {
  ol_onnx_reader reader = {0};
  const char *inside = ol_arena_concat(&reader.scratch, folder, "/");
  const char *path = inside ? ol_arena_concat(&reader.scratch, inside, name) : NULL;
  ol_status status = path ? NULL : ol_out_of_memory();
  if (path && ol_path_exists(path)) {
    *is_there = true;
    status = ol_buffer_map(path, &reader.source);
    if (!status) status = read_sequence(&reader, set);
  }
  ol_buffer_release(reader.source);
  ol_data_files_release(&reader.files);
  ol_arena_release(&reader.scratch);
  return OL_ANNOTATE(status, "%s", name);
}

static ol_status check_parameters(const ol_tensor_set *set) {
  for (size_t i = 0; i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    if (!*entry.name) return ol_error(ORLOP_INVALID_DATA, "a parameter has no name");
    if (entry.tensor->type.dtype == ORLOP_STRING)
      return ol_error(ORLOP_INVALID_DATA, "the parameter '%s' holds strings", entry.name);
  }
  return NULL;
}

static ol_status take_setting(const ol_tensor_set *settings, const char *name, orlop_dtype dtype,
                              void *value) {
  const ol_tensor *tensor = ol_tensor_set_find(settings, name);
  if (!tensor) return NULL;
  if (tensor->type.dtype != dtype || !ol_is_ort_property(tensor)) {
    return ol_error(ORLOP_INVALID_DATA, "'%s' is %s, but must be one %s", name,
                    ol_describe(&tensor->type).text, ol_dtype_name(dtype));
  }
  memcpy(value, tensor->data, ol_dtype_size(dtype));
  return NULL;
}

static ol_status read_optimizer(const char *folder, ol_ort_checkpoint *c) {
  bool *found = &c->has_optimizer;
  OL_TRY(read_file(folder, "optim_group0_momentum0_tensors.pbseq", &c->moments[0], found));
  OL_TRY(read_file(folder, "optim_group0_momentum1_tensors.pbseq", &c->moments[1], found));
  ol_tensor_set settings = {0};
  ol_status status = read_file(folder, "optim_group0_properties.pbseq", &settings, found);
  if (!status) status = take_setting(&settings, "builtin.step", ORLOP_INT64, &c->step);
  if (!status) {
    status =
        take_setting(&settings, "builtin.initial_learning_rate", ORLOP_FLOAT32, &c->initial_rate);
  }
  ol_tensor_set_clear(&settings);
  return status;
}

static ol_status read_properties(const char *folder, ol_ort_checkpoint *c, bool *found) {
  ol_tensor_set stored = {0};
  ol_status status = read_file(folder, "custom_properties.pbseq", &stored, found);
  for (size_t i = 0; !status && i < stored.tensors.count; i++) {
    ol_named_tensor entry = stored.tensors.items[i];
    const ol_type *type = &entry.tensor->type;
    status = ol_is_ort_property(entry.tensor)
                 ? ol_add_ort_property(c, entry.name, type->dtype, entry.tensor->data)
                 : ol_error(ORLOP_INVALID_DATA,
                            "the property '%s' is %s, but must be one int64, float32 or string",
                            entry.name, ol_describe(type).text);
  }
  ol_tensor_set_clear(&stored);
  return status;
}

ol_status ol_read_ort_folder(const char *path, ol_ort_checkpoint *checkpoint) {
  bool found = false;
  OL_TRY(read_file(path, TRAINABLE_FILE, &checkpoint->trainable, &found));
  OL_TRY(read_file(path, "paramfrozen_tensors.pbseq", &checkpoint->frozen, &found));
  OL_TRY(check_parameters(&checkpoint->trainable));
  OL_TRY(check_parameters(&checkpoint->frozen));
  OL_TRY(read_optimizer(path, checkpoint));
  OL_TRY(read_properties(path, checkpoint, &found));
  if (found || checkpoint->has_optimizer) return NULL;
  return ol_error(ORLOP_INVALID_DATA,
                  "it is a folder, and has none of a checkpoint's files, such as " TRAINABLE_FILE);
}
