/* SVMRegressor and SVMClassifier. The kernel's values come from a product, and PairwiseVote turns
 * them into a classifier's results. */
#include "ops/ml/svm.h"

static void parse_machine(ol_attr_reader *reader, ol_svm_params *p) {
  static const char *const kernels[] = {"LINEAR", "POLY", "RBF", "SIGMOID", NULL};
  p->kernel = (ol_svm_kernel)ol_attr_choice(reader, "kernel_type", kernels);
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
static ol_value *radial_basis(ol_builder *b, const ol_svm_params *p, ol_value *x) {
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

static ol_value *kernel_values(ol_builder *b, const ol_svm_params *p, ol_value *x) {
  if (p->kernel == OL_SVM_RBF) return radial_basis(b, p, x);
  ol_value *dots = ol_dot_each(b, x, p->support, p->vectors);
  if (p->kernel == OL_SVM_LINEAR) return dots;
  dots = ol_plus(b, ol_times(b, dots, p->gamma), p->offset);
  if (p->kernel == OL_SVM_SIGMOID) return ol_unary(b, &ol_op_tanh, dots);
  return ol_binary(b, &ol_op_pow, dots, ol_scalar(b, dots->type.dtype, p->degree));
}

static void regressor_parse(ol_attr_reader *reader, void *params) {
  ol_svm_params *p = params;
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
  const ol_svm_params *p = node->params;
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
    .params_size = sizeof(ol_svm_params),
    .parse = regressor_parse,
    .expand = regressor_expand,
};

static void parse_classes(ol_attr_reader *reader, ol_svm_params *p) {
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

void ol_svm_classifier_parse(ol_attr_reader *reader, void *params) {
  ol_svm_params *p = params;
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
  const ol_svm_params *p = node->params;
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
    .params_size = sizeof(ol_svm_params),
    .parse = ol_svm_classifier_parse,
    .expand = classifier_expand,
};
