#include "passes/constants.h"

#include "graph/evaluate.h"
#include "passes/fingerprint.h"
#include "passes/folding_work.h"
#include "passes/streaming.h"
#include "passes/sweep.h"
#include "tensor/meter.h"

/* The forms that a weight passes through lie outside the memory limit. Two are held at once, and
 * each may be float32 made from 2-bit codes. */
#define GROWTH_OF_WEIGHTS 32

typedef struct {
  ol_graph *graph;
  const ol_folding *folding;
  ol_arena scratch;
  size_t promised; /* bytes of the budget, to values that have yet to be computed */
  ol_folding_work work;

  /* By id. Of the constants that a run reads, each is either kept or streamed. */
  bool *kept, *streamed;
  bool *is_copy;    /* it has memory of its own, unlike a weight or a view of one */
  bool *is_weighed; /* of a node's first output */
} folder;

/* Packed layouts and roundings depend on the instruction set. */
static ol_hash cache_key(const folder *f, const ol_value *value) {
  ol_hash key = value->fingerprint;
  ol_hash_string(&key, f->folding->kernels->name);
  return key;
}

static size_t room_left(const folder *f) {
  size_t spent = atomic_load(&f->folding->holder->bytes) + f->promised;
  return spent < f->folding->budget ? f->folding->budget - spent : 0;
}

/* Gives the value the tensor, and the program the hold. */
static ol_status adopt(folder *f, ol_value *value, ol_hold *hold) {
  if (!OL_PUSH(&f->graph->arena, *f->folding->holds, hold)) {
    ol_hold_release(hold);
    return ol_out_of_memory();
  }
  ol_value_set_constant(value, ol_hold_tensor(hold));
  return NULL;
}

static ol_status share(folder *f, ol_value *value, ol_hash key, ol_tensor *tensor, bool is_copy) {
  size_t bytes = is_copy ? ol_type_size(&tensor->type) : 0;
  ol_hold *hold;
  OL_TRY(ol_constant_share(f->folding->holder, key, tensor, bytes, &hold));
  return adopt(f, value, hold);
}

static ol_status keep_or_stream(folder *f, ol_value *value) {
  if (!value->is_constant || value->constant) return NULL;
  if (f->kept[value->id] || f->streamed[value->id]) return NULL;
  ol_hold *hold;
  size_t room = room_left(f);
  OL_TRY(ol_constant_find(f->folding->holder, cache_key(f, value), room, &hold));
  if (hold) {
    f->kept[value->id] = f->is_copy[value->id] = true;
    return adopt(f, value, hold);
  }
  size_t size = ol_type_concrete(&value->type) ? ol_type_size(&value->type) : 0;
  if (size > room && ol_can_stream(value)) {
    f->streamed[value->id] = true;
  } else {
    f->kept[value->id] = true;
    f->promised += OL_MIN(size, room);
  }
  return NULL;
}

static ol_status spend_budget(folder *f) {
  for (const ol_node *node = f->graph->first; node; node = node->next) {
    ol_fingerprint_node(node);
    for (size_t i = 0; !ol_is_constant_node(node) && i < node->input_count; i++) {
      if (ol_needs_elements(node, i)) OL_TRY(keep_or_stream(f, node->in[i]));
    }
  }
  for (size_t i = 0; i < f->graph->outputs.count; i++)
    OL_TRY(keep_or_stream(f, f->graph->outputs.items[i]));
  return ol_stream_constants(f->graph, f->streamed, f->kept);
}

static void finish_reading(const ol_node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    ol_value *input = node->in[i];
    if (!input || !ol_reads(node, i) || --input->uses) continue;
    ol_tensor_evict(input->constant);
    ol_value_set_constant(input, NULL);
  }
}

static ol_status weigh_once(folder *f, const ol_node *node) {
  const ol_value *first = NULL;
  for (size_t i = 0; !first; i++) first = node->out[i];
  if (f->is_weighed[first->id] || !ol_can_weigh(node)) return NULL;
  f->is_weighed[first->id] = true;
  return ol_add_folding_work(&f->work, node, f->folding->kernels);
}

/* Those whose shapes follow from large constants are weighed only when their turn comes. */
static ol_status weigh_nodes(folder *f) {
  f->work = ol_begin_folding_work(f->graph);
  for (const ol_node *node = f->graph->first; node; node = node->next) {
    if (ol_is_constant_node(node)) OL_TRY(weigh_once(f, node));
  }
  return NULL;
}

static ol_status compute_node(folder *f, ol_node *node) {
  OL_TRY(f->folding->check_going_on(f->folding->context));
  OL_TRY(weigh_once(f, node));
  const ol_type **types = OL_NEW(&f->scratch, const ol_type *, node->input_count);
  ol_tensor **in = OL_NEW(&f->scratch, ol_tensor *, node->input_count + node->output_count);
  if (!types || !in) return ol_out_of_memory();
  ol_tensor **out = in + node->input_count;
  for (size_t i = 0; i < node->input_count; i++) {
    types[i] = node->in[i] ? &node->in[i]->type : NULL;
    in[i] = node->in[i] ? node->in[i]->constant : NULL;
  }

  const ol_folding *folding = f->folding;
  ol_status status = ol_evaluate_node(node, types, in, folding->kernels, folding->pool, out);
  for (size_t i = 0; !status && i < node->output_count; i++) {
    ol_value *value = node->out[i];
    if (!value || value->constant) continue;
    const ol_value *first = node->input_count ? node->in[0] : NULL;
    bool is_view = first && first->constant && first->constant->buffer == out[i]->buffer;
    f->is_copy[value->id] = !is_view || f->is_copy[first->id];
    if (f->kept[value->id]) {
      status = share(f, value, cache_key(f, value), out[i], f->is_copy[value->id]);
    } else {
      ol_value_set_constant(value, out[i]);
    }
  }
  ol_tensors_release(out, node->output_count);
  if (!status) finish_reading(node);
  return status;
}

static ol_status admit_constant(const ol_meter *meter, size_t size) {
  const folder *f = meter->context;
  double needed = (double)ol_meter_bytes(meter) + (double)size;
  size_t limit = f->folding->memory_limit;
  if (needed <= (double)limit + GROWTH_OF_WEIGHTS * (double)f->work.weight_bytes) return NULL;
  return ol_error(ORLOP_OUT_OF_MEMORY,
                  "computing the model's constants needs %.0f bytes, but the memory limit is %zu",
                  needed, limit);
}

static ol_status compute_nodes(folder *f) {
  ol_meter *meter = NULL;
  if (f->folding->memory_limit) OL_TRY(ol_meter_create(admit_constant, f, &meter));
  ol_meter *earlier = ol_meter_use(meter);
  ol_status status = NULL;
  for (ol_node *node = f->graph->first; node && !status; node = node->next) {
    if (ol_is_constant_node(node)) status = compute_node(f, node);
  }
  ol_meter_use(earlier);
  ol_meter_release(meter);
  return status;
}

static ol_status align(folder *f, ol_node *node, size_t index) {
  ol_value *value = node->in[index];
  if (!value->constant || ol_dtype_aligned(value->type.dtype, value->constant->data)) return NULL;
  ol_fingerprint_leaf(value);
  ol_hash key = value->fingerprint;
  ol_hash_string(&key, "aligned");
  ol_hold *hold;
  size_t room = room_left(f);
  OL_TRY(ol_constant_find(f->folding->holder, key, room, &hold));
  if (hold) return adopt(f, value, hold);
  if (ol_type_size(&value->type) > room) return ol_align_on_each_run(f->graph, node, index);

  ol_tensor *copy;
  OL_TRY(ol_tensor_aligned(value->constant, &copy));
  ol_tensor_evict(value->constant);
  ol_status status = share(f, value, key, copy, true);
  ol_tensor_release(copy);
  return status;
}

static ol_status compute_all(folder *f) {
  OL_TRY(weigh_nodes(f));
  OL_TRY(spend_budget(f));
  OL_TRY(ol_sweep(f->graph));
  OL_TRY(compute_nodes(f));
  f->promised = 0;
  OL_TRY(ol_sweep(f->graph));

  for (ol_node *node = f->graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      bool needs_alignment = ol_needs_elements(node, i) && !ol_input_has(node, i, OL_UNALIGNED_OK);
      if (needs_alignment) OL_TRY(align(f, node, i));
    }
  }
  return NULL;
}

ol_status ol_compute_constants(ol_graph *graph, const ol_folding *folding) {
  folder f = {graph, folding};
  f.kept = OL_NEW(&f.scratch, bool, graph->values.count);
  f.streamed = OL_NEW(&f.scratch, bool, graph->values.count);
  f.is_copy = OL_NEW(&f.scratch, bool, graph->values.count);
  f.is_weighed = OL_NEW(&f.scratch, bool, graph->values.count);
  bool allocated = f.kept && f.streamed && f.is_copy && f.is_weighed;
  ol_status status = allocated ? ol_sweep(graph) : ol_out_of_memory();
  if (!status) status = compute_all(&f);
  ol_arena_release(&f.scratch);
  return status;
}
