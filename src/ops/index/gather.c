/* Gather, GatherElements and GatherND, and the gradient that they share. */
#include <string.h>

#include "ops/index/addressing.h"
#include "ops/offer.h"
#include "ops/shape/strided.h"

static void gather_parse(ol_attr_reader *reader, void *params) {
  *(ol_addressing *)params = (ol_addressing){OL_BY_SLICE, ol_attr_int(reader, "axis", 0)};
}

static void gather_elements_parse(ol_attr_reader *reader, void *params) {
  *(ol_addressing *)params = (ol_addressing){OL_BY_ELEMENT, ol_attr_int(reader, "axis", 0)};
}

static void gather_nd_parse(ol_attr_reader *reader, void *params) {
  *(ol_addressing *)params = (ol_addressing){OL_BY_TUPLE, ol_attr_int(reader, "batch_dims", 0)};
}

static ol_status gather_infer(ol_infer *c) {
  return ol_selection_type(c->params, c->in[0], c->in[1], &c->out[0]);
}

/* `source` is the input whose elements are moved. */
static void offer_slots(ol_bind *c, ol_command_kind kind, const ol_slots *slots, size_t source) {
  if (!c->offer || slots->index_count > OL_WALK_AXES) return;
  ol_gather_command gather = {.blocks = slots->block_count,
                              .block_slots = slots->block_slots,
                              .slot_elements = slots->slot_size / ol_dtype_size(c->out->dtype),
                              .entries = slots->entry_count,
                              .index_count = slots->index_count};
  for (int i = 0; i < slots->place_rank; i++) {
    ptrdiff_t strides[1 + OL_MAP_INPUTS] = {(ptrdiff_t)slots->place[i].stride};
    if (!ol_walk_add_axis(&gather.places, slots->place[i].size, strides)) return;
  }
  for (int i = 0; i < slots->index_count; i++) {
    gather.indexed[i].size = slots->indexed[i].size;
    gather.indexed[i].stride = slots->indexed[i].stride;
  }
  OL_OFFER(c, kind, {OL_WRITES(0), OL_READS(source), OL_READS(1), OL_FAULT}, .gather = gather);
}

static ol_status gather_bind(ol_bind *c) {
  ol_bind_slots(c, c->params, c->args);
  offer_slots(c, OL_DO_GATHER, c->args, 0);
  return NULL;
}

static inline void read_slots(const ol_run *r, size_t begin, size_t end, size_t slot_size) {
  const ol_slots *slots = r->args;
  const size_t *found = r->scratch;
  size_t entry_count = slots->entry_count;
  size_t block_size = slots->block_slots * slot_size;
  const char *block = (const char *)r->in[0] + begin / entry_count * block_size;
  char *selection = r->out[0];
  for (size_t i = begin, entry = begin % entry_count; i < end; i++) {
    memcpy(selection + i * slot_size, block + found[entry] * slot_size, slot_size);
    if (++entry == entry_count) {
      entry = 0;
      block += block_size;
    }
  }
}

static void gather_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  size_t slot_size = ((const ol_slots *)r->args)->slot_size;
  /* Constant sizes turn memcpy into one move. */
  if (slot_size == 4) {
    read_slots(r, begin, end, 4);
  } else if (slot_size == 8) {
    read_slots(r, begin, end, 8);
  } else {
    read_slots(r, begin, end, slot_size);
  }
}

static ol_status gather_run(const ol_run *r) {
  const ol_slots *slots = r->args;
  OL_TRY(ol_find_slots(r, slots));
  ol_parallel_ranges(r->pool, slots->block_count * slots->entry_count,
                     ol_copy_grain(slots->slot_size), gather_range, r);
  return NULL;
}

ol_value *ol_ungather(ol_builder *b, ol_addressing addressing, ol_value *data, ol_value *indices,
                      ol_value *dy) {
  return ol_emit(b, &ol_op_gather_grad, OL_IN(data, indices, dy),
                 OL_ATTRS(OL_INT("scheme", addressing.scheme), OL_INT("axis", addressing.axis)));
}

static void gather_grad(ol_builder *b, ol_grad *g) {
  const ol_addressing *p = g->params;
  g->d_in[0] = ol_ungather(b, *p, g->in[0], g->in[1], g->d_out[0]);
}

#define GATHER_RECORD(op_name, first_opset, parser)                                             \
  {.name = (op_name),                                                                           \
   .since = (first_opset),                                                                      \
   .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES, OL_UNALIGNED_OK}, {"indices", OL_INDEX_TYPES}), \
   .flags = OL_PARTIAL_SHAPES,                                                                  \
   .params_size = sizeof(ol_addressing),                                                        \
   .parse = (parser),                                                                           \
   .infer = gather_infer,                                                                       \
   .args_size = sizeof(ol_slots),                                                               \
   .bind = gather_bind,                                                                         \
   .run = gather_run,                                                                           \
   .grad = gather_grad}

const ol_op ol_op_gather = GATHER_RECORD("Gather", 1, gather_parse);
const ol_op ol_op_gather_elements = GATHER_RECORD("GatherElements", 11, gather_elements_parse);
const ol_op ol_op_gather_nd = GATHER_RECORD("GatherND", 11, gather_nd_parse);

static void gather_grad_parse(ol_attr_reader *reader, void *params) {
  *(ol_addressing *)params =
      (ol_addressing){(ol_scheme)ol_attr_int(reader, "scheme", 0), ol_attr_int(reader, "axis", 0)};
}

static ol_status gather_grad_infer(ol_infer *c) {
  ol_type selection;
  OL_TRY(ol_selection_type(c->params, c->in[0], c->in[1], &selection));
  return ol_check_same_shape(c->in[2], &selection);
}

typedef struct {
  ol_slots slots;
  orlop_dtype dtype;
} gather_grad_args;

static ol_status gather_grad_bind(ol_bind *c) {
  gather_grad_args *a = c->args;
  ol_bind_slots(c, c->params, &a->slots);
  a->dtype = c->out[0].dtype;
  offer_slots(c, OL_DO_GATHER_GRAD, &a->slots, 2);
  return NULL;
}

/* Entries may repeat, so each block takes them in order, on one thread. */
static void add_to_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const gather_grad_args *a = r->args;
  const ol_slots *slots = &a->slots;
  const size_t *found = r->scratch;
  size_t slot_elements = slots->slot_size / ol_dtype_size(a->dtype);
  const char *dy = (const char *)r->in[2] + begin * slots->entry_count * slots->slot_size;
  for (size_t i = begin; i < end; i++) {
    char *block = (char *)r->out[0] + i * slots->block_slots * slots->slot_size;
    for (size_t entry = 0; entry < slots->entry_count; entry++, dy += slots->slot_size) {
      ol_accumulate(a->dtype, block + found[entry] * slots->slot_size, dy, slot_elements);
    }
  }
}

static ol_status gather_grad_run(const ol_run *r) {
  const ol_slots *slots = &((const gather_grad_args *)r->args)->slots;
  OL_TRY(ol_find_slots(r, slots));
  ol_zero_bytes(r->out[0], slots->block_count * slots->block_slots * slots->slot_size, r->pool);
  if (slots->entry_count == 0) return NULL;
  ol_parallel_ranges(r->pool, slots->block_count,
                     ol_copy_grain(slots->entry_count * slots->slot_size), add_to_blocks, r);
  return NULL;
}

/* Adds `dy` into zeros of the data's shape, at the places from which it was gathered. */
const ol_op ol_op_gather_grad = {
    .name = "GatherGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"data", OL_FLOAT_TYPES, OL_SHAPE_ONLY}, {"indices", OL_INDEX_TYPES},
                        {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_addressing),
    .parse = gather_grad_parse,
    .types = ol_infer_same_shape,
    .infer = gather_grad_infer,
    .args_size = sizeof(gather_grad_args),
    .bind = gather_grad_bind,
    .run = gather_grad_run,
};
