/* Dropout: the identity in evaluation, and in training a random mask, applied by Where. */
#include "ops/nn/dropout.h"

#include "base/random.h"
#include "ops/math/elementwise.h"

#define DEFAULT_RATIO 0.5f

typedef struct {
  float ratio; /* unless an input gives it */
  int64_t seed;
  bool trains; /* likewise */
  bool bool_mask;
} dropout_params;

static void dropout_parse(ol_attr_reader *reader, void *params) {
  dropout_params *p = params;
  p->ratio = ol_attr_float(reader, "ratio", DEFAULT_RATIO);
  p->seed = ol_attr_int(reader, "seed", 0);
  p->trains = reader->opset < 7 && !ol_attr_bool(reader, "is_test", false);
  p->bool_mask = reader->opset >= 10;
}

/* The share of elements to drop, or NULL if it is sure to be none. */
static ol_value *effective_ratio(ol_builder *b, const dropout_params *p, ol_value *ratio,
                                 ol_value *training_mode) {
  bool as_written = b->graph->modes.dropout == OL_MODE_AS_WRITTEN;
  bool may_train =
      as_written ? p->trains || training_mode : b->graph->modes.dropout == OL_MODE_TRAINING;
  if (!may_train) return NULL;

  ratio = ratio ? ol_as_scalar(b, "ratio", ratio) : ol_scalar(b, ORLOP_FLOAT32, p->ratio);
  ratio = ol_cast(b, ratio, ORLOP_FLOAT64);
  if (as_written && training_mode) {
    ol_value *training = ol_as_scalar(b, "training_mode", training_mode);
    ratio = ol_where(b, training, ratio, ol_number_like(b, ratio, 0));
  }
  double constant;
  return ol_constant_scalar(ratio, &constant) && constant == 0 ? NULL : ratio;
}

static ol_value *drop(ol_builder *b, ol_value *x, ol_value *mask, ol_value *ratio) {
  if (!ratio) return x;
  ol_value *kept_share = ol_sub(b, ol_number_like(b, ratio, 1), ratio);
  ol_value *scale = ol_cast(b, ol_unary(b, &ol_op_reciprocal, kept_share), x->type.dtype);
  ol_value *scaled = ol_mul(b, x, scale);
  return ol_where(b, mask, scaled, ol_number_like(b, x, 0));
}

ol_value *ol_drop_by_mask(ol_builder *b, ol_value *x, ol_value *mask, ol_value *ratio,
                          ol_value *training_mode) {
  const dropout_params defaults = {.ratio = DEFAULT_RATIO};
  return drop(b, x, mask, effective_ratio(b, &defaults, ratio, training_mode));
}

static void dropout_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const dropout_params *p = node->params;
  ol_value *x = node->in[0];
  ol_value *ratio = effective_ratio(b, p, node->in[1], node->in[2]);
  ol_value *mask = NULL;
  if (ratio)
    mask = ol_emit(b, &ol_op_dropout_mask, OL_IN(x, ratio), OL_ATTRS(OL_INT("seed", p->seed)));
  out[0] = drop(b, x, mask, ratio);
  if (!node->out[1]) return;
  if (!mask) mask = ol_expand_like(b, ol_scalar(b, ORLOP_BOOL, 1), x);
  out[1] = p->bool_mask ? mask : ol_cast(b, mask, x->type.dtype);
}

const ol_op ol_op_dropout = {
    .name = "Dropout",
    .since = 6,
    .inputs = OL_INPUTS({"data", OL_FLOAT_TYPES},
                        {"ratio", OL_FLOAT_TYPES | OL_HALF_TYPES, OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"training_mode", OL_BOOL_TYPE, OL_OPTIONAL}),
    .extra_outputs = 1,
    .params_size = sizeof(dropout_params),
    .parse = dropout_parse,
    .expand = dropout_expand,
};

typedef struct {
  size_t count;
  uint64_t salt;
} mask_args;

static bool is_ratio(double ratio) {
  return ratio >= 0 && ratio < 1;
}

static uint32_t threshold_for(double ratio) {
  return (uint32_t)(ratio * 0x1p32);
}

static ol_status mask_bind(ol_bind *c) {
  const dropout_params *p = c->params;
  mask_args *a = c->args;
  *a = (mask_args){ol_type_count(c->out), ol_mix((uint64_t)p->seed)};
  const double *ratio = c->values[1];
  if (ratio && is_ratio(*ratio)) {
    OL_OFFER(c, OL_DO_DROPOUT_MASK, {OL_WRITES(0), OL_SEED},
             .dropout = {a->salt, threshold_for(*ratio)});
  }
  return NULL;
}

typedef struct {
  uint64_t stream;
  uint32_t threshold;
  uint8_t *keep;
} mask_job;

/* A draw of 64 bits decides two elements. Ranges begin at even places. */
static void draw_mask(const void *context, size_t begin, size_t end, size_t thread) {
  const mask_job job = *(const mask_job *)context;
  for (size_t i = begin; i < end; i += 2) {
    uint64_t bits = ol_random_bits(job.stream, i / 2);
    job.keep[i] = (uint32_t)bits >= job.threshold;
    if (i + 1 < end) job.keep[i + 1] = bits >> 32 >= job.threshold;
  }
}

static ol_status mask_run(const ol_run *r) {
  const mask_args *a = r->args;
  double ratio = *(const double *)r->in[1];
  if (!is_ratio(ratio)) return OL_BAD_INPUT("the ratio is %g, but must be in [0, 1)", ratio);
  mask_job job = {r->seed ^ a->salt, threshold_for(ratio), r->out[0]};
  ol_parallel_ranges(r->pool, a->count, 2 * ol_grain(8), draw_mask, &job);
  return NULL;
}

/* True for the elements to keep. The ratio is a scalar. */
const ol_op ol_op_dropout_mask = {
    .name = "DropoutMask",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"like", OL_ANY_TYPE, OL_SHAPE_ONLY}, {"ratio", OL_BIT(ORLOP_FLOAT64)}),
    .flags = OL_PARTIAL_SHAPES | OL_RANDOM,
    .params_size = sizeof(dropout_params),
    .parse = dropout_parse,
    .types = ol_types_bool,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(mask_args),
    .bind = mask_bind,
    .run = mask_run,
};
