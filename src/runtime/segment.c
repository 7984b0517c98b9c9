#include "runtime/segment.h"

/* An input this small may decide shapes indirectly, and so become part of a plan's key. */
#define LARGEST_KEY_ELEMENTS 64

typedef struct {
  ol_segment *home; /* the segment that computes it */
  size_t home_slot;
  bool bindable; /* can be computed while its segment is bound */

  ol_segment *reader; /* the latest segment that has a slot for it */
  size_t slot, port;
  size_t place; /* in the run's table, plus 1; 0 if it is not there */
} value_state;

typedef struct {
  ol_arena *arena;
  ol_segments *segments;
  ol_segment *current;
  value_state *values;
  ol_modes modes;
  bool met_late_input;
} splitter;

static bool start_segment(splitter *s) {
  s->current = OL_NEW(s->arena, ol_segment, 1);
  if (!s->current) return false;
  s->current->modes = s->modes;
  return OL_PUSH(s->arena, s->segments->items, s->current);
}

static bool is_bindable(const splitter *s, const ol_value *value) {
  const value_state *state = &s->values[value->id];
  if (ol_dtype_in(value->type.dtype, OL_POINTER_TYPES)) return false;
  if (value->constant) return true;
  if (state->home == s->current) return state->bindable;
  return ol_type_concrete(&value->type) && ol_type_count(&value->type) <= LARGEST_KEY_ELEMENTS;
}

static bool must_wait(const splitter *s, const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (!ol_input_has(node, i, OL_SHAPES)) continue;
    const value_state *state = &s->values[node->in[i]->id];
    if (state->home == s->current && !state->bindable) return true;
  }
  return false;
}

static bool add_slot(splitter *s, const ol_value *value) {
  value_state *state = &s->values[value->id];
  state->reader = s->current;
  state->slot = s->current->slots.count;
  return OL_PUSH(s->arena, s->current->slots, (ol_slot){.value = value});
}

/* Brings in a value that the caller or an earlier segment provides. */
static bool add_input(splitter *s, const ol_value *value) {
  value_state *state = &s->values[value->id];
  if (!state->place) {
    ol_port output = {
        .slot = state->home_slot, .place = s->segments->places++, .is_internal = true};
    if (!OL_PUSH(s->arena, state->home->outputs, output)) return false;
    state->place = output.place + 1;
  } else if (state->reader) {
    state->reader->inputs.items[state->port].is_last = false;
  }
  state->port = s->current->inputs.count;
  ol_port input = {s->current->slots.count, state->place - 1, .is_last = true};
  return OL_PUSH(s->arena, s->current->inputs, input) && add_slot(s, value);
}

/* The slot in which the current segment finds `value`; OL_NO_SLOT if memory ran out. */
static size_t use(splitter *s, const ol_value *value, bool reads, size_t reader_index) {
  value_state *state = &s->values[value->id];
  if (state->reader != s->current) {
    bool comes_from_a_run = state->place || state->home;
    if (!(comes_from_a_run ? add_input(s, value) : add_slot(s, value))) return OL_NO_SLOT;
  }
  if (reads) {
    s->current->slots.items[state->slot].last_read = reader_index;
    s->current->slots.items[state->slot].is_read = true;
    if (state->home) state->home->slots.items[state->home_slot].is_read = true;
  }
  return state->slot;
}

static bool has_late_input(const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->in[i] && node->in[i]->is_late) return true;
  }
  return false;
}

static bool add_node(splitter *s, const ol_node *node) {
  bool is_first_late = !s->met_late_input && has_late_input(node);
  bool needs_own = is_first_late || (node->op->evaluate && s->current->nodes.count);
  if ((needs_own || s->current->evaluates || must_wait(s, node)) && !start_segment(s)) return false;
  ol_segment *segment = s->current;
  if (is_first_late) segment->is_late = s->met_late_input = true;
  segment->evaluates = node->op->evaluate != NULL;
  size_t operands = node->input_count + node->output_count;
  segment->most_operands = OL_MAX(segment->most_operands, operands);
  size_t *in = OL_NEW(s->arena, size_t, operands);
  if (!in) return false;
  size_t *out = in + node->input_count;
  for (size_t i = 0; i < operands; i++) in[i] = OL_NO_SLOT;

  bool bindable = !(node->op->flags & OL_RANDOM);
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i]) continue;
    bool reads = ol_needs_elements(node, i);
    bindable = bindable && (!reads || is_bindable(s, node->in[i]));
    in[i] = use(s, node->in[i], reads, segment->nodes.count);
    if (in[i] == OL_NO_SLOT) return false;
  }
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    out[i] = segment->slots.count;
    s->values[node->out[i]->id] = (value_state){segment, out[i], bindable};
    if (!add_slot(s, node->out[i])) return false;
  }
  return OL_PUSH(s->arena, segment->nodes, ((ol_segment_node){node, in, out}));
}

/* An output leaves from the segment that computes it. Others are copied by the last segment. */
static bool add_output(splitter *s, const ol_value *value, size_t place) {
  const value_state *state = &s->values[value->id];
  if (!state->home && s->current->evaluates && !start_segment(s)) return false;
  ol_segment *segment = state->home ? state->home : s->current;
  size_t slot = state->home ? state->home_slot : use(s, value, true, segment->nodes.count);
  if (slot == OL_NO_SLOT) return false;
  segment->slots.items[slot].is_read = true;
  return OL_PUSH(s->arena, segment->outputs, ((ol_port){slot, place}));
}

static void mark_shape_deciders(ol_segment *segment) {
  ol_slot *slots = segment->slots.items;
  for (size_t n = segment->nodes.count; n-- > 0;) {
    const ol_segment_node *entry = &segment->nodes.items[n];
    const ol_node *node = entry->node;
    bool decides = false;
    for (size_t i = 0; i < node->output_count; i++) {
      decides = decides || (node->out[i] && slots[entry->out[i]].decides_shapes);
    }
    for (size_t i = 0; i < node->input_count; i++) {
      if (ol_input_has(node, i, OL_SHAPES) || (decides && ol_reads(node, i))) {
        slots[entry->in[i]].decides_shapes = true;
      }
    }
  }
  for (size_t i = 0; i < segment->outputs.count; i++) {
    slots[segment->outputs.items[i].slot].last_read = segment->nodes.count;
  }
}

static bool split(splitter *s, const ol_graph *graph) {
  for (size_t i = 0; i < graph->inputs.count; i++)
    s->values[graph->inputs.items[i]->id].place = i + 1;
  s->segments->places = graph->inputs.count + graph->outputs.count;
  if (!start_segment(s)) return false;
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!add_node(s, node)) return false;
  }
  for (size_t i = 0; i < graph->outputs.count; i++) {
    if (!add_output(s, graph->outputs.items[i], graph->inputs.count + i)) return false;
  }
  for (size_t i = 0; i < s->segments->items.count; i++)
    mark_shape_deciders(s->segments->items.items[i]);
  return true;
}

ol_status ol_split_segments(ol_graph *graph, ol_segments *segments) {
  ol_arena scratch = {0};
  splitter s = {&graph->arena, segments,
                .values = OL_NEW(&scratch, value_state, graph->values.count),
                .modes = graph->modes};
  bool done = s.values && split(&s, graph);
  ol_arena_release(&scratch);
  return done ? NULL : ol_out_of_memory();
}
