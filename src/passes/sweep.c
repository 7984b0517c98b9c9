#include "passes/sweep.h"

#include "base/memory.h"

static ol_value *current(ol_value *value) {
  while (value && value->replacement) value = value->replacement;
  return value;
}

void ol_follow_replacements(ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) node->in[i] = current(node->in[i]);
}

static void mark_inputs(const ol_node *node, bool *shape_needed) {
  for (size_t i = 0; i < node->input_count; i++) {
    ol_value *input = node->in[i];
    if (node->shape_only ? ol_input_has(node, i, OL_SHAPES) : ol_reads(node, i)) {
      input->uses++;
    } else if (input && !ol_type_concrete(&input->type)) {
      shape_needed[input->id] = true;
    }
  }
}

ol_status ol_sweep(ol_graph *graph) {
  bool *shape_needed = ol_alloc(graph->values.count, sizeof(bool));
  if (!shape_needed) return ol_out_of_memory();
  for (size_t i = 0; i < graph->values.count; i++) graph->values.items[i]->uses = 0;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    graph->outputs.items[i] = current(graph->outputs.items[i]);
    graph->outputs.items[i]->uses++;
  }

  for (ol_node *node = graph->last; node; node = node->previous) {
    bool runs = false;
    bool gives_shapes = node->op->flags & OL_ALWAYS_INFERRED;
    for (size_t i = 0; i < node->output_count; i++) {
      const ol_value *output = node->out[i];
      if (!output || output->constant) continue;
      runs = runs || output->uses;
      gives_shapes = gives_shapes || shape_needed[output->id];
    }
    if (runs || gives_shapes) {
      node->shape_only = !runs && !node->op->evaluate;
      ol_follow_replacements(node);
      mark_inputs(node, shape_needed);
      continue;
    }
    ol_graph_remove(graph, node);
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i]) node->out[i]->producer = NULL;
    }
  }
  ol_free(shape_needed);
  return NULL;
}
