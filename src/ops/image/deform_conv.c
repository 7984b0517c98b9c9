/* DeformConv samples its patches at shifted places, and gives them to a pointwise convolution.
 *
 * DeformPatches is channels-last. A patch is [group, tap, channel of the group]. */
#include <inttypes.h>
#include <math.h>

#include "ops/common.h"
#include "ops/conv/conv.h"
#include "ops/image/blend.h"
#include "ops/shape/regroup.h"

enum { X, WEIGHTS, OFFSET, MASK };

typedef struct {
  ol_conv_params conv;
  int64_t offset_groups;
} deform_params;

typedef struct {
  ol_window window;
  orlop_dtype dtype;
  size_t spatial, taps, groups, offset_groups;
} patch_args;

static void deform_parse(ol_attr_reader *reader, void *params) {
  deform_params *p = params;
  ol_conv_parse(reader, &p->conv);
  p->offset_groups = ol_attr_int(reader, "offset_group", 1);
  if (p->offset_groups < 1) ol_attr_reject(reader, "attribute 'offset_group' must be at least 1");
}

static void deform_conv_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const deform_params *p = node->params;
  ol_value *weights = node->in[WEIGHTS];
  ol_value *bias = node->in[3];
  ol_value *mask = node->in[4];
  if (!ol_check_conv_ranks(b, node->in[X], weights)) return;
  int rank = weights->type.rank;
  ol_value *patches;
  ol_emit_like(b, &ol_op_deform_patches, node->opset, node,
               OL_IN(ol_channels_last(b, node->in[X], rank), weights,
                     ol_channels_last(b, node->in[OFFSET], rank),
                     mask ? ol_channels_last(b, mask, rank) : NULL),
               OL_NO_ATTRS, &patches);
  ol_int_list pointwise = {(const int64_t[]){-1, 1, 1, 1}, (size_t)rank - 1};
  weights = ol_regroup(b, ol_channels_last(b, weights, rank), 1, rank, pointwise);
  out[0] = ol_emit(b, &ol_op_conv, OL_IN(ol_channels_first(b, patches, rank), weights, bias),
                   OL_ATTRS(OL_INT("group", p->conv.groups)));
}

const ol_op ol_op_deform_conv = {
    .name = "DeformConv",
    .since = 19,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT},
                  {"offset", OL_LIKE(0), OL_NOT_WEIGHT}, {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                  {"mask", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}),
    .params_size = sizeof(deform_params),
    .parse = deform_parse,
    .expand = deform_conv_expand,
};

/* Sets the channels of `pixels` to `count` for each tap. */
static ol_status for_each_tap(ol_type *pixels, int64_t count, int64_t taps) {
  int64_t *channels = &pixels->dims[pixels->rank - 1];
  *channels = OL_UNKNOWN;
  if (!ol_known(count) || !ol_known(taps) || OL_CHECKED_MUL(count, taps, channels)) return NULL;
  return OL_BAD_INPUT("the patches are too large");
}

static ol_status patches_infer(ol_infer *c) {
  const deform_params *p = c->params;
  const ol_type *x = c->in[X];
  const ol_type *weights = c->in[WEIGHTS];
  int64_t channels = x->dims[x->rank - 1];
  int64_t taps = ol_dims_product(weights, 2, weights->rank);
  ol_window window;
  ol_type pixels;
  OL_TRY(ol_resolve_window(&p->conv.window, x, weights->dims + 2, &window, &pixels));
  if (p->offset_groups > OL_MAX_ELEMENTS ||
      (ol_known(channels) && (channels % p->conv.groups || channels % p->offset_groups))) {
    return OL_BAD_INPUT("%" PRId64 " channels do not divide into the groups", channels);
  }
  OL_TRY(for_each_tap(&pixels, p->offset_groups * (x->rank - 2), taps));
  if (ol_shapes_differ(c->in[OFFSET], &pixels)) return OL_BAD_INPUT("'offset' has the wrong shape");
  OL_TRY(for_each_tap(&pixels, p->offset_groups, taps));
  if (c->in[MASK] && ol_shapes_differ(c->in[MASK], &pixels))
    return OL_BAD_INPUT("'mask' has the wrong shape");
  c->out[0] = pixels;
  return for_each_tap(&c->out[0], channels, taps);
}

static ol_status patches_bind(ol_bind *c) {
  const deform_params *p = c->params;
  patch_args *a = c->args;
  ol_type pixels;
  OL_TRY(
      ol_resolve_window(&p->conv.window, c->in[X], c->in[WEIGHTS]->dims + 2, &a->window, &pixels));
  a->dtype = pixels.dtype;
  a->spatial = (size_t)pixels.rank - 2;
  a->taps = ol_window_taps(&a->window);
  a->groups = (size_t)p->conv.groups;
  a->offset_groups = (size_t)p->offset_groups;
  return NULL;
}

/* The input pixels around one tap of one output. `sample` counts the mask's elements. */
static size_t weigh_tap(const ol_run *r, size_t pixel, size_t sample, ol_term *terms) {
  const patch_args *a = r->args;
  const ol_window_axis *axes = a->window.axes + OL_WINDOW_AXES - a->spatial;
  double places[OL_WINDOW_AXES] = {0};
  size_t tap = sample;
  for (size_t i = a->spatial; i-- > 0;) {
    int64_t origin = (int64_t)pixel % axes[i].output * axes[i].stride - axes[i].pad;
    places[i] = (double)(origin + (int64_t)tap % axes[i].kernel * axes[i].dilation) +
                ol_read_number(a->dtype, r->in[OFFSET], sample * a->spatial + i);
    if (!(places[i] > -1 && places[i] < (double)axes[i].input)) return 0;
    pixel /= (size_t)axes[i].output;
    tap /= (size_t)axes[i].kernel;
  }
  terms[0] = (ol_term){pixel, r->in[MASK] ? ol_read_number(a->dtype, r->in[MASK], sample) : 1};
  size_t count = 1;
  for (size_t i = 0; i < a->spatial; i++) {
    int64_t low = (int64_t)floor(places[i]);
    double share = places[i] - (double)low;
    ol_term next[2];
    size_t inside = 0;
    if (low >= 0) next[inside++] = (ol_term){(size_t)low, 1 - share};
    if (low + 1 < axes[i].input) next[inside++] = (ol_term){(size_t)(low + 1), share};
    count = ol_extend_terms(terms, count, next, inside, (size_t)axes[i].input);
  }
  return count;
}

static void sample_tap(const ol_run *r, size_t pixel, size_t offset_group, size_t tap) {
  const patch_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->dtype);
  ol_term terms[1 << OL_WINDOW_AXES];
  size_t count =
      weigh_tap(r, pixel, (pixel * a->offset_groups + offset_group) * a->taps + tap, terms);
  size_t channels = a->window.channels;
  size_t group_channels = channels / a->groups;
  size_t channel = offset_group * (channels / a->offset_groups);
  size_t end = channel + channels / a->offset_groups;
  while (channel < end) { /* the offset group may reach into several of the weights' groups */
    size_t group = channel / group_channels;
    size_t n = OL_MIN((group + 1) * group_channels, end) - channel;
    size_t at =
        ((pixel * a->groups + group) * a->taps + tap) * group_channels + channel % group_channels;
    char *y = (char *)r->out[0] + at * blender->element_size;
    if (count) {
      blender->set_rows(terms, count, (const char *)r->in[X] + channel * blender->element_size,
                        channels, n, y);
    } else {
      blender->fill(0, n, y);
    }
    channel += n;
  }
}

static void sample_pixels(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const patch_args *a = r->args;
  for (size_t pixel = begin; pixel < end; pixel++) {
    for (size_t group = 0; group < a->offset_groups; group++) {
      for (size_t tap = 0; tap < a->taps; tap++) sample_tap(r, pixel, group, tap);
    }
  }
}

static ol_status patches_run(const ol_run *r) {
  const patch_args *a = r->args;
  ol_parallel_ranges(r->pool, ol_window_pixels(&a->window),
                     ol_grain(a->taps * a->window.channels * 4), sample_pixels, r);
  return NULL;
}

const ol_op ol_op_deform_patches = {
    .name = "DeformPatches",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"weights", OL_LIKE(0), OL_SHAPE_ONLY},
                        {"offset", OL_LIKE(0)}, {"mask", OL_LIKE(0), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(deform_params),
    .parse = deform_parse,
    .infer = patches_infer,
    .args_size = sizeof(patch_args),
    .bind = patches_bind,
    .run = patches_run,
};
