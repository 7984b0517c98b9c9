#include "graph/evaluate.h"

#include "base/memory.h"

#define MOST_QUICK_MULTIPLICATIONS 65536

static bool can_infer(const ol_node *node, const ol_type *const *in, const void *const *values) {
  bool partial = node->op->flags & OL_PARTIAL_SHAPES;
  for (size_t i = 0; i < node->input_count; i++) {
    if (!in[i]) continue;
    if (in[i]->rank < 0) return false;
    if (partial) continue;
    if (!ol_type_concrete(in[i]) || (ol_input_has(node, i, OL_SHAPES) && !values[i])) return false;
  }
  return true;
}

ol_status ol_infer_node(const ol_node *node, const ol_type *const *in, const void *const *values,
                        ol_type *out) {
  const ol_op *op = node->op;
  for (size_t i = 0; i < node->output_count; i++) {
    out[i].dtype = node->input_count && in[0] ? in[0]->dtype : ORLOP_UNDEFINED;
    out[i].rank = OL_UNKNOWN;
  }
  ol_infer context = {node->params, node->input_count, node->output_count, in, values, out, node};
  ol_status status = op->types ? op->types(&context) : NULL;
  if (!status && op->infer && can_infer(node, in, values)) status = op->infer(&context);
  for (size_t i = 0; !status && i < node->output_count; i++) status = ol_type_check_size(&out[i]);
  return ol_blame(status, node->origin);
}

ol_status ol_bind_node(const ol_node *node, ol_bind *bind) {
  bool has_work = false;
  for (size_t i = 0; i < node->output_count; i++) {
    has_work = has_work || (node->out[i] && ol_type_count(&bind->out[i]) > 0);
  }
  if (!has_work) return NULL;

  bind->node = node;
  bind->params = node->params;
  bind->input_count = node->input_count;
  bind->output_count = node->output_count;
  bind->run = node->op->run;
  bind->args = ol_arena_alloc(bind->arena, 1, node->op->args_size);
  if (!bind->args) return ol_out_of_memory();
  OL_TRY(ol_blame(node->op->bind(bind), node->origin));
  if (bind->aliases) bind->run = NULL;
  return NULL;
}

typedef struct {
  const ol_node *node;
  ol_arena arena;
  ol_tensor **aligned;
  const void **in_data;
  void **out_data;
  ol_type *out_types;
} evaluation;

static ol_status gather_inputs(evaluation *e, ol_tensor *const *in) {
  for (size_t i = 0; i < e->node->input_count; i++) {
    if (!ol_reads(e->node, i)) continue;
    if (ol_input_has(e->node, i, OL_UNALIGNED_OK)) {
      e->aligned[i] = ol_tensor_retain(in[i]);
    } else {
      OL_TRY(ol_tensor_aligned(in[i], &e->aligned[i]));
    }
    e->in_data[i] = e->aligned[i]->data;
  }
  return NULL;
}

static ol_status run_bound(evaluation *e, const ol_bind *bind, ol_pool *pool, ol_tensor **out) {
  if (bind->aliases) {
    OL_TRY(ol_tensor_view(&e->out_types[0], e->aligned[0]->buffer, e->in_data[0], &out[0]));
    out[0]->read_only = true; /* the elements are another tensor's, which may be a caller's */
    return NULL;
  }
  for (size_t i = 0; i < e->node->output_count; i++) {
    if (!e->node->out[i]) continue;
    OL_TRY(ol_tensor_create(&e->out_types[i], &out[i]));
    e->out_data[i] = out[i]->data;
  }
  if (!bind->run) return NULL;

  void *scratch = ol_alloc_aligned(bind->scratch_size);
  if (!scratch) return ol_out_of_memory();
  ol_run run = {bind->args, e->in_data, e->out_data, scratch, pool, /*seed=*/0};
  ol_status status = bind->run(&run);
  ol_free_aligned(scratch, bind->scratch_size);
  for (size_t i = 0; !status && i < e->node->output_count; i++) {
    if (!out[i] || out[i]->type.dtype != ORLOP_STRING) continue;
    ol_tensor *pointing_into_inputs = out[i];
    status = ol_tensor_from_data(&e->out_types[i], e->out_data[i], &out[i]);
    ol_tensor_release(pointing_into_inputs);
  }
  return ol_blame(status, e->node->origin);
}

/* `is_quick` is NULL to do any amount of work. */
static ol_status evaluate(const ol_node *node, const ol_type *const *types, ol_tensor *const *in,
                          const ol_kernels *kernels, ol_pool *pool, ol_tensor **out,
                          bool *is_quick) {
  for (size_t i = 0; i < node->output_count; i++) out[i] = NULL;
  evaluation e = {.node = node};
  e.aligned = OL_NEW(&e.arena, ol_tensor *, node->input_count);
  e.in_data = OL_NEW(&e.arena, const void *, node->input_count);
  e.out_data = OL_NEW(&e.arena, void *, node->output_count);
  e.out_types = OL_NEW(&e.arena, ol_type, node->output_count);
  if (!e.aligned || !e.in_data || !e.out_data || !e.out_types) {
    ol_arena_release(&e.arena);
    return ol_out_of_memory();
  }
  ol_bind bind = {.in = types,
                  .values = e.in_data,
                  .out = e.out_types,
                  .kernels = kernels,
                  .threads = ol_pool_threads(pool),
                  .arena = &e.arena};

  ol_status status = gather_inputs(&e, in);
  if (!status) status = ol_infer_node(node, types, e.in_data, e.out_types);
  if (!status) status = ol_bind_node(node, &bind);
  if (is_quick) *is_quick = bind.multiplications <= MOST_QUICK_MULTIPLICATIONS;
  if (!status && (!is_quick || *is_quick)) status = run_bound(&e, &bind, pool, out);
  if (status) ol_tensors_release(out, node->output_count);
  ol_tensors_release(e.aligned, node->input_count);
  ol_arena_release(&e.arena);
  return status;
}

ol_status ol_evaluate_node(const ol_node *node, const ol_type *const *types, ol_tensor *const *in,
                           const ol_kernels *kernels, ol_pool *pool, ol_tensor **out) {
  return evaluate(node, types, in, kernels, pool, out, /*is_quick=*/NULL);
}

ol_status ol_evaluate_if_quick(const ol_node *node, const ol_type *const *types,
                               ol_tensor *const *in, const ol_kernels *kernels, ol_tensor **out,
                               bool *is_done) {
  *is_done = false;
  return evaluate(node, types, in, kernels, /*pool=*/NULL, out, is_done);
}
