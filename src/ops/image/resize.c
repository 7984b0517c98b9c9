#include "ops/image/resize.h"

#include <math.h>

#include "ops/shape/operands.h"

enum { X, ROI, SCALES, SIZES, FORWARD_X };

#define SETTING (OL_OPTIONAL | OL_SHAPES | OL_NOT_WEIGHT | OL_NO_GRADIENT)

static void resize_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", NULL};
  static const char *const coordinates[] = {
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
  static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                          "ceil", NULL};
  static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
  ol_resize_params *p = params;
  int mode = ol_attr_choice(reader, "mode", modes);
  p->mode = mode > OL_RESIZE_CUBIC ? OL_RESIZE_LINEAR : (ol_resize_mode)mode;
  p->coordinates =
      (ol_coordinate_mode)ol_attr_choice(reader, "coordinate_transformation_mode", coordinates);
  p->rounding = (ol_nearest_mode)ol_attr_choice(reader, "nearest_mode", roundings);
  p->aspect = (ol_aspect_policy)ol_attr_choice(reader, "keep_aspect_ratio_policy", policies);
  p->antialias = ol_attr_bool(reader, "antialias", false);
  p->exclude_outside = ol_attr_bool(reader, "exclude_outside", false);
  p->cubic_coefficient = ol_attr_float(reader, "cubic_coeff_a", -0.75f);
  p->extrapolation = ol_attr_float(reader, "extrapolation_value", 0);
  p->axes = ol_attr_ints(reader, "axes");
  if (p->axes.count > OL_MAX_RANK) ol_attr_reject(reader, "attribute 'axes' is too long");
  if (reader->opset < 11) {
    p->coordinates = OL_ASYMMETRIC;
    p->rounding = OL_ROUND_CEIL_IF_SHRINKING;
  }
}

/* Other types are interpolated as floats. Integers are then rounded, and saturate. */
static void resize_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_resize_params *p = node->params;
  ol_value *const *in = node->in;
  orlop_dtype dtype = in[X]->type.dtype;
  if (p->mode == OL_RESIZE_NEAREST || ol_dtype_in(dtype, OL_FLOAT_TYPES)) return;
  if (ol_dtype_in(dtype, OL_STRING_TYPE | OL_COMPLEX_TYPES)) {
    ol_builder_fail(b,
                    ol_error(ORLOP_UNSUPPORTED, "%s needs mode 'nearest'", ol_dtype_name(dtype)));
  }
  ol_value *x = ol_cast(b, in[X], ol_dtype_size(dtype) <= 2 ? ORLOP_FLOAT32 : ORLOP_FLOAT64);
  ol_value *y = ol_emit_copy(b, node, OL_IN(x, in[ROI], in[SCALES], in[SIZES]), OL_NO_ATTRS);
  if (ol_dtype_in(dtype, OL_INTEGER_TYPES | OL_BOOL_TYPE)) y = ol_unary(b, &ol_op_round, y);
  out[0] = ol_cast(b, y, dtype);
}

/* An empty input stands for one that is left out. */
static bool may_be_given(const ol_type *type) {
  return type && ol_dims_product(type, 0, type->rank) != 0;
}

static ol_status read_scales(const float *scales, const ol_list_operand *chosen,
                             ol_resize_axis *axes) {
  for (int i = 0; i < chosen->count; i++) {
    ol_resize_axis *axis = &axes[chosen->items[i]];
    if (!(scales[i] > 0)) return OL_BAD_INPUT("a scale is %g, but must be positive", scales[i]);
    if (scales[i] == 1) continue;
    float size = floorf((float)OL_MAX(axis->input, 0) * scales[i]);
    if (!(size <= (float)OL_MAX_ELEMENTS)) return OL_BAD_INPUT("the result is too large");
    axis->scale = scales[i];
    axis->output = ol_known(axis->input) ? (int64_t)size : OL_UNKNOWN;
  }
  return NULL;
}

static ol_status read_sizes(ol_aspect_policy policy, const int64_t *sizes,
                            const ol_list_operand *chosen, ol_resize_axis *axes) {
  double common = policy == OL_NOT_LARGER ? INFINITY : 0;
  bool known = true;
  for (int i = 0; i < chosen->count; i++) {
    ol_resize_axis *axis = &axes[chosen->items[i]];
    if (sizes[i] < 0) return OL_BAD_INPUT("'sizes' holds a negative number");
    if (axis->input == 0 && sizes[i]) return OL_BAD_INPUT("an empty axis cannot grow");
    axis->output = sizes[i];
    known = known && ol_known(axis->input);
    if (axis->input <= 0) continue;
    axis->scale = (double)sizes[i] / (double)axis->input;
    common = policy == OL_NOT_LARGER ? fmin(common, axis->scale) : fmax(common, axis->scale);
  }
  for (int i = 0; policy != OL_STRETCH && i < chosen->count; i++) {
    ol_resize_axis *axis = &axes[chosen->items[i]];
    double size = axis->input > 0 ? round(common * (double)axis->input) : 0;
    if (size > (double)OL_MAX_ELEMENTS) return OL_BAD_INPUT("the result is too large");
    axis->scale = common;
    axis->output = known ? (int64_t)size : OL_UNKNOWN;
  }
  return NULL;
}

static ol_status read_crop(ol_operands in, const ol_list_operand *chosen, ol_resize_axis *axes) {
  if (!may_be_given(in.types[ROI])) return NULL;
  size_t count = (size_t)chosen->count;
  OL_TRY(ol_check_vector("roi", in.types[ROI], 2 * (int64_t)count));
  for (size_t i = 0; in.values[ROI] && i < count; i++) {
    axes[chosen->items[i]].start = ol_read_number(in.types[ROI]->dtype, in.values[ROI], i);
    axes[chosen->items[i]].end = ol_read_number(in.types[ROI]->dtype, in.values[ROI], count + i);
  }
  return NULL;
}

static ol_status resolve(const ol_resize_params *p, const ol_type *x, ol_operands in,
                         ol_resize_axis *axes) {
  for (int i = 0; i < x->rank; i++) axes[i] = (ol_resize_axis){x->dims[i], x->dims[i], 1, 0, 1};
  ol_list_operand chosen = ol_first_axes(p->axes.count ? (int)p->axes.count : x->rank);
  for (size_t i = 0; i < p->axes.count; i++) chosen.items[i] = p->axes.items[i];
  uint64_t set;
  OL_TRY(ol_resolve_axes(&chosen, x->rank, &set));
  if (p->coordinates == OL_TF_CROP_AND_RESIZE) OL_TRY(read_crop(in, &chosen, axes));

  bool has_scales = may_be_given(in.types[SCALES]);
  bool has_sizes = may_be_given(in.types[SIZES]);
  size_t source = has_scales ? SCALES : SIZES;
  bool undecided = has_scales && has_sizes &&
                   !(ol_type_concrete(in.types[SCALES]) && ol_type_concrete(in.types[SIZES]));
  if (!undecided) {
    if (has_scales == has_sizes) return OL_BAD_INPUT("it needs either 'scales' or 'sizes'");
    OL_TRY(ol_check_vector(has_scales ? "scales" : "sizes", in.types[source], chosen.count));
  }
  if (undecided || !in.values[source]) {
    for (int i = 0; i < chosen.count; i++) axes[chosen.items[i]].output = OL_UNKNOWN;
    return NULL;
  }
  return has_scales ? read_scales(in.values[SCALES], &chosen, axes)
                    : read_sizes(p->aspect, in.values[SIZES], &chosen, axes);
}

static ol_status resize_infer(ol_infer *c) {
  ol_resize_axis axes[OL_MAX_RANK];
  OL_TRY(resolve(c->params, c->in[X], OL_OPERANDS(c, 0), axes));
  c->out[0].rank = c->in[X]->rank;
  for (int i = 0; i < c->in[X]->rank; i++) c->out[0].dims[i] = axes[i].output;
  return NULL;
}

static ol_status resize_bind(ol_bind *c) {
  ol_resize_axis axes[OL_MAX_RANK] = {0};
  OL_TRY(resolve(c->params, c->in[X], OL_OPERANDS(c, 0), axes));
  return ol_bind_resize(c, axes);
}

static void resize_grad(ol_builder *b, ol_grad *g) {
  ol_values in = OL_IN(g->d_out[0], g->in[ROI], g->in[SCALES], g->in[SIZES], g->in[X]);
  ol_emit_like(b, &ol_op_resize_grad, g->node->opset, g->node, in, OL_NO_ATTRS, &g->d_in[X]);
}

const ol_op ol_op_resize = {
    .name = "Resize",
    .since = 11,
    .inputs = OL_INPUTS({"X", OL_PLAIN_TYPES}, {"roi", OL_FLOAT_TYPES, SETTING},
                        {"scales", OL_F32_TYPE, SETTING},
                        {"sizes", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_resize_params),
    .parse = resize_parse,
    .expand = resize_expand,
    .infer = resize_infer,
    .bind = resize_bind,
    .grad = resize_grad,
};

static ol_status resize_grad_types(ol_infer *c) {
  c->out[0] = *c->in[FORWARD_X];
  return NULL;
}

static ol_status resize_grad_bind(ol_bind *c) {
  ol_resize_axis axes[OL_MAX_RANK] = {0};
  ol_type y = *c->in[FORWARD_X];
  OL_TRY(resolve(c->params, &y, OL_OPERANDS(c, 0), axes));
  for (int i = 0; i < y.rank; i++) y.dims[i] = axes[i].output;
  OL_TRY(ol_check_same_shape(c->in[0], &y));
  return ol_bind_resize_grad(c, axes);
}

const ol_op ol_op_resize_grad = {
    .name = "ResizeGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"roi", OL_FLOAT_TYPES, SETTING},
                        {"scales", OL_F32_TYPE, SETTING}, {"sizes", OL_BIT(ORLOP_INT64), SETTING},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY}),
    .params_size = sizeof(ol_resize_params),
    .parse = resize_parse,
    .types = resize_grad_types,
    .bind = resize_grad_bind,
};

static ol_value *scales_from_attributes(ol_builder *b, const ol_node *node) {
  ol_attr_reader reader = {.attrs = node->attrs, .opset = node->opset};
  float image_scales[] = {1, 1, ol_attr_float(&reader, "height_scale", 0),
                          ol_attr_float(&reader, "width_scale", 0)};
  if (node->opset >= 7) ol_attr_require(&reader, "scales");
  const ol_attr *list = ol_attr_get(&reader, "scales", OL_ATTR_FLOATS);
  ol_builder_fail(b, reader.status);
  ol_type type = {ORLOP_FLOAT32, 1, {(int64_t)(list ? list->count : OL_COUNT(image_scales))}};
  return ol_emit_data(b, &type, list ? list->floats : image_scales);
}

/* The node keeps its opset, from which Resize takes the old coordinates and rounding. */
static void legacy_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *scales = node->in[1] ? node->in[1] : scales_from_attributes(b, node);
  ol_emit_like(b, &ol_op_resize, OL_MIN(node->opset, 10), node, OL_IN(node->in[X], NULL, scales),
               OL_NO_ATTRS, out);
}

const ol_op ol_op_resize_10 = {
    .name = "Resize",
    .since = 10,
    .until = 10,
    .inputs =
        OL_INPUTS({"X", OL_PLAIN_TYPES}, {"scales", OL_F32_TYPE, OL_NOT_WEIGHT | OL_NO_GRADIENT}),
    .expand = legacy_expand,
};

const ol_op ol_op_upsample = {
    .name = "Upsample",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_PLAIN_TYPES},
                        {"scales", OL_F32_TYPE, OL_OPTIONAL | OL_NOT_WEIGHT | OL_NO_GRADIENT}),
    .expand = legacy_expand,
};
