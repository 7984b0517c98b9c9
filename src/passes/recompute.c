#include "passes/recompute.h"

#include <math.h>

#include "passes/sweep.h"

/* Sizes only have to be compared, and most tensors share their unknown dimensions. */
#define GUESSED_DIMENSION 64

typedef struct {
  size_t stretch; /* that computes it, from 1; 0 for any value that is not the forward pass's */
  bool is_saved;  /* the backward pass reads it */
  bool is_kept;   /* it is not computed again */
  bool is_needed; /* it has to be computed again */
  ol_value *copy;
} value_state;

typedef struct {
  ol_node *first, *last;
  bool is_copied;
} stretch;

typedef struct {
  ol_graph *graph;
  ol_arena scratch;
  value_state *values; /* for those that existed beforehand */
  ol_node *backward;   /* its first node */
  OL_LIST(stretch) stretches;
} recomputer;

static ol_node *find_backward_pass(const ol_graph *graph) {
  for (ol_node *node = graph->last; node; node = node->previous) {
    for (size_t i = 0; i < graph->recomputed_outputs; i++) {
      if (graph->outputs.items[i]->producer == node) return node->next;
    }
  }
  return NULL;
}

static bool reads_elements(const ol_node *node, size_t input) {
  return !node->shape_only && ol_reads(node, input);
}

static double saved_size(const recomputer *r, const ol_node *node) {
  double total = 0;
  for (size_t i = 0; i < node->output_count; i++) {
    const ol_value *value = node->out[i];
    if (!value || value->is_constant || !r->values[value->id].is_saved) continue;
    double size = (double)ol_dtype_size(value->type.dtype);
    for (int axis = 0; axis < value->type.rank; axis++)
      size *= ol_known(value->type.dims[axis]) ? (double)value->type.dims[axis] : GUESSED_DIMENSION;
    total += size;
  }
  return total;
}

static double size_of_a_stretch(const recomputer *r) {
  double total = 0;
  double squares = 0;
  for (const ol_node *node = r->graph->first; node != r->backward; node = node->next) {
    double size = saved_size(r, node);
    total += size;
    squares += size * size;
  }
  /* The geometric mean of the whole and of a typical value, where large ones count for more. */
  return total > 0 ? sqrt(squares) : 0;
}

static bool cut_into_stretches(recomputer *r) {
  for (const ol_node *node = r->backward; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (reads_elements(node, i)) r->values[node->in[i]->id].is_saved = true;
    }
  }
  double limit = size_of_a_stretch(r);
  double size = INFINITY;
  for (ol_node *node = r->graph->first; node != r->backward; node = node->next) {
    if (size > limit) {
      if (!OL_PUSH(&r->scratch, r->stretches, (stretch){.first = node})) return false;
      size = 0;
    }
    size += saved_size(r, node);
    r->stretches.items[r->stretches.count - 1].last = node;
    for (size_t i = 0; i < node->input_count; i++) {
      value_state *input = reads_elements(node, i) ? &r->values[node->in[i]->id] : NULL;
      if (input && input->stretch != r->stretches.count) input->is_kept = true;
    }
    for (size_t i = 0; i < node->output_count; i++) {
      if (!node->out[i]) continue;
      r->values[node->out[i]->id].stretch = r->stretches.count;
      r->values[node->out[i]->id].is_kept = node->out[i]->is_constant || node->op->evaluate;
    }
  }
  for (size_t i = 0; i < r->graph->outputs.count; i++)
    r->values[r->graph->outputs.items[i]->id].is_kept = true;
  return true;
}

static bool is_recomputed(const recomputer *r, const ol_value *value) {
  const value_state *state = &r->values[value->id];
  return state->stretch && state->stretch < r->stretches.count && !state->is_kept;
}

static bool is_needed(const recomputer *r, const ol_node *node) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i] || !is_recomputed(r, node->out[i])) continue;
    const value_state *state = &r->values[node->out[i]->id];
    if (state->is_saved || state->is_needed) return true;
  }
  return false;
}

static void read_copies(const recomputer *r, ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (reads_elements(node, i) && r->values[node->in[i]->id].copy)
      node->in[i] = r->values[node->in[i]->id].copy;
  }
}

/* The copy draws the same random numbers, since those depend on its origin. */
static bool copy_node(recomputer *r, const ol_node *node, ol_node *next) {
  ol_node *copy = ol_graph_clone_node(r->graph, node);
  if (!copy) return false;
  read_copies(r, copy);
  for (size_t i = 0; i < node->output_count; i++) {
    const ol_value *original = node->out[i];
    if (original && is_recomputed(r, original)) r->values[original->id].copy = copy->out[i];
  }
  ol_graph_insert(r->graph, copy, next);
  return true;
}

static bool copy_stretch(recomputer *r, stretch *s, ol_node *next) {
  if (s->is_copied) return true;
  s->is_copied = true;
  for (const ol_node *node = s->last; node != s->first->previous; node = node->previous) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (reads_elements(node, i) && is_needed(r, node))
        r->values[node->in[i]->id].is_needed = true;
    }
  }
  for (const ol_node *node = s->first; node != s->last->next; node = node->next) {
    if (is_needed(r, node) && !copy_node(r, node, next)) return false;
  }
  return true;
}

static bool recompute(recomputer *r) {
  r->values = OL_NEW(&r->scratch, value_state, r->graph->values.count);
  if (!r->values || !cut_into_stretches(r)) return false;
  for (ol_node *node = r->backward; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (!reads_elements(node, i) || !is_recomputed(r, node->in[i])) continue;
      stretch *s = &r->stretches.items[r->values[node->in[i]->id].stretch - 1];
      if (!copy_stretch(r, s, node)) return false;
    }
    read_copies(r, node);
  }
  return true;
}

ol_status ol_recompute(ol_graph *graph) {
  OL_TRY(ol_sweep(graph));
  recomputer r = {graph, .backward = find_backward_pass(graph)};
  bool done = !r.backward || recompute(&r);
  ol_arena_release(&r.scratch);
  return done ? NULL : ol_out_of_memory();
}
