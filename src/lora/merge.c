#include "lora/merge.h"

#include "base/memory.h"
#include "graph/edit.h"
#include "graph/nodes.h"
#include "kernels/gemm.h"
#include "lora/attach.h"
#include "lora/convert.h"
#include "lora/untie.h"
#include "runtime/feeds.h"

/* It starts zeroed. */
typedef struct {
  ol_arena arena;
  const ol_model *model;
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_sites sites;
  OL_LIST(ol_fitted *) fitted;
  ol_changes changes;
  ol_draft draft;
} merger;

/* ---- Arithmetic ---- */

/* Adds the change to `sums`, which are laid out like its site's weight. */
static ol_status add_product(const merger *m, const ol_change *change, float *sums) {
  const ol_tensor *down = change->entry->down;
  const ol_tensor *up = change->entry->up;
  size_t rank = (size_t)down->type.dims[0];
  size_t outputs = (size_t)up->type.dims[0];
  size_t inputs = ol_type_span(&down->type, 1, down->type.rank);
  if (inputs == 0 || outputs == 0) return NULL;
  bool swaps = change->site->inputs_first;
  ol_gemm gemm = swaps ? (ol_gemm){inputs, outputs, rank, .a = {1, inputs}, .b = {1, rank}}
                       : (ol_gemm){outputs, inputs, rank, .a = {rank, 1}, .b = {inputs, 1}};
  gemm.c_stride = gemm.n;
  gemm.scale = change->scale;
  ol_gemm_plan(&gemm, m->kernels, ol_pool_threads(m->pool));

  ol_buffer *scratch;
  OL_TRY(ol_buffer_create(gemm.scratch_size, &scratch));
  ol_gemm_run(&gemm, (swaps ? down : up)->data, (swaps ? up : down)->data, sums,
              &(ol_epilogue){.addend = sums}, scratch->data, m->pool);
  ol_buffer_release(scratch);
  return NULL;
}

/* New float32 elements to add the changes to. Float64 weights are too fine for them, and are added
 * at the end instead. */
static ol_status start_sums(ol_tensor *weight, ol_tensor **sums) {
  ol_type type = weight->type;
  type.dtype = ORLOP_FLOAT32;
  if (weight->type.dtype == ORLOP_FLOAT64) return ol_tensor_from_data(&type, NULL, sums);
  return ol_copy_weight(weight, ORLOP_FLOAT32, sums);
}

static ol_status finish_sums(const ol_tensor *weight, ol_tensor *sums, ol_tensor **merged) {
  if (weight->type.dtype != ORLOP_FLOAT64)
    return ol_convert_weight(sums, weight->type.dtype, merged);
  OL_TRY(ol_tensor_from_data(&weight->type, weight->data, merged));
  double *elements = (*merged)->data;
  const float *delta = sums->data;
  size_t count = ol_type_count(&weight->type);
  for (size_t i = 0; i < count; i++) elements[i] += delta[i];
  return NULL;
}

/* Whether the site's weight can take the change. A pair mixes the channels of all groups. */
static bool fits_in_weight(const ol_change *change) {
  const ol_site *site = change->site;
  return site && site->is_plain && (change->whole || site->groups == 1);
}

/* The first change from `index` on that goes into the weight of `site`; past the last if none. */
static size_t next_at(const merger *m, const ol_site *site, size_t index) {
  const ol_change *changes = m->changes.items;
  while (index < m->changes.count &&
         (changes[index].site != site || !fits_in_weight(&changes[index])))
    index++;
  return index;
}

static ol_status compute_weight(const merger *m, const ol_site *site, ol_tensor *weight,
                                ol_tensor **merged) {
  const ol_change *changes = m->changes.items;
  for (size_t i = next_at(m, site, 0); i < m->changes.count; i = next_at(m, site, i + 1)) {
    if (changes[i].whole) weight = changes[i].whole;
  }
  ol_tensor *sums = NULL;
  ol_status status = start_sums(weight, &sums);
  for (size_t i = next_at(m, site, 0); i < m->changes.count; i = next_at(m, site, i + 1)) {
    if (!status && !changes[i].whole) status = add_product(m, &changes[i], sums->data);
  }
  if (!status) status = finish_sums(weight, sums, merged);
  ol_tensor_release(sums);
  ol_tensor_evict(weight);
  return status;
}

/* ---- Edits ---- */

static ol_status store(ol_draft *draft, ol_value *value, ol_tensor *tensor) {
  ol_graph *graph = draft->model->graph;
  draft->is_changed = true;
  if (value->producer) {
    ol_node *node = value->producer;
    *node = (ol_node){node->previous,   node->next,       node->name, "Constant", "",
                      .out = node->out, .output_count = 1};
    ol_attr attr = {.name = "value", .kind = OL_ATTR_TENSOR, .tensor = tensor};
    return ol_node_set_attrs(graph, node, OL_ATTRS(attr)) ? NULL : ol_out_of_memory();
  }
  if (!value->constant && !OL_PUSH(&graph->arena, graph->initializers, value))
    return ol_out_of_memory();
  ol_value_set_constant(value, tensor);
  return NULL;
}

/* A feed's input becomes a constant, whose shape may differ from that of its default. */
static ol_status merge_whole(merger *m, const ol_change *change) {
  ol_value *value = ol_draft_value(&m->draft, m->model, change->target);
  if (change->entry->kind == OL_FEED) {
    OL_TRY(ol_check_feed(m->model, value->name, change->whole, &(ol_given){0}));
    ol_value_forget_type(value);
    value->is_input = m->model->ir_version < OL_FIRST_IR_WITH_CONSTANTS;
  }
  return store(&m->draft, value, change->whole);
}

/* The first change of an entry serves them all, so a module that runs twice keeps one bias. */
static ol_status merge_bias(merger *m, const ol_change *change) {
  OL_LIST(const ol_site *) readers = {0};
  for (size_t i = 0; i < m->changes.count; i++) {
    const ol_change *other = &m->changes.items[i];
    if (other->entry != change->entry) continue;
    if (other < change) return NULL;
    if (!OL_PUSH(&m->arena, readers, other->bias_site)) return ol_out_of_memory();
  }
  ol_value *own;
  OL_TRY(ol_untie_bias(&m->draft, m->model, (ol_site_list){readers.items, readers.count},
                       change->entry->name, change->whole, &own));
  return store(&m->draft, own, change->whole);
}

/* Whether the sites will share a weight again, as when one module runs in several places. */
static bool end_alike(const merger *m, const ol_site *a, const ol_site *b) {
  if (a->weight != b->weight || a->inputs_first != b->inputs_first) return false;
  size_t i = next_at(m, a, 0);
  size_t j = next_at(m, b, 0);
  for (; OL_MAX(i, j) < m->changes.count; i = next_at(m, a, i + 1), j = next_at(m, b, j + 1)) {
    const ol_change *changes = m->changes.items;
    if (changes[i].entry != changes[j].entry || changes[i].scale != changes[j].scale) return false;
  }
  return i == j;
}

static ol_status merge_weight(merger *m, ol_site_list readers) {
  ol_value *own;
  OL_TRY(ol_untie_weight(&m->draft, m->model, readers, /*must_be_outermost=*/false, &own));
  ol_tensor *merged = NULL;
  ol_status status = compute_weight(m, readers.items[0], ol_stored_tensor(own), &merged);
  if (!status) status = store(&m->draft, own, merged);
  ol_tensor_release(merged);
  return status;
}

static ol_status merge_weights(merger *m) {
  const ol_site *sites = m->sites.items.items;
  size_t count = m->sites.items.count;
  bool *is_done = OL_NEW(&m->arena, bool, count);
  const ol_site **readers = OL_NEW(&m->arena, const ol_site *, count);
  if (!is_done || !readers) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    if (is_done[i] || next_at(m, &sites[i], 0) == m->changes.count) continue;
    size_t reader_count = 0;
    for (size_t j = i; j < count; j++) {
      if (j != i && !end_alike(m, &sites[i], &sites[j])) continue;
      is_done[j] = true;
      readers[reader_count++] = &sites[j];
    }
    OL_TRY(merge_weight(m, (ol_site_list){readers, reader_count}));
  }
  return NULL;
}

static ol_status make_branch(merger *m, const ol_change *change, ol_branch *branch) {
  *branch = (ol_branch){change->site, .down = change->entry->down, .up = change->entry->up};
  if (!ol_name_branch(&m->draft, change->entry->name, branch)) return ol_out_of_memory();
  return ol_tensor_from_data(&(ol_type){ORLOP_FLOAT32, 0}, &change->scale, &branch->scale);
}

static ol_status attach_the_rest(merger *m) {
  ol_branch *branches = OL_NEW(&m->arena, ol_branch, m->changes.count);
  if (!branches) return ol_out_of_memory();
  size_t count = 0;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < m->changes.count; i++) {
    const ol_change *change = &m->changes.items[i];
    if (!change->whole && !fits_in_weight(change))
      status = make_branch(m, change, &branches[count++]);
  }
  if (!status) status = ol_attach_to_draft(&m->draft, branches, count);
  for (size_t i = 0; i < count; i++) ol_tensor_release(branches[i].scale);
  return status;
}

static ol_status list_changes(merger *m, const ol_scaled_adapter *adapters, size_t count) {
  OL_TRY(ol_find_sites(m->model, &m->sites));
  for (size_t i = 0; i < count; i++) {
    OL_TRY(ol_check_scale(adapters[i]));
    if (!OL_PUSH(&m->arena, m->fitted, NULL)) return ol_out_of_memory();
    OL_TRY(ol_fit_adapter(adapters[i].adapter, &m->sites, &m->fitted.items[i]));
    OL_TRY(ol_add_changes(m->fitted.items[i], adapters[i].scale, &m->arena, &m->changes));
  }
  return ol_check_changes(&m->changes);
}

static ol_status apply_changes(merger *m) {
  OL_TRY(ol_choose_kernels(&m->kernels));
  OL_TRY(ol_pool_create(0, &m->pool));
  OL_TRY(ol_draft_init(&m->draft, m->model));
  for (size_t i = 0; i < m->changes.count; i++) {
    const ol_change *change = &m->changes.items[i];
    if (!change->site) OL_TRY(change->bias_site ? merge_bias(m, change) : merge_whole(m, change));
  }
  OL_TRY(merge_weights(m));
  OL_TRY(attach_the_rest(m));
  return ol_draft_finish(&m->draft);
}

ol_status ol_merge(const ol_model *model, const ol_scaled_adapter *adapters, size_t count,
                   ol_model **merged) {
  merger m = {0};
  ol_status status = ol_model_runnable(model, &m.model);
  if (!status) status = list_changes(&m, adapters, count);
  if (!status) status = apply_changes(&m);
  *merged = status ? NULL : ol_model_retain(m.draft.model);
  ol_draft_release(&m.draft);
  for (size_t i = 0; i < m.fitted.count; i++) ol_cached_release(m.fitted.items[i]);
  ol_arena_release(&m.sites.arena);
  ol_pool_release(m.pool);
  ol_arena_release(&m.arena);
  return status;
}
