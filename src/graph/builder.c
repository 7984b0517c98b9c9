#include "graph/builder.h"

#include "graph/evaluate.h"
#include "graph/signature.h"

ol_builder ol_builder_make(ol_graph *graph, const ol_kernels *kernels) {
  return (ol_builder){.graph = graph,
                      .kernels = kernels,
                      .placeholder = {.name = "", .type = {.rank = OL_UNKNOWN}}};
}

/* For an error that names its node already. */
static ol_value *keep_error(ol_builder *b, ol_status status) {
  if (b->status) {
    ol_status_free(status);
  } else {
    b->status = status;
  }
  return &b->placeholder;
}

ol_value *ol_builder_fail(ol_builder *b, ol_status status) {
  return keep_error(b, ol_blame(status, b->origin));
}

void *ol_builder_alloc(ol_builder *b, size_t count, size_t size) {
  void *block = ol_arena_alloc(&b->graph->arena, count, size);
  if (!block) keep_error(b, ol_out_of_memory());
  return block;
}

static ol_value *add_value(ol_builder *b, const ol_type *type) {
  if (b->status) return &b->placeholder;
  ol_value *value = ol_graph_add_value(b->graph);
  if (!value) return keep_error(b, ol_out_of_memory());
  value->type = *type;
  for (int i = 0; i < type->rank; i++) {
    if (type->dims[i] == OL_UNKNOWN) value->type.dims[i] = OL_UNKNOWN - ++b->graph->symbols;
  }
  return value;
}

ol_value *ol_emit_input(ol_builder *b, const char *name, const ol_type *type) {
  ol_value *value = add_value(b, type);
  if (b->status) return value;
  value->name = name;
  value->is_input = true;
  if (!OL_PUSH(&b->graph->arena, b->graph->inputs, value)) return keep_error(b, ol_out_of_memory());
  return value;
}

static bool is_small(const ol_type *type) {
  return ol_type_concrete(type) && ol_type_size(type) <= OL_SMALL_CONSTANT_BYTES;
}

ol_value *ol_emit_constant(ol_builder *b, ol_tensor *tensor) {
  ol_value *value = add_value(b, &tensor->type);
  if (b->status) return value;
  value->is_constant = true;
  if (is_small(&tensor->type)) {
    keep_error(b, ol_tensor_aligned(tensor, &value->constant));
  } else {
    value->constant = ol_tensor_retain(tensor);
  }
  return b->status ? &b->placeholder : value;
}

ol_value *ol_emit_data(ol_builder *b, const ol_type *type, const void *data) {
  if (b->status) return &b->placeholder;
  ol_tensor *tensor;
  ol_status status = ol_tensor_from_data(type, data, &tensor);
  if (status) return keep_error(b, status);
  ol_value *value = ol_emit_constant(b, tensor);
  ol_tensor_release(tensor);
  return value;
}

const void *ol_small_constant(const ol_value *value) {
  return value && value->constant && is_small(&value->type) ? value->constant->data : NULL;
}

bool ol_constant_scalar(const ol_value *value, double *number) {
  const void *data = ol_small_constant(value);
  if (!data || ol_type_count(&value->type) != 1) return false;
  if (!ol_dtype_in(value->type.dtype, OL_NUMBER_TYPES | OL_BOOL_TYPE)) return false;
  *number = ol_read_number(value->type.dtype, data, 0);
  return true;
}

void ol_emit_state_update(ol_builder *b, ol_value *state, ol_value *next) {
  if (b->status) return;
  ol_state_update update = {state, next};
  if (!OL_PUSH(&b->graph->arena, b->updates, update)) keep_error(b, ol_out_of_memory());
}

/* What a node is asked to be. `pattern`, if not NULL, tells which of the outputs are wanted. */
typedef struct {
  const ol_op *op;
  int opset;
  ol_values inputs;
  ol_attrs attrs, changes;
  size_t output_count;
  ol_value *const *pattern;
} request;

static ol_status parse_params(ol_builder *b, ol_node *node) {
  if (!node->op->parse) return NULL;
  void *params = ol_arena_alloc(&b->graph->arena, 1, node->op->params_size);
  if (!params) return ol_out_of_memory();
  ol_attr_reader reader = {.attrs = node->attrs, .opset = node->opset, .arena = &b->graph->arena};
  node->op->parse(&reader, params);
  node->params = params;
  return reader.status;
}

/* Until they are made, the wanted outputs of the node are the placeholder. */
static ol_status make_node(ol_builder *b, const request *r, ol_node **made) {
  const ol_op *op = r->op;
  OL_TRY(ol_check_signature(op, r->inputs.items, r->inputs.count, r->output_count));
  ol_node *node = ol_graph_new_node(b->graph, OL_MAX(r->inputs.count, op->inputs.count),
                                    OL_MAX(r->output_count, op->extra_outputs + 1));
  if (!node) return ol_out_of_memory();
  node->op = op;
  node->op_type = op->name;
  node->opset = r->opset;
  node->origin = b->origin;
  node->attrs = r->attrs;
  if (!ol_node_set_attrs(b->graph, node, r->changes)) return ol_out_of_memory();
  for (size_t i = 0; i < r->inputs.count; i++) node->in[i] = r->inputs.items[i];
  for (size_t i = 0; i < r->output_count; i++) {
    bool first_is_required = i == 0 && !(op->flags & OL_OPTIONAL_OUTPUTS);
    if (!r->pattern || r->pattern[i] || first_is_required) node->out[i] = &b->placeholder;
  }
  *made = node;
  return parse_params(b, node);
}

static bool expand(ol_builder *b, ol_node *node) {
  if (!node->op->expand) return false;
  ol_value **results = ol_builder_alloc(b, node->output_count, sizeof(ol_value *));
  if (!results) return true;
  node->op->expand(b, node, results);
  bool expanded = b->status != NULL;
  for (size_t i = 0; i < node->output_count; i++) expanded = expanded || results[i];
  for (size_t i = 0; expanded && i < node->output_count; i++) {
    if (node->out[i] && !results[i] && !b->status) {
      ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "its output %zu is not supported", i));
    }
    node->out[i] = results[i];
  }
  return expanded;
}

/* The inputs and outputs of a node, in the forms that inference and evaluation take. */
typedef struct {
  const ol_type **types;
  const void **values;
  ol_tensor **in, **out;
  ol_type *out_types;
} operands;

static ol_status collect_operands(const ol_node *node, ol_arena *scratch, operands *o) {
  o->types = OL_NEW(scratch, const ol_type *, node->input_count);
  o->values = OL_NEW(scratch, const void *, node->input_count);
  o->in = OL_NEW(scratch, ol_tensor *, node->input_count);
  o->out = OL_NEW(scratch, ol_tensor *, node->output_count);
  o->out_types = OL_NEW(scratch, ol_type, node->output_count);
  if (!o->types || !o->values || !o->in || !o->out || !o->out_types) return ol_out_of_memory();
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i]) continue;
    o->types[i] = &node->in[i]->type;
    o->values[i] = ol_small_constant(node->in[i]);
    o->in[i] = node->in[i]->constant;
  }
  return NULL;
}

static bool computes_constants(const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i]) continue;
    bool fixed =
        ol_reads(node, i) ? node->in[i]->is_constant : ol_type_concrete(&node->in[i]->type);
    if (!fixed) return false;
  }
  return !(node->op->flags & OL_RANDOM) && !node->op->evaluate;
}

static bool all_small(const ol_node *node, const operands *o) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_reads(node, i) && !o->values[i]) return false;
  }
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i] && !is_small(&o->out_types[i])) return false;
  }
  return true;
}

/* False if the node is left for later, since loading must stay quick. */
static bool fold(ol_builder *b, ol_node *node, const operands *o) {
  bool is_done;
  keep_error(b, ol_evaluate_if_quick(node, o->types, o->in, b->kernels, o->out, &is_done));
  for (size_t i = 0; i < node->output_count; i++) {
    if (o->out[i]) node->out[i] = ol_emit_constant(b, o->out[i]);
  }
  ol_tensors_release(o->out, node->output_count);
  return is_done || b->status;
}

static void insert(ol_builder *b, ol_node *node, const ol_type *out_types, bool constant) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    node->out[i] = add_value(b, &out_types[i]);
    if (b->status) return;
    node->out[i]->producer = node;
    node->out[i]->is_constant = constant;
  }
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_reads(node, i)) node->in[i]->uses++;
  }
  ol_graph_insert(b->graph, node, b->cursor);
}

static void infer_and_add(ol_builder *b, ol_node *node) {
  ol_arena scratch = {0};
  operands o;
  ol_status status = collect_operands(node, &scratch, &o);
  if (!status) status = ol_infer_node(node, o.types, o.values, o.out_types);
  bool constant = computes_constants(node);
  if (status) {
    keep_error(b, status);
  } else if (!(constant && all_small(node, &o) && fold(b, node, &o))) {
    insert(b, node, o.out_types, constant);
  }
  ol_arena_release(&scratch);
}

static ol_value *add_output(ol_builder *b, const ol_node *node, size_t index, const ol_type *type) {
  const ol_value *sibling = NULL;
  for (size_t i = 0; !sibling; i++) sibling = node->out[i];
  ol_value *output = add_value(b, type);
  if (b->status) return output;
  output->producer = sibling->producer;
  output->is_constant = sibling->is_constant;
  node->out[index] = output;
  return output;
}

ol_value *ol_demand_output(ol_builder *b, const ol_node *node, size_t index) {
  if (b->status) return &b->placeholder;
  if (node->out[index]) return node->out[index];
  ol_arena scratch = {0};
  operands o;
  ol_status status = collect_operands(node, &scratch, &o);
  if (!status) status = ol_infer_node(node, o.types, o.values, o.out_types);
  ol_value *output =
      status ? keep_error(b, status) : add_output(b, node, index, &o.out_types[index]);
  ol_arena_release(&scratch);
  return output;
}

static void emit(ol_builder *b, const request *r, ol_value **outputs) {
  ol_node *node = NULL;
  if (!b->status) ol_builder_fail(b, make_node(b, r, &node));
  if (node && !b->status && !expand(b, node)) infer_and_add(b, node);
  for (size_t i = 0; i < r->output_count; i++) {
    outputs[i] = node && !b->status ? node->out[i] : &b->placeholder;
  }
}

void ol_emit_outputs(ol_builder *b, const ol_op *op, ol_values inputs, ol_attrs attrs,
                     ol_value **outputs, size_t output_count) {
  request r = {op, OL_NEWEST_OPSET, inputs, OL_NO_ATTRS, attrs, output_count, NULL};
  emit(b, &r, outputs);
}

ol_value *ol_emit(ol_builder *b, const ol_op *op, ol_values inputs, ol_attrs attrs) {
  ol_value *output;
  ol_emit_outputs(b, op, inputs, attrs, &output, 1);
  return output;
}

void ol_emit_like(ol_builder *b, const ol_op *op, int opset, const ol_node *like, ol_values inputs,
                  ol_attrs changes, ol_value **outputs) {
  request r = {op, opset, inputs, like->attrs, changes, like->output_count, like->out};
  emit(b, &r, outputs);
}

ol_value *ol_emit_copy(ol_builder *b, const ol_node *node, ol_values inputs, ol_attrs changes) {
  request r = {node->op, node->opset, inputs, node->attrs, changes, 1, NULL};
  const ol_node *origin = b->origin;
  ol_value *output = NULL;
  b->origin = node->origin;
  emit(b, &r, &output);
  b->origin = origin;
  return output;
}
