/* ScatterElements and ScatterND. Updates are applied in order, so without a reduction the last one
 * for a place wins. */
#include <string.h>

#include "ops/index/addressing.h"
#include "ops/index/combine.h"
#include "ops/shape/strided.h"

enum { DATA, INDICES, UPDATES };

typedef enum { REPLACE, ADD, MUL, MAX, MIN, MEAN } reduction;

static const char *const reduction_names[] = {"none", "add", "mul", "max", "min", "mean", NULL};

typedef struct {
  ol_addressing addressing;
  reduction reduction;
} scatter_params;

static void scatter_elements_parse(ol_attr_reader *reader, void *params) {
  scatter_params *p = params;
  p->addressing = (ol_addressing){OL_BY_ELEMENT, ol_attr_int(reader, "axis", 0)};
  p->reduction = (reduction)ol_attr_choice(reader, "reduction", reduction_names);
}

static void scatter_nd_parse(ol_attr_reader *reader, void *params) {
  scatter_params *p = params;
  p->addressing = (ol_addressing){OL_BY_TUPLE, 0};
  p->reduction = (reduction)ol_attr_choice(reader, "reduction", reduction_names);
}

/* These two use the places that `node` addresses. */
static ol_value *scatter(ol_builder *b, const ol_node *node, reduction how, ol_value *data,
                         ol_value *updates) {
  return ol_emit_copy(b, node, OL_IN(data, node->in[INDICES], updates),
                      OL_ATTRS(OL_STRING("reduction", reduction_names[how])));
}

static ol_value *gather(ol_builder *b, const ol_node *node, ol_value *data) {
  const ol_addressing *addressing = &((const scatter_params *)node->params)->addressing;
  ol_value *indices = node->in[INDICES];
  if (addressing->scheme == OL_BY_TUPLE) return ol_binary(b, &ol_op_gather_nd, data, indices);
  return ol_emit(b, &ol_op_gather_elements, OL_IN(data, indices),
                 OL_ATTRS(OL_INT("axis", addressing->axis)));
}

static ol_value *ones_like(ol_builder *b, ol_value *like) {
  return ol_expand_like(b, ol_scalar(b, like->type.dtype, 1), like);
}

/* The floor of each mean. Terms are divided before they are summed, so nothing overflows. */
static ol_value *integer_mean(ol_builder *b, const ol_node *node, ol_value *data, ol_value *updates,
                              ol_value *counts) {
  ol_value *update_counts = gather(b, node, counts);
  ol_value *data_share = ol_div(b, data, counts);
  ol_value *update_share = ol_div(b, updates, update_counts);
  ol_value *data_rest = ol_sub(b, data, ol_mul(b, data_share, counts));
  ol_value *update_rest = ol_sub(b, updates, ol_mul(b, update_share, update_counts));
  ol_value *rest = scatter(b, node, ADD, data_rest, update_rest);
  /* Division truncates, which is the floor once the rest is made positive. */
  ol_value *raised = ol_div(b, ol_add(b, rest, ol_mul(b, counts, counts)), counts);
  return ol_add(b, scatter(b, node, ADD, data_share, update_share), ol_sub(b, raised, counts));
}

static ol_value *mean(ol_builder *b, const ol_node *node) {
  orlop_dtype dtype = node->in[DATA]->type.dtype;
  orlop_dtype wide = ORLOP_FLOAT64;
  if (ol_dtype_in(dtype, OL_SIGNED_TYPES)) wide = ORLOP_INT64;
  if (ol_dtype_in(dtype, OL_UNSIGNED_TYPES)) wide = ORLOP_UINT64;
  ol_value *data = ol_cast(b, node->in[DATA], wide);
  ol_value *updates = ol_cast(b, node->in[UPDATES], wide);
  ol_value *counts = scatter(b, node, ADD, ones_like(b, data), ones_like(b, updates));
  if (wide != ORLOP_FLOAT64) return ol_cast(b, integer_mean(b, node, data, updates, counts), dtype);
  return ol_cast(b, ol_div(b, scatter(b, node, ADD, data, updates), counts), dtype);
}

static void scatter_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  reduction how = ((const scatter_params *)node->params)->reduction;
  if (how == REPLACE) return;
  orlop_dtype dtype = node->in[DATA]->type.dtype;
  if (!ol_dtype_in(dtype, OL_NUMBER_TYPES | OL_HALF_TYPES | (how == MEAN ? 0 : OL_BOOL_TYPE))) {
    ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "reduction '%s' is not supported for %s",
                                reduction_names[how], ol_dtype_name(dtype)));
  } else if (how == MEAN) {
    out[0] = mean(b, node);
  } else if (ol_dtype_in(dtype, OL_HALF_TYPES)) {
    ol_value *data = ol_cast(b, node->in[DATA], ORLOP_FLOAT32);
    ol_value *updates = ol_cast(b, node->in[UPDATES], ORLOP_FLOAT32);
    out[0] = ol_cast(b, scatter(b, node, how, data, updates), dtype);
  }
}

static ol_status scatter_infer(ol_infer *c) {
  const scatter_params *p = c->params;
  ol_type selection;
  OL_TRY(ol_selection_type(&p->addressing, c->in[DATA], c->in[INDICES], &selection));
  if (!ol_shapes_differ(c->in[UPDATES], &selection)) return NULL;
  return OL_BAD_INPUT("'updates' is %s, but must be %s", ol_describe(c->in[UPDATES]).text,
                      ol_describe(&selection).text);
}

typedef struct {
  ol_slots slots;
  size_t slot_elements;
  ol_combine_fn *combine; /* NULL to replace */
  ol_combination how;
} scatter_args;

static ol_status scatter_bind(ol_bind *c) {
  static const ol_combination combinations[] = {[ADD] = OL_COMBINE_ADD,
                                                [MUL] = OL_COMBINE_MUL,
                                                [MAX] = OL_COMBINE_MAX,
                                                [MIN] = OL_COMBINE_MIN};
  const scatter_params *p = c->params;
  scatter_args *a = c->args;
  orlop_dtype dtype = c->out[0].dtype;
  ol_bind_slots(c, &p->addressing, &a->slots);
  a->slot_elements = a->slots.slot_size / ol_dtype_size(dtype);
  a->combine = p->reduction == REPLACE ? NULL : ol_combiner(dtype);
  a->how = combinations[p->reduction];
  return NULL;
}

static ol_status scatter_run(const ol_run *r) {
  const scatter_args *a = r->args;
  const size_t *found = r->scratch;
  size_t slot_size = a->slots.slot_size;
  OL_TRY(ol_find_slots(r, &a->slots));
  ol_copy_bytes(r->out[0], r->in[DATA], a->slots.block_slots * slot_size, r->pool);
  for (size_t entry = 0; entry < a->slots.entry_count; entry++) {
    char *slot = (char *)r->out[0] + found[entry] * slot_size;
    const char *update = (const char *)r->in[UPDATES] + entry * slot_size;
    if (a->combine) {
      a->combine(a->how, a->slot_elements, slot, update, slot);
    } else {
      memcpy(slot, update, slot_size);
    }
  }
  return NULL;
}

/* 1 where the two are equal, and 0 elsewhere. */
static ol_value *matches(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_cast(b, ol_binary(b, &ol_op_equal, x, y), x->type.dtype);
}

/* Each factor gets the product of the others. Zeros are counted apart, to divide by none. */
static void product_grad(ol_builder *b, ol_grad *g) {
  const ol_node *node = g->node;
  ol_value *dy = g->d_out[0];
  ol_value *data = g->in[DATA];
  ol_value *updates = g->in[UPDATES];
  g->d_in[DATA] = scatter(b, node, MUL, dy, updates);
  ol_value *is_zero = matches(b, updates, ol_scalar(b, updates->type.dtype, 0));
  ol_value *nonzero = ol_add(b, updates, is_zero);
  ol_value *product = gather(b, node, scatter(b, node, MUL, ol_mul(b, dy, data), nonzero));
  ol_value *zero_count = gather(b, node, scatter(b, node, ADD, ol_zeros_like(b, data), is_zero));
  g->d_in[UPDATES] = ol_mul(b, ol_div(b, product, nonzero), matches(b, zero_count, is_zero));
}

/* Ties share the gradient equally. */
static void extreme_grad(ol_builder *b, ol_grad *g) {
  ol_value *data_wins = matches(b, g->in[DATA], g->out[0]);
  ol_value *update_wins = matches(b, g->in[UPDATES], gather(b, g->node, g->out[0]));
  ol_value *share = ol_div(b, g->d_out[0], scatter(b, g->node, ADD, data_wins, update_wins));
  g->d_in[DATA] = ol_mul(b, share, data_wins);
  g->d_in[UPDATES] = ol_mul(b, gather(b, g->node, share), update_wins);
}

static void scatter_grad(ol_builder *b, ol_grad *g) {
  reduction how = ((const scatter_params *)g->params)->reduction;
  ol_value *dy = g->d_out[0];
  if (how == MUL) {
    product_grad(b, g);
  } else if (how == MAX || how == MIN) {
    extreme_grad(b, g);
  } else {
    g->d_in[DATA] =
        how == ADD ? dy : scatter(b, g->node, REPLACE, dy, ol_zeros_like(b, g->in[UPDATES]));
    g->d_in[UPDATES] = gather(b, g->node, dy);
  }
}

#define SCATTER_RECORD(op_name, first_opset, parser)                          \
  {.name = (op_name),                                                         \
   .since = (first_opset),                                                    \
   .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES}, {"indices", OL_INDEX_TYPES}, \
                       {"updates", OL_LIKE(DATA)}),                           \
   .flags = OL_PARTIAL_SHAPES,                                                \
   .params_size = sizeof(scatter_params),                                     \
   .parse = (parser),                                                         \
   .expand = scatter_expand,                                                  \
   .types = ol_infer_same_shape,                                              \
   .infer = scatter_infer,                                                    \
   .args_size = sizeof(scatter_args),                                         \
   .bind = scatter_bind,                                                      \
   .run = scatter_run,                                                        \
   .grad = scatter_grad}

const ol_op ol_op_scatter_elements = SCATTER_RECORD("ScatterElements", 11, scatter_elements_parse);
const ol_op ol_op_scatter_nd = SCATTER_RECORD("ScatterND", 11, scatter_nd_parse);

/* The first name of ScatterElements. */
const ol_op ol_op_scatter = SCATTER_RECORD("Scatter", 9, scatter_elements_parse);
