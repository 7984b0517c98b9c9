#include "graph/graph.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

ol_graph *ol_graph_create(void) {
  static _Atomic uint64_t last_serial;
  ol_graph *graph = ol_alloc(1, sizeof *graph);
  if (graph) *graph = (ol_graph){.serial = atomic_fetch_add(&last_serial, 1) + 1, .name = ""};
  return graph;
}

void ol_graph_destroy(ol_graph *graph) {
  if (!graph) return;
  for (size_t i = graph->cleanups.count; i-- > 0;)
    graph->cleanups.items[i].release(graph->cleanups.items[i].context);
  for (size_t i = 0; i < graph->values.count; i++) {
    ol_tensor_release(graph->values.items[i]->constant);
  }
  ol_tensors_release(graph->attr_tensors.items, graph->attr_tensors.count);
  for (size_t i = 0; i < graph->subgraphs.count; i++) ol_graph_destroy(graph->subgraphs.items[i]);
  ol_arena_release(&graph->arena);
  ol_free(graph);
}

ol_graph *ol_graph_add_subgraph(ol_graph *graph) {
  ol_graph *subgraph = ol_graph_create();
  if (subgraph && OL_PUSH(&graph->arena, graph->subgraphs, subgraph)) return subgraph;
  ol_graph_destroy(subgraph);
  return NULL;
}

ol_value *ol_graph_add_value(ol_graph *graph) {
  ol_value *value = OL_NEW(&graph->arena, ol_value, 1);
  if (!value) return NULL;
  value->name = "";
  value->id = graph->values.count;
  value->type.rank = OL_UNKNOWN;
  return OL_PUSH(&graph->arena, graph->values, value) ? value : NULL;
}

ol_value *ol_graph_named_value(ol_graph *graph, const char *name) {
  ol_value *value = ol_map_get(&graph->names, name);
  if (value) return value;
  const char *copy = ol_arena_string(&graph->arena, name);
  value = copy ? ol_graph_add_value(graph) : NULL;
  if (!value) return NULL;
  value->name = copy;
  return ol_map_put(&graph->names, &graph->arena, copy, value) ? value : NULL;
}

ol_value *ol_graph_find(const ol_graph *graph, const char *name) {
  ol_value *value = ol_map_get(&graph->names, name);
  return value && ol_value_defined(value) ? value : NULL;
}

ol_node *ol_graph_new_node(ol_graph *graph, size_t input_count, size_t output_count) {
  ol_node *node = OL_NEW(&graph->arena, ol_node, 1);
  ol_value **values = OL_NEW(&graph->arena, ol_value *, input_count + output_count);
  if (!node || !values) return NULL;
  *node = (ol_node){.name = "",
                    .op_type = "",
                    .domain = "",
                    .in = values,
                    .out = values + input_count,
                    .input_count = input_count,
                    .output_count = output_count};
  return node;
}

ol_node *ol_graph_clone_node(ol_graph *graph, const ol_node *node) {
  ol_node *clone = ol_graph_new_node(graph, node->input_count, node->output_count);
  if (!clone) return NULL;
  ol_value **in = clone->in;
  ol_value **out = clone->out;
  *clone = *node;
  clone->in = in;
  clone->out = out;
  for (size_t i = 0; i < node->input_count; i++) in[i] = node->in[i];
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    out[i] = ol_graph_add_value(graph);
    if (!out[i]) return NULL;
    out[i]->type = node->out[i]->type;
    out[i]->producer = clone;
  }
  return clone;
}

void ol_graph_insert(ol_graph *graph, ol_node *node, ol_node *next) {
  node->next = next;
  node->previous = next ? next->previous : graph->last;
  *(node->previous ? &node->previous->next : &graph->first) = node;
  *(next ? &next->previous : &graph->last) = node;
}

void ol_graph_remove(ol_graph *graph, ol_node *node) {
  *(node->previous ? &node->previous->next : &graph->first) = node->next;
  *(node->next ? &node->next->previous : &graph->last) = node->previous;
}

static const ol_string *copy_strings(ol_arena *arena, const ol_string *strings, size_t count) {
  ol_string *copies = OL_NEW(arena, ol_string, count);
  for (size_t i = 0; copies && i < count; i++) {
    copies[i].size = strings[i].size;
    copies[i].data = ol_arena_substring(arena, strings[i].data, strings[i].size);
    if (!copies[i].data) return NULL;
  }
  return copies;
}

/* Makes `attr` point into the graph instead of into its caller's memory. */
static bool adopt_attr(ol_graph *graph, ol_attr *attr) {
  ol_arena *arena = &graph->arena;
  attr->name = ol_arena_string(arena, attr->name);
  if (!attr->name) return false;
  if (attr->extra.size) {
    attr->extra.data = ol_arena_copy(arena, attr->extra.data, attr->extra.size, 1);
    if (!attr->extra.data) return false;
  }
  switch (attr->kind) {
    case OL_ATTR_STRING:
    case OL_ATTR_REFERENCE:
      attr->string = ol_arena_substring(arena, attr->string, attr->count);
      return attr->string != NULL;
    case OL_ATTR_FLOATS:
      attr->floats = ol_arena_copy(arena, attr->floats, attr->count, sizeof(float));
      return attr->floats != NULL;
    case OL_ATTR_INTS:
      attr->ints = ol_arena_copy(arena, attr->ints, attr->count, sizeof(int64_t));
      return attr->ints != NULL;
    case OL_ATTR_STRINGS:
      attr->strings = copy_strings(arena, attr->strings, attr->count);
      return attr->strings != NULL;
    case OL_ATTR_TENSOR:
    case OL_ATTR_SPARSE_TENSOR:
      if (!OL_PUSH(arena, graph->attr_tensors, attr->tensor)) return false;
      ol_tensor_retain(attr->tensor);
      return true;
    default:
      return true;
  }
}

bool ol_node_set_attrs(ol_graph *graph, ol_node *node, ol_attrs changes) {
  if (changes.count == 0) return true;
  ol_attr *merged = OL_NEW(&graph->arena, ol_attr, node->attrs.count + changes.count);
  if (!merged) return false;
  size_t count = 0;
  for (size_t i = 0; i < node->attrs.count; i++) {
    const ol_attr *old = &node->attrs.items[i];
    if (!ol_attr_find(changes, old->name)) merged[count++] = *old;
  }
  for (size_t i = 0; i < changes.count; i++) {
    merged[count] = changes.items[i];
    if (!adopt_attr(graph, &merged[count++])) return false;
  }
  node->attrs = (ol_attrs){merged, count};
  return true;
}

void ol_value_set_constant(ol_value *value, ol_tensor *tensor) {
  ol_tensor_retain(tensor);
  ol_tensor_release(value->constant);
  value->constant = tensor;
  value->sparse_form = (ol_bytes){0};
  if (!tensor) return;
  if (tensor->type.dtype != value->type.dtype || !ol_shapes_equal(&tensor->type, &value->type)) {
    value->as_input = NULL;
  }
  value->type = tensor->type;
}

ol_status ol_blame(ol_status status, const ol_node *node) {
  if (!status || !node) return status;
  if (!*status->op_type && status->code != ORLOP_OUT_OF_MEMORY)
    snprintf(status->op_type, sizeof status->op_type, "%s", node->op_type);
  const char *output = node->output_count && node->out[0] ? node->out[0]->name : "";
  status = *node->name ? ol_add_context(status, "%s node '%s'", node->op_type, node->name)
                       : ol_add_context(status, "%s node that writes '%s'", node->op_type, output);
  return ol_blame(status, node->caller);
}
