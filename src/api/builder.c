/* Each public function here hands its work to one that returns a status, through EDIT. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/arguments.h"
#include "base/memory.h"
#include "base/random.h"
#include "graph/edit.h"
#include "passes/check.h"
#include "passes/import.h"

struct orlop_builder {
  ol_model *draft; /* never finished: orlop_builder_finish works on a copy */
  ol_graph *graph; /* the draft's */
  ol_map edited;   /* the names of the values whose types may have changed */
  ol_node *newest; /* the node that was added last, unless it was removed */
  ol_status status;
};

/* Makes `call` unless the builder has failed, and keeps its error. */
#define EDIT(builder, call)                                   \
  do {                                                        \
    if ((builder) && !(builder)->status) {                    \
      ol_status edit_ = (call);                               \
      (builder)->status = OL_ANNOTATE(edit_, "%s", __func__); \
    }                                                         \
  } while (0)

#define REQUIRE(argument)                                                                \
  do {                                                                                   \
    if (!(argument)) return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is NULL", #argument); \
  } while (0)

/* ---- Starting ---- */

/* Takes over the reference to `draft`. */
static ol_status start(ol_model *draft, orlop_builder **builder) {
  *builder = ol_alloc(1, sizeof **builder);
  if (!*builder) {
    ol_model_release(draft);
    return ol_out_of_memory();
  }
  **builder = (orlop_builder){.draft = draft, .graph = draft->graph};
  return NULL;
}

orlop_status *orlop_builder_create(int64_t opset, orlop_builder **builder) {
  OL_REQUIRE_RESULT(builder);
  if (opset < 1 || opset > OL_NEWEST_OPSET) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the opset must be from 1 to %d, not %" PRId64,
                    OL_NEWEST_OPSET, opset);
  }
  ol_model *draft = ol_model_create();
  if (!draft || !OL_PUSH(&draft->graph->arena, draft->opsets, ((ol_opset){"", opset}))) {
    ol_model_release(draft);
    return ol_out_of_memory();
  }
  draft->ir_version = ol_ir_version_for(opset);
  draft->producer = "orlop";
  draft->graph->name = "main";
  return start(draft, builder);
}

orlop_status *orlop_builder_from_model(const orlop_model *model, orlop_builder **builder) {
  OL_REQUIRE_RESULT(builder);
  OL_REQUIRE(model);
  ol_model *draft;
  OL_TRY(ol_model_copy(model, &draft));
  return start(draft, builder);
}

void orlop_builder_release(orlop_builder *builder) {
  if (!builder) return;
  ol_model_release(builder->draft);
  ol_status_free(builder->status);
  ol_free(builder);
}

/* ---- Values ---- */

static ol_status named_value(orlop_builder *b, const char *name, ol_value **value) {
  REQUIRE(name);
  if (!*name) return ol_error(ORLOP_INVALID_ARGUMENT, "a value's name cannot be empty");
  *value = ol_graph_named_value(b->graph, name);
  return *value ? NULL : ol_out_of_memory();
}

static ol_status check_undefined(const ol_value *value) {
  if (!ol_value_defined(value)) return NULL;
  const char *role = value->producer   ? "written by a node; remove that producer first"
                     : value->constant ? "an initializer"
                                       : "an input";
  return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is already %s", value->name, role);
}

static ol_status mark_edited(orlop_builder *b, ol_value *value) {
  ol_value_forget_type(value);
  return ol_map_put(&b->edited, &b->graph->arena, value->name, value) ? NULL : ol_out_of_memory();
}

static ol_status make_input_type(orlop_dtype dtype, const int64_t *dims, size_t rank,
                                 ol_type *type) {
  if (rank) REQUIRE(dims);
  int64_t sizes[OL_MAX_RANK] = {0};
  for (size_t i = 0; i < OL_MIN(rank, OL_MAX_RANK); i++) {
    sizes[i] = dims[i] == OL_UNKNOWN ? 1 : dims[i];
  }
  OL_TRY(ol_type_make(dtype, sizes, rank, type));
  for (size_t i = 0; i < rank; i++) type->dims[i] = dims[i];
  return NULL;
}

static ol_status name_dims(ol_arena *arena, ol_value *value, const char *const *dim_names) {
  value->dim_names = OL_NEW(arena, const char *, (size_t)value->type.rank);
  if (!value->dim_names) return ol_out_of_memory();
  for (int i = 0; i < value->type.rank; i++) {
    if (!dim_names[i] || !*dim_names[i]) continue;
    if (ol_known(value->type.dims[i])) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "dimension %d has a name, so its size must be -1", i);
    }
    value->dim_names[i] = ol_arena_string(arena, dim_names[i]);
    if (!value->dim_names[i]) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status add_input(orlop_builder *b, const char *name, orlop_dtype dtype,
                           const int64_t *dims, const char *const *dim_names, size_t rank) {
  ol_value *value;
  OL_TRY(named_value(b, name, &value));
  OL_TRY(check_undefined(value));
  OL_TRY(mark_edited(b, value));
  ol_status status = make_input_type(dtype, dims, rank, &value->type);
  if (!status && dim_names) status = name_dims(&b->graph->arena, value, dim_names);
  if (status) return ol_add_context(status, "input '%s'", name);
  value->is_input = true;
  return OL_PUSH(&b->graph->arena, b->graph->inputs, value) ? NULL : ol_out_of_memory();
}

void orlop_builder_add_input(orlop_builder *builder, const char *name, orlop_dtype dtype,
                             const int64_t *dims, const char *const *dim_names, size_t rank) {
  EDIT(builder, add_input(builder, name, dtype, dims, dim_names, rank));
}

static ol_status free_dim(orlop_builder *b, const char *input, size_t axis, const char *dim_name) {
  REQUIRE(input);
  ol_value *value = ol_graph_find(b->graph, input);
  if (!value || !value->is_input || value->constant || value->is_optional ||
      value->type.dtype >= ORLOP_SEQUENCE) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is no input that takes a plain tensor", input);
  }
  ol_type type = value->type;
  if (type.rank < 0 || axis >= (size_t)type.rank) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is %s, which has no axis %zu", input,
                    ol_describe(&type).text, axis);
  }
  const char *names[OL_MAX_RANK] = {0};
  for (int i = 0; value->dim_names && i < type.rank; i++) names[i] = value->dim_names[i];
  names[axis] = dim_name;
  type.dims[axis] = OL_UNKNOWN;
  OL_TRY(mark_edited(b, value));
  value->type = type;
  return name_dims(&b->graph->arena, value, names);
}

void orlop_builder_free_dim(orlop_builder *builder, const char *input, size_t axis,
                            const char *dim_name) {
  EDIT(builder, free_dim(builder, input, axis, dim_name));
}

/* Retains `tensor`, which no caller may be able to change. */
static ol_status adopt_initializer(orlop_builder *b, ol_value *value, ol_tensor *tensor) {
  if (value->producer) return check_undefined(value);
  const ol_tensor *old = value->constant;
  if (!old || old->type.dtype != tensor->type.dtype ||
      !ol_shapes_equal(&old->type, &tensor->type)) {
    OL_TRY(mark_edited(b, value));
  }
  if (!old && !OL_PUSH(&b->graph->arena, b->graph->initializers, value)) return ol_out_of_memory();
  tensor->read_only = true;
  ol_value_set_constant(value, tensor);
  return NULL;
}

static ol_status set_initializer(orlop_builder *b, const char *name, const ol_tensor *tensor) {
  REQUIRE(tensor);
  ol_value *value;
  OL_TRY(named_value(b, name, &value));
  ol_tensor *copy;
  OL_TRY(ol_tensor_from_data(&tensor->type, tensor->data, &copy));
  ol_status status = adopt_initializer(b, value, copy);
  ol_tensor_release(copy);
  return status;
}

void orlop_builder_set_initializer(orlop_builder *builder, const char *name,
                                   const orlop_tensor *tensor) {
  EDIT(builder, set_initializer(builder, name, tensor));
}

static ol_status set_random_initializer(orlop_builder *b, const char *name, const int64_t *dims,
                                        size_t rank, float bound, uint64_t seed) {
  if (rank) REQUIRE(dims);
  if (!isfinite(bound) || bound < 0) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the bound must be finite and not negative, but is %g",
                    (double)bound);
  }
  ol_value *value;
  ol_type type;
  ol_tensor *tensor;
  OL_TRY(named_value(b, name, &value));
  OL_TRY(ol_type_make(ORLOP_FLOAT32, dims, rank, &type));
  OL_TRY(ol_tensor_create(&type, &tensor));

  ol_hash stream = {0};
  ol_hash_word(&stream, seed);
  ol_hash_string(&stream, name);
  float *elements = tensor->data;
  size_t count = ol_type_count(&type);
  for (size_t i = 0; i < count; i++) elements[i] = (2 * ol_random_float(stream.low, i) - 1) * bound;

  ol_status status = adopt_initializer(b, value, tensor);
  ol_tensor_release(tensor);
  return status;
}

void orlop_builder_set_random_initializer(orlop_builder *builder, const char *name,
                                          const int64_t *dims, size_t rank, float bound,
                                          uint64_t seed) {
  EDIT(builder, set_random_initializer(builder, name, dims, rank, bound, seed));
}

/* ---- Nodes ---- */

static ol_status find_values(orlop_builder *b, const char *const *names, size_t count,
                             ol_value **values) {
  for (size_t i = 0; i < count; i++) {
    if (!names[i] || *names[i]) OL_TRY(named_value(b, names[i], &values[i]));
  }
  return NULL;
}

static ol_status add_node(orlop_builder *b, const char *op_type, const char *name,
                          const char *const *inputs, size_t input_count, const char *const *outputs,
                          size_t output_count) {
  REQUIRE(op_type);
  if (input_count) REQUIRE(inputs);
  if (output_count) REQUIRE(outputs);
  ol_node *node = ol_graph_new_node(b->graph, input_count, output_count);
  if (!node) return ol_out_of_memory();
  node->op_type = ol_arena_string(&b->graph->arena, op_type);
  node->name = ol_arena_string(&b->graph->arena, name ? name : "");
  if (!node->op_type || !node->name) return ol_out_of_memory();
  if (!ol_record_of(b->draft, node)) {
    return ol_error(ORLOP_UNSUPPORTED, "Orlop has no operator '%s' at opset %" PRId64, op_type,
                    ol_model_opset(b->draft, ""));
  }

  OL_TRY(find_values(b, inputs, input_count, node->in));
  OL_TRY(find_values(b, outputs, output_count, node->out));
  for (size_t i = 0; i < output_count; i++) {
    if (!node->out[i]) continue;
    OL_TRY(check_undefined(node->out[i]));
    OL_TRY(mark_edited(b, node->out[i]));
    node->out[i]->producer = node;
  }
  ol_graph_insert(b->graph, node, NULL);
  b->newest = node;
  return NULL;
}

void orlop_builder_add_node(orlop_builder *builder, const char *op_type, const char *name,
                            const char *const *inputs, size_t input_count,
                            const char *const *outputs, size_t output_count) {
  EDIT(builder, add_node(builder, op_type, name, inputs, input_count, outputs, output_count));
}

static ol_status remove_producer(orlop_builder *b, const char *value) {
  REQUIRE(value);
  const ol_value *found = ol_graph_find(b->graph, value);
  ol_node *node = found ? found->producer : NULL;
  if (!node) return ol_error(ORLOP_INVALID_ARGUMENT, "no node writes '%s'", value);
  ol_graph_remove(b->graph, node);
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) node->out[i]->producer = NULL;
  }
  if (b->newest == node) b->newest = NULL;
  return NULL;
}

void orlop_builder_remove_producer(orlop_builder *builder, const char *value) {
  EDIT(builder, remove_producer(builder, value));
}

/* ---- Attributes ---- */

static ol_status set_attribute(orlop_builder *b, ol_attr attr) {
  const char *attribute = attr.name;
  REQUIRE(attribute);
  if (!b->newest) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "there is no newly added node to take '%s'", attribute);
  }
  return ol_node_set_attrs(b->graph, b->newest, (ol_attrs){&attr, 1}) ? NULL : ol_out_of_memory();
}

static ol_status set_list(orlop_builder *b, ol_attr attr, const void *values) {
  if (attr.count) REQUIRE(values);
  return set_attribute(b, attr);
}

static ol_status set_string(orlop_builder *b, const char *attribute, const char *value) {
  REQUIRE(value);
  return set_attribute(b, OL_STRING(attribute, value));
}

static ol_status set_tensor(orlop_builder *b, const char *attribute, const ol_tensor *value) {
  REQUIRE(value);
  ol_attr attr = {.name = attribute, .kind = OL_ATTR_TENSOR};
  OL_TRY(ol_tensor_from_data(&value->type, value->data, &attr.tensor));
  attr.tensor->read_only = true;
  ol_status status = set_attribute(b, attr);
  ol_tensor_release(attr.tensor);
  return status;
}

void orlop_builder_set_int(orlop_builder *builder, const char *attribute, int64_t value) {
  EDIT(builder, set_attribute(builder, OL_INT(attribute, value)));
}

void orlop_builder_set_ints(orlop_builder *builder, const char *attribute, const int64_t *values,
                            size_t count) {
  EDIT(builder, set_list(builder, OL_INTS(attribute, values, count), values));
}

void orlop_builder_set_float(orlop_builder *builder, const char *attribute, float value) {
  EDIT(builder, set_attribute(builder, OL_FLOAT(attribute, value)));
}

void orlop_builder_set_floats(orlop_builder *builder, const char *attribute, const float *values,
                              size_t count) {
  ol_attr attr = {.name = attribute, .kind = OL_ATTR_FLOATS, .count = count, .floats = values};
  EDIT(builder, set_list(builder, attr, values));
}

void orlop_builder_set_string(orlop_builder *builder, const char *attribute, const char *value) {
  EDIT(builder, set_string(builder, attribute, value));
}

void orlop_builder_set_tensor(orlop_builder *builder, const char *attribute,
                              const orlop_tensor *value) {
  EDIT(builder, set_tensor(builder, attribute, value));
}

/* ---- Outputs and metadata ---- */

static ol_status add_output(orlop_builder *b, const char *name) {
  ol_value *value;
  OL_TRY(named_value(b, name, &value));
  ol_value_list *outputs = &b->graph->outputs;
  for (size_t i = 0; i < outputs->count; i++) {
    if (outputs->items[i] != value) continue;
    return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is already an output", name);
  }
  if (!value->is_input && !value->constant) ol_value_forget_type(value);
  return OL_PUSH(&b->graph->arena, *outputs, value) ? NULL : ol_out_of_memory();
}

void orlop_builder_add_output(orlop_builder *builder, const char *name) {
  EDIT(builder, add_output(builder, name));
}

static ol_status remove_output(orlop_builder *b, const char *name) {
  REQUIRE(name);
  ol_value_list *outputs = &b->graph->outputs;
  size_t kept = 0;
  for (size_t i = 0; i < outputs->count; i++) {
    ol_value *value = outputs->items[i];
    if (strcmp(value->name, name) != 0) {
      outputs->items[kept++] = value;
    } else if (!value->is_input && !value->constant) {
      ol_value_forget_type(value);
    }
  }
  if (kept == outputs->count) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is not an output", name);
  }
  outputs->count = kept;
  return NULL;
}

void orlop_builder_remove_output(orlop_builder *builder, const char *name) {
  EDIT(builder, remove_output(builder, name));
}

static ol_status set_metadata(orlop_builder *b, const char *key, const char *value) {
  REQUIRE(key);
  REQUIRE(value);
  ol_arena *arena = &b->graph->arena;
  ol_metadata entry = {ol_arena_string(arena, key), ol_arena_string(arena, value)};
  if (!entry.key || !entry.value) return ol_out_of_memory();
  for (size_t i = 0; i < b->draft->metadata.count; i++) {
    if (strcmp(b->draft->metadata.items[i].key, key) != 0) continue;
    b->draft->metadata.items[i] = entry;
    return NULL;
  }
  return OL_PUSH(arena, b->draft->metadata, entry) ? NULL : ol_out_of_memory();
}

void orlop_builder_set_metadata(orlop_builder *builder, const char *key, const char *value) {
  EDIT(builder, set_metadata(builder, key, value));
}

/* ---- Finishing ---- */

static bool outputs_are_declared(const ol_graph *graph) {
  for (size_t i = 0; i < graph->outputs.count; i++) {
    const ol_value *output = graph->outputs.items[i];
    if (output->type.dtype == ORLOP_UNDEFINED && output->declaration.size == 0) return false;
  }
  return true;
}

static ol_status finish(ol_model *model, const ol_map *edited) {
  if (model->graph->outputs.count == 0) {
    return ol_error(ORLOP_INVALID_MODEL, "the model has no outputs");
  }
  OL_TRY(ol_model_finish_edit(model, edited));
  ol_status status = ol_infer_outputs(model);
  if (!status || status->code != ORLOP_UNSUPPORTED) return status;

  /* A model that Orlop cannot run can still be edited, as long as no type has to be inferred. */
  if (!outputs_are_declared(model->graph)) {
    return ol_add_context(status, "cannot infer the types of the outputs");
  }
  ol_status_free(status);
  return NULL;
}

orlop_status *orlop_builder_finish(orlop_builder *builder, orlop_model **model) {
  OL_REQUIRE_RESULT(model);
  OL_REQUIRE(builder);
  if (builder->status) return ol_error(builder->status->code, "%s", builder->status->message);
  OL_TRY(ol_model_copy(builder->draft, model));
  ol_status status = finish(*model, &builder->edited);
  if (status) {
    ol_model_release(*model);
    *model = NULL;
  }
  return status;
}
