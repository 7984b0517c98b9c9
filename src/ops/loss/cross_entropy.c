/* Cross-entropy of logits.
 *
 * A row's label, its smoothing and the class weights come down to one coefficient c for each class.
 * The row's loss is sum(c * -log p), and its gradient is p * sum(c) - c. The mean divides by the
 * summed weights of the class indices that are not ignored, or for soft labels by the rows. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/softmax.h"
#include "ops/loss/record.h"
#include "ops/loss/shapes.h"

enum { DEFAULT_IGNORE_INDEX = -100 };

typedef struct {
  int64_t ignore_index;
  float smoothing;
  bool has_axis;
  int64_t axis;
} cross_entropy_params;

static void cross_entropy_parse(ol_attr_reader *reader, void *params) {
  cross_entropy_params *p = params;
  p->ignore_index = ol_attr_int(reader, "ignore_index", DEFAULT_IGNORE_INDEX);
  p->smoothing = ol_attr_float(reader, "smoothing", 0);
  p->has_axis = ol_attr_find(reader->attrs, "axis") != NULL;
  p->axis = ol_attr_int(reader, "axis", 0);
}

static ol_status find_axis(const cross_entropy_params *p, const ol_type *const *in, int *axis) {
  return ol_find_class_axis(in[0], in[1], p->has_axis ? &p->axis : NULL, axis);
}

static ol_status cross_entropy_infer(ol_infer *c) {
  const cross_entropy_params *p = c->params;
  int axis;
  OL_TRY(find_axis(p, c->in, &axis));
  int64_t classes = c->in[0]->dims[axis];
  if (c->in[2] && ol_type_count(c->in[2]) != (size_t)classes) {
    return OL_BAD_INPUT("there are %zu class weights, but the model has %" PRId64 " classes",
                        ol_type_count(c->in[2]), classes);
  }
  if (p->ignore_index >= 0 && ol_shapes_equal(c->in[0], c->in[1])) {
    return OL_BAD_INPUT("ignoring class %" PRId64 " needs class indices, but the labels are %s",
                        p->ignore_index, ol_describe(c->in[1]).text);
  }
  return NULL;
}

/* The scratch holds each row's loss as a double, and then floats: the coefficients that smoothing
 * gives to class indices, and a `row_buffers` for each thread. */
typedef struct {
  size_t rows, classes;
  size_t class_stride;
  bool soft;
  double ignore_index;
  float smoothing;
  ol_conversion labels;
  const ol_softmax_kernels *softmax;
} cross_entropy_args;

/* Of one row each. The logits and the gradient need theirs only if the classes lie apart. */
typedef struct {
  float *logits, *gradient, *coefficients;
} row_buffers;

enum { BUFFERS_PER_THREAD = sizeof(row_buffers) / sizeof(float *) };

/* The floats from one buffer to the next, so that threads share no cache line. */
static size_t buffer_pitch(const cross_entropy_args *a) {
  return a->classes + OL_ALIGNMENT / sizeof(float);
}

static ol_status cross_entropy_bind(ol_bind *c) {
  const cross_entropy_params *p = c->params;
  cross_entropy_args *a = c->args;
  const ol_type *logits = c->in[0];
  int axis;
  OL_TRY(find_axis(p, c->in, &axis));
  a->classes = (size_t)logits->dims[axis];
  a->rows = ol_type_count(logits) / a->classes;
  a->class_stride = ol_type_span(logits, axis + 1, logits->rank);
  a->soft = ol_shapes_equal(logits, c->in[1]);
  a->ignore_index = (double)p->ignore_index;
  a->smoothing = p->smoothing;
  a->labels = ol_label_conversion(c);
  a->softmax = c->kernels->softmax;
  OL_OFFER(c, OL_DO_CROSS_ENTROPY, OL_LOSS_OPERANDS,
           .loss = {.smoothing = a->smoothing,
                    .classes = a->classes,
                    .class_stride = a->class_stride,
                    .soft = a->soft,
                    .ignore_index = p->ignore_index});
  size_t buffers = 1 + c->threads * BUFFERS_PER_THREAD;
  c->scratch_size = a->rows * sizeof(double) + buffers * buffer_pitch(a) * sizeof(float);
  return NULL;
}

typedef struct {
  const cross_entropy_args *args;
  const float *logits, *weights;
  const void *labels;
  float *gradient;
  double *losses;
  float *spread, *buffers; /* `spread` is what smoothing gives to each class */
  double spread_sum;
  double share; /* one over the mean's divisor */
} batch;

/* Checks the class indices, and sums the weights of those that count. */
static ol_status weigh_indices(const batch *job, double *total) {
  const cross_entropy_args *a = job->args;
  *total = 0;
  for (size_t row = 0; row < a->rows; row++) {
    double label = ol_read_number(a->labels.from, job->labels, row);
    if (label == a->ignore_index) continue;
    if (!(label >= 0 && label < (double)a->classes && label == floor(label))) {
      return OL_BAD_INPUT("label %.15g at position %zu is not one of the model's classes, 0 to %zu",
                          label, row, a->classes - 1);
    }
    *total += job->weights ? job->weights[(size_t)label] : 1;
  }
  return NULL;
}

static void spread_smoothing(batch *job) {
  const cross_entropy_args *a = job->args;
  float each = a->smoothing / (float)a->classes;
  for (size_t i = 0; i < a->classes; i++) {
    job->spread[i] = job->weights ? each * job->weights[i] : each;
    job->spread_sum += job->spread[i];
  }
}

static double indexed_row(const batch *job, size_t row, const float *logits, float *gradient) {
  const cross_entropy_args *a = job->args;
  double number = ol_read_number(a->labels.from, job->labels, row);
  if (number == a->ignore_index) {
    memset(gradient, 0, a->classes * sizeof(float));
    return 0;
  }
  size_t label = (size_t)number;
  double own = (1.0 - a->smoothing) * (job->weights ? job->weights[label] : 1);
  double sum = own + job->spread_sum;
  ol_softmax_norm norm =
      a->softmax->scaled_row(a->classes, logits, (float)(sum * job->share), gradient);
  gradient[label] -= (float)(own * job->share);
  double loss = sum * logf(norm.sum);
  if (own != 0) loss += own * ((double)norm.largest - logits[label]);
  if (a->smoothing == 0) return loss;
  return loss + a->softmax->subtract_targets(a->classes, logits, norm.largest, job->spread,
                                             (float)job->share, gradient);
}

/* NaN if a label is no probability. */
static double soft_row(const batch *job, size_t first, const float *logits, float *gradient,
                       float *coefficients) {
  const cross_entropy_args *a = job->args;
  const float *labels = coefficients;
  if (a->class_stride == 1) {
    labels = ol_float_labels(&a->labels, job->labels, first, a->classes, coefficients);
  } else {
    for (size_t i = 0; i < a->classes; i++) {
      coefficients[i] =
          (float)ol_read_number(a->labels.from, job->labels, first + i * a->class_stride);
    }
  }
  double sum =
      a->softmax->weigh_targets(a->classes, labels, a->smoothing, job->weights, coefficients);
  ol_softmax_norm norm =
      a->softmax->scaled_row(a->classes, logits, (float)(sum * job->share), gradient);
  return sum * logf(norm.sum) + a->softmax->subtract_targets(a->classes, logits, norm.largest,
                                                             coefficients, (float)job->share,
                                                             gradient);
}

static double one_row(const batch *job, size_t row, const row_buffers *buffers) {
  const cross_entropy_args *a = job->args;
  size_t stride = a->class_stride;
  size_t first = row / stride * stride * a->classes + row % stride;
  const float *logits = job->logits + first;
  float *gradient = job->gradient + first;
  if (stride > 1) {
    for (size_t i = 0; i < a->classes; i++) buffers->logits[i] = logits[i * stride];
    logits = buffers->logits;
    gradient = buffers->gradient;
  }
  double loss = a->soft ? soft_row(job, first, logits, gradient, buffers->coefficients)
                        : indexed_row(job, row, logits, gradient);
  if (stride > 1) {
    for (size_t i = 0; i < a->classes; i++) job->gradient[first + i * stride] = gradient[i];
  }
  return loss;
}

static void cross_entropy_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const batch *job = context;
  size_t pitch = buffer_pitch(job->args);
  float *own = job->buffers + thread * BUFFERS_PER_THREAD * pitch;
  row_buffers buffers = {own, own + pitch, own + 2 * pitch};
  for (size_t row = begin; row < end; row++) job->losses[row] = one_row(job, row, &buffers);
}

static ol_status cross_entropy_run(const ol_run *r) {
  const cross_entropy_args *a = r->args;
  batch job = {.args = a,
               .logits = r->in[0],
               .labels = r->in[1],
               .weights = r->in[2],
               .gradient = r->out[1],
               .losses = r->scratch};
  job.spread = (float *)(job.losses + a->rows);
  job.buffers = job.spread + buffer_pitch(a);

  double divisor = (double)a->rows;
  if (!a->soft) OL_TRY(weigh_indices(&job, &divisor));
  if (!a->soft && a->smoothing != 0) spread_smoothing(&job);
  /* A batch in which nothing counts, such as one of padding, teaches nothing. */
  job.share = divisor > 0 ? 1 / divisor : 0;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->classes * 8), cross_entropy_rows, &job);

  double total = 0;
  for (size_t row = 0; row < a->rows; row++) total += job.losses[row];
  *(float *)r->out[0] = (float)(total * job.share);
  if (!a->soft || !isnan(total)) return NULL;
  return ol_check_probabilities("one-hot labels", a->labels.from, job.labels, a->rows * a->classes);
}

const ol_op ol_op_cross_entropy = {
    .name = "CrossEntropy",
    .domain = OL_INTERNAL,
    .inputs = OL_LOSS_INPUTS,
    .extra_outputs = 1,
    .params_size = sizeof(cross_entropy_params),
    .parse = cross_entropy_parse,
    .types = ol_loss_types,
    .infer = cross_entropy_infer,
    .args_size = sizeof(cross_entropy_args),
    .bind = cross_entropy_bind,
    .run = cross_entropy_run,
    .grad = ol_loss_grad,
};
