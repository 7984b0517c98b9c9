/* Weights that lie in subgraphs or in Constant nodes become initializers of the main graph. */
#include <string.h>

#include "graph/edit.h"
#include "graph/nodes.h"
#include "train/selection/roles.h"
#include "train/sharing/sharing.h"

typedef struct {
  ol_graph *graph;
  ol_value *value;
  ol_tensor *tensor;
  ol_role role;
} stray;

typedef struct {
  OL_LIST(stray) strays;
  size_t in_initializers; /* elements, of any kind */
  size_t in_nodes;        /* elements of the Constants that are read where only weights go */
} census;

/* NULL unless the value is an initializer, or the tensor of a Constant that has nothing else. */
static ol_tensor *tensor_of(const ol_value *value) {
  const ol_node *node = value->producer;
  bool is_plain =
      !node || (!node->input_count && node->output_count == 1 && node->attrs.count == 1);
  return is_plain ? ol_stored_tensor(value) : NULL;
}

static bool take_census(ol_draft *d, ol_graph *graph, census *c) {
  const unsigned char *readings = ol_find_readings(d->model, graph, &d->arena);
  if (!readings) return false;
  for (size_t id = 0; id < graph->values.count; id++) {
    ol_value *value = graph->values.items[id];
    ol_tensor *tensor = tensor_of(value);
    if (!tensor) continue;
    size_t count = ol_type_count(&tensor->type);
    if (value->constant) c->in_initializers += count;
    if (value->is_input || (value->constant && graph == d->model->graph)) continue;
    stray found = {graph, value, tensor, ol_role_of(tensor, readings[id])};
    if (found.role == OL_ROLE_NONE) continue;
    if (value->producer && readings[id] & OL_AS_WEIGHT) c->in_nodes += count;
    if (!OL_PUSH(&d->arena, c->strays, found)) return false;
  }
  for (size_t i = 0; i < graph->subgraphs.count; i++) {
    if (!take_census(d, graph->subgraphs.items[i], c)) return false;
  }
  return true;
}

/* An exporter that has initializers for weights means its Constants to be constant: PyTorch's write
 * a rotary table or the unit scale inside GroupNorm that way. */
static bool is_wanted(const stray *s, const census *c, const ol_patterns *trainable) {
  for (size_t i = 0; i < trainable->count; i++) {
    if (strcmp(trainable->items[i], s->value->name) == 0) return true;
  }
  if (s->role == OL_ROLE_CONSTANT) return false;
  return s->value->constant || c->in_nodes > c->in_initializers;
}

/* The new initializer, or NULL if memory ran out. */
static ol_value *lift(ol_draft *d, const stray *s) {
  const char *name = s->value->name;
  if (s->graph == d->model->graph) {
    ol_draft_undefine(d, s->graph, s->value);
    return ol_draft_add_initializer(d, name, s->tensor);
  }
  /* A subgraph must define its outputs itself. */
  bool keeps_name =
      ol_draft_defines_once(d, name) && ol_place_in(&s->graph->outputs, s->value) == SIZE_MAX;
  if (!keeps_name) name = ol_draft_fresh_name(d, name);
  ol_value *lifted = name ? ol_draft_add_initializer(d, name, s->tensor) : NULL;
  if (!lifted) return NULL;
  ol_draft_undefine(d, s->graph, s->value);
  if (keeps_name) {
    ol_value_forget_type(s->value);
    return lifted;
  }
  ol_value *capture = ol_graph_named_value(s->graph, name);
  return capture && ol_draft_derive(s->graph, s->value, capture, false) ? lifted : NULL;
}

ol_status ol_lift_weights(ol_draft *draft, const ol_patterns *trainable, ol_notes *notes) {
  census c = {0};
  if (!take_census(draft, draft->model->graph, &c)) return ol_out_of_memory();
  ol_value_list constants = {0};
  for (size_t i = 0; i < c.strays.count; i++) {
    const stray *s = &c.strays.items[i];
    if (!is_wanted(s, &c, trainable)) continue;
    bool is_news = s->value->producer && c.in_nodes > c.in_initializers;
    ol_value *lifted = lift(draft, s);
    if (!lifted || (is_news && !OL_PUSH(&draft->arena, constants, lifted)))
      return ol_out_of_memory();
  }
  OL_TRY(ol_draft_finish(draft));
  if (!constants.count) return NULL;

  ol_text text = {0};
  ol_text_add(&text, "The model keeps its weights in Constant nodes, which became initializers: ");
  ol_text_add_names(&text, &constants);
  ol_text_add(&text, ".");
  return ol_note(notes, &text);
}
