/* Weights that an exporter split in two, as it does when it folds the Transpose of an embedding
 * that is also the output layer. Tying computes one from the other again. */
#include <ctype.h>
#include <string.h>

#include "graph/nodes.h"
#include "ops/common.h"
#include "train/selection/roles.h"
#include "train/sharing/equal.h"
#include "train/sharing/sharing.h"

/* Such as "onnx::MatMul_1697", "val_12" or "193". */
static bool looks_generated(const char *name) {
  size_t stem = strlen(name);
  while (stem && isdigit((unsigned char)name[stem - 1])) stem--;
  return strstr(name, "::") || stem == 0 || (name[stem] && name[stem - 1] == '_');
}

/* Of equal weights, the one with the lowest rank stays: best is one that was not asked to go, and
 * then one with the name that its author gave it. */
enum { GENERATED = 1, MATCHED = 2, RANK_COUNT = 4 };

static int rank_of(const char *name, const char *pattern) {
  return (looks_generated(name) ? GENERATED : 0) +
         (pattern && ol_glob_matches(pattern, name) ? MATCHED : 0);
}

static ol_status list_weights(ol_draft *d, const char *pattern, ol_value_list *weights) {
  ol_role *roles;
  OL_TRY(ol_find_roles(d->model, &d->arena, &roles));
  const ol_value_list *initializers = &d->model->graph->initializers;
  *weights = (ol_value_list){0};
  for (int rank = 0; rank < RANK_COUNT; rank++) {
    for (size_t i = 0; i < initializers->count; i++) {
      ol_value *value = initializers->items[i];
      if (roles[value->id] != OL_ROLE_WEIGHT || rank_of(value->name, pattern) != rank) continue;
      if (!OL_PUSH(&d->arena, *weights, value)) return ol_out_of_memory();
    }
  }
  return NULL;
}

/* Where both ways fit, the elements decide, and if they do not, `prefers_transpose`. */
static ol_status tie_one(ol_draft *d, ol_value *weight, ol_value *to, bool prefers_transpose) {
  const ol_tensor *a = weight->constant;
  const ol_tensor *b = to->constant;
  bool fits = ol_types_match(&a->type, &b->type, false);
  bool transposes = ol_types_match(&a->type, &b->type, true);
  if (!fits && !transposes) {
    return OL_BAD_INPUT("'%s' is %s, so it cannot be tied to '%s', which is %s", weight->name,
                        ol_describe(&a->type).text, to->name, ol_describe(&b->type).text);
  }
  if (fits && transposes) {
    bool turns =
        !ol_elements_match(a, b, prefers_transpose) && ol_elements_match(a, b, !prefers_transpose);
    transposes = prefers_transpose != turns;
  }
  ol_graph *graph = d->model->graph;
  ol_draft_undefine(d, graph, weight);
  bool is_tied = ol_draft_derive(graph, weight, to, transposes) &&
                 ol_map_put(&d->tied, &d->arena, to->name, to);
  return is_tied ? NULL : ol_out_of_memory();
}

static ol_status tie_to_equals(ol_draft *d, const char *pattern, const ol_value_list *weights,
                               const bool *matches) {
  ol_value **originals = OL_NEW(&d->arena, ol_value *, d->model->graph->values.count);
  if (!originals) return ol_out_of_memory();
  OL_TRY(ol_find_repeats(weights, matches, &d->arena, originals));
  bool found = false;
  for (size_t i = 0; i < weights->count; i++) {
    ol_value *weight = weights->items[i];
    if (!matches[weight->id] || !originals[weight->id]) continue;
    OL_TRY(tie_one(d, weight, originals[weight->id], /*prefers_transpose=*/false));
    found = true;
  }
  if (found) return NULL;
  return OL_BAD_INPUT("no weight that matches '%s' equals another, so name the one to tie it to",
                      pattern);
}

static bool swaps_axes(const ol_node *node) {
  const ol_attr *perm = ol_attr_find(node->attrs, "perm");
  if (!ol_node_is(node, "Transpose")) return false;
  return !perm || (perm->kind == OL_ATTR_INTS && perm->count == 2 && perm->ints[0] == 1);
}

/* The initializer behind a name, which may have been tied or merged itself. NULL if none. */
static ol_value *find_source(const ol_graph *graph, const char *name, bool *is_transposed) {
  ol_value *value = ol_graph_find(graph, name);
  *is_transposed = false;
  while (value && value->producer) {
    const ol_node *node = value->producer;
    if (node->input_count != 1 || !(swaps_axes(node) || ol_node_is(node, "Identity"))) return NULL;
    *is_transposed = *is_transposed != swaps_axes(node);
    value = node->in[0];
  }
  return value && value->constant ? value : NULL;
}

static ol_status tie_to_named(ol_draft *d, ol_tie tie, const ol_value_list *weights,
                              const bool *matches) {
  bool is_transposed;
  ol_value *source = find_source(d->model->graph, tie.to, &is_transposed);
  bool is_weight = false;
  for (size_t i = 0; i < weights->count; i++) is_weight = is_weight || weights->items[i] == source;
  if (!source || !is_weight)
    return OL_BAD_INPUT("'%s' cannot be tied to '%s', which is no weight", tie.pattern, tie.to);

  bool found = false;
  for (size_t i = 0; i < weights->count; i++) {
    ol_value *weight = weights->items[i];
    if (!matches[weight->id] || weight == source) continue;
    OL_TRY(tie_one(d, weight, source, is_transposed));
    found = true;
  }
  if (found) return NULL;
  return OL_BAD_INPUT("tying '%s' to '%s' would make a cycle", source->name, tie.to);
}

ol_status ol_tie_weights(ol_draft *draft, ol_tie tie) {
  ol_value_list weights;
  OL_TRY(list_weights(draft, tie.pattern, &weights));
  bool *matches = OL_NEW(&draft->arena, bool, draft->model->graph->values.count);
  if (!matches) return ol_out_of_memory();
  bool matched = false;
  for (size_t i = 0; i < weights.count; i++) {
    const ol_value *weight = weights.items[i];
    matches[weight->id] = ol_glob_matches(tie.pattern, weight->name);
    matched = matched || matches[weight->id];
  }
  if (!matched) return OL_BAD_INPUT("the pattern '%s' matches no weight to tie", tie.pattern);
  OL_TRY(tie.to ? tie_to_named(draft, tie, &weights, matches)
                : tie_to_equals(draft, tie.pattern, &weights, matches));
  return ol_draft_finish(draft);
}

ol_status ol_note_split(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes) {
  size_t value_count = draft->model->graph->values.count;
  bool *trains = OL_NEW(&draft->arena, bool, value_count);
  ol_value **originals = OL_NEW(&draft->arena, ol_value *, value_count);
  if (!trains || !originals) return ol_out_of_memory();
  for (size_t i = 0; i < parameters->count; i++) trains[parameters->items[i]->id] = true;
  ol_value_list weights;
  OL_TRY(list_weights(draft, NULL, &weights));
  OL_TRY(ol_find_repeats(&weights, trains, &draft->arena, originals));

  ol_text text = {0};
  size_t pairs = 0;
  for (size_t i = 0; i < weights.count; i++) {
    const ol_value *weight = weights.items[i];
    const ol_value *original = originals[weight->id];
    if (!original || !(trains[weight->id] || trains[original->id]) || pairs++) continue;
    ol_text_add(&text, "'%s' is a copy of '%s'", weight->name, original->name);
  }
  if (pairs == 0) return NULL;
  if (pairs > 1) ol_text_add(&text, " (one of %zu such pairs)", pairs);
  ol_text_add(&text, ". They train apart; if the exporter split one weight, tie them.");
  return ol_note(notes, &text);
}
