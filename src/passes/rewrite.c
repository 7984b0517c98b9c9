#include "passes/rewrite.h"

#include <assert.h>
#include <string.h>

#include "passes/fingerprint.h"
#include "passes/rules/rules.h"
#include "passes/sweep.h"

/* A round sees the nodes that it adds, so a few are enough. Stopping early is always correct. */
#define MAX_ROUNDS 8

/* Far above what any rules need, so that two which undo each other cannot run for ever. */
#define MAX_REWRITES_PER_VALUE 64

/* The rewrite at index 0 is the driver's own, since it needs to see the whole graph. */
#define MERGE_DUPLICATES "merge-duplicates"

static const ol_rule *const rule_sets[] = {ol_layout_rules,  ol_pattern_rules, ol_quantized_rules,
                                           ol_product_rules, ol_fusion_rules,  ol_attention_rules,
                                           ol_chain_rules};

/* The rules of one name are neighbours. Each gets the index of its name. */
typedef struct {
  size_t count;
  struct {
    const ol_rule *rule;
    size_t rewrite;
  } items[64];
} rule_list;

static void list_rules(rule_list *list) {
  const char *name = MERGE_DUPLICATES;
  size_t rewrite = 0;
  list->count = 0;
  for (size_t set = 0; set < OL_COUNT(rule_sets); set++) {
    for (const ol_rule *rule = rule_sets[set]; rule->name; rule++) {
      if (strcmp(rule->name, name) != 0) rewrite++;
      name = rule->name;
      assert(list->count < OL_COUNT(list->items));
      list->items[list->count].rule = rule;
      list->items[list->count++].rewrite = rewrite;
    }
  }
}

const char *ol_rewrite_name(size_t index) {
  rule_list rules;
  list_rules(&rules);
  for (size_t i = 0; i < rules.count; i++) {
    if (rules.items[i].rewrite == index) return rules.items[i].rule->name;
  }
  return index == 0 ? MERGE_DUPLICATES : NULL;
}

ol_rewrites ol_rewrites_named(const char *name) {
  ol_rewrites named = 0;
  for (size_t i = 0; ol_rewrite_name(i); i++) {
    if (strcmp(name, "all") == 0 || strcmp(name, ol_rewrite_name(i)) == 0) named |= OL_BIT(i);
  }
  return named;
}

void ol_replace(ol_value *old, ol_value *replacement) {
  /* Keeping the old symbols keeps what was known to be equal. */
  bool is_new = replacement->id > old->id && replacement->uses == 0;
  for (int i = 0; is_new && old->type.rank == replacement->type.rank && i < old->type.rank; i++) {
    if (!ol_known(replacement->type.dims[i])) replacement->type.dims[i] = old->type.dims[i];
  }
  old->replacement = replacement;
  replacement->uses += old->uses;
}

const ol_node *ol_producer_if(const ol_value *value, const ol_op *op) {
  return value && value->producer && value->producer->op == op ? value->producer : NULL;
}

const ol_node *ol_sole_producer_if(const ol_value *value, const ol_op *op) {
  return value && value->uses == 1 ? ol_producer_if(value, op) : NULL;
}

ol_value **ol_copy_inputs(ol_builder *b, const ol_node *node) {
  ol_value **inputs = ol_builder_alloc(b, node->input_count, sizeof(ol_value *));
  for (size_t i = 0; inputs && i < node->input_count; i++) inputs[i] = node->in[i];
  return inputs;
}

typedef struct {
  ol_builder *b;
  ol_rule_stage stage;
  ol_rewrites disabled;
  rule_list rules;
  ol_arena arena;
  ol_map seen; /* this round's nodes, by fingerprint */
} rewriter;

static bool apply_a_rule(rewriter *r, ol_node *node) {
  if (!node->out[0]) return false;
  for (size_t i = 0; i < r->rules.count; i++) {
    const ol_rule *rule = r->rules.items[i].rule;
    if (rule->stage > r->stage || (rule->op && rule->op != node->op)) continue;
    if (r->disabled & OL_BIT(r->rules.items[i].rewrite)) continue;
    ol_value *replacement = rule->apply(r->b, node);
    if (r->b->status) return false;
    if (!replacement) continue;
    ol_replace(node->out[0], replacement);
    return true;
  }
  return false;
}

static bool merge_duplicate(rewriter *r, ol_node *node) {
  if (r->disabled & OL_BIT(0)) return false;
  ol_hash fingerprint = ol_fingerprint_node(node);
  const ol_node *twin = ol_map_get_bytes(&r->seen, (ol_bytes){&fingerprint, sizeof fingerprint});
  if (twin) {
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i]) ol_replace(node->out[i], twin->out[i]);
    }
    return true;
  }
  ol_bytes key = {ol_arena_copy(&r->arena, &fingerprint, 1, sizeof fingerprint),
                  sizeof fingerprint};
  if (!key.data || !ol_map_put_bytes(&r->seen, &r->arena, key, node)) {
    ol_builder_fail(r->b, ol_out_of_memory());
  }
  return false;
}

static bool run_round(rewriter *r) {
  ol_builder *b = r->b;
  const size_t budget = MAX_REWRITES_PER_VALUE * b->graph->values.count;
  size_t changes = 0;
  ol_node *node = b->graph->first;
  while (node && !b->status) {
    ol_follow_replacements(node);
    ol_node *before = node->previous;
    b->cursor = node;
    b->origin = node->origin;
    if (node->shape_only) {
      ol_fingerprint_node(node);
    } else if (changes < budget && (apply_a_rule(r, node) || merge_duplicate(r, node))) {
      changes++;
      ol_graph_remove(b->graph, node);
      node = before ? before->next : b->graph->first; /* the first new node, if there is one */
      continue;
    }
    node = node->next;
  }
  b->cursor = NULL;
  b->origin = NULL;
  ol_arena_release(&r->arena);
  r->seen = (ol_map){0};
  return changes > 0;
}

void ol_rewrite(ol_builder *b, ol_rule_stage last, ol_rewrites disabled) {
  rewriter r = {.b = b, .disabled = disabled};
  list_rules(&r.rules);
  if (!b->status) ol_builder_fail(b, ol_sweep(b->graph));
  for (r.stage = OL_STAGE_SIMPLIFY; r.stage <= last; r.stage++) {
    for (int round = 0; round < MAX_ROUNDS && run_round(&r); round++) {
      if (!b->status) ol_builder_fail(b, ol_sweep(b->graph));
    }
  }
}
