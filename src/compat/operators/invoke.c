/* OrtOp: an operator that a kernel calls. It runs as a subgraph of one node. */
#include <stdio.h>

#include "base/memory.h"
#include "base/thread.h"
#include "compat/operators/attributes.h"
#include "compat/operators/kernel_context.h"
#include "ops/ops.h"

typedef struct {
  ol_mutex lock;
  ol_graph *owner; /* holds the rest */
  ol_node *pattern;
  OL_LIST(ol_graph *) forms; /* one for each set of inputs that calls have left out */
} OrtOp;

static void ReleaseOp(OrtOp *op) {
  if (!op) return;
  ol_graph_destroy(op->owner);
  ol_free(op);
}

static ol_status make_pattern(OrtOp *op, const ol_node *wanted, const OrtOpAttr *const *attrs,
                              size_t attr_count) {
  op->owner = ol_graph_create();
  if (!op->owner) return ol_out_of_memory();
  ol_node *node = ol_graph_new_node(op->owner, wanted->input_count, wanted->output_count);
  if (!node) return ol_out_of_memory();
  node->op_type = ol_arena_string(&op->owner->arena, wanted->op_type);
  node->domain = ol_arena_string(&op->owner->arena, wanted->domain);
  node->opset = wanted->opset;
  if (!node->op_type || !node->domain) return ol_out_of_memory();
  for (size_t i = 0; i < attr_count; i++) {
    if (!ol_node_set_attrs(op->owner, node, (ol_attrs){&attrs[i]->attr, 1})) {
      return ol_out_of_memory();
    }
  }
  op->pattern = node;
  return NULL;
}

/* The types are those of each call's inputs, so the constraints are not needed. */
static ol_status CreateOp(const OrtKernelInfo *info, const char *name, const char *domain,
                          int version, const char **constraint_names, const int *constraint_types,
                          int constraint_count, const OrtOpAttr *const *attrs, int attr_count,
                          int input_count, int output_count, OrtOp **op) {
  OL_REQUIRE_RESULT(op);
  OL_REQUIRE(info);
  OL_REQUIRE(name);
  OL_REQUIRE(domain);
  if (attr_count < 0 || input_count < 0 || output_count < 1) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "a count is negative, or there is no output");
  }
  OL_REQUIRE_EACH(attrs, (size_t)attr_count);
  if (strcmp(domain, "ai.onnx") == 0) domain = "";
  if (version < 1 || !ol_find_op(domain, name, version)) {
    return ol_ort_error(ORT_FAIL, "Orlop lacks version %d of the operator '%s'", version, name);
  }
  OrtOp *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  *made = (OrtOp){OL_MUTEX_INITIALIZER};
  ol_node wanted = {.op_type = name,
                    .domain = domain,
                    .opset = version,
                    .input_count = (size_t)input_count,
                    .output_count = (size_t)output_count};
  ol_status status = make_pattern(made, &wanted, attrs, (size_t)attr_count);
  if (status) ReleaseOp(made);
  *op = status ? NULL : made;
  return status;
}

/* NULL if memory ran out. */
static ol_value *add_port(ol_graph *graph, ol_value_list *list, const char *role, size_t index) {
  char name[32];
  (void)snprintf(name, sizeof name, "%s %zu", role, index);
  ol_value *value = ol_graph_named_value(graph, name);
  return value && OL_PUSH(&graph->arena, *list, value) ? value : NULL;
}

static ol_status add_form(OrtOp *op, const OrtValue *const *inputs) {
  const ol_node *pattern = op->pattern;
  ol_graph *graph = ol_graph_add_subgraph(op->owner);
  ol_node *node =
      graph ? ol_graph_new_node(graph, pattern->input_count, pattern->output_count) : NULL;
  if (!node) return ol_out_of_memory();
  node->op_type = pattern->op_type;
  node->domain = pattern->domain;
  node->opset = pattern->opset;
  node->attrs = pattern->attrs;
  for (size_t i = 0; i < node->input_count; i++) {
    if (!inputs[i]) continue;
    node->in[i] = add_port(graph, &graph->inputs, "input", i);
    if (!node->in[i]) return ol_out_of_memory();
    node->in[i]->is_input = true;
  }
  for (size_t i = 0; i < node->output_count; i++) {
    node->out[i] = add_port(graph, &graph->outputs, "output", i);
    if (!node->out[i]) return ol_out_of_memory();
    node->out[i]->producer = node;
  }
  ol_graph_insert(graph, node, NULL);
  return OL_PUSH(&op->owner->arena, op->forms, graph) ? NULL : ol_out_of_memory();
}

static bool has_same_inputs(const ol_node *node, const OrtValue *const *inputs) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i] != !inputs[i]) return false;
  }
  return true;
}

static ol_status find_form(OrtOp *op, const OrtValue *const *inputs, const ol_graph **graph) {
  ol_lock(&op->lock);
  size_t i = 0;
  while (i < op->forms.count && !has_same_inputs(op->forms.items[i]->first, inputs)) i++;
  ol_status status = i < op->forms.count ? NULL : add_form(op, inputs);
  *graph = status ? NULL : op->forms.items[i];
  ol_unlock(&op->lock);
  return status;
}

/* `tensors` has room for the graph's inputs and outputs. */
static ol_status run_form(const ol_call *call, const ol_graph *graph, const OrtValue *const *inputs,
                          OrtValue *const *outputs, ol_tensor **tensors) {
  ol_tensor **next = tensors;
  for (size_t i = 0; i < graph->first->input_count; i++) {
    if (inputs[i]) OL_TRY(ol_ort_value_content(inputs[i], next++));
  }
  OL_TRY(call->run_subgraph(call, graph, tensors, next, call->seed));
  for (size_t i = 0; i < graph->outputs.count; i++) {
    OrtValue *output = outputs[i];
    if (output) OL_TRY(ol_ort_deliver(&graph->outputs.items[i]->name, &next[i], &output, 1));
  }
  return NULL;
}

static ol_status InvokeOp(const OrtKernelContext *context, OrtOp *op, const OrtValue *const *inputs,
                          int input_count, OrtValue *const *outputs, int output_count) {
  OL_REQUIRE(context);
  OL_REQUIRE(op);
  const ol_node *pattern = op->pattern;
  if ((size_t)input_count != pattern->input_count ||
      (size_t)output_count != pattern->output_count) {
    return ol_ort_error(ORT_INVALID_ARGUMENT,
                        "the operator was made for %zu inputs and %zu outputs",
                        pattern->input_count, pattern->output_count);
  }
  if (input_count) OL_REQUIRE(inputs);
  OL_REQUIRE(outputs);
  const ol_graph *graph;
  OL_TRY(find_form(op, inputs, &graph));
  size_t count = graph->inputs.count + graph->outputs.count;
  ol_tensor **tensors = ol_alloc(count, sizeof(ol_tensor *));
  if (!tensors) return ol_out_of_memory();
  ol_status status = run_form(context->call, graph, inputs, outputs, tensors);
  ol_tensors_release(tensors, count);
  ol_free((void *)tensors);
  return status;
}

const ol_ort_entry ol_ort_invoke_slots[] = {
    OL_SLOT(CreateOp),
    OL_SLOT(InvokeOp),
    OL_SLOT(ReleaseOp),
    {0},
};
