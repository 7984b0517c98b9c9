#include <inttypes.h>

#include "base/memory.h"
#include "base/path.h"
#include "onnx/encoder.h"
#include "onnx/external.h"
#include "onnx/fields.h"
#include "onnx/onnx.h"
#include "onnx/wire.h"

/* Smaller tensors stay in the model's file, where shape inference can read them. */
#define SMALLEST_EXTERNAL_SIZE ((size_t)1024)

/* Large external tensors start where any system can map them on their own. */
#define LARGE_EXTERNAL_SIZE ((size_t)1 << 20)
#define MAPPING_ALIGNMENT ((size_t)64 << 10)

typedef struct {
  ol_encoder e;
  const char *data_name; /* of the file for large tensors; NULL if they stay in the model's */
  ol_sink *data;
  uint64_t data_size;
} writer;

/* ---- Tensors ---- */

static void put_entry(ol_encoder *e, uint32_t field, const char *key, const char *value) {
  size_t entry = ol_begin_message(e, field);
  ol_put_string(e, ENTRY_KEY, key);
  ol_put_string(e, ENTRY_VALUE, value);
  ol_end_message(e, entry);
}

static void put_external_number(ol_encoder *e, const char *key, uint64_t number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, number);
  put_entry(e, TENSOR_EXTERNAL_DATA, key, digits);
}

static void put_external(writer *w, ol_bytes elements) {
  static const char zeros[OL_ALIGNMENT];
  uint64_t alignment = elements.size >= LARGE_EXTERNAL_SIZE ? MAPPING_ALIGNMENT : OL_ALIGNMENT;
  uint64_t offset = (w->data_size + alignment - 1) / alignment * alignment;
  if (w->e.sink) {
    for (uint64_t at = w->data_size; at < offset; at += sizeof zeros) {
      ol_sink_write(w->data, zeros, (size_t)OL_MIN(offset - at, sizeof zeros));
    }
    ol_sink_write(w->data, elements.data, elements.size);
  }
  w->data_size = offset + elements.size;
  put_entry(&w->e, TENSOR_EXTERNAL_DATA, "location", w->data_name);
  put_external_number(&w->e, "offset", offset);
  put_external_number(&w->e, "length", elements.size);
  ol_put_int(&w->e, TENSOR_LOCATION, LOCATION_EXTERNAL);
}

static void put_tensor(writer *w, uint32_t field, const ol_tensor *tensor, const char *name,
                       ol_bytes extra) {
  ol_encoder *e = &w->e;
  const ol_type *type = &tensor->type;
  size_t message = ol_begin_message(e, field);
  for (int i = 0; i < type->rank; i++) ol_put_int(e, TENSOR_DIMS, type->dims[i]);
  ol_put_int(e, TENSOR_DTYPE, type->dtype);
  ol_put_nonempty(e, TENSOR_NAME, name);
  ol_bytes elements = {tensor->data, ol_type_size(type)};
  if (type->dtype == ORLOP_STRING) {
    const ol_string *strings = tensor->data;
    size_t count = ol_type_count(type);
    for (size_t i = 0; i < count; i++) ol_put_bytes(e, TENSOR_STRING_DATA, strings[i]);
  } else if (w->data_name && elements.size >= SMALLEST_EXTERNAL_SIZE) {
    put_external(w, elements);
  } else {
    ol_put_bytes(e, TENSOR_RAW_DATA, elements);
  }
  ol_put_encoded(e, extra);
  ol_end_message(e, message);
}

/* ---- Declarations ---- */

/* The payload of the last field with this number; empty if there is none. */
static ol_bytes find_field(ol_bytes message, uint32_t number) {
  ol_bytes payload = {0};
  for (ol_fields f = ol_fields_of(message); ol_next_numbered(&f, number);) payload = f.payload;
  return payload;
}

static void put_all_except(ol_encoder *e, ol_bytes message, uint32_t number) {
  for (ol_fields f = ol_fields_of(message); ol_next_field(&f);) {
    if (f.number != number) ol_put_encoded(e, f.whole);
  }
}

static bool states_a_type(ol_bytes declaration) {
  for (ol_fields f = ol_fields_of(find_field(declaration, VALUE_TYPE)); ol_next_field(&f);) {
    if (f.number == TYPE_DENOTATION) continue;
    if (f.number != TYPE_TENSOR) return true;
    ol_fields dtype = ol_fields_of(f.payload);
    if (ol_next_numbered(&dtype, TENSOR_TYPE_DTYPE) && dtype.value != ORLOP_UNDEFINED) return true;
  }
  return false;
}

static void put_shape(ol_encoder *e, const ol_value *value) {
  size_t shape = ol_begin_message(e, TENSOR_TYPE_SHAPE);
  for (int i = 0; i < value->type.rank; i++) {
    size_t dim = ol_begin_message(e, SHAPE_DIM);
    if (ol_known(value->type.dims[i])) {
      ol_put_int(e, DIM_VALUE, value->type.dims[i]);
    } else if (value->dim_names && value->dim_names[i]) {
      ol_put_string(e, DIM_NAME, value->dim_names[i]);
    }
    ol_end_message(e, dim);
  }
  ol_end_message(e, shape);
}

/* The file's own declaration says more than the value's type can, so it is preferred. Whoever
 * changes a value's type clears its declaration. */
static void put_declaration(ol_encoder *e, uint32_t field, const ol_value *value) {
  bool has_type = value->type.dtype != ORLOP_UNDEFINED;
  if (value->declaration.size && (!has_type || states_a_type(value->declaration))) {
    ol_put_bytes(e, field, value->declaration);
    return;
  }
  size_t message = ol_begin_message(e, field);
  if (value->declaration.size == 0) ol_put_string(e, VALUE_NAME, value->name);
  put_all_except(e, value->declaration, VALUE_TYPE);
  if (has_type) {
    size_t type = ol_begin_message(e, VALUE_TYPE);
    size_t tensor = ol_begin_message(e, TYPE_TENSOR);
    ol_put_int(e, TENSOR_TYPE_DTYPE, value->type.dtype);
    if (value->type.rank != OL_UNKNOWN) put_shape(e, value);
    ol_end_message(e, tensor);
    ol_end_message(e, type);
  }
  ol_end_message(e, message);
}

static void put_declarations(ol_encoder *e, const ol_graph *graph) {
  bool *is_output = ol_alloc(graph->values.count, sizeof *is_output);
  if (!is_output) {
    e->out_of_memory = true;
    return;
  }
  for (size_t i = 0; i < graph->inputs.count; i++) {
    put_declaration(e, GRAPH_INPUT, graph->inputs.items[i]);
  }
  for (size_t i = 0; i < graph->outputs.count; i++) {
    put_declaration(e, GRAPH_OUTPUT, graph->outputs.items[i]);
    is_output[graph->outputs.items[i]->id] = true;
  }
  for (size_t i = 0; i < graph->values.count; i++) {
    const ol_value *value = graph->values.items[i];
    if (value->declaration.size && !value->is_input && !is_output[i]) {
      ol_put_bytes(e, GRAPH_VALUE_INFO, value->declaration);
    }
  }
  ol_free(is_output);
}

/* ---- Graphs ---- */

static void put_graph(writer *w, uint32_t field, const ol_graph *graph);

static void put_attribute_value(writer *w, const ol_attr *attr) {
  ol_encoder *e = &w->e;
  switch (attr->kind) {
    case OL_ATTR_FLOAT:
      ol_put_float(e, ATTRIBUTE_FLOAT, attr->f);
      break;
    case OL_ATTR_INT:
      ol_put_int(e, ATTRIBUTE_INT, attr->i);
      break;
    case OL_ATTR_STRING:
      ol_put_bytes(e, ATTRIBUTE_STRING, (ol_bytes){attr->string, attr->count});
      break;
    case OL_ATTR_TENSOR: /* The reader left the tensor's name and extra fields in `extra`. */
      put_tensor(w, ATTRIBUTE_TENSOR, attr->tensor, "", find_field(attr->extra, ATTRIBUTE_TENSOR));
      break;
    case OL_ATTR_GRAPH:
      put_graph(w, ATTRIBUTE_GRAPH, attr->graph);
      break;
    case OL_ATTR_FLOATS:
      for (size_t i = 0; i < attr->count; i++) ol_put_float(e, ATTRIBUTE_FLOATS, attr->floats[i]);
      break;
    case OL_ATTR_INTS:
      for (size_t i = 0; i < attr->count; i++) ol_put_int(e, ATTRIBUTE_INTS, attr->ints[i]);
      break;
    case OL_ATTR_STRINGS:
      for (size_t i = 0; i < attr->count; i++) ol_put_bytes(e, ATTRIBUTE_STRINGS, attr->strings[i]);
      break;
    default:
      break;
  }
}

static void put_attribute(writer *w, const ol_attr *attr) {
  size_t message = ol_begin_message(&w->e, NODE_ATTRIBUTE);
  ol_put_string(&w->e, ATTRIBUTE_NAME, attr->name);
  put_attribute_value(w, attr);
  if (attr->kind) ol_put_int(&w->e, ATTRIBUTE_KIND, attr->kind);
  put_all_except(&w->e, attr->extra, ATTRIBUTE_TENSOR);
  ol_end_message(&w->e, message);
}

static void put_node(writer *w, const ol_node *node) {
  ol_encoder *e = &w->e;
  size_t message = ol_begin_message(e, GRAPH_NODE);
  for (size_t i = 0; i < node->input_count - node->captured_count; i++) {
    ol_put_string(e, NODE_INPUT, node->in[i] ? node->in[i]->name : "");
  }
  for (size_t i = 0; i < node->output_count; i++) {
    ol_put_string(e, NODE_OUTPUT, node->out[i] ? node->out[i]->name : "");
  }
  ol_put_nonempty(e, NODE_NAME, node->name);
  ol_put_string(e, NODE_OP_TYPE, node->op_type);
  for (size_t i = 0; i < node->attrs.count; i++) put_attribute(w, &node->attrs.items[i]);
  ol_put_nonempty(e, NODE_DOMAIN, node->domain);
  ol_put_encoded(e, node->extra);
  ol_end_message(e, message);
}

static void put_graph(writer *w, uint32_t field, const ol_graph *graph) {
  ol_encoder *e = &w->e;
  size_t message = ol_begin_message(e, field);
  for (const ol_node *node = graph->first; node; node = node->next) put_node(w, node);
  ol_put_nonempty(e, GRAPH_NAME, graph->name);
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    if (value->sparse_form.size) {
      ol_put_bytes(e, GRAPH_SPARSE_INITIALIZER, value->sparse_form);
    } else {
      put_tensor(w, GRAPH_INITIALIZER, value->constant, value->name, value->tensor_extra);
    }
  }
  put_declarations(e, graph);
  ol_put_encoded(e, graph->extra);
  ol_end_message(e, message);
}

static void put_model(writer *w, const ol_model *model) {
  ol_encoder *e = &w->e;
  w->data_size = 0;
  ol_put_int(e, MODEL_IR_VERSION, model->ir_version);
  ol_put_nonempty(e, MODEL_PRODUCER, model->producer);
  put_graph(w, MODEL_GRAPH, model->graph);
  for (size_t i = 0; i < model->opsets.count; i++) {
    size_t opset = ol_begin_message(e, MODEL_OPSET);
    ol_put_string(e, OPSET_DOMAIN, model->opsets.items[i].domain);
    ol_put_int(e, OPSET_VERSION, model->opsets.items[i].version);
    ol_end_message(e, opset);
  }
  for (size_t i = 0; i < model->metadata.count; i++) {
    put_entry(e, MODEL_METADATA, model->metadata.items[i].key, model->metadata.items[i].value);
  }
  ol_put_encoded(e, model->extra);
}

/* ---- Files ---- */

void ol_onnx_write(const ol_model *model, ol_sink *sink) {
  writer w = {0};
  while (ol_encoder_next_pass(&w.e, sink)) put_model(&w, model);
}

static ol_status measure(const ol_model *model, const char *data_name, uint64_t *size) {
  writer w = {.data_name = data_name};
  put_model(&w, model);
  *size = w.e.size;
  ol_status status = w.e.out_of_memory ? ol_out_of_memory() : NULL;
  ol_encoder_release(&w.e);
  return status;
}

static ol_status save_with_data(const ol_model *model, ol_data_files *files, uint64_t limit) {
  const char *data_path = ol_path_append(&files->arena, files->model_path, ".data");
  if (!data_path) return ol_out_of_memory();
  OL_TRY(ol_data_files_check_target(files, data_path));
  uint64_t size;
  OL_TRY(measure(model, ol_path_name(data_path), &size));
  if (size > limit) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "cannot write '%s': even without its large tensors the model takes %" PRIu64
                    " bytes, and the limit is %" PRIu64,
                    files->model_path, size, limit);
  }

  ol_sink file, data;
  ol_sink_open_file(&file, files->model_path);
  ol_sink_open_file(&data, data_path);
  writer w = {.data_name = ol_path_name(data_path), .data = &data};
  while (ol_encoder_next_pass(&w.e, &file)) put_model(&w, model);
  return ol_sink_finish_pair(&file, &data);
}

ol_status ol_onnx_save(const ol_model *model, const char *path, uint64_t limit) {
  uint64_t size;
  OL_TRY(measure(model, NULL, &size));
  if (size <= limit) {
    ol_sink file;
    ol_sink_open_file(&file, path);
    ol_onnx_write(model, &file);
    return ol_sink_finish_file(&file);
  }
  ol_data_files files = {.model_path = path};
  ol_status status = save_with_data(model, &files, limit);
  ol_data_files_release(&files);
  return status;
}
