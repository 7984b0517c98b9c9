#include "train/lora/lora.h"

#include <string.h>

#include "lora/attach.h"
#include "lora/untie.h"
#include "ops/common.h"

bool ol_in_same_module(const char *a, const char *b) {
  const char *dot = strrchr(a, '.');
  return dot && strncmp(a, b, (size_t)(dot - a) + 1) == 0 && !strchr(b + (dot - a) + 1, '.');
}

/* ---- What trains beside the pairs ---- */

typedef struct {
  ol_lora *lora;
  ol_arena scratch;
  OL_LIST(const char *) aliased; /* the weights that a pattern matches by their modules' names */
  bool *trains_whole;            /* by site */
} chooser;

/* Exporters rename weights, so a pattern may also match the name that PyTorch has. */
static ol_status match_parameter(chooser *c, const char *pattern, const ol_site *site,
                                 const ol_value *value, const char *ending, bool *is_aliased) {
  if (!value || (value == site->weight && !site->is_plain)) return NULL;
  const char *alias = site->module ? ol_arena_concat(&c->scratch, site->module, ending) : "";
  if (!alias) return ol_out_of_memory();
  if (*alias && ol_glob_matches(pattern, alias)) {
    if (!OL_PUSH(&c->scratch, c->aliased, value->name)) return ol_out_of_memory();
    *is_aliased = true;
  } else if (!ol_glob_matches(pattern, value->name)) {
    return NULL;
  }
  const ol_sites *sites = &c->lora->sites;
  for (size_t i = 0; i < sites->items.count; i++)
    c->trains_whole[i] |= sites->items.items[i].weight == value;
  return NULL;
}

static ol_status match_trainable(chooser *c, const ol_patterns *patterns) {
  ol_lora *lora = c->lora;
  c->trains_whole = OL_NEW(&c->scratch, bool, lora->sites.items.count);
  if (!c->trains_whole) return ol_out_of_memory();
  for (size_t p = 0; p < patterns->count; p++) {
    const char *pattern = patterns->items[p];
    bool is_aliased = false;
    for (size_t i = 0; i < lora->sites.items.count; i++) {
      const ol_site *site = &lora->sites.items.items[i];
      OL_TRY(match_parameter(c, pattern, site, site->weight, ".weight", &is_aliased));
      OL_TRY(match_parameter(c, pattern, site, site->bias, ".bias", &is_aliased));
    }
    if (!is_aliased && !OL_PUSH(&lora->arena, lora->required, pattern)) return ol_out_of_memory();
  }
  return NULL;
}

/* ---- The adapted model ---- */

/* A model that was exported with pairs attached may have these names already. */
static const char *unused_name(ol_lora *lora, ol_draft *draft, const char *module,
                               const char *ending) {
  const char *name = ol_arena_concat(&lora->arena, module, ending);
  if (!name || !ol_map_get(&draft->names, name)) return name;
  name = ol_draft_fresh_name(draft, name);
  return name ? ol_arena_string(&lora->arena, name) : NULL;
}

static ol_status hold_pair(ol_lora *lora, ol_draft *draft, const ol_change *change,
                           ol_lora_holder *holder) {
  const ol_adapter_entry *entry = change->entry;
  holder->down = unused_name(lora, draft, entry->name, OL_LORA_DOWN(entry->is_embedding));
  holder->up = unused_name(lora, draft, entry->name, OL_LORA_UP(entry->is_embedding));
  holder->scale = unused_name(lora, draft, entry->name, OL_LORA_SCALE);
  if (!holder->down || !holder->up || !holder->scale) return ol_out_of_memory();
  if (ol_graph_find(draft->model->graph, holder->scale))
    return OL_BAD_INPUT("the adapter has two pairs that are called '%s'", entry->name);
  ol_tensor *scale;
  OL_TRY(ol_tensor_from_data(&(ol_type){ORLOP_FLOAT32}, &change->scale, &scale));
  bool added = ol_draft_add_initializer(draft, holder->down, entry->down) &&
               ol_draft_add_initializer(draft, holder->up, entry->up) &&
               ol_draft_add_initializer(draft, holder->scale, scale);
  ol_tensor_release(scale);
  return added ? NULL : ol_out_of_memory();
}

/* As in PEFT, a module that is saved whole no longer shares its parameters with others. */
static ol_status find_own_value(const ol_lora *lora, ol_draft *draft, const ol_change *change,
                                ol_value **own) {
  const ol_model *model = lora->sites.model;
  if (!change->site && !change->bias_site) {
    *own = ol_draft_value(draft, model, change->target);
    return NULL;
  }
  const ol_changes *changes = &lora->fitted->changes;
  OL_LIST(const ol_site *) readers = {0};
  for (size_t i = 0; i < changes->count; i++) {
    const ol_change *other = &changes->items[i];
    if (other->entry != change->entry) continue;
    if (other->target != change->target) {
      return ol_error(ORLOP_UNSUPPORTED, "'%s' cannot be trained, since the model has it twice",
                      change->entry->key);
    }
    const ol_site *reader = other->site ? other->site : other->bias_site;
    if (!OL_PUSH(&draft->arena, readers, reader)) return ol_out_of_memory();
  }
  ol_site_list list = {readers.items, readers.count};
  if (change->site) return ol_untie_weight(draft, model, list, /*must_be_outermost=*/true, own);
  return ol_untie_bias(draft, model, list, change->entry->name, change->whole, own);
}

static ol_status hold_replacement(ol_lora *lora, ol_draft *draft, const ol_change *change,
                                  ol_lora_holder *holder) {
  ol_value *own;
  OL_TRY(find_own_value(lora, draft, change, &own));
  if (own->producer) {
    ol_draft_undefine(draft, draft->model->graph, own);
    if (!ol_draft_add_initializer(draft, own->name, change->whole)) return ol_out_of_memory();
  }
  ol_value_set_constant(own, change->whole);
  holder->value = own->name;
  holder->is_transposed = change->site && ol_stores_transpose(lora->start, change->site);
  return NULL;
}

static ol_status edit(ol_lora *lora, float dropout, ol_draft *draft) {
  OL_LIST(ol_branch) branches = {0};
  for (size_t i = 0; i < lora->fitted->changes.count; i++) {
    const ol_change *change = &lora->fitted->changes.items[i];
    ol_lora_holder *holder = &lora->holders[change->entry - lora->start->entries.items];
    if (change->entry->kind == OL_FEED) {
      return ol_error(ORLOP_UNSUPPORTED, "the adapter cannot be trained: '%s' feeds an input",
                      change->entry->key);
    }
    if (change->entry->kind == OL_REPLACEMENT) {
      if (!holder->value) OL_TRY(hold_replacement(lora, draft, change, holder));
      continue;
    }
    if (!holder->down) OL_TRY(hold_pair(lora, draft, change, holder));
    ol_branch branch = {change->site, holder->down, holder->up, holder->scale, .dropout = dropout};
    if (!OL_PUSH(&draft->arena, branches, branch)) return ol_out_of_memory();
  }
  OL_TRY(ol_attach_to_draft(draft, branches.items, branches.count));
  return ol_draft_finish(draft);
}

static ol_status adapt(ol_lora *lora, float dropout) {
  OL_TRY(ol_fit_adapter(lora->start, &lora->sites, &lora->fitted));
  lora->holders = OL_NEW(&lora->arena, ol_lora_holder, lora->start->entries.count);
  if (!lora->holders) return ol_out_of_memory();
  ol_draft draft;
  ol_status status = ol_draft_init(&draft, lora->sites.model);
  if (!status) status = edit(lora, dropout, &draft);
  if (!status) lora->adapted = ol_model_retain(draft.model);
  ol_draft_release(&draft);
  return status;
}

static void decide(ol_lora *lora, const char *name, ol_verdict verdict) {
  const ol_value *value = name ? ol_graph_find(lora->adapted->graph, name) : NULL;
  if (value) lora->verdicts[value->id] = verdict;
}

static ol_status reach_verdicts(const chooser *c) {
  ol_lora *lora = c->lora;
  lora->verdicts = OL_NEW(&lora->arena, ol_verdict, lora->adapted->graph->values.count);
  if (!lora->verdicts) return ol_out_of_memory();
  for (size_t i = 0; i < c->aliased.count; i++) decide(lora, c->aliased.items[i], OL_TRAINS);
  for (size_t i = 0; i < lora->start->entries.count; i++) {
    const ol_lora_holder *holder = &lora->holders[i];
    decide(lora, holder->down, OL_TRAINS);
    decide(lora, holder->up, OL_TRAINS);
    decide(lora, holder->value, OL_TRAINS);
    decide(lora, holder->scale, OL_NEVER_TRAINS);
  }
  return NULL;
}

ol_status ol_lora_init(ol_lora *lora, const ol_model *base, const orlop_trainer_options *options) {
  if (options->adapter && options->lora_targets.count)
    return OL_BAD_INPUT("there are both LoRA targets and an adapter to go on with; give one");
  lora->base = ol_model_retain(base);
  const ol_model *runnable;
  OL_TRY(ol_model_runnable(base, &runnable));
  OL_TRY(ol_find_sites(runnable, &lora->sites));

  chooser c = {lora};
  ol_adapter *start = ol_adapter_retain(options->adapter);
  ol_status status = match_trainable(&c, &options->trainable);
  if (!status && !start) status = ol_new_adapter(&lora->sites, options, c.trains_whole, &start);
  lora->start = start;
  if (!status) status = adapt(lora, options->lora_dropout);
  if (!status) status = reach_verdicts(&c);
  ol_arena_release(&c.scratch);
  return status;
}

void ol_lora_release(ol_lora *lora) {
  ol_model_release(lora->adapted);
  ol_cached_release(lora->fitted);
  ol_adapter_release(lora->start);
  ol_arena_release(&lora->sites.arena);
  ol_model_release(lora->base);
  ol_arena_release(&lora->arena);
}

void ol_lora_narrow_statistics(const ol_lora *lora, ol_selection *selection) {
  ol_value_list *statistics = &selection->statistics;
  size_t kept = 0;
  for (size_t i = 0; i < statistics->count; i++) {
    ol_value *statistic = statistics->items[i];
    bool is_saved = lora->verdicts[statistic->id] == OL_TRAINS;
    for (size_t p = 0; !is_saved && p < selection->parameters.count; p++)
      is_saved = ol_in_same_module(statistic->name, selection->parameters.items[p]->name);
    if (is_saved) statistics->items[kept++] = statistic;
  }
  statistics->count = kept;
}

void ol_lora_set_distributions(const ol_lora *lora, ol_distribution *distributions) {
  for (size_t i = 0; lora->base && i < lora->start->entries.count; i++) {
    const ol_adapter_entry *entry = &lora->start->entries.items[i];
    if (entry->kind != OL_LOW_RANK) continue;
    const ol_graph *graph = lora->adapted->graph;
    const ol_lora_holder *holder = &lora->holders[i];
    distributions[ol_graph_find(graph, holder->down)->id] = ol_lora_distribution(entry, false);
    distributions[ol_graph_find(graph, holder->up)->id] = ol_lora_distribution(entry, true);
  }
}
