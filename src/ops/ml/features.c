/* The operators that scale, fill, pick and join features. All are compositions. */
#include <math.h>

#include "ops/ml/ml.h"

/* A constant of the type of `x`, with one number for all its features or one for each. */
static ol_value *per_feature(ol_builder *b, const char *name, ol_array numbers, ol_value *x) {
  if (!ol_need_rank(b, x)) return &b->placeholder;
  int64_t width = x->type.rank ? x->type.dims[x->type.rank - 1] : 1;
  if (numbers.count != 1 && ol_dims_differ(width, (int64_t)numbers.count)) {
    return ol_builder_fail(b, OL_BAD_INPUT("there are %zu %s, but the input is %s", numbers.count,
                                           name, ol_describe(&x->type).text));
  }
  ol_type type = {numbers.dtype, numbers.count == 1 ? 0 : 1, {(int64_t)numbers.count}};
  return ol_cast(b, ol_emit_data(b, &type, numbers.data), x->type.dtype);
}

typedef struct {
  ol_array offsets, scales;
} scaler_params;

static void scaler_parse(ol_attr_reader *reader, void *params) {
  scaler_params *p = params;
  p->offsets = ol_attr_array_of(reader, "offset", OL_F32_TYPE);
  p->scales = ol_attr_array_of(reader, "scale", OL_F32_TYPE);
}

static void scaler_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const scaler_params *p = node->params;
  ol_value *x = ol_as_real(b, node->in[0]);
  ol_value *y = x;
  if (p->offsets.count) y = ol_sub(b, y, per_feature(b, "offsets", p->offsets, x));
  if (p->scales.count) y = ol_mul(b, y, per_feature(b, "scales", p->scales, x));
  out[0] = ol_cast(b, ol_reshape_like(b, y, x), ORLOP_FLOAT32);
}

const ol_op ol_op_scaler = {
    .name = "Scaler",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(scaler_params),
    .parse = scaler_parse,
    .expand = scaler_expand,
};

typedef struct {
  ol_array fillers;
  float missing_float;
  int64_t missing_int;
} imputer_params;

static void imputer_parse(ol_attr_reader *reader, void *params) {
  imputer_params *p = params;
  p->fillers = OL_ONE_ARRAY(reader, "imputed_value_floats", "imputed_value_int64s");
  p->missing_float = ol_attr_float(reader, "replaced_value_float", 0);
  p->missing_int = ol_attr_int(reader, "replaced_value_int64", 0);
}

static ol_value *is_missing(ol_builder *b, const imputer_params *p, ol_value *x) {
  if (!ol_dtype_in(x->type.dtype, OL_FLOAT_TYPES)) {
    ol_value *missing = ol_emit_data(b, &(ol_type){ORLOP_INT64}, &p->missing_int);
    return ol_binary(b, &ol_op_equal, ol_cast(b, x, ORLOP_INT64), missing);
  }
  if (isnan(p->missing_float)) return ol_unary(b, &ol_op_is_nan, x);
  return ol_binary(b, &ol_op_equal, x, ol_scalar(b, x->type.dtype, p->missing_float));
}

static void imputer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const imputer_params *p = node->params;
  ol_value *x = node->in[0];
  ol_value *missing = is_missing(b, p, x);
  ol_value *fillers = per_feature(b, "imputed values", p->fillers, x);
  out[0] = ol_reshape_like(b, ol_emit(b, &ol_op_where, OL_IN(missing, fillers, x), OL_NO_ATTRS), x);
}

const ol_op ol_op_imputer = {
    .name = "Imputer",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(imputer_params),
    .parse = imputer_parse,
    .expand = imputer_expand,
};

static void binarizer_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "threshold", 0);
}

static void binarizer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  orlop_dtype dtype = node->in[0]->type.dtype;
  orlop_dtype exact = dtype == ORLOP_FLOAT32 ? dtype : ORLOP_FLOAT64;
  ol_value *x = ol_cast(b, node->in[0], exact);
  ol_value *threshold = ol_scalar(b, exact, *(const float *)node->params);
  out[0] = ol_cast(b, ol_binary(b, &ol_op_greater, x, threshold), dtype);
}

const ol_op ol_op_binarizer = {
    .name = "Binarizer",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(float),
    .parse = binarizer_parse,
    .expand = binarizer_expand,
    .no_gradient = "its result is piecewise constant",
};

typedef enum { NORM_MAX, NORM_L1, NORM_L2 } norm_kind;

static void normalizer_parse(ol_attr_reader *reader, void *params) {
  static const char *const norms[] = {"MAX", "L1", "L2", NULL};
  *(norm_kind *)params = (norm_kind)ol_attr_choice(reader, "norm", norms);
}

static ol_value *row_norms(ol_builder *b, norm_kind kind, ol_value *x) {
  if (kind == NORM_MAX) return ol_reduce_axis(b, &ol_op_reduce_max, x, -1);
  if (kind == NORM_L1) return ol_reduce_axis(b, &ol_op_reduce_sum, ol_unary(b, &ol_op_abs, x), -1);
  return ol_unary(b, &ol_op_norm_root, ol_reduce_axis(b, &ol_op_reduce_sum, ol_mul(b, x, x), -1));
}

/* A row whose norm is 0 stays as it is. */
static void normalizer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = ol_as_real(b, node->in[0]);
  orlop_dtype dtype = x->type.dtype;
  ol_value *norms = row_norms(b, *(const norm_kind *)node->params, x);
  ol_value *is_zero = ol_binary(b, &ol_op_equal, norms, ol_scalar(b, dtype, 0));
  out[0] = ol_cast(b, ol_div(b, x, ol_add(b, norms, ol_cast(b, is_zero, dtype))), ORLOP_FLOAT32);
}

const ol_op ol_op_normalizer = {
    .name = "Normalizer",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(norm_kind),
    .parse = normalizer_parse,
    .expand = normalizer_expand,
};

static ol_value *vector_as_row(ol_builder *b, ol_value *x) {
  return x->type.rank == 1 ? ol_flatten(b, x, 0) : x;
}

static void extractor_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = vector_as_row(b, node->in[0]);
  ol_value *indices = ol_reshape(b, node->in[1], (int64_t[]){-1}, 1);
  out[0] = ol_emit(b, &ol_op_gather, OL_IN(x, indices), OL_ATTRS(OL_INT("axis", -1)));
}

const ol_op ol_op_array_feature_extractor = {
    .name = "ArrayFeatureExtractor",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES | OL_STRING_TYPE}, {"Y", OL_BIT(ORLOP_INT64)}),
    .expand = extractor_expand,
};

static void vectorizer_parse(ol_attr_reader *reader, void *params) {
  ol_int_list *widths = params;
  *widths = ol_attr_ints(reader, "inputdimensions");
  for (size_t i = 0; i < widths->count; i++) {
    if (widths->items[i] < 0) ol_attr_reject(reader, "attribute 'inputdimensions' is negative");
  }
}

/* Cuts the rows to `width`, or fills them up with zeros. */
static ol_value *with_width(ol_builder *b, ol_value *rows, int64_t width) {
  if (b->status || rows->type.dims[1] == width) return rows;
  rows = ol_binary(b, &ol_op_pad, rows, ol_int_vector(b, (int64_t[]){0, 0, 0, width}, 4));
  ol_value *starts = ol_int_vector(b, (int64_t[]){0, 0}, 2);
  ol_value *ends = ol_int_vector(b, (int64_t[]){INT64_MAX, width}, 2);
  return ol_emit(b, &ol_op_slice, OL_IN(rows, starts, ends), OL_NO_ATTRS);
}

static void vectorizer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_int_list *widths = node->params;
  size_t count = node->input_count;
  if (widths->count && widths->count != count) {
    ol_builder_fail(b, OL_BAD_INPUT("it has %zu inputs, but 'inputdimensions' has %zu items", count,
                                    widths->count));
  }
  ol_value **parts = ol_builder_alloc(b, count, sizeof(ol_value *));
  for (size_t i = 0; i < count && !b->status; i++) {
    parts[i] = ol_cast(b, ol_flatten(b, vector_as_row(b, node->in[i]), 1), ORLOP_FLOAT32);
    if (widths->count) parts[i] = with_width(b, parts[i], widths->items[i]);
  }
  out[0] = ol_concat(b, (ol_values){parts, count}, 1);
}

const ol_op ol_op_feature_vectorizer = {
    .name = "FeatureVectorizer",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES, OL_VARIADIC | OL_MIXED}),
    .params_size = sizeof(ol_int_list),
    .parse = vectorizer_parse,
    .expand = vectorizer_expand,
};
