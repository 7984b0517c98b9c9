#include "passes/agenda.h"

/* After so many nodes in a row that must wait, a stage leaves the rest unseen to the next. */
#define LONGEST_WAIT 256

static void note_present(ol_agenda *a, ol_builder *b, const ol_value *value) {
  if (!OL_PUSH(&a->memory, a->present, value)) ol_builder_fail(b, ol_out_of_memory());
}

void ol_agenda_begin_stage(ol_agenda *a, ol_builder *b, const ol_model *model,
                           const ol_graph *graph, ol_values wanted) {
  while (a->present.count) {
    size_t id = a->present.items[--a->present.count]->id;
    a->mapped[id] = NULL;
    a->values[id].given_at = 0;
  }
  if (a->graph) return;
  *a = (ol_agenda){.model = model, .graph = graph, .wanted = wanted};
  a->mapped = OL_NEW(&a->memory, ol_value *, graph->values.count);
  a->values = OL_NEW(&a->memory, ol_agenda_value, graph->values.count);
  if (!a->mapped || !a->values) ol_builder_fail(b, ol_out_of_memory());
}

void ol_agenda_note_given(ol_agenda *a, ol_builder *b, const ol_value *value, bool is_constant) {
  note_present(a, b, value);
  a->values[value->id].given_at = a->present.count;
  a->values[value->id].is_fixed = is_constant;
}

size_t ol_agenda_place_given(const ol_agenda *a, const ol_value *value) {
  size_t given_at = a->values[value->id].given_at;
  return given_at ? given_at - 1 : SIZE_MAX;
}

static void import_leaf(ol_agenda *a, ol_builder *b, const ol_value *value) {
  a->mapped[value->id] = ol_import_leaf(b, value);
  a->values[value->id].is_fixed = true;
  note_present(a, b, value);
}

static void list_pending(ol_agenda *a, ol_builder *b) {
  ol_waiting needed = ol_needed_nodes(b, a->graph, a->wanted, a->mapped);
  for (size_t n = 0; n < needed.count && !b->status; n++) {
    const ol_node *node = needed.items[n];
    if (!OL_PUSH(&a->memory, a->pending, node)) ol_builder_fail(b, ol_out_of_memory());
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i]) a->values[node->in[i]->id].readers++;
    }
  }
  for (size_t i = 0; i < a->wanted.count; i++) a->values[a->wanted.items[i]->id].readers++;

  /* All at once, so that a missing input is found before anything runs. */
  for (size_t id = 0; id < a->graph->values.count && !b->status; id++) {
    const ol_value *value = a->graph->values.items[id];
    if (a->values[id].readers && !value->producer && !a->mapped[id]) import_leaf(a, b, value);
  }
}

/* Its inputs are mapped. */
static void import_node(ol_agenda *a, ol_builder *b, const ol_node *node) {
  bool reads_only_fixed = true;
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->in[i] && !a->values[node->in[i]->id].is_fixed) reads_only_fixed = false;
  }
  size_t first_made = a->present.count;
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i] && !a->mapped[node->out[i]->id]) note_present(a, b, node->out[i]);
  }
  if (!b->status) ol_import_node(b, a->model, a->graph, node, a->mapped);
  for (size_t i = first_made; !b->status && i < a->present.count; i++) {
    size_t id = a->present.items[i]->id;
    const ol_value *made = a->mapped[id];
    a->values[id].is_fixed = reads_only_fixed && ol_is_typed(made) && made->is_constant;
  }
}

/* Maps a leaf at once. For another value, it adds the producer to those that are to be remade. */
static void ask_for(ol_agenda *a, ol_builder *b, const ol_value *value) {
  if (!value || a->mapped[value->id]) return;
  if (!value->producer) {
    import_leaf(a, b, value);
  } else if (!OL_PUSH(&a->memory, a->to_remake, value->producer)) {
    ol_builder_fail(b, ol_out_of_memory());
  }
}

static bool has_all_outputs(const ol_agenda *a, const ol_node *node) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i] && !a->mapped[node->out[i]->id]) return false;
  }
  return true;
}

/* Emits again a fixed value that an earlier stage had. The search keeps its own stack, since a
 * chain of nodes can be longer than the thread's stack is deep. */
static void remake(ol_agenda *a, ol_builder *b, const ol_value *value) {
  ol_waiting *stack = &a->to_remake;
  ask_for(a, b, value);
  while (stack->count && !b->status) {
    size_t depth = stack->count;
    const ol_node *node = stack->items[depth - 1];
    bool is_made = has_all_outputs(a, node);
    for (size_t i = 0; !is_made && i < node->input_count; i++) ask_for(a, b, node->in[i]);
    if (stack->count > depth) continue;
    stack->count--;
    if (!is_made) import_node(a, b, node);
  }
}

static bool is_ready(const ol_agenda *a, const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    const ol_value *input = node->in[i];
    if (input && !a->values[input->id].is_fixed && !ol_is_typed(a->mapped[input->id])) return false;
  }
  return true;
}

static void import_pending(ol_agenda *a, ol_builder *b, const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i]) continue;
    remake(a, b, node->in[i]);
    a->values[node->in[i]->id].readers--;
  }
  import_node(a, b, node);
}

bool ol_agenda_import(ol_agenda *a, ol_builder *b) {
  if (!a->has_begun && !b->status) list_pending(a, b);
  a->has_begun = true;

  const ol_node **nodes = a->pending.items;
  size_t end = a->first_pending;
  for (size_t waiting = 0; end < a->pending.count && waiting < LONGEST_WAIT && !b->status; end++) {
    waiting = is_ready(a, nodes[end]) ? 0 : waiting + 1;
    if (waiting) continue;
    import_pending(a, b, nodes[end]);
    nodes[end] = NULL;
  }

  /* Those that wait move up to the unseen ones. */
  size_t first = end;
  for (size_t n = end; n-- > a->first_pending;) {
    if (nodes[n]) nodes[--first] = nodes[n];
  }
  a->first_pending = first;
  if (first < a->pending.count) return false;
  for (size_t i = 0; i < a->wanted.count && !b->status; i++) remake(a, b, a->wanted.items[i]);
  return true;
}

bool ol_agenda_awaits(const ol_agenda *a, const ol_value *value) {
  return a->values[value->id].readers && !a->values[value->id].is_fixed;
}

void ol_agenda_close(ol_agenda *a) {
  if (!a->graph) return;
  ol_arena_release(&a->memory);
  *a = (ol_agenda){0};
}
