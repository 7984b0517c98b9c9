#include "graph/prune.h"

#include <string.h>

typedef struct {
  bool *needed;            /* by value id */
  const ol_node **pending; /* needed nodes whose inputs are not marked yet */
  size_t pending_count;
} needs;

static void need(needs *n, const ol_value *value) {
  if (!value || n->needed[value->id]) return;
  n->needed[value->id] = true;
  const ol_node *node = value->producer;
  if (!node) return;
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) n->needed[node->out[i]->id] = true;
  }
  n->pending[n->pending_count++] = node;
}

/* The standard's Gradient depends on the values that its attributes name. */
static void need_named_values(needs *n, const ol_graph *graph, const ol_node *node) {
  if (strcmp(node->op_type, "Gradient") != 0) return;
  for (size_t i = 0; i < node->attrs.count; i++) {
    const ol_attr *attr = &node->attrs.items[i];
    if (attr->kind == OL_ATTR_STRING) need(n, ol_graph_find(graph, attr->string));
    for (size_t j = 0; attr->kind == OL_ATTR_STRINGS && j < attr->count; j++) {
      need(n, ol_graph_find(graph, attr->strings[j].data));
    }
  }
}

static void keep_defined(ol_value_list *list) {
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++) {
    if (ol_value_defined(list->items[i])) list->items[kept++] = list->items[i];
  }
  list->count = kept;
}

static void remove_unneeded(ol_graph *graph, const bool *needed) {
  for (ol_node *node = graph->first; node; node = node->next) {
    if (!ol_writes_any(node, needed)) ol_graph_remove(graph, node);
  }
  for (size_t i = 0; i < graph->values.count; i++) {
    ol_value *value = graph->values.items[i];
    bool is_fed = value->is_input && !value->constant;
    if (needed[i] || is_fed) continue;
    ol_tensor_release(value->constant);
    *value = (ol_value){.name = value->name, .id = value->id, .type.rank = OL_UNKNOWN};
  }
  keep_defined(&graph->inputs);
  keep_defined(&graph->initializers);
}

ol_status ol_graph_prune(ol_graph *graph) {
  ol_arena scratch = {0};
  needs n = {.needed = OL_NEW(&scratch, bool, graph->values.count),
             .pending = OL_NEW(&scratch, const ol_node *, graph->values.count)};
  bool allocated = n.needed && n.pending;
  if (allocated) {
    for (size_t i = 0; i < graph->outputs.count; i++) need(&n, graph->outputs.items[i]);
    while (n.pending_count) {
      const ol_node *node = n.pending[--n.pending_count];
      for (size_t i = 0; i < node->input_count; i++) need(&n, node->in[i]);
      need_named_values(&n, graph, node);
    }
    remove_unneeded(graph, n.needed);
  }
  ol_arena_release(&scratch);
  return allocated ? NULL : ol_out_of_memory();
}
