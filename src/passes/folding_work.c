#include "passes/folding_work.h"

#include "graph/evaluate.h"
#include "ops/ops.h"

/* Each limit has a part for any model, and a part for each byte of its weights. */
#define MOST_BYTES 0x1p36
#define BYTES_PER_WEIGHT_BYTE 256
#define MOST_MULTIPLICATIONS 0x1p38
#define MULTIPLICATIONS_PER_WEIGHT_BYTE 4096

ol_folding_work ol_begin_folding_work(const ol_graph *graph) {
  ol_folding_work work = {0};
  for (size_t i = 0; i < graph->values.count; i++) {
    const ol_value *value = graph->values.items[i];
    if (value->constant && value->uses) work.weight_bytes += ol_type_size(&value->type);
  }
  return work;
}

bool ol_can_weigh(const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->in[i] && !ol_type_concrete(&node->in[i]->type)) return false;
    if (ol_input_has(node, i, OL_SHAPES) && !node->in[i]->constant) return false;
  }
  return true;
}

static void add_bound_work(ol_folding_work *work, const ol_node *node, const ol_bind *bind) {
  bool reads_only_what_it_gives = node->op == &ol_op_slice || node->op == &ol_op_gather;
  for (size_t i = 0; !reads_only_what_it_gives && i < node->input_count; i++) {
    if (ol_reads(node, i)) work->bytes += (double)ol_type_size(bind->in[i]);
  }
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) work->bytes += (double)ol_type_size(&bind->out[i]);
  }
  work->multiplications += bind->multiplications;
}

/* `shapes` gets references to the inputs that decide shapes. */
static ol_status weigh(ol_folding_work *work, const ol_node *node, const ol_kernels *kernels,
                       ol_tensor **shapes, ol_arena *scratch) {
  const ol_type **types = OL_NEW(scratch, const ol_type *, node->input_count);
  const void **values = OL_NEW(scratch, const void *, node->input_count);
  ol_type *out = OL_NEW(scratch, ol_type, node->output_count);
  if (!types || !values || !out) return ol_out_of_memory();
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->in[i]) types[i] = &node->in[i]->type;
    if (!ol_input_has(node, i, OL_SHAPES)) continue;
    OL_TRY(ol_tensor_aligned(node->in[i]->constant, &shapes[i]));
    values[i] = shapes[i]->data;
  }
  ol_bind bind = {.in = types,
                  .values = values,
                  .out = out,
                  .kernels = kernels,
                  .threads = 1,
                  .arena = scratch};
  OL_TRY(ol_infer_node(node, types, values, out));
  OL_TRY(ol_bind_node(node, &bind));
  if (bind.run) add_bound_work(work, node, &bind);
  return NULL;
}

static ol_status check_limits(const ol_folding_work *work) {
  double weight_bytes = (double)work->weight_bytes;
  double most = MOST_BYTES + BYTES_PER_WEIGHT_BYTE * weight_bytes;
  if (work->bytes > most) {
    return ol_error(
        ORLOP_OUT_OF_MEMORY,
        "computing the model's constants takes %.0f bytes or more, but the limit is %.0f",
        work->bytes, most);
  }
  most = MOST_MULTIPLICATIONS + MULTIPLICATIONS_PER_WEIGHT_BYTE * weight_bytes;
  if (work->multiplications <= most) return NULL;
  return ol_error(ORLOP_UNSUPPORTED,
                  "computing the model's constants takes %.0f multiplications or more, but the "
                  "limit is %.0f",
                  work->multiplications, most);
}

ol_status ol_add_folding_work(ol_folding_work *work, const ol_node *node,
                              const ol_kernels *kernels) {
  ol_arena scratch = {0};
  ol_tensor **shapes = OL_NEW(&scratch, ol_tensor *, node->input_count);
  ol_status status = shapes ? weigh(work, node, kernels, shapes, &scratch) : ol_out_of_memory();
  if (shapes) ol_tensors_release(shapes, node->input_count);
  ol_arena_release(&scratch);
  return status ? status : ol_blame(check_limits(work), node->origin);
}
