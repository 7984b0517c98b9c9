#include "ops/image/resize.h"

#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/shape/operands.h"

enum { X, ROI, SCALES, SIZES };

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

static ol_status resolve(const ol_resize_params *p, ol_operands in, ol_resize_axis *axes) {
  const ol_type *x = in.types[X];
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
  OL_TRY(resolve(c->params, OL_OPERANDS(c, 0), axes));
  c->out[0].rank = c->in[X]->rank;
  for (int i = 0; i < c->in[X]->rank; i++) c->out[0].dims[i] = axes[i].output;
  return NULL;
}

/* From [outer, input, inner] to [outer, output, inner]. */
typedef struct {
  size_t outer, input, output, inner;
  ol_blend_table table;
} resize_pass;

/* The passes before the last write to the two halves of the scratch in turn. */
typedef struct {
  resize_pass passes[OL_MAX_RANK];
  size_t pass_count, element_size, second_half;
  const ol_blender *blender; /* NULL for the nearest pixel */
  bool crops;
  _Alignas(double) char fill[16]; /* one element, for what lies outside a crop */
} resize_args;

static bool changes(const ol_resize_axis *axis) {
  return axis->input != axis->output || axis->scale != 1 || axis->start != 0 || axis->end != 1;
}

static ol_status add_pass(ol_bind *c, const ol_resize_axis *axis, int index, ol_type *shape) {
  resize_args *a = c->args;
  resize_pass *pass = &a->passes[a->pass_count++];
  *pass = (resize_pass){ol_type_span(shape, 0, index), (size_t)axis->input, (size_t)axis->output,
                        ol_type_span(shape, index + 1, shape->rank)};
  shape->dims[index] = axis->output;
  return ol_resize_table(c->params, axis, c->arena, &pass->table) ? NULL : ol_out_of_memory();
}

/* Axes shrink from the first and then grow from the last, so that the passes with the shortest
 * contiguous runs see the fewest elements. */
static ol_status resize_bind(ol_bind *c) {
  const ol_resize_params *p = c->params;
  resize_args *a = c->args;
  ol_resize_axis axes[OL_MAX_RANK] = {0};
  ol_type shape = *c->in[X];
  OL_TRY(resolve(p, OL_OPERANDS(c, 0), axes));
  for (int i = 0; i < shape.rank; i++) {
    if (axes[i].output < axes[i].input) OL_TRY(add_pass(c, &axes[i], i, &shape));
  }
  for (int i = shape.rank - 1; i >= 0; i--) {
    if (axes[i].output >= axes[i].input && changes(&axes[i]))
      OL_TRY(add_pass(c, &axes[i], i, &shape));
  }
  c->aliases = a->pass_count == 0;
  a->crops = p->coordinates == OL_TF_CROP_AND_RESIZE;
  a->element_size = ol_dtype_size(shape.dtype);
  a->blender = p->mode == OL_RESIZE_NEAREST ? NULL : ol_blender_for(shape.dtype);
  if (ol_dtype_in(shape.dtype, OL_CONVERTIBLE_TYPES)) {
    ol_convert(1, ORLOP_FLOAT32, &p->extrapolation, shape.dtype, a->fill);
  }
  size_t halves[2] = {0};
  for (size_t i = 0; i + 1 < a->pass_count; i++) {
    const resize_pass *pass = &a->passes[i];
    halves[i % 2] =
        OL_MAX(halves[i % 2], pass->outer * pass->output * pass->inner * a->element_size);
  }
  a->second_half = ol_round_up(halves[0], OL_ALIGNMENT);
  c->scratch_size = a->second_half + halves[1];
  return NULL;
}

typedef struct {
  const resize_args *args;
  const resize_pass *pass;
  const char *from;
  char *to;
} pass_job;

static inline void pick_rows(const pass_job *job, size_t first, size_t n, size_t row_size,
                             const char *x, char *y) {
  const ol_term *terms = job->pass->table.terms + first;
  for (size_t i = 0; i < n; i++) memcpy(y + i * row_size, x + terms[i].index * row_size, row_size);
}

static void copy_nearest(const pass_job *job, size_t first, size_t n, const char *x, char *y) {
  size_t element_size = job->args->element_size;
  size_t row_size = job->pass->inner * element_size;
  switch (row_size) { /* a constant size makes each copy one move */
    case 1:
      pick_rows(job, first, n, 1, x, y);
      break;
    case 4:
      pick_rows(job, first, n, 4, x, y);
      break;
    default:
      pick_rows(job, first, n, row_size, x, y);
  }
  for (size_t i = 0; job->args->crops && i < n; i++) {
    if (job->pass->table.counts[first + i]) continue;
    for (size_t at = 0; at < row_size; at += element_size) {
      memcpy(y + i * row_size + at, job->args->fill, element_size);
    }
  }
}

static void interpolate(const pass_job *job, size_t first, size_t n, const char *x, char *y) {
  const ol_blender *blender = job->args->blender;
  const ol_blend_table *table = &job->pass->table;
  size_t inner = job->pass->inner;
  if (inner == 1) {
    blender->points(table, first, n, x, y);
    return;
  }
  for (size_t i = first; i < first + n; i++, y += inner * blender->element_size) {
    if (table->counts[i]) {
      blender->set_rows(table->terms + i * table->width, table->counts[i], x, inner, inner, y);
    } else {
      blender->fill(table->fill, inner, y);
    }
  }
}

static void resize_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const pass_job *job = context;
  const resize_pass *pass = job->pass;
  size_t row_size = pass->inner * job->args->element_size;
  const char *x = job->from + begin / pass->output * pass->input * row_size;
  for (size_t first = begin % pass->output; begin < end; first = 0) {
    size_t n = OL_MIN(pass->output - first, end - begin);
    (job->args->blender ? interpolate : copy_nearest)(job, first, n, x, job->to + begin * row_size);
    x += pass->input * row_size;
    begin += n;
  }
}

static ol_status resize_run(const ol_run *r) {
  const resize_args *a = r->args;
  pass_job job = {a, .from = r->in[X]};
  for (size_t i = 0; i < a->pass_count; i++) {
    job.pass = &a->passes[i];
    job.to = i + 1 == a->pass_count ? r->out[0] : (char *)r->scratch + i % 2 * a->second_half;
    ol_parallel_ranges(r->pool, job.pass->outer * job.pass->output,
                       ol_grain(job.pass->inner * job.pass->table.width), resize_rows, &job);
    job.from = job.to;
  }
  return NULL;
}

const ol_op ol_op_resize = {
    .name = "Resize",
    .since = 11,
    .inputs = OL_INPUTS({"X", OL_PLAIN_TYPES},
                        {"roi", OL_FLOAT_TYPES, OL_OPTIONAL | OL_SHAPES | OL_NOT_WEIGHT},
                        {"scales", OL_F32_TYPE, OL_OPTIONAL | OL_SHAPES | OL_NOT_WEIGHT},
                        {"sizes", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_resize_params),
    .parse = resize_parse,
    .expand = resize_expand,
    .infer = resize_infer,
    .args_size = sizeof(resize_args),
    .bind = resize_bind,
    .run = resize_run,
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
    .inputs = OL_INPUTS({"X", OL_PLAIN_TYPES}, {"scales", OL_F32_TYPE, OL_NOT_WEIGHT}),
    .expand = legacy_expand,
};

const ol_op ol_op_upsample = {
    .name = "Upsample",
    .since = 1,
    .inputs =
        OL_INPUTS({"X", OL_PLAIN_TYPES}, {"scales", OL_F32_TYPE, OL_OPTIONAL | OL_NOT_WEIGHT}),
    .expand = legacy_expand,
};
