/* Initializers that several nodes read. Exporters merge those whose elements are equal: TorchScript
 * keeps each lost name as the output of an Identity node, and others just share the first name. */
#include "graph/nodes.h"
#include "ops/common.h"
#include "passes/import.h"
#include "train/selection/roles.h"
#include "train/sharing/sharing.h"

typedef struct {
  ol_value *initializer; /* the one that this value is, or is an Identity of; else NULL */
  bool is_sliced;

  /* Of an initializer, and all of its names together. */
  ol_role role;
  size_t readers, weight_readers;

  /* While untying. */
  bool is_untied, is_taken;
  ol_value *for_slices;
} usage;

typedef struct {
  ol_node *node;
  size_t input;
} reader;

typedef struct {
  usage *uses; /* by id */
  size_t count;
  OL_LIST(reader) readers;
} survey;

static bool is_alias(const ol_node *node) {
  return ol_node_is(node, "Identity") && node->input_count == 1 && node->output_count == 1 &&
         node->in[0] && node->out[0];
}

static unsigned reading_at(const ol_model *model, const ol_node *node, size_t input,
                           const unsigned char *readings) {
  if (input >= node->input_count - node->captured_count) return readings[node->in[input]->id];
  const ol_op *op = ol_record_of(model, node);
  return op ? ol_reading_of(op, node, input, readings) : 0;
}

/* The Slices of a value are one reader, since they take apart one layer's gates or heads. */
static void count_reader(survey *s, const ol_node *node, usage *use, unsigned reading) {
  if (ol_node_is(node, "Slice")) {
    if (use->is_sliced) return;
    use->is_sliced = true;
  }
  usage *whole = &s->uses[use->initializer->id];
  whole->readers++;
  whole->weight_readers += (reading & (OL_AS_WEIGHT | OL_AS_OPERAND)) != 0;
}

static bool take_survey(ol_draft *d, survey *s) {
  const ol_graph *graph = d->model->graph;
  *s = (survey){OL_NEW(&d->arena, usage, graph->values.count), graph->values.count};
  const unsigned char *readings = ol_find_readings(d->model, graph, &d->arena);
  if (!s->uses || !readings) return false;
  for (size_t i = 0; i < graph->initializers.count; i++) {
    ol_value *value = graph->initializers.items[i];
    s->uses[value->id].initializer = value;
    s->uses[value->id].role = ol_role_of(value->constant, readings[value->id]);
  }
  for (ol_node *node = graph->first; node; node = node->next) {
    if (is_alias(node)) {
      s->uses[node->out[0]->id].initializer = s->uses[node->in[0]->id].initializer;
      continue;
    }
    for (size_t i = 0; i < node->input_count; i++) {
      if (!node->in[i] || !s->uses[node->in[i]->id].initializer) continue;
      unsigned reading = reading_at(d->model, node, i, readings);
      if (!reading) continue;
      count_reader(s, node, &s->uses[node->in[i]->id], reading);
      if (!OL_PUSH(&d->arena, s->readers, ((reader){node, i}))) return false;
    }
  }
  return true;
}

static ol_status mark_matches(const ol_graph *graph, survey *s, const char *pattern) {
  bool matched = false;
  for (size_t id = 0; id < s->count; id++) {
    if (!s->uses[id].initializer) continue;
    const usage *whole = &s->uses[s->uses[id].initializer->id];
    if (whole->role != OL_ROLE_WEIGHT && whole->role != OL_ROLE_STATISTIC) continue;
    if (!ol_glob_matches(pattern, graph->values.items[id]->name)) continue;
    matched = true;
    s->uses[id].is_untied = whole->readers > 1;
  }
  return matched ? NULL : OL_BAD_INPUT("the pattern '%s' matches no weight to untie", pattern);
}

/* Nothing that BatchNormalization updates can be shared, so that sharing is an exporter's doing. */
static ol_status mark_statistics(ol_draft *d, survey *s, ol_notes *notes) {
  const ol_value_list *initializers = &d->model->graph->initializers;
  ol_value_list shared = {0};
  for (size_t i = 0; i < initializers->count; i++) {
    usage *use = &s->uses[initializers->items[i]->id];
    if (use->role != OL_ROLE_STATISTIC || use->readers < 2 || use->is_untied) continue;
    use->is_untied = true;
    if (!OL_PUSH(&d->arena, shared, use->initializer)) return ol_out_of_memory();
  }
  if (!shared.count) return NULL;
  ol_text text = {0};
  ol_text_add(&text, "Running statistics cannot be shared, so each reader got its own copy of ");
  ol_text_add_names(&text, &shared);
  ol_text_add(&text, ".");
  return ol_note(notes, &text);
}

static bool replace_aliases(ol_draft *d, survey *s) {
  ol_graph *graph = d->model->graph;
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!is_alias(node)) continue;
    usage *use = &s->uses[node->out[0]->id];
    use->is_untied = use->is_untied || s->uses[node->in[0]->id].is_untied;
    if (!use->is_untied) continue;
    ol_draft_undefine(d, graph, node->out[0]);
    if (!ol_draft_add_initializer(d, node->out[0]->name, use->initializer->constant)) return false;
  }
  return true;
}

/* Makes the node's subgraphs read `to` where they read `from`. */
static bool rename_capture(const ol_node *node, const char *from, const char *to) {
  for (size_t a = 0; a < node->attrs.count; a++) {
    if (node->attrs.items[a].kind != OL_ATTR_GRAPH) continue;
    ol_graph *graph = node->attrs.items[a].graph;
    ol_value *capture = ol_map_get(&graph->names, from);
    if (!capture || ol_value_defined(capture)) continue;
    const char *name = ol_arena_string(&graph->arena, to);
    if (!name || !ol_map_put(&graph->names, &graph->arena, capture->name, NULL)) return false;
    if (!ol_map_put(&graph->names, &graph->arena, name, capture)) return false;
    capture->name = name;
    capture->declaration = (ol_bytes){0};
    for (const ol_node *inner = graph->first; inner; inner = inner->next) {
      if (!rename_capture(inner, from, to)) return false;
    }
  }
  return true;
}

/* The first reader keeps the value, and the others get copies. NULL if memory ran out. */
static ol_value *own_value(ol_draft *d, ol_value *shared, usage *use, bool is_slice) {
  if (is_slice && use->for_slices) return use->for_slices;
  ol_value *own = shared;
  if (use->is_taken) {
    const char *name = ol_draft_fresh_name(d, shared->name);
    own = name ? ol_draft_add_initializer(d, name, shared->constant) : NULL;
  }
  use->is_taken = true;
  if (is_slice) use->for_slices = own;
  return own;
}

static bool separate_readers(ol_draft *d, survey *s) {
  for (size_t i = 0; i < s->readers.count; i++) {
    ol_node *node = s->readers.items[i].node;
    size_t input = s->readers.items[i].input;
    ol_value *shared = node->in[input];
    if (!s->uses[shared->id].is_untied) continue;
    ol_value *own = own_value(d, shared, &s->uses[shared->id], ol_node_is(node, "Slice"));
    if (!own) return false;
    node->in[input] = own;
    bool is_captured = input >= node->input_count - node->captured_count;
    if (is_captured && own != shared && !rename_capture(node, shared->name, own->name))
      return false;
  }
  return true;
}

ol_status ol_untie_weights(ol_draft *draft, const ol_patterns *patterns, ol_notes *notes) {
  survey s;
  if (!take_survey(draft, &s)) return ol_out_of_memory();
  for (size_t i = 0; i < patterns->count; i++)
    OL_TRY(mark_matches(draft->model->graph, &s, patterns->items[i]));
  OL_TRY(mark_statistics(draft, &s, notes));
  if (!replace_aliases(draft, &s) || !separate_readers(draft, &s)) return ol_out_of_memory();
  return ol_draft_finish(draft);
}

ol_status ol_note_merged(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes) {
  survey s;
  if (!take_survey(draft, &s)) return ol_out_of_memory();
  ol_value_list merged = {0};
  for (size_t i = 0; i < parameters->count; i++) {
    ol_value *value = parameters->items[i];
    if (s.uses[value->id].weight_readers < 2 || ol_map_get(&draft->tied, value->name)) continue;
    if (!OL_PUSH(&draft->arena, merged, value)) return ol_out_of_memory();
  }
  if (!merged.count) return NULL;
  ol_text text = {0};
  ol_text_add(&text, "Several nodes share ");
  ol_text_add_names(&text, &merged);
  ol_text_add(&text, ". If the exporter merged weights that were only equal, untie them.");
  return ol_note(notes, &text);
}
