/* BatchNormalization, as a formula. In training, float32 takes the operators of column_norm.h. */
#include "ops/common.h"
#include "ops/conv/geometry.h"

enum { X, SCALE, BIAS, RUNNING_MEAN, RUNNING_VARIANCE };

typedef struct {
  float epsilon, momentum;
  bool training, spatial;
} batch_norm_params;

static void batch_norm_parse(ol_attr_reader *reader, void *params) {
  batch_norm_params *p = params;
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-5f);
  p->momentum = ol_attr_float(reader, "momentum", 0.9f);
  p->training = ol_attr_bool(reader, "training_mode", false);
  p->spatial = ol_attr_bool(reader, "spatial", true);
}

static bool is_training(const ol_builder *b, const ol_node *node) {
  const batch_norm_params *p = node->params;
  if (b->graph->modes.batch_norm != OL_MODE_AS_WRITTEN)
    return b->graph->modes.batch_norm == OL_MODE_TRAINING;
  return node->opset < 14 ? node->out[1] != NULL : p->training;
}

static ol_value *moving_average(ol_builder *b, ol_value *running, ol_value *batch, float momentum) {
  ol_value *next =
      ol_add(b, ol_times(b, running, momentum), ol_times(b, batch, 1 - (double)momentum));
  if (b->graph->modes.batch_norm == OL_MODE_TRAINING) ol_emit_state_update(b, running, next);
  return next;
}

static ol_value *column_means(ol_builder *b, ol_value *x) {
  ol_value *means = ol_reduce_axis(b, &ol_op_reduce_mean, ol_flatten(b, x, -1), 0);
  return ol_reshape(b, means, (int64_t[]){-1}, 1);
}

/* Sets the outputs after the first too: the running statistics, and then the batch's. */
static ol_value *with_batch_statistics(ol_builder *b, const batch_norm_params *p,
                                       ol_value *const *in, ol_value **out) {
  ol_value *x = in[X];
  ol_value **moments = out + 3;
  bool has_kernels = x->type.dtype == ORLOP_FLOAT32;
  if (has_kernels) {
    ol_emit_outputs(b, &ol_op_column_moments, OL_IN(x), OL_NO_ATTRS, moments, 2);
  } else {
    moments[0] = column_means(b, x);
    ol_value *centred = ol_sub(b, x, moments[0]);
    moments[1] = column_means(b, ol_mul(b, centred, centred));
  }
  out[1] = moving_average(b, in[RUNNING_MEAN], moments[0], p->momentum);
  out[2] = moving_average(b, in[RUNNING_VARIANCE], moments[1], p->momentum);
  ol_value *inverse = ol_inverse_deviation(b, moments[1], p->epsilon);
  if (!has_kernels) {
    return ol_add(b, ol_mul(b, ol_sub(b, x, moments[0]), ol_mul(b, inverse, in[SCALE])), in[BIAS]);
  }
  return ol_emit(b, &ol_op_column_norm, OL_IN(x, moments[0], inverse, in[SCALE], in[BIAS]),
                 OL_NO_ATTRS);
}

/* A Mul and an Add, which fold into a convolution before them. */
static ol_value *with_running_statistics(ol_builder *b, const batch_norm_params *p,
                                         ol_value *const *in, ol_value **out) {
  ol_value *x = in[X];
  out[1] = out[3] = in[RUNNING_MEAN];
  out[2] = out[4] = in[RUNNING_VARIANCE];
  ol_value *scale = ol_mul(b, in[SCALE], ol_inverse_deviation(b, in[RUNNING_VARIANCE], p->epsilon));
  ol_value *shift = ol_sub(b, in[BIAS], ol_mul(b, in[RUNNING_MEAN], scale));
  return ol_add(b, ol_mul(b, x, scale), shift);
}

/* With spatial=0, each element of a sample has statistics of its own. */
static void batch_norm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const batch_norm_params *p = node->params;
  if (!ol_need_rank(b, node->in[X])) return;
  bool flattens = !p->spatial && node->in[X]->type.rank > 2;
  bool is_vector = node->in[X]->type.rank == 1; /* which has one channel */
  orlop_dtype dtype = node->in[X]->type.dtype;
  ol_value *in[RUNNING_VARIANCE + 1];
  for (size_t i = 0; i < OL_COUNT(in); i++) {
    in[i] = ol_cast(b, node->in[i], dtype == ORLOP_FLOAT64 ? dtype : ORLOP_FLOAT32);
    if (flattens && i != X) in[i] = ol_reshape(b, in[i], (int64_t[]){-1}, 1);
  }
  if (flattens || is_vector) in[X] = ol_flatten(b, in[X], 1);
  const ol_type *type = &in[X]->type;
  int channel_axis;
  if (!ol_need_axis(b, in[X], 1, &channel_axis)) return;
  for (size_t i = SCALE; i <= RUNNING_VARIANCE; i++) {
    ol_builder_fail(
        b, ol_check_vector(ol_op_input(node->op, i)->name, &in[i]->type, type->dims[channel_axis]));
  }
  in[X] = ol_channels_last(b, in[X], type->rank);
  ol_value *y = is_training(b, node) ? with_batch_statistics(b, p, in, out)
                                     : with_running_statistics(b, p, in, out);
  y = ol_channels_first(b, y, type->rank);
  out[0] = ol_cast(b, flattens || is_vector ? ol_reshape_like(b, y, node->in[X]) : y, dtype);
  for (size_t i = 1; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    out[i] = ol_cast(b, out[i], node->in[RUNNING_MEAN]->type.dtype);
    if (flattens) out[i] = ol_reshape_like(b, out[i], node->in[RUNNING_MEAN]);
  }
}

/* The input, the weights and the statistics may each have a type of their own. */
const ol_op ol_op_batch_normalization = {
    .name = "BatchNormalization",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_OR_HALF_TYPES}, {"scale", OL_FLOAT_OR_HALF_TYPES, OL_WEIGHT},
                        {"B", OL_LIKE(SCALE), OL_WEIGHT},
                        {"input_mean", OL_FLOAT_OR_HALF_TYPES, OL_STATISTIC},
                        {"input_var", OL_LIKE(RUNNING_MEAN), OL_STATISTIC}),
    .extra_outputs = 4,
    .params_size = sizeof(batch_norm_params),
    .parse = batch_norm_parse,
    .expand = batch_norm_expand,
};
