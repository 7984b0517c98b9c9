/* PairwiseVote turns the values of an SVM's kernel into the classes' votes and scores. */
#include <math.h>
#include <string.h>

#include "ops/ml/svm.h"

/* No class wins a pair with a smaller chance. */
#define LEAST_CHANCE 1e-7

/* LIBSVM's limits on coupling. The tolerance is shared among the classes. */
#define MOST_SWEEPS 100
#define TOLERANCE 0.005

/* A probability for each class, or else a decision for each pair, of which one has two signs. */
static size_t score_count(const ol_svm_params *p) {
  return p->slopes.count ? p->labels.count : OL_MAX(p->pairs, 2);
}

static ol_status vote_infer(ol_infer *c) {
  const ol_svm_params *p = c->params;
  c->out[0] = (ol_type){ORLOP_FLOAT32, 2, {c->in[0]->dims[0], (int64_t)p->labels.count}};
  c->out[1] = (ol_type){ORLOP_FLOAT32, 2, {c->in[0]->dims[0], (int64_t)score_count(p)}};
  return NULL;
}

typedef struct {
  const ol_svm_params *params;
  size_t rows, doubles_per_thread;
} vote_args;

static ol_status vote_bind(ol_bind *c) {
  const ol_svm_params *p = c->params;
  size_t classes = p->labels.count;
  size_t doubles = ol_round_up(p->pairs + classes * (classes + 2), OL_LINE_FLOATS);
  *(vote_args *)c->args = (vote_args){p, (size_t)c->in[0]->dims[0], doubles};
  c->scratch_size = c->threads * doubles * sizeof(double);
  return NULL;
}

/* Each vector's weight in the decision of its class `own` against class `other`. */
static const float *weights_against(const ol_svm_params *p, size_t own, size_t other) {
  return ol_array_at(p->coefficients, (other - (other > own)) * p->vectors);
}

/* What the vectors of class `own` add to that decision. */
static double contribution(const ol_svm_params *p, const float *values, size_t own, size_t other) {
  const float *weights = weights_against(p, own, other);
  double sums[4] = {0};
  size_t i = p->starts[own];
  size_t end = p->starts[own + 1];
  for (; i + OL_COUNT(sums) <= end; i += OL_COUNT(sums)) {
    for (size_t k = 0; k < OL_COUNT(sums); k++) sums[k] += weights[i + k] * values[i + k];
  }
  for (; i < end; i++) sums[0] += weights[i] * values[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* `votes` may be NULL. */
static void decide_pairs(const ol_svm_params *p, const float *values, double *decisions,
                         float *votes) {
  size_t classes = p->labels.count;
  if (votes) memset(votes, 0, classes * sizeof *votes);
  for (size_t i = 0, pair = 0; i < classes; i++) {
    for (size_t j = i + 1; j < classes; j++, pair++) {
      decisions[pair] = contribution(p, values, i, j) + contribution(p, values, j, i) +
                        ol_array_number(p->rho, pair);
      if (votes) votes[decisions[pair] > 0 ? i : j]++;
    }
  }
}

/* The chance that the first class of a pair wins. */
static double chance_of(const ol_svm_params *p, const double *decisions, size_t pair) {
  double logit =
      decisions[pair] * ol_array_number(p->slopes, pair) + ol_array_number(p->intercepts, pair);
  return fmin(fmax(1 / (1 + exp(logit)), LEAST_CHANCE), 1 - LEAST_CHANCE);
}

/* The matrix Q of the second method in Wu, Lin and Weng (2004), "Probability estimates for
 * multi-class classification by pairwise coupling". */
static void coupling_matrix(const ol_svm_params *p, const double *decisions, double *q) {
  size_t n = p->labels.count;
  memset(q, 0, n * n * sizeof *q);
  for (size_t i = 0, pair = 0; i < n; i++) {
    for (size_t j = i + 1; j < n; j++, pair++) {
      double wins = chance_of(p, decisions, pair);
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
  for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    double form = quadratic_form(n, q, shares, slope);
    bool settled = true;
    for (size_t i = 0; i < n; i++)
      settled = settled && fabs(slope[i] - form) < TOLERANCE / (double)n;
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
  const ol_svm_params *p = a->params;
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

/* The votes are whole numbers, and pass no gradient on. */
static void vote_grad(ol_builder *b, ol_grad *g) {
  if (!g->d_out[1]) return;
  g->d_in[0] = ol_emit(b, &ol_op_pairwise_vote_grad, OL_IN(g->in[0], g->d_out[1]), g->node->attrs);
}

const ol_op ol_op_pairwise_vote = {
    .name = "PairwiseVote",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"kernel values", OL_F32_TYPE}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_svm_params),
    .parse = ol_svm_classifier_parse,
    .infer = vote_infer,
    .args_size = sizeof(vote_args),
    .bind = vote_bind,
    .run = vote_run,
    .grad = vote_grad,
};

/* Solves M x = b in place for two vectors b that lie end to end. M is positive definite. */
static void solve_twice(size_t n, double *m, double *vectors) {
  for (size_t k = 0; k < n; k++) {
    for (size_t i = 0; i < n; i++) {
      if (i == k) continue;
      double factor = m[i * n + k] / m[k * n + k];
      for (size_t j = k; j < n; j++) m[i * n + j] -= factor * m[k * n + j];
      vectors[i] -= factor * vectors[k];
      vectors[n + i] -= factor * vectors[n + k];
    }
  }
  for (size_t i = 0; i < 2 * n; i++) vectors[i] /= m[i % n * (n + 1)];
}

/* Turns `decisions` into their gradients, at the minimum that `couple` approaches. There Q times
 * the shares is the same for each class, and `response` solves the adjoint of that condition. */
static void uncouple(const ol_svm_params *p, const float *d_shares, double *decisions,
                     double *room) {
  size_t n = p->labels.count;
  double *shares = room, *response = shares + n, *q = response + n;
  coupling_matrix(p, decisions, q);
  for (size_t i = 0; i < n * n; i++) q[i] += 1; /* definite now, and with the same minimum */
  for (size_t i = 0; i < n; i++) {
    shares[i] = 1;
    response[i] = d_shares[i];
  }
  solve_twice(n, q, shares);

  double share_sum = 0, response_sum = 0;
  for (size_t i = 0; i < n; i++) {
    share_sum += shares[i];
    response_sum += response[i];
  }
  for (size_t i = 0; i < n; i++) {
    shares[i] /= share_sum;
    response[i] -= response_sum * shares[i];
  }
  for (size_t i = 0, pair = 0; i < n; i++) {
    for (size_t j = i + 1; j < n; j++, pair++) {
      double wins = chance_of(p, decisions, pair), loses = 1 - wins;
      double d_wins = (response[i] + response[j]) * (loses * shares[i] - wins * shares[j]) +
                      (shares[i] + shares[j]) * (loses * response[i] - wins * response[j]);
      bool clamped = wins == LEAST_CHANCE || wins == 1 - LEAST_CHANCE;
      decisions[pair] = clamped ? 0 : -d_wins * wins * loses * ol_array_number(p->slopes, pair);
    }
  }
}

static void share_out(const ol_svm_params *p, double d_decision, size_t own, size_t other,
                      float *d_values) {
  const float *weights = weights_against(p, own, other);
  for (size_t i = p->starts[own]; i < p->starts[own + 1]; i++)
    d_values[i] += (float)d_decision * weights[i];
}

static void unvote_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const vote_args *a = r->args;
  const ol_svm_params *p = a->params;
  double *d_decisions = (double *)r->scratch + thread * a->doubles_per_thread;
  for (size_t row = begin; row < end; row++) {
    const float *d_scores = (const float *)r->in[1] + row * score_count(p);
    if (p->slopes.count) {
      decide_pairs(p, (const float *)r->in[0] + row * p->vectors, d_decisions, NULL);
      uncouple(p, d_scores, d_decisions, d_decisions + p->pairs);
    } else if (p->pairs == 1) {
      d_decisions[0] = d_scores[1] - d_scores[0];
    } else {
      for (size_t i = 0; i < p->pairs; i++) d_decisions[i] = d_scores[i];
    }
    float *d_values = (float *)r->out[0] + row * p->vectors;
    memset(d_values, 0, p->vectors * sizeof *d_values);
    for (size_t i = 0, pair = 0; i < p->labels.count; i++) {
      for (size_t j = i + 1; j < p->labels.count; j++, pair++) {
        share_out(p, d_decisions[pair], i, j, d_values);
        share_out(p, d_decisions[pair], j, i, d_values);
      }
    }
  }
}

static ol_status unvote_run(const ol_run *r) {
  const vote_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->params->coefficients.count), unvote_rows, r);
  return NULL;
}

const ol_op ol_op_pairwise_vote_grad = {
    .name = "PairwiseVoteGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"kernel values", OL_F32_TYPE}, {"d_scores", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_svm_params),
    .parse = ol_svm_classifier_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(vote_args),
    .bind = vote_bind,
    .run = unvote_run,
};
