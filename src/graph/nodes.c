#include "graph/nodes.h"

#include <string.h>

#include "graph/op.h"

bool ol_node_is(const ol_node *node, const char *op_type) {
  return node && !*node->domain && strcmp(node->op_type, op_type) == 0;
}

bool ol_node_is_ort(const ol_node *node, const char *op_type) {
  return node && strcmp(node->op_type, op_type) == 0 &&
         strcmp(node->domain, OL_CONTRIB_DOMAIN) == 0;
}

bool ol_node_is_standard_or_ort(const ol_node *node, const char *op_type) {
  return ol_node_is(node, op_type) || ol_node_is_ort(node, op_type);
}

bool ol_node_is_any(const ol_node *node, const char *const *op_types) {
  while (*op_types && !ol_node_is(node, *op_types)) op_types++;
  return *op_types != NULL;
}

bool ol_node_is_ml(const ol_node *node) {
  return strcmp(node->domain, "ai.onnx.ml") == 0;
}

void ol_node_keep_inputs(ol_node *node, size_t count) {
  node->input_count = OL_MIN(node->input_count - node->captured_count, count);
  node->captured_count = 0;
}

int64_t ol_node_int(const ol_node *node, const char *name, int64_t fallback) {
  const ol_attr *attr = ol_attr_find(node->attrs, name);
  return attr && attr->kind == OL_ATTR_INT ? attr->i : fallback;
}

float ol_node_float(const ol_node *node, const char *name, float fallback) {
  const ol_attr *attr = ol_attr_find(node->attrs, name);
  return attr && attr->kind == OL_ATTR_FLOAT ? attr->f : fallback;
}

ol_tensor *ol_stored_tensor(const ol_value *value) {
  if (!ol_node_is(value->producer, "Constant")) return value->constant;
  const ol_attr *attr = ol_attr_find(value->producer->attrs, "value");
  return attr && attr->kind == OL_ATTR_TENSOR ? attr->tensor : NULL;
}

void ol_mark_read(const ol_graph *graph, bool *is_read) {
  for (size_t i = 0; i < graph->outputs.count; i++) is_read[graph->outputs.items[i]->id] = true;
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i]) is_read[node->in[i]->id] = true;
    }
  }
}
