#include "passes/sweep.h"

#include "base/memory.h"

static ol_value *current(ol_value *value) {
  while (value && value->replacement) value = value->replacement;
  return value;
}

void ol_follow_replacements(ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) node->in[i] = current(node->in[i]);
}

/* What is known of a value's shape, by its id. */
typedef struct {
  bool is_needed;
  bool is_unchecked; /* it was inferred from shapes that only a plan will know */
} shape_state;

static bool awaits_a_plan(const ol_value *value, const shape_state *shapes) {
  return !ol_type_concrete(&value->type) || shapes[value->id].is_unchecked;
}

static void mark_unchecked(ol_graph *graph, shape_state *shapes) {
  for (ol_node *node = graph->first; node; node = node->next) {
    ol_follow_replacements(node);
    bool is_unchecked = false;
    for (size_t i = 0; !node->op->evaluate && i < node->input_count; i++) {
      bool has_unknown_sizes = ol_input_has(node, i, OL_SHAPES) && !node->in[i]->is_constant;
      is_unchecked |= has_unknown_sizes || (node->in[i] && awaits_a_plan(node->in[i], shapes));
    }
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i]) shapes[node->out[i]->id].is_unchecked = is_unchecked;
    }
  }
}

static void mark_inputs(const ol_node *node, shape_state *shapes) {
  for (size_t i = 0; i < node->input_count; i++) {
    ol_value *input = node->in[i];
    if (ol_needs_elements(node, i)) {
      input->uses++;
    } else if (input && awaits_a_plan(input, shapes)) {
      shapes[input->id].is_needed = true;
    }
  }
}

ol_status ol_sweep(ol_graph *graph) {
  shape_state *shapes = ol_alloc(graph->values.count, sizeof *shapes);
  if (!shapes) return ol_out_of_memory();
  mark_unchecked(graph, shapes);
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
      gives_shapes = gives_shapes || shapes[output->id].is_needed;
    }
    if (runs || gives_shapes) {
      node->shape_only = !runs && !node->op->evaluate;
      mark_inputs(node, shapes);
      continue;
    }
    ol_graph_remove(graph, node);
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i]) node->out[i]->producer = NULL;
    }
  }
  ol_free(shapes);
  return NULL;
}
