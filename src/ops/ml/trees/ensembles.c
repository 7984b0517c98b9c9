/* TreeEnsemble, TreeEnsembleRegressor and TreeEnsembleClassifier, on the engine in forest.h. */
#include <string.h>

#include "ops/ml/post_transform.h"
#include "ops/ml/trees/attributes.h"

typedef struct {
  ol_forest forest;
  ol_post_transform transform;
  ol_array base_values;
  bool keeps_type; /* the scores have the input's type, and not always float32 */

  ol_array labels; /* a classifier's */
  /* With two classes, the leaves may all vote for one target. That score is then the second
   * class's: as in ONNX Runtime, a probability if no weight is negative, or else a margin. */
  bool has_one_score, is_probability;
  size_t scored_target;
} tree_params;

static void build(ol_attr_reader *reader, const ol_trees *trees, ol_arena *scratch,
                  tree_params *p) {
  if (!reader->status) reader->status = ol_forest_build(trees, reader->arena, scratch, &p->forest);
  ol_arena_release(scratch);
}

static int read_choice(ol_attr_reader *reader, const char *name, int fallback, int last) {
  int64_t number = ol_attr_int(reader, name, fallback);
  if (number >= 0 && number <= last) return (int)number;
  ol_attr_reject(reader, "attribute '%s' must be from 0 to %d", name, last);
  return fallback;
}

/* Without the attribute, there are as many as the leaves name. */
static size_t read_targets(ol_attr_reader *reader, const ol_trees *trees) {
  size_t last = 0;
  for (size_t i = 0; i < trees->weight_count && !reader->status; i++) {
    last = OL_MAX(last, (size_t)trees->weights[i].target);
  }
  return (size_t)ol_attr_int(reader, "n_targets", (int64_t)(last + 1));
}

static void ensemble_parse(ol_attr_reader *reader, void *params) {
  tree_params *p = params;
  p->keeps_type = true;
  p->transform = read_choice(reader, "post_transform", OL_POST_NONE, OL_POST_PROBIT);
  p->forest.aggregate = read_choice(reader, "aggregate_function", OL_SUM, OL_GREATEST);
  ol_arena scratch = {0};
  ol_trees trees = ol_read_trees(reader, &scratch);
  p->forest.targets = read_targets(reader, &trees);
  build(reader, &trees, &scratch, p);
}

static void parse_finish(ol_attr_reader *reader, tree_params *p) {
  p->transform = ol_attr_post_transform(reader);
  p->base_values = ol_attr_reals(reader, "base_values");
  size_t count = p->base_values.count;
  if (count && !(count == 1 && p->labels.count == 2)) {
    ol_attr_check_count(reader, "base_values", count, p->forest.targets);
  }
}

static void regressor_parse(ol_attr_reader *reader, void *params) {
  static const char *const names[] = {"SUM", "AVERAGE", "MIN", "MAX", NULL};
  static const ol_aggregate aggregates[] = {OL_SUM, OL_AVERAGE, OL_LEAST, OL_GREATEST};
  tree_params *p = params;
  p->forest.aggregate = aggregates[ol_attr_choice(reader, "aggregate_function", names)];
  ol_arena scratch = {0};
  ol_trees trees = ol_read_trees_by_id(reader, "target", &scratch);
  p->forest.targets = read_targets(reader, &trees);
  parse_finish(reader, p);
  build(reader, &trees, &scratch, p);
}

static void recognize_one_score(const ol_trees *trees, tree_params *p) {
  p->has_one_score = true;
  p->is_probability = true;
  p->scored_target = (size_t)trees->weights[0].target;
  for (size_t i = 0; i < trees->weight_count; i++) {
    if ((size_t)trees->weights[i].target != p->scored_target) p->has_one_score = false;
    if (trees->weights[i].weight < 0) p->is_probability = false;
  }
}

static void classifier_parse(ol_attr_reader *reader, void *params) {
  tree_params *p = params;
  p->labels = OL_ONE_ARRAY(reader, "classlabels_int64s", "classlabels_strings");
  p->forest.aggregate = OL_SUM;
  p->forest.targets = p->labels.count;
  parse_finish(reader, p);
  ol_arena scratch = {0};
  ol_trees trees = ol_read_trees_by_id(reader, "class", &scratch);
  if (!reader->status && p->labels.count == 2 && trees.weight_count) recognize_one_score(&trees, p);
  build(reader, &trees, &scratch, p);
}

/* A classifier's labels come before its scores. */
static size_t scores_output(const tree_params *p) {
  return p->labels.count ? 1 : 0;
}

static ol_status trees_types(ol_infer *c) {
  const tree_params *p = c->params;
  if (p->labels.count) c->out[0].dtype = p->labels.dtype;
  if (!p->keeps_type) c->out[scores_output(p)].dtype = ORLOP_FLOAT32;
  return NULL;
}

static ol_status trees_infer(ol_infer *c) {
  const tree_params *p = c->params;
  const ol_type *x = c->in[0];
  OL_TRY(ol_check_rows(x));
  int64_t width = x->dims[x->rank - 1];
  if (ol_known(width) && (size_t)width < p->forest.features) {
    return OL_BAD_INPUT("the input is %s, but the trees read feature %zu", ol_describe(x).text,
                        p->forest.features - 1);
  }
  int64_t rows = x->rank == 2 ? x->dims[0] : 1;
  if (p->labels.count) c->out[0] = (ol_type){p->labels.dtype, 1, {rows}};
  ol_type *scores = &c->out[scores_output(p)];
  *scores = (ol_type){scores->dtype, 2, {rows, (int64_t)p->forest.targets}};
  return NULL;
}

typedef struct {
  const tree_params *params;
  ol_forest_plan plan;
} tree_args;

static ol_status trees_bind(ol_bind *c) {
  tree_args *a = c->args;
  a->params = c->params;
  a->plan = ol_forest_plan_make(&a->params->forest, c->in[0], c->threads);
  c->scratch_size = a->plan.scratch_size;
  return NULL;
}

/* Makes two scores of the one, and returns the class that wins. */
static size_t finish_one_score(const tree_params *p, double *scores) {
  double score = scores[p->scored_target];
  if (p->base_values.count) score += ol_array_number(p->base_values, p->base_values.count - 1);
  scores[0] = p->is_probability && p->transform != OL_POST_LOGISTIC ? 1 - score : -score;
  scores[1] = score;
  return (float)score > (p->is_probability ? 0.5F : 0);
}

/* Classes are compared in float32, so that the label agrees with the scores that users see. */
static size_t finish_scores(const tree_params *p, double *scores) {
  for (size_t i = 0; i < p->base_values.count; i++) scores[i] += ol_array_number(p->base_values, i);
  size_t best = 0;
  for (size_t i = 1; i < p->labels.count; i++) {
    if ((float)scores[i] > (float)scores[best]) best = i;
  }
  return best;
}

static void write_row(const ol_run *r, size_t row, double *scores) {
  const tree_args *a = r->args;
  const tree_params *p = a->params;
  size_t best = p->has_one_score ? finish_one_score(p, scores) : finish_scores(p, scores);
  if (p->labels.count) {
    size_t size = ol_dtype_size(p->labels.dtype);
    memcpy((char *)r->out[0] + row * size, ol_array_at(p->labels, best), size);
  }
  void *y = r->out[scores_output(p)];
  if (!y) return;
  size_t count = p->forest.targets;
  ol_transform_scores(p->transform, scores, count);
  if (p->keeps_type && a->plan.dtype == ORLOP_FLOAT64) {
    memcpy((double *)y + row * count, scores, count * sizeof *scores);
  } else {
    for (size_t i = 0; i < count; i++) ((float *)y)[row * count + i] = (float)scores[i];
  }
}

static ol_status trees_run(const ol_run *r) {
  const tree_args *a = r->args;
  ol_forest_run(&a->plan, r, write_row);
  return NULL;
}

#define TREE_HOOKS                                                                                \
  .domain = OL_ML, .flags = OL_PARTIAL_SHAPES, .params_size = sizeof(tree_params),                \
  .types = trees_types, .infer = trees_infer, .args_size = sizeof(tree_args), .bind = trees_bind, \
  .run = trees_run, .no_gradient = "its result is piecewise constant"

const ol_op ol_op_tree_ensemble = {
    .name = "TreeEnsemble",
    .since = 5,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .parse = ensemble_parse,
    TREE_HOOKS,
};

const ol_op ol_op_tree_ensemble_regressor = {
    .name = "TreeEnsembleRegressor",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .parse = regressor_parse,
    TREE_HOOKS,
};

const ol_op ol_op_tree_ensemble_classifier = {
    .name = "TreeEnsembleClassifier",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .extra_outputs = 1,
    .parse = classifier_parse,
    TREE_HOOKS,
};
