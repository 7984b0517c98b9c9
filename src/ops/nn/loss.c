/* The trainer's losses. Each gives its mean over the batch and, from the same pass, its gradient
 * with respect to the predictions. */
#include <inttypes.h>
#include <math.h>

#include "kernels/softmax.h"
#include "ops/common.h"

static ol_status loss_types(ol_infer *c) {
  c->out[0].rank = 0;
  c->out[1] = *c->in[0];
  return NULL;
}

static void loss_grad(ol_builder *b, ol_grad *g) {
  double factor;
  bool is_one = ol_constant_scalar(g->d_out[0], &factor) && factor == 1;
  g->d_in[0] = is_one ? g->out[1] : ol_mul(b, g->out[1], g->d_out[0]);
}

/* Whether the shapes are equal once axes of size 1, and axis `skipped` of `a`, are left out. */
static bool same_long_axes(const ol_type *a, int skipped, const ol_type *b) {
  int i = 0;
  int j = 0;
  for (;; i++, j++) {
    while (i < a->rank && (i == skipped || a->dims[i] == 1)) i++;
    while (j < b->rank && b->dims[j] == 1) j++;
    if (i == a->rank || j == b->rank) return i == a->rank && j == b->rank;
    if (a->dims[i] != b->dims[j]) return false;
  }
}

static ol_status check_not_empty(const ol_type *predictions) {
  if (ol_type_count(predictions) > 0) return NULL;
  return OL_BAD_INPUT("the batch is empty: the model's output is %s",
                      ol_describe(predictions).text);
}

/* Classes lie along the last axis, as in [batch, time, words]. If the indices fit only that way,
 * they lie along axis 1, as in [batch, classes, height, width]. */
static ol_status find_class_axis(const ol_type *logits, const ol_type *labels, int *axis) {
  *axis = logits->rank - 1;
  OL_TRY(check_not_empty(logits));
  if (logits->rank == 0 || ol_type_span(logits, logits->rank > 1, logits->rank) == 1) {
    return OL_BAD_INPUT("cross-entropy needs two classes or more, but the model's output is %s",
                        ol_describe(logits).text);
  }
  bool one_hot = ol_shapes_equal(logits, labels);
  if (one_hot && logits->dims[*axis] > 1) return NULL;
  if (logits->dims[*axis] > 1 && same_long_axes(logits, *axis, labels)) return NULL;
  *axis = 1;
  if (logits->rank > 2 && (one_hot || same_long_axes(logits, *axis, labels))) return NULL;
  return OL_BAD_INPUT(
      "the labels are %s, but the model's output is %s; give one class index for each row of "
      "scores, or one-hot labels of the output's shape",
      ol_describe(labels).text, ol_describe(logits).text);
}

static ol_status cross_entropy_infer(ol_infer *c) {
  int axis;
  return find_class_axis(c->in[0], c->in[1], &axis);
}

/* The scratch holds each row's loss, and then a row of scores for each thread. */
typedef struct {
  size_t rows, classes;
  size_t class_stride;
  bool one_hot;
  orlop_dtype label_type;
  const ol_softmax_kernels *softmax;
} cross_entropy_args;

static ol_status cross_entropy_bind(ol_bind *c) {
  cross_entropy_args *a = c->args;
  const ol_type *logits = c->in[0];
  int axis;
  OL_TRY(find_class_axis(logits, c->in[1], &axis));
  a->classes = (size_t)logits->dims[axis];
  a->rows = ol_type_count(logits) / a->classes;
  a->class_stride = ol_type_span(logits, axis + 1, logits->rank);
  a->one_hot = ol_shapes_equal(logits, c->in[1]);
  a->label_type = c->in[1]->dtype;
  a->softmax = c->kernels->softmax;
  c->scratch_size = (a->rows + c->threads * a->classes) * sizeof(float);
  return NULL;
}

static ol_status check_labels(const cross_entropy_args *a, const void *labels) {
  for (size_t i = 0; i < (a->one_hot ? a->rows * a->classes : a->rows); i++) {
    double label = ol_read_number(a->label_type, labels, i);
    if (a->one_hot && !(label >= 0 && label <= 1)) {
      return OL_BAD_INPUT("one-hot labels must lie between 0 and 1, but element %zu is %g", i,
                          label);
    }
    if (!a->one_hot && !(label >= 0 && label < (double)a->classes && label == floor(label))) {
      return OL_BAD_INPUT("label %.15g at position %zu is not one of the model's classes, 0 to %zu",
                          label, i, a->classes - 1);
    }
  }
  return NULL;
}

static float cross_entropy_row(const ol_run *r, size_t row, float *probabilities) {
  const cross_entropy_args *a = r->args;
  size_t stride = a->class_stride;
  size_t first = row / stride * stride * a->classes + row % stride;
  const float *logits = (const float *)r->in[0] + first;
  float *gradient = (float *)r->out[1] + first;
  for (size_t i = 0; i < a->classes; i++) probabilities[i] = logits[i * stride];
  ol_softmax_norm norm = a->softmax->row(a->classes, probabilities, probabilities);
  float log_sum = logf(norm.sum);
  float share = 1.0f / (float)a->rows;

  if (!a->one_hot) {
    size_t label = (size_t)ol_read_number(a->label_type, r->in[1], row);
    probabilities[label] -= 1;
    for (size_t i = 0; i < a->classes; i++) gradient[i * stride] = probabilities[i] * share;
    return norm.largest - logits[label * stride] + log_sum;
  }

  double loss = 0;
  double mass = 0;
  for (size_t i = 0; i < a->classes; i++) {
    double target = ol_read_number(a->label_type, r->in[1], first + i * stride);
    if (target != 0) loss += target * (norm.largest - logits[i * stride] + log_sum);
    mass += target;
  }
  for (size_t i = 0; i < a->classes; i++) {
    double target = ol_read_number(a->label_type, r->in[1], first + i * stride);
    gradient[i * stride] = (float)(probabilities[i] * mass - target) * share;
  }
  return (float)loss;
}

static void cross_entropy_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const cross_entropy_args *a = r->args;
  float *losses = r->scratch;
  for (size_t row = begin; row < end; row++) {
    losses[row] = cross_entropy_row(r, row, losses + a->rows + thread * a->classes);
  }
}

static ol_status cross_entropy_run(const ol_run *r) {
  const cross_entropy_args *a = r->args;
  OL_TRY(check_labels(a, r->in[1]));
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->classes * 8), cross_entropy_rows, r);
  double total = 0;
  for (size_t row = 0; row < a->rows; row++) total += ((const float *)r->scratch)[row];
  *(float *)r->out[0] = (float)(total / (double)a->rows);
  return NULL;
}

const ol_op ol_op_cross_entropy = {
    .name = "CrossEntropy",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"output", OL_F32_TYPE},
                        {"labels", OL_NUMBER_TYPES | OL_BOOL_TYPE, OL_NO_GRADIENT}),
    .extra_outputs = 1,
    .types = loss_types,
    .infer = cross_entropy_infer,
    .args_size = sizeof(cross_entropy_args),
    .bind = cross_entropy_bind,
    .run = cross_entropy_run,
    .grad = loss_grad,
};

static ol_status squared_error_infer(ol_infer *c) {
  OL_TRY(check_not_empty(c->in[0]));
  if (same_long_axes(c->in[0], /*skipped=*/-1, c->in[1])) return NULL;
  return OL_BAD_INPUT("the targets are %s, but must have the shape of the model's output, %s",
                      ol_describe(c->in[1]).text, ol_describe(c->in[0]).text);
}

/* The scratch holds each chunk's sum. */
typedef struct {
  size_t count, chunks;
  orlop_dtype target_type;
} squared_error_args;

static ol_status squared_error_bind(ol_bind *c) {
  squared_error_args *a = c->args;
  a->count = ol_type_count(c->in[0]);
  a->chunks = ol_ceil_div(a->count, OL_TASK_ELEMENTS);
  a->target_type = c->in[1]->dtype;
  c->scratch_size = a->chunks * sizeof(double);
  return NULL;
}

static void squared_error_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const squared_error_args *a = r->args;
  const float *predictions = r->in[0];
  float *gradient = r->out[1];
  double slope = 2.0 / (double)a->count;
  double sum = 0;
  for (size_t i = begin; i < end; i++) {
    double error = predictions[i] - ol_read_number(a->target_type, r->in[1], i);
    sum += error * error;
    gradient[i] = (float)(error * slope);
  }
  ((double *)r->scratch)[begin / OL_TASK_ELEMENTS] = sum;
}

static ol_status squared_error_run(const ol_run *r) {
  const squared_error_args *a = r->args;
  ol_parallel_ranges(r->pool, a->count, OL_TASK_ELEMENTS, squared_error_chunk, r);
  double total = 0;
  for (size_t i = 0; i < a->chunks; i++) total += ((const double *)r->scratch)[i];
  *(float *)r->out[0] = (float)(total / (double)a->count);
  return NULL;
}

const ol_op ol_op_squared_error = {
    .name = "SquaredError",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"output", OL_F32_TYPE},
                        {"labels", OL_NUMBER_TYPES | OL_BOOL_TYPE, OL_NO_GRADIENT}),
    .extra_outputs = 1,
    .types = loss_types,
    .infer = squared_error_infer,
    .args_size = sizeof(squared_error_args),
    .bind = squared_error_bind,
    .run = squared_error_run,
    .grad = loss_grad,
};
