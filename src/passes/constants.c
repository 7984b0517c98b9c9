#include "passes/constants.h"

#include "graph/evaluate.h"
#include "passes/fingerprint.h"
#include "passes/sweep.h"

typedef struct {
  ol_graph *graph;
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_constant_cache *cache;
  ol_arena scratch;
  bool *final; /* by value id: a run reads it */
} folder;

static bool is_constant_node(const ol_node *node) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) return node->out[i]->is_constant && !node->shape_only;
  }
  return false;
}

/* Packed layouts and roundings depend on the instruction set. */
static ol_hash cache_key(const folder *f, const ol_value *value) {
  ol_hash key = value->fingerprint;
  ol_hash_string(&key, f->kernels->name);
  return key;
}

static void take_from_cache(folder *f, ol_value *value) {
  if (!value->is_constant) return;
  f->final[value->id] = true;
  if (value->constant) return;
  value->constant = ol_constant_cache_find(f->cache, cache_key(f, value));
  if (value->constant) value->type = value->constant->type;
}

static void find_final_constants(folder *f) {
  for (const ol_node *node = f->graph->first; node; node = node->next) {
    ol_fingerprint_node(node);
    for (size_t i = 0; !is_constant_node(node) && i < node->input_count; i++) {
      bool read = node->shape_only ? ol_input_has(node, i, OL_SHAPES) : ol_reads(node, i);
      if (read) take_from_cache(f, node->in[i]);
    }
  }
  for (size_t i = 0; i < f->graph->outputs.count; i++)
    take_from_cache(f, f->graph->outputs.items[i]);
}

static void finish_reading(const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (!ol_reads(node, i) || --node->in[i]->uses) continue;
    ol_tensor_evict(node->in[i]->constant);
    ol_value_set_constant(node->in[i], NULL);
  }
}

static ol_status compute_node(folder *f, ol_node *node) {
  const ol_type **types = OL_NEW(&f->scratch, const ol_type *, node->input_count);
  ol_tensor **in = OL_NEW(&f->scratch, ol_tensor *, node->input_count + node->output_count);
  if (!types || !in) return ol_out_of_memory();
  ol_tensor **out = in + node->input_count;
  for (size_t i = 0; i < node->input_count; i++) {
    types[i] = node->in[i] ? &node->in[i]->type : NULL;
    in[i] = node->in[i] ? node->in[i]->constant : NULL;
  }

  ol_status status = ol_evaluate_node(node, types, in, f->kernels, f->pool, out);
  for (size_t i = 0; !status && i < node->output_count; i++) {
    ol_value *value = node->out[i];
    if (!value || value->constant) continue;
    if (f->final[value->id])
      status = ol_constant_cache_share(f->cache, cache_key(f, value), &out[i]);
    ol_value_set_constant(value, out[i]);
  }
  ol_tensors_release(out, node->output_count);
  if (!status) finish_reading(node);
  return status;
}

static ol_status align(folder *f, ol_value *value) {
  if (!value->constant || ol_dtype_aligned(value->type.dtype, value->constant->data)) return NULL;
  ol_fingerprint_leaf(value);
  ol_hash key = value->fingerprint;
  ol_hash_string(&key, "aligned");
  ol_tensor *copy = ol_constant_cache_find(f->cache, key);
  ol_status status = copy ? NULL : ol_tensor_aligned(value->constant, &copy);
  if (!status) status = ol_constant_cache_share(f->cache, key, &copy);
  if (!status) {
    ol_tensor_evict(value->constant);
    ol_value_set_constant(value, copy);
  }
  ol_tensor_release(copy);
  return status;
}

static ol_status compute_all(folder *f) {
  find_final_constants(f);
  OL_TRY(ol_sweep(f->graph));
  for (ol_node *node = f->graph->first; node; node = node->next) {
    if (is_constant_node(node)) OL_TRY(compute_node(f, node));
  }
  OL_TRY(ol_sweep(f->graph));

  for (const ol_node *node = f->graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      bool needs_alignment = ol_reads(node, i) && !ol_input_has(node, i, OL_UNALIGNED_OK);
      if (needs_alignment && node->in[i]->uses) OL_TRY(align(f, node->in[i]));
    }
  }
  return NULL;
}

ol_status ol_compute_constants(ol_graph *graph, const ol_kernels *kernels, ol_pool *pool,
                               ol_constant_cache *cache) {
  folder f = {graph, kernels, pool, cache};
  f.final = OL_NEW(&f.scratch, bool, graph->values.count);
  ol_status status = f.final ? ol_sweep(graph) : ol_out_of_memory();
  if (!status) status = compute_all(&f);
  ol_arena_release(&f.scratch);
  return status;
}
