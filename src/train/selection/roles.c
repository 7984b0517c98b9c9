#include "train/selection/roles.h"

#include "graph/nodes.h"
#include "passes/import.h"
#include "train/update/store.h"

/* A linear layer on a sequence is exported as MatMul and Add. */
static bool adds_bias(const ol_node *node, const ol_value *operand) {
  if (!ol_node_is(node, "Add") || operand->type.rank != 1) return false;
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->in[i] && ol_node_is(node->in[i]->producer, "MatMul")) return true;
  }
  return false;
}

unsigned ol_reading_of(const ol_op *op, const ol_node *node, size_t input,
                       const unsigned char *readings) {
  static const char *const copies[] = {"Identity", "Cast", "CastLike", NULL};
  static const char *const moves[] = {"Reshape",   "Flatten", "Squeeze", "Unsqueeze",
                                      "Transpose", "Expand",  "Slice",   NULL};
  static const char *const normalizes[] = {"Sub", "Div", NULL};
  if (input == 0 && node->output_count && node->out[0]) {
    unsigned later = readings[node->out[0]->id];
    if (ol_node_is_any(node, copies)) return later;
    if (ol_node_is_any(node, moves)) return later & OL_AS_STATISTIC ? OL_AS_SETTING : later;
  }
  unsigned flags = op->inputs.count ? ol_op_input(op, input)->flags : 0;
  if (flags & OL_SHAPE_ONLY) return 0;
  if (flags & OL_STATISTIC) return OL_AS_STATISTIC;
  if (flags & (OL_NOT_WEIGHT | OL_NO_GRADIENT | OL_SHAPES)) return OL_AS_SETTING;
  if (input == 1 && ol_node_is_any(node, normalizes)) return OL_AS_SETTING;
  return flags & OL_WEIGHT || adds_bias(node, node->in[input]) ? OL_AS_WEIGHT : OL_AS_OPERAND;
}

static bool add_captured_readings(const ol_model *model, const ol_node *node, ol_arena *arena,
                                  unsigned char *readings) {
  for (size_t a = 0; a < node->attrs.count; a++) {
    if (node->attrs.items[a].kind != OL_ATTR_GRAPH) continue;
    const ol_graph *subgraph = node->attrs.items[a].graph;
    const unsigned char *inside = ol_find_readings(model, subgraph, arena);
    if (!inside) return false;
    for (size_t i = 0; i < subgraph->captures.count; i++) {
      const ol_value *capture = subgraph->captures.items[i];
      readings[node->in[capture->outer_input]->id] |= inside[capture->id];
    }
  }
  return true;
}

unsigned char *ol_find_readings(const ol_model *model, const ol_graph *graph, ol_arena *arena) {
  unsigned char *readings = OL_NEW(arena, unsigned char, graph->values.count);
  if (!readings) return NULL;
  for (size_t i = 0; i < graph->outputs.count; i++)
    readings[graph->outputs.items[i]->id] = OL_AS_OPERAND;
  for (const ol_node *node = graph->last; node; node = node->previous) {
    /* A value that nothing reads may still be what a loss is given. */
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i] && !readings[node->out[i]->id]) readings[node->out[i]->id] = OL_AS_OPERAND;
    }
    const ol_op *op = ol_record_of(model, node);
    for (size_t i = 0; op && i < node->input_count - node->captured_count; i++) {
      if (node->in[i]) readings[node->in[i]->id] |= ol_reading_of(op, node, i, readings);
    }
    if (!add_captured_readings(model, node, arena, readings)) return NULL;
  }
  return readings;
}

/* A mask has zeros, and else either ones or a number that softmax turns into zero. */
static bool is_mask(const ol_tensor *tensor) {
  const float masked_score = -1e4f;
  bool has_zero = false;
  float other = 0;
  for (size_t i = 0; i < ol_type_count(&tensor->type); i++) {
    float element;
    ol_read_floats(tensor, i, 1, &element);
    if (element == 0) {
      has_zero = true;
    } else if (other == 0 && (element == 1 || element <= masked_score)) {
      other = element;
    } else if (element != other) {
      return false;
    }
  }
  return has_zero && other != 0;
}

ol_role ol_role_of(const ol_tensor *tensor, unsigned reading) {
  if (!reading || !ol_dtype_in(tensor->type.dtype, OL_TRAINED_TYPES)) return OL_ROLE_NONE;
  if (reading & OL_AS_STATISTIC) return OL_ROLE_STATISTIC;
  if (reading & OL_AS_WEIGHT) return OL_ROLE_WEIGHT;
  bool is_weight =
      (reading & OL_AS_OPERAND) && ol_type_count(&tensor->type) > 1 && !is_mask(tensor);
  return is_weight ? OL_ROLE_WEIGHT : OL_ROLE_CONSTANT;
}

ol_status ol_find_roles(const ol_model *model, ol_arena *arena, ol_role **roles) {
  const ol_graph *graph = model->graph;
  const unsigned char *readings = ol_find_readings(model, graph, arena);
  *roles = OL_NEW(arena, ol_role, graph->values.count);
  if (!readings || !*roles) return ol_out_of_memory();
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    (*roles)[value->id] = ol_role_of(value->constant, readings[value->id]);
  }
  return NULL;
}
