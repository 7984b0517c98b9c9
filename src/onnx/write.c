#include "onnx/write.h"

#include <string.h>

#include "base/memory.h"
#include "graph/function.h"
#include "onnx/fields.h"
#include "onnx/wire.h"
#include "onnx/write_tensor.h"

/* ---- Declarations ---- */

static void put_all_except(ol_encoder *e, ol_bytes message, uint32_t number) {
  for (ol_fields f = ol_fields_of(message); ol_next_field(&f);) {
    if (f.number != number) ol_put_encoded(e, f.whole);
  }
}

static bool states_a_type(ol_bytes declaration) {
  for (ol_fields f = ol_fields_of(ol_last_payload(declaration, VALUE_TYPE)); ol_next_field(&f);) {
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

static void put_graph(ol_onnx_writer *w, uint32_t field, const ol_graph *graph);

static void put_attribute_value(ol_onnx_writer *w, const ol_attr *attr) {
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
      ol_put_tensor(w, ATTRIBUTE_TENSOR, attr->tensor, "",
                    ol_last_payload(attr->extra, ATTRIBUTE_TENSOR));
      break;
    case OL_ATTR_GRAPH:
      w->depth++;
      put_graph(w, ATTRIBUTE_GRAPH, attr->graph);
      w->depth--;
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

static bool is_external(ol_bytes tensor) {
  ol_fields location = ol_fields_of(tensor);
  return ol_next_numbered(&location, TENSOR_LOCATION) && location.value == LOCATION_EXTERNAL;
}

/* Whether a Constant's sparse value points to files that the saved model will not have. */
static bool needs_dense_form(const ol_attr *attr) {
  if (attr->kind != OL_ATTR_SPARSE_TENSOR || !attr->tensor) return false;
  ol_bytes sparse = ol_last_payload(attr->extra, ATTRIBUTE_SPARSE_TENSOR);
  return strcmp(attr->name, "sparse_value") == 0 &&
         (is_external(ol_last_payload(sparse, SPARSE_VALUES)) ||
          is_external(ol_last_payload(sparse, SPARSE_INDICES)));
}

static void put_attribute(ol_onnx_writer *w, uint32_t field, const ol_attr *attr) {
  if (attr->kind == OL_ATTR_REFERENCE) {
    ol_put_bytes(&w->e, field, attr->extra);
    return;
  }
  ol_attr saved = *attr;
  if (needs_dense_form(attr)) saved = (ol_attr){"value", OL_ATTR_TENSOR, .tensor = attr->tensor};
  size_t message = ol_begin_message(&w->e, field);
  ol_put_string(&w->e, ATTRIBUTE_NAME, saved.name);
  put_attribute_value(w, &saved);
  if (saved.kind) ol_put_int(&w->e, ATTRIBUTE_KIND, saved.kind);
  put_all_except(&w->e, saved.extra, ATTRIBUTE_TENSOR);
  ol_end_message(&w->e, message);
}

static void put_node(ol_onnx_writer *w, uint32_t field, const ol_node *node) {
  ol_encoder *e = &w->e;
  size_t message = ol_begin_message(e, field);
  for (size_t i = 0; i < node->input_count - node->captured_count; i++) {
    ol_put_string(e, NODE_INPUT, node->in[i] ? node->in[i]->name : "");
  }
  for (size_t i = 0; i < node->output_count; i++) {
    ol_put_string(e, NODE_OUTPUT, node->out[i] ? node->out[i]->name : "");
  }
  ol_put_nonempty(e, NODE_NAME, node->name);
  ol_put_string(e, NODE_OP_TYPE, node->op_type);
  for (size_t i = 0; i < node->attrs.count; i++) {
    put_attribute(w, NODE_ATTRIBUTE, &node->attrs.items[i]);
  }
  ol_put_nonempty(e, NODE_DOMAIN, node->domain);
  ol_put_encoded(e, node->extra);
  ol_end_message(e, message);
}

static void put_graph(ol_onnx_writer *w, uint32_t field, const ol_graph *graph) {
  ol_encoder *e = &w->e;
  size_t message = ol_begin_message(e, field);
  for (const ol_node *node = graph->first; node; node = node->next) put_node(w, GRAPH_NODE, node);
  ol_put_nonempty(e, GRAPH_NAME, graph->name);
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    if (value->sparse_form.size) {
      ol_put_bytes(e, GRAPH_SPARSE_INITIALIZER, value->sparse_form);
    } else {
      ol_put_tensor(w, GRAPH_INITIALIZER, value->constant, value->name, value->tensor_extra);
    }
  }
  put_declarations(e, graph);
  ol_put_encoded(e, graph->extra);
  ol_end_message(e, message);
}

/* ---- Models ---- */

/* What can hold tensors is written anew, and the rest as it was read. */
static void put_function(ol_onnx_writer *w, const ol_function *function, ol_bytes as_read) {
  size_t message = ol_begin_message(&w->e, MODEL_FUNCTION);
  for (ol_fields f = ol_fields_of(as_read); ol_next_field(&f);) {
    if (f.number != FUNCTION_NODE && f.number != FUNCTION_DEFAULT) ol_put_encoded(&w->e, f.whole);
  }
  w->depth++;
  for (const ol_node *node = function->body->first; node; node = node->next) {
    put_node(w, FUNCTION_NODE, node);
  }
  for (size_t i = 0; i < function->defaults.count; i++) {
    put_attribute(w, FUNCTION_DEFAULT, &function->defaults.items[i]);
  }
  w->depth--;
  ol_end_message(&w->e, message);
}

static void put_functions_and_extra(ol_onnx_writer *w, const ol_model *model) {
  size_t next = 0;
  for (ol_fields f = ol_fields_of(model->extra); ol_next_field(&f);) {
    bool is_function = model->functions && f.number == MODEL_FUNCTION && f.type == OL_WIRE_BYTES;
    const ol_function *function = is_function ? model->functions->all.items[next++] : NULL;
    bool moves_tensors = function && (function->has_external_data || w->placement->includes_nested);
    if (moves_tensors && !function->fault) {
      put_function(w, function, f.payload);
    } else {
      ol_put_encoded(&w->e, f.whole);
    }
  }
}

static void put_model(ol_onnx_writer *w, const ol_model *model) {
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
    ol_put_entry(e, MODEL_METADATA, model->metadata.items[i].key, model->metadata.items[i].value);
  }
  put_functions_and_extra(w, model);
}

static ol_status walk_without_writing(ol_onnx_writer *w, const ol_model *model,
                                      ol_saved_sizes *sizes) {
  put_model(w, model);
  *sizes = (ol_saved_sizes){w->e.size, w->data_size};
  ol_status status = w->e.out_of_memory ? ol_out_of_memory() : NULL;
  ol_encoder_release(&w->e);
  return status;
}

ol_status ol_onnx_measure(const ol_model *model, const ol_placement *placement,
                          ol_saved_sizes *sizes) {
  return walk_without_writing(&(ol_onnx_writer){.placement = placement}, model, sizes);
}

void ol_onnx_write(const ol_model *model, const ol_placement *placement, ol_sink *sink) {
  ol_onnx_writer w = {.placement = placement};
  while (ol_encoder_next_pass(&w.e, sink)) put_model(&w, model);
}

void ol_onnx_write_data(const ol_model *model, const ol_placement *placement, ol_sink *sink) {
  ol_onnx_writer w = {.placement = placement, .data = sink};
  ol_saved_sizes sizes;
  ol_sink_fail(sink, walk_without_writing(&w, model, &sizes));
}
