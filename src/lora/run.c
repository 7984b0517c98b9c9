#include "lora/run.h"

#include "base/memory.h"
#include "lora/attach.h"
#include "lora/untie.h"

static void charge(const ol_session *session, ol_cached *entry, size_t bytes) {
  ol_cached_charge(entry, &session->engine.account->program_bytes, bytes);
}

/* ---- The model's sites, found once ---- */

typedef struct {
  ol_cached cached;
  ol_sites sites;
} kept_sites;

static void destroy_sites(ol_cached *cached) {
  ol_arena_release(&((kept_sites *)cached)->sites.arena);
  ol_free(cached);
}

static ol_status find_sites(ol_session *session, const ol_sites **sites) {
  ol_cached *kept = atomic_load(&session->sites);
  if (!kept) {
    kept_sites *made = ol_alloc(1, sizeof *made);
    if (!made) return ol_out_of_memory();
    made->cached = (ol_cached){.references = 1, .destroy = destroy_sites};
    ol_status status = ol_find_sites(session->engine.model, &made->sites);
    charge(session, &made->cached, made->sites.arena.total);
    if (!status && atomic_compare_exchange_strong(&session->sites, &kept, &made->cached)) {
      kept = &made->cached;
    } else {
      ol_cached_release(made);
    }
    if (status) return status;
  }
  *sites = &((const kept_sites *)kept)->sites;
  return NULL;
}

/* The adapter's own tensors are the caller's to count. */
static size_t fitted_size(const ol_fitted *fitted) {
  size_t bytes = fitted->arena.total;
  for (size_t i = 0; i < fitted->changes.count; i++) {
    const ol_change *change = &fitted->changes.items[i];
    if (change->whole && change->whole->data != change->entry->value->data)
      bytes += ol_type_size(&change->whole->type);
  }
  return bytes;
}

static ol_status find_fitted(ol_session *session, const ol_sites *sites, const ol_adapter *adapter,
                             ol_fitted **fitted) {
  ol_hash key = {adapter->serial};
  *fitted = ol_cache_find(&session->fitted_adapters, key);
  if (*fitted) return NULL;
  OL_TRY(ol_fit_adapter(adapter, sites, fitted));
  if (session->engine.device) OL_TRY(ol_keep_on_device(*fitted, session->engine.device));
  charge(session, &(*fitted)->cached, fitted_size(*fitted));
  ol_cache_add(&session->fitted_adapters, key, &(*fitted)->cached);
  return NULL;
}

/* ---- Copies of the model ---- */

/* The values that one change is fed to. */
typedef struct {
  const ol_value *down, *up, *scale, *whole;
} ports;

typedef struct {
  ol_cached cached;
  ol_model *model;
  ol_cache stages;
  ports *ports; /* for each change */
} adapted_model;

static void destroy_adapted(ol_cached *cached) {
  adapted_model *adapted = (adapted_model *)cached;
  ol_cache_clear(&adapted->stages);
  ol_model_release(adapted->model);
  ol_free(adapted->ports);
  ol_free(adapted);
}

static ol_status find_whole_port(ol_draft *draft, const ol_model *model, const ol_change *change,
                                 const ol_value **port) {
  ol_value *own;
  if (change->site) {
    ol_site_list reader = {&change->site, 1};
    OL_TRY(ol_untie_weight(draft, model, reader, /*must_be_outermost=*/true, &own));
  } else if (change->bias_site) {
    ol_site_list reader = {&change->bias_site, 1};
    OL_TRY(ol_untie_bias(draft, model, reader, change->entry->name, change->whole, &own));
  } else {
    own = ol_draft_value(draft, model, change->target);
  }
  *port = own;
  if (ol_graph_find(draft->model->graph, own->name) == own) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "'%s' lies in a subgraph, so only a merge can replace it",
                  own->name);
}

static ol_status add_ports(ol_draft *draft, const ol_model *model, const ol_changes *changes,
                           ports *all) {
  ol_branch *branches = OL_NEW(&draft->arena, ol_branch, changes->count);
  if (!branches) return ol_out_of_memory();
  ol_branch *branch = branches;
  for (size_t i = 0; i < changes->count; i++) {
    const ol_change *change = &changes->items[i];
    if (change->whole) {
      OL_TRY(find_whole_port(draft, model, change, &all[i].whole));
      continue;
    }
    *branch = (ol_branch){change->site};
    if (!ol_name_branch(draft, "orlop.adapter", branch++)) return ol_out_of_memory();
  }
  OL_TRY(ol_attach_to_draft(draft, branches, (size_t)(branch - branches)));

  const ol_graph *graph = draft->model->graph;
  for (size_t i = 0; i < changes->count; i++) {
    if (changes->items[i].whole) continue;
    all[i].down = ol_graph_find(graph, branches->down_name);
    all[i].up = ol_graph_find(graph, branches->up_name);
    all[i].scale = ol_graph_find(graph, branches->scale_name);
    branches++;
  }
  return ol_draft_finish(draft);
}

static ol_status make_adapted(const ol_model *model, const ol_changes *changes,
                              adapted_model *adapted) {
  OL_TRY(ol_check_changes(changes));
  adapted->ports = ol_alloc(changes->count, sizeof(ports));
  if (!adapted->ports) return ol_out_of_memory();
  ol_draft draft;
  ol_status status = ol_draft_init(&draft, model);
  if (!status) status = add_ports(&draft, model, changes, adapted->ports);
  adapted->model = ol_model_retain(draft.model);
  ol_draft_release(&draft);
  return status;
}

static ol_status find_adapted(ol_session *session, const ol_changes *changes,
                              adapted_model **adapted) {
  ol_hash key = {0};
  for (size_t i = 0; i < changes->count; i++) {
    ol_hash_word(&key, (uintptr_t)changes->items[i].site);
    ol_hash_word(&key, (uintptr_t)changes->items[i].target);
    ol_hash_word(&key, (uintptr_t)changes->items[i].bias_site);
  }
  *adapted = ol_cache_find(&session->adapted_models, key);
  if (*adapted) return NULL;

  *adapted = ol_alloc(1, sizeof **adapted);
  if (!*adapted) return ol_out_of_memory();
  (*adapted)->cached = (ol_cached){.references = 1, .destroy = destroy_adapted};
  OL_TRY(make_adapted(session->engine.model, changes, *adapted));
  charge(session, &(*adapted)->cached, (*adapted)->model->graph->arena.total);
  ol_cache_add(&session->adapted_models, key, &(*adapted)->cached);
  return NULL;
}

/* ---- A run ---- */

/* What a run holds. It starts zeroed. */
typedef struct {
  ol_arena arena;
  OL_LIST(ol_fitted *) fitted;
  ol_changes changes;
  adapted_model *adapted;
  ol_tensor **scales; /* for each change */
} adapted_run;

static void release_run(adapted_run *run) {
  if (run->scales) ol_tensors_release(run->scales, run->changes.count);
  ol_cached_release(run->adapted);
  for (size_t i = 0; i < run->fitted.count; i++) ol_cached_release(run->fitted.items[i]);
  ol_arena_release(&run->arena);
}

static ol_status prepare(ol_session *session, const orlop_run_options *options, adapted_run *run) {
  const ol_sites *sites;
  OL_TRY(find_sites(session, &sites));
  for (size_t i = 0; i < options->adapters.count; i++) {
    ol_scaled_adapter scaled = options->adapters.items[i];
    if (!OL_PUSH(&run->arena, run->fitted, NULL)) return ol_out_of_memory();
    OL_TRY(find_fitted(session, sites, scaled.adapter, &run->fitted.items[i]));
    OL_TRY(ol_add_changes(run->fitted.items[i], scaled.scale, &run->arena, &run->changes));
  }
  run->scales = OL_NEW(&run->arena, ol_tensor *, run->changes.count);
  return run->scales ? find_adapted(session, &run->changes, &run->adapted) : ol_out_of_memory();
}

static void give(ol_request *request, const ol_value *port, ol_tensor *tensor, ol_type type) {
  request->given[request->given_count++] = (ol_given){port, tensor, type};
}

static ol_status give_change(adapted_run *run, size_t index, ol_request *request) {
  const ol_change *change = &run->changes.items[index];
  const ports *to = &run->adapted->ports[index];
  if (change->entry->kind == OL_FEED) {
    return ol_check_feed(run->adapted->model, to->whole->name, change->whole,
                         &request->given[request->given_count++]);
  }
  if (change->whole) {
    give(request, to->whole, change->whole, change->whole->type);
    return NULL;
  }
  OL_TRY(ol_tensor_from_data(&to->scale->type, &change->scale, &run->scales[index]));
  give(request, to->down, change->entry->down, to->down->type);
  give(request, to->up, change->entry->up, to->up->type);
  give(request, to->scale, run->scales[index], to->scale->type);
  return NULL;
}

static ol_status make_request(adapted_run *run, ol_feeds feeds, const char *const *names,
                              size_t count, ol_request *request) {
  const size_t most_ports = 3;
  const ol_model *model = run->adapted->model;
  OL_TRY(ol_request_for_feeds(model, feeds, most_ports * run->changes.count, &run->arena, request));
  for (size_t i = 0; i < run->changes.count; i++) OL_TRY(give_change(run, i, request));
  return ol_find_results(model, names, count, &run->arena, &request->wanted);
}

ol_status ol_run_adapted(ol_session *session, const orlop_run_options *options, ol_feeds feeds,
                         const char *const *result_names, ol_tensor **results,
                         size_t result_count) {
  ol_stop stop = ol_stop_for_run(options);
  adapted_run run = {0};
  ol_request request;
  ol_status status = prepare(session, options, &run);
  if (!status) status = make_request(&run, feeds, result_names, result_count, &request);
  if (!status) status = ol_session_answer(session, stop, &run.adapted->stages, &request, results);
  release_run(&run);
  return status;
}
