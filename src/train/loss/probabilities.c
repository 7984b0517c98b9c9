#include "train/loss/probabilities.h"

#include <string.h>

#include "graph/nodes.h"
#include "ops/common.h"
#include "train/update/store.h"

static const char *const copies[] = {"Identity", "Cast", NULL};
static const char *const reshapes[] = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", NULL};

const ol_node *ol_final_node(const ol_value *value, bool *is_reshaped) {
  *is_reshaped = false;
  const ol_node *node = value->producer;
  while (node && node->input_count && node->in[0]) {
    if (ol_node_is_any(node, reshapes)) {
      *is_reshaped = true;
    } else if (!ol_node_is_any(node, copies)) {
      return node;
    }
    node = node->in[0]->producer;
  }
  return NULL;
}

/* A branch of an If, which may read the values round it. */
typedef struct branch {
  const ol_graph *graph;
  const ol_node *holder;
  const struct branch *outer;
} branch;

/* `visits` counts down, which bounds both the recursion and the paths through shared values. */
static bool holds(const ol_value *value, const branch *scope, size_t *visits);

static bool gives_probabilities(const ol_node *node) {
  if (!ol_node_is_ml(node)) return ol_node_is(node, "Softmax") || ol_node_is(node, "Sigmoid");
  const ol_attr *transform = ol_attr_find(node->attrs, "post_transform");
  if (!transform || transform->kind != OL_ATTR_STRING) return false;
  return strcmp(transform->string, "LOGISTIC") == 0 || strstr(transform->string, "SOFTMAX");
}

static bool keeps_probabilities(const ol_node *node) {
  static const char *const others[] = {
      "Transpose", "Slice",  "Split", "Gather",     "GatherElements", "GatherND",  "Expand",
      "Tile",      "Resize", "Clip",  "ReduceMean", "ReduceMax",      "ReduceMin", NULL};
  if (ol_node_is_ml(node)) return strcmp(node->op_type, "Normalizer") == 0;
  return ol_node_is_any(node, copies) || ol_node_is_any(node, reshapes) ||
         ol_node_is_any(node, others);
}

static bool is_one(const ol_value *value) {
  const ol_tensor *tensor = ol_stored_tensor(value);
  if (!tensor || ol_type_count(&tensor->type) != 1) return false;
  if (!ol_dtype_in(tensor->type.dtype, OL_TRAINED_TYPES)) return false;
  float element;
  ol_read_floats(tensor, 0, 1, &element);
  return element == 1;
}

static bool branches_hold(const ol_value *value, const branch *scope, size_t *visits) {
  const ol_node *node = value->producer;
  size_t index = 0;
  while (node->out[index] != value) index++;
  for (size_t i = 0; i < node->attrs.count; i++) {
    if (node->attrs.items[i].kind != OL_ATTR_GRAPH) continue;
    const branch inner = {node->attrs.items[i].graph, node, scope};
    const ol_value_list *outputs = &inner.graph->outputs;
    if (index >= outputs->count || !holds(outputs->items[index], &inner, visits)) return false;
  }
  return true;
}

static bool holds(const ol_value *value, const branch *scope, size_t *visits) {
  if (!value || !*visits) return false;
  --*visits;
  for (size_t i = 0; scope && i < scope->graph->captures.count; i++) {
    if (scope->graph->captures.items[i] == value)
      return holds(scope->holder->in[value->outer_input], scope->outer, visits);
  }
  const ol_node *node = value->producer;
  if (!node || !node->input_count || !node->in[0]) return false;
  if (gives_probabilities(node)) return true;
  if (keeps_probabilities(node)) return holds(node->in[0], scope, visits);
  if (ol_node_is(node, "If")) return branches_hold(value, scope, visits);
  if (ol_node_is(node, "Sub") && node->input_count == 2)
    return is_one(node->in[0]) && holds(node->in[1], scope, visits);
  if (!ol_node_is(node, "Concat") && !ol_node_is(node, "Mean")) return false;
  for (size_t i = 0; i < node->input_count; i++) {
    if (!holds(node->in[i], scope, visits)) return false;
  }
  return true;
}

bool ol_holds_probabilities(const ol_value *value) {
  size_t visits = 1000;
  return holds(value, /*scope=*/NULL, &visits);
}

/* The logarithm of the magnitude, for a probability that may have been rounded to 0. */
static ol_value *finite_log(ol_builder *b, ol_value *p) {
  const double least = 1e-30;
  return ol_unary(b, &ol_op_log, ol_plus(b, ol_unary(b, &ol_op_abs, p), least));
}

ol_value *ol_emit_logits(ol_builder *b, ol_loss_kind kind, ol_value *probabilities) {
  ol_value *p = ol_cast(b, probabilities, ORLOP_FLOAT32);
  if (kind == OL_CROSS_ENTROPY) return finite_log(b, p);
  return ol_sub(b, finite_log(b, p), finite_log(b, ol_plus(b, p, -1)));
}
