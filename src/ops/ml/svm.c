/* SVMRegressor and SVMClassifier. The kernel's values come from a product, and PairwiseVote turns
 * them into a classifier's results. */
#include <math.h>
#include <string.h>

#include "ops/ml/ml.h"

typedef enum { LINEAR, POLY, RBF, SIGMOID } kernel_kind;

/* Without support vectors, the coefficients are those of a linear model. */
typedef struct {
  kernel_kind kernel;
  double gamma, offset, degree;
  ol_array support, coefficients, rho;
  size_t vectors, features;
  ol_post_transform transform;
  bool one_class;

  ol_array labels, slopes, intercepts; /* the last two make probabilities of decisions */
  size_t pairs;
  size_t *starts; /* of each class's vectors, and then their end */
} svm_params;

static void parse_machine(ol_attr_reader *reader, svm_params *p) {
  static const char *const kernels[] = {"LINEAR", "POLY", "RBF", "SIGMOID", NULL};
  p->kernel = (kernel_kind)ol_attr_choice(reader, "kernel_type", kernels);
  ol_array settings = ol_attr_array_of(reader, "kernel_params", OL_F32_TYPE);
  if (settings.count) ol_attr_check_count(reader, "kernel_params", settings.count, 3);
  if (settings.count == 3) {
    p->gamma = ol_array_number(settings, 0);
    p->offset = ol_array_number(settings, 1);
    p->degree = ol_array_number(settings, 2);
  }
  p->support = ol_attr_array_of(reader, "support_vectors", OL_F32_TYPE);
  p->coefficients = ol_attr_array_of(reader, "coefficients", OL_F32_TYPE);
  p->rho = ol_attr_array_of(reader, "rho", OL_F32_TYPE);
  if (!p->rho.count) ol_attr_reject(reader, "attribute 'rho' is missing");
  p->transform = ol_attr_post_transform(reader);
}

static ol_value *squared_lengths(ol_builder *b, ol_value *rows) {
  return ol_reduce_axis(b, &ol_op_reduce_sum, ol_mul(b, rows, rows), 1);
}

/* |x - s|^2 is |x|^2 + |s|^2 - 2 x.s. The origin moves to the middle of the support vectors first,
 * so that these terms stay small and little cancels. */
static ol_value *radial_basis(ol_builder *b, const svm_params *p, ol_value *x) {
  ol_type type = {ORLOP_FLOAT32, 2, {(int64_t)p->vectors, (int64_t)p->features}};
  ol_value *support = ol_cast(b, ol_emit_data(b, &type, p->support.data), x->type.dtype);
  ol_value *middle = ol_reduce_axis(b, &ol_op_reduce_mean, support, 0);
  support = ol_sub(b, support, middle);
  x = ol_sub(b, x, middle);

  ol_value *own = ol_reshape(b, squared_lengths(b, support), (int64_t[]){-1}, 1);
  ol_value *exponent = ol_emit(
      b, &ol_op_gemm, OL_IN(x, ol_times(b, support, 2 * p->gamma), ol_times(b, own, -p->gamma)),
      OL_ATTRS(OL_INT("transB", 1)));
  exponent = ol_sub(b, exponent, ol_times(b, squared_lengths(b, x), p->gamma));
  return ol_unary(b, &ol_op_exp, exponent);
}

static ol_value *kernel_values(ol_builder *b, const svm_params *p, ol_value *x) {
  if (p->kernel == RBF) return radial_basis(b, p, x);
  ol_value *dots = ol_dot_each(b, x, p->support, p->vectors);
  if (p->kernel == LINEAR) return dots;
  dots = ol_plus(b, ol_times(b, dots, p->gamma), p->offset);
  if (p->kernel == SIGMOID) return ol_unary(b, &ol_op_tanh, dots);
  return ol_binary(b, &ol_op_pow, dots, ol_scalar(b, dots->type.dtype, p->degree));
}

static void regressor_parse(ol_attr_reader *reader, void *params) {
  svm_params *p = params;
  parse_machine(reader, p);
  p->one_class = ol_attr_bool(reader, "one_class", false);
  p->vectors = (size_t)ol_attr_int(reader, "n_supports", 0);
  if (p->vectors) {
    p->features = ol_attr_divide(reader, "support_vectors", p->support, p->vectors);
    ol_attr_check_count(reader, "coefficients", p->coefficients.count, p->vectors);
  } else {
    p->features = ol_attr_divide(reader, "coefficients", p->coefficients, 1);
  }
}

static void regressor_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const svm_params *p = node->params;
  ol_value *x = ol_as_rows(b, node->in[0], p->features);
  if (p->vectors) x = kernel_values(b, p, x);
  ol_value *y = ol_plus(b, ol_dot_each(b, x, p->coefficients, 1), ol_array_number(p->rho, 0));
  if (p->one_class) {
    ol_value *inside = ol_binary(b, &ol_op_greater, y, ol_scalar(b, y->type.dtype, 0));
    y = ol_plus(b, ol_times(b, ol_cast(b, inside, ORLOP_FLOAT32), 2), -1);
  }
  out[0] = ol_emit_transform(b, p->transform, y);
}

const ol_op ol_op_svm_regressor = {
    .name = "SVMRegressor",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(svm_params),
    .parse = regressor_parse,
    .expand = regressor_expand,
};

static void parse_classes(ol_attr_reader *reader, svm_params *p) {
  ol_int_list sizes = ol_attr_ints(reader, "vectors_per_class");
  p->starts = ol_attr_alloc(reader, sizes.count + 1, sizeof *p->starts);
  for (size_t i = 0; i < sizes.count && !reader->status; i++) {
    if ((uint64_t)sizes.items[i] > p->support.count - p->vectors) {
      ol_attr_reject(reader, "attribute 'vectors_per_class' does not fit 'support_vectors'");
    }
    p->vectors += (size_t)sizes.items[i];
    p->starts[i + 1] = p->vectors;
  }
  if (p->vectors) ol_attr_check_count(reader, "vectors_per_class", sizes.count, p->labels.count);
}

static void classifier_parse(ol_attr_reader *reader, void *params) {
  svm_params *p = params;
  parse_machine(reader, p);
  p->labels = OL_ONE_ARRAY(reader, "classlabels_ints", "classlabels_strings");
  parse_classes(reader, p);
  size_t classes = p->labels.count;
  if (!p->vectors) {
    p->features = ol_attr_divide(reader, "coefficients", p->coefficients, classes);
    return;
  }
  p->features = ol_attr_divide(reader, "support_vectors", p->support, p->vectors);
  p->pairs = classes * (classes - 1) / 2;
  ol_attr_check_count(reader, "rho", p->rho.count, p->pairs);
  ol_attr_check_count(reader, "coefficients", p->coefficients.count, (classes - 1) * p->vectors);
  p->slopes = ol_attr_array_of(reader, "prob_a", OL_F32_TYPE);
  p->intercepts = ol_attr_array_of(reader, "prob_b", OL_F32_TYPE);
  if (p->slopes.count) ol_attr_check_count(reader, "prob_a", p->slopes.count, p->pairs);
  ol_attr_check_count(reader, "prob_b", p->intercepts.count, p->slopes.count);
}

static void classifier_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const svm_params *p = node->params;
  ol_value *x = ol_as_rows(b, node->in[0], p->features);
  ol_value *votes_and_scores[2];
  if (p->vectors) {
    ol_value *values = ol_cast(b, kernel_values(b, p, x), ORLOP_FLOAT32);
    ol_emit_outputs(b, &ol_op_pairwise_vote, OL_IN(values), node->attrs, votes_and_scores, 2);
  } else {
    ol_value *dots = ol_dot_each(b, x, p->coefficients, p->labels.count);
    votes_and_scores[0] = votes_and_scores[1] = ol_plus(b, dots, ol_array_number(p->rho, 0));
  }
  out[0] = ol_best_label(b, p->labels, votes_and_scores[0]);
  out[1] = ol_emit_transform(b, p->transform, votes_and_scores[1]);
}

const ol_op ol_op_svm_classifier = {
    .name = "SVMClassifier",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .extra_outputs = 1,
    .params_size = sizeof(svm_params),
    .parse = classifier_parse,
    .expand = classifier_expand,
};

/* A probability for each class, or else a decision for each pair, of which one has two signs. */
static size_t score_count(const svm_params *p) {
  return p->slopes.count ? p->labels.count : OL_MAX(p->pairs, 2);
}

static ol_status vote_infer(ol_infer *c) {
  const svm_params *p = c->params;
  c->out[0] = (ol_type){ORLOP_FLOAT32, 2, {c->in[0]->dims[0], (int64_t)p->labels.count}};
  c->out[1] = (ol_type){ORLOP_FLOAT32, 2, {c->in[0]->dims[0], (int64_t)score_count(p)}};
  return NULL;
}

typedef struct {
  const svm_params *params;
  size_t rows, doubles_per_thread;
} vote_args;

static ol_status vote_bind(ol_bind *c) {
  const svm_params *p = c->params;
  size_t classes = p->labels.count;
  size_t doubles = ol_round_up(p->pairs + classes * (classes + 2), OL_LINE_FLOATS);
  *(vote_args *)c->args = (vote_args){p, (size_t)c->in[0]->dims[0], doubles};
  c->scratch_size = c->threads * doubles * sizeof(double);
  return NULL;
}

/* What the vectors of class `own` add to its decision against class `other`. */
static double contribution(const svm_params *p, const float *values, size_t own, size_t other) {
  const float *weights = ol_array_at(p->coefficients, (other - (other > own)) * p->vectors);
  double sums[4] = {0};
  size_t i = p->starts[own];
  size_t end = p->starts[own + 1];
  for (; i + OL_COUNT(sums) <= end; i += OL_COUNT(sums)) {
    for (size_t k = 0; k < OL_COUNT(sums); k++) sums[k] += weights[i + k] * values[i + k];
  }
  for (; i < end; i++) sums[0] += weights[i] * values[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void decide_pairs(const svm_params *p, const float *values, double *decisions,
                         float *votes) {
  size_t classes = p->labels.count;
  memset(votes, 0, classes * sizeof *votes);
  for (size_t i = 0, pair = 0; i < classes; i++) {
    for (size_t j = i + 1; j < classes; j++, pair++) {
      decisions[pair] = contribution(p, values, i, j) + contribution(p, values, j, i) +
                        ol_array_number(p->rho, pair);
      votes[decisions[pair] > 0 ? i : j]++;
    }
  }
}

/* The matrix Q of the second method in Wu, Lin and Weng (2004), "Probability estimates for
 * multi-class classification by pairwise coupling". */
static void coupling_matrix(const svm_params *p, const double *decisions, double *q) {
  const double least = 1e-7;
  size_t n = p->labels.count;
  memset(q, 0, n * n * sizeof *q);
  for (size_t i = 0, pair = 0; i < n; i++) {
    for (size_t j = i + 1; j < n; j++, pair++) {
      double logit =
          decisions[pair] * ol_array_number(p->slopes, pair) + ol_array_number(p->intercepts, pair);
      double wins = fmin(fmax(1 / (1 + exp(logit)), least), 1 - least);
      q[i * n + i] += (1 - wins) * (1 - wins);
      q[j * n + j] += wins * wins;
      q[i * n + j] = q[j * n + i] = -wins * (1 - wins);
    }
  }
}

/* Sets `slope` to Q times `shares`, and returns the dot product of the two. */
static double quadratic_form(size_t n, const double *q, const double *shares, double *slope) {
  double form = 0;
  for (size_t i = 0; i < n; i++) {
    slope[i] = 0;
    for (size_t j = 0; j < n; j++) slope[i] += q[i * n + j] * shares[j];
    form += shares[i] * slope[i];
  }
  return form;
}

/* Minimizes the form over shares that sum to 1, a coordinate at a time. It stops as early as LIBSVM
 * does, since users compare with what that gives. */
static void couple(size_t n, const double *q, double *shares, double *slope) {
  for (size_t i = 0; i < n; i++) shares[i] = 1 / (double)n;
  for (int sweep = 0; sweep < 100; sweep++) {
    double form = quadratic_form(n, q, shares, slope);
    bool settled = true;
    for (size_t i = 0; i < n; i++) settled = settled && fabs(slope[i] - form) < 0.005 / (double)n;
    if (settled) return;
    for (size_t i = 0; i < n; i++) {
      double step = (form - slope[i]) / q[i * n + i];
      double shrink = 1 / (1 + step);
      shares[i] += step;
      form = 0;
      for (size_t j = 0; j < n; j++) {
        shares[j] *= shrink;
        slope[j] = (slope[j] + step * q[i * n + j]) * shrink;
        form += shares[j] * slope[j];
      }
    }
  }
}

static void vote_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const vote_args *a = r->args;
  const svm_params *p = a->params;
  size_t classes = p->labels.count;
  size_t width = score_count(p);
  double *decisions = (double *)r->scratch + thread * a->doubles_per_thread;
  double *shares = decisions + p->pairs;
  double *slope = shares + classes;
  double *q = slope + classes;
  for (size_t row = begin; row < end; row++) {
    decide_pairs(p, (const float *)r->in[0] + row * p->vectors, decisions,
                 (float *)r->out[0] + row * classes);
    float *scores = (float *)r->out[1] + row * width;
    if (p->slopes.count) {
      coupling_matrix(p, decisions, q);
      couple(classes, q, shares, slope);
      for (size_t i = 0; i < width; i++) scores[i] = (float)shares[i];
    } else if (p->pairs == 1) {
      scores[0] = (float)-decisions[0];
      scores[1] = (float)decisions[0];
    } else {
      for (size_t i = 0; i < width; i++) scores[i] = (float)decisions[i];
    }
  }
}

static ol_status vote_run(const ol_run *r) {
  const vote_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->params->coefficients.count), vote_rows, r);
  return NULL;
}

const ol_op ol_op_pairwise_vote = {
    .name = "PairwiseVote",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"kernel values", OL_F32_TYPE}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(svm_params),
    .parse = classifier_parse,
    .infer = vote_infer,
    .args_size = sizeof(vote_args),
    .bind = vote_bind,
    .run = vote_run,
};
