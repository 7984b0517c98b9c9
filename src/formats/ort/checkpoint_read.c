/* Reading the FlatBuffers form. Version 2 only added fields, so one reader serves both. */
#include <inttypes.h>
#include <string.h>

#include "formats/ort/checkpoint_parts.h"
#include "formats/ort/flat_tensor.h"

/* A writer may store a name once for a parameter and its optimizer's state. */
#define MOST_USES_OF_A_NAME 2

typedef struct {
  ol_ort_checkpoint *checkpoint;
  ol_buffer *file, *data_file;
  ol_flatbuffer buffer;

  /* These count down, so that parts which overlap cannot make a small file stand for a great deal
   * of memory or work. */
  uint64_t unclaimed_text, unclaimed_bytes, unclaimed_data;
} reader;

static ol_status claim(uint64_t *unclaimed, size_t size) {
  if (size > *unclaimed) return ol_error(ORLOP_INVALID_DATA, "parts of it overlap");
  *unclaimed -= size;
  return NULL;
}

static ol_status read_name(reader *r, ol_flat_table table, size_t field, const char **name) {
  *name = ol_flat_read_string(table, field);
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  if (!*name) return ol_error(ORLOP_INVALID_DATA, "a name is missing");
  return claim(&r->unclaimed_text, strlen(*name));
}

static bool read_flag(ol_flat_table table, size_t field) {
  uint8_t flag = 0;
  ol_flat_read_scalar(table, field, &flag, sizeof flag);
  return flag != 0;
}

/* ---- Tensors ---- */

static ol_status find_external(reader *r, uint64_t offset, size_t size, ol_bytes *data) {
  const ol_buffer *file = r->data_file;
  if (!file) return ol_error(ORLOP_INVALID_DATA, "it lies in a data file, but there is none");
  if (offset > file->size || size > file->size - offset) {
    return ol_error(ORLOP_INVALID_DATA,
                    "it takes %zu bytes from byte %" PRIu64
                    " of the data file, which has only %zu; that is cut short, or another's",
                    size, offset, file->size);
  }
  *data = (ol_bytes){(const char *)file->data + offset, size};
  return claim(&r->unclaimed_data, size);
}

static ol_status add_nominal(ol_tensor_set *set, const char *name, orlop_dtype dtype) {
  ol_tensor *tensor;
  OL_TRY(ol_tensor_view(&(ol_type){dtype}, NULL, NULL, &tensor));
  tensor->read_only = true;
  ol_status status = ol_tensor_set_add(set, name, tensor);
  ol_tensor_release(tensor);
  return status;
}

static ol_status read_tensor(reader *r, ol_flat_table stored, bool is_nominal, const char *name,
                             ol_tensor_set *set) {
  ol_flat_vector shape = ol_flat_read_vector(stored, STORED_DIMS, sizeof(int64_t));
  ol_flat_vector bytes = ol_flat_read_vector(stored, STORED_DATA, 1);
  int32_t dtype = ORLOP_UNDEFINED;
  int64_t offset = -1;
  ol_flat_read_scalar(stored, STORED_DTYPE, &dtype, sizeof dtype);
  ol_flat_read_scalar(stored, STORED_OFFSET, &offset, sizeof offset);
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  ol_type type;
  OL_TRY(ol_flat_tensor_type(dtype, shape, &type));
  if (is_nominal) return add_nominal(set, name, type.dtype);

  ol_bytes data = {bytes.items, bytes.count};
  bool is_external = offset >= 0 && data.size == 0;
  OL_TRY(is_external ? find_external(r, (uint64_t)offset, ol_type_size(&type), &data)
                     : claim(&r->unclaimed_bytes, data.size));
  return ol_add_flat_tensor(set, name, &type, is_external ? r->data_file : r->file, data);
}

static ol_status read_parameters(reader *r, ol_flat_vector list, ol_tensor_set *set) {
  for (size_t i = 0; i < list.count; i++) {
    ol_flat_table stored = ol_flat_table_at(list, i);
    const char *name;
    OL_TRY(read_name(r, stored, STORED_NAME, &name));
    if (!*name) return ol_error(ORLOP_INVALID_DATA, "a parameter has no name");
    ol_status status = read_tensor(r, stored, r->checkpoint->is_nominal, name, set);
    if (status) return ol_add_context(status, "parameter '%s'", name);
  }
  return NULL;
}

static ol_status open_data_file(reader *r, const char *path) {
  if (!path) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "its parameters lie in a separate data file, so it must be loaded by its path "
                    "and not from a buffer");
  }
  ol_arena scratch = {0};
  const char *data_path = ol_arena_concat(&scratch, path, OL_ORT_DATA_SUFFIX);
  ol_status status = data_path ? ol_buffer_map(data_path, &r->data_file) : ol_out_of_memory();
  ol_arena_release(&scratch);
  if (!status) r->unclaimed_data = r->data_file->size;
  return OL_ANNOTATE(status, "its parameters lie in a separate data file");
}

static ol_status read_module(reader *r, ol_flat_table module, const char *path) {
  ol_ort_checkpoint *c = r->checkpoint;
  c->is_nominal = read_flag(module, MODULE_IS_NOMINAL);
  c->has_external_data = read_flag(module, MODULE_HAS_EXTERNAL_DATA);
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  if (c->has_external_data && !c->is_nominal) OL_TRY(open_data_file(r, path));
  OL_TRY(read_parameters(r, ol_flat_read_tables(module, MODULE_TRAINABLE), &c->trainable));
  return read_parameters(r, ol_flat_read_tables(module, MODULE_FROZEN), &c->frozen);
}

/* ---- The optimizer ---- */

static ol_status read_moment(reader *r, ol_flat_table stored, const char *parameter) {
  const char *name = ol_flat_read_string(stored, STORED_NAME);
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  if (!name) return ol_error(ORLOP_INVALID_DATA, "a name is missing");
  for (size_t i = 0; i < OL_COUNT(r->checkpoint->moments); i++) {
    if (strcmp(name, ol_ort_moment_name(i)) == 0)
      return read_tensor(r, stored, /*is_nominal=*/false, parameter, &r->checkpoint->moments[i]);
  }
  return ol_error(ORLOP_UNSUPPORTED, "'%s' is no moment of AdamW or SGD", name);
}

static ol_status read_state(reader *r, ol_flat_table state) {
  const char *parameter;
  OL_TRY(read_name(r, state, STATE_PARAMETER, &parameter));
  ol_flat_vector moments = ol_flat_read_tables(state, STATE_MOMENTS);
  ol_status status = NULL;
  for (size_t i = 0; !status && i < moments.count; i++)
    status = read_moment(r, ol_flat_table_at(moments, i), parameter);
  return OL_ANNOTATE(status, "the optimizer's state for '%s'", parameter);
}

static ol_status read_group(reader *r, ol_flat_table group) {
  ol_ort_checkpoint *c = r->checkpoint;
  const char *name;
  OL_TRY(read_name(r, group, GROUP_NAME, &name));
  if (c->has_optimizer || strcmp(name, OL_ORT_GROUP) != 0) {
    return ol_error(
        ORLOP_UNSUPPORTED,
        "its optimizer has the group '%s', and Orlop reads only a lone '" OL_ORT_GROUP "'", name);
  }
  c->has_optimizer = true;
  ol_flat_read_scalar(group, GROUP_STEP, &c->step, sizeof c->step);
  ol_flat_read_scalar(group, GROUP_RATE, &c->initial_rate, sizeof c->initial_rate);
  ol_flat_vector states = ol_flat_read_tables(group, GROUP_STATES);
  for (size_t i = 0; i < states.count; i++) OL_TRY(read_state(r, ol_flat_table_at(states, i)));
  return NULL;
}

/* ---- Properties ---- */

static ol_status read_property(reader *r, ol_flat_table property, orlop_dtype dtype) {
  const char *name;
  OL_TRY(read_name(r, property, PROPERTY_NAME, &name));
  union {
    int64_t integer;
    float real;
    ol_string string;
  } value = {0};
  if (dtype == ORLOP_STRING) {
    ol_flat_vector text = ol_flat_read_vector(property, PROPERTY_VALUE, 1);
    OL_TRY(claim(&r->unclaimed_text, text.count));
    value.string = (ol_string){text.items, text.count};
  } else {
    ol_flat_read_scalar(property, PROPERTY_VALUE, &value, ol_dtype_size(dtype));
  }
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  return ol_add_ort_property(r->checkpoint, name, dtype, &value);
}

static ol_status read_properties(reader *r, ol_flat_table bag) {
  for (size_t field = 0; field < BAG_FIELDS; field++) {
    ol_flat_vector list = ol_flat_read_tables(bag, field);
    for (size_t i = 0; i < list.count; i++)
      OL_TRY(read_property(r, ol_flat_table_at(list, i), ol_ort_property_type(field)));
  }
  return NULL;
}

static ol_status read_root(reader *r, const char *path) {
  ol_flat_table root = ol_flatbuffer_root(&r->buffer);
  int32_t version = 0;
  ol_flat_read_scalar(root, ROOT_VERSION, &version, sizeof version);
  OL_TRY(ol_flatbuffer_check(&r->buffer));
  if (version < 1) return ol_error(ORLOP_INVALID_DATA, "it is damaged: it states no version");
  if (version > OL_ORT_CHECKPOINT_VERSION) {
    return ol_error(
        ORLOP_UNSUPPORTED,
        "it is in version %d of ONNX Runtime's checkpoint format, and Orlop reads up to %d",
        (int)version, OL_ORT_CHECKPOINT_VERSION);
  }
  OL_TRY(read_module(r, ol_flat_read_table(root, ROOT_MODULE), path));
  ol_flat_vector groups = ol_flat_read_tables(root, ROOT_GROUPS);
  for (size_t i = 0; i < groups.count; i++) OL_TRY(read_group(r, ol_flat_table_at(groups, i)));
  OL_TRY(read_properties(r, ol_flat_read_table(root, ROOT_PROPERTIES)));
  return ol_flatbuffer_check(&r->buffer);
}

ol_status ol_read_ort_flatbuffer(ol_buffer *file, const char *path, ol_ort_checkpoint *checkpoint) {
  reader r = {checkpoint, file, .buffer.bytes = {file->data, file->size},
              .unclaimed_text = (uint64_t)file->size * MOST_USES_OF_A_NAME,
              .unclaimed_bytes = file->size};
  ol_status status = read_root(&r, path);
  ol_buffer_release(r.data_file);
  return status;
}
