/* DeformPatches samples DeformConv's patches. It is channels-last, and a patch is
 * [group, tap, channel of the group]. */
#include <inttypes.h>
#include <math.h>

#include "ops/common.h"
#include "ops/conv/conv.h"
#include "ops/image/channel_shares.h"

enum { X, WEIGHTS, OFFSET, MASK, DY };

#define MOST_CORNERS (1 << OL_WINDOW_AXES)

typedef struct {
  ol_conv_params conv;
  int64_t offset_groups;
} deform_params;

typedef struct {
  ol_window window;
  orlop_dtype dtype;
  size_t spatial, taps, groups, offset_groups;
  ol_channel_shares shares; /* of the images' gradient */
  size_t image_pixels;
} patch_args;

static void deform_parse(ol_attr_reader *reader, void *params) {
  deform_params *p = params;
  ol_conv_parse(reader, &p->conv);
  p->offset_groups = ol_attr_int(reader, "offset_group", 1);
  if (p->offset_groups < 1) ol_attr_reject(reader, "attribute 'offset_group' must be at least 1");
}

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

/* What the weights are differentiated by, where that is not the offset along an axis. */
enum { BY_MASK = OL_WINDOW_AXES, BY_NOTHING };

/* The input pixels around one tap of one output. `sample` counts the mask's elements. A tap just
 * one pixel before the image reads nothing, but has a slope; that is where offsets of zero start.
 */
static size_t weigh_tap(const ol_run *r, size_t sample, size_t by, ol_term *terms) {
  const patch_args *a = r->args;
  const ol_window_axis *axes = a->window.axes + OL_WINDOW_AXES - a->spatial;
  double places[OL_WINDOW_AXES] = {0};
  size_t pixel = sample / (a->offset_groups * a->taps);
  size_t tap = sample;
  for (size_t i = a->spatial; i-- > 0;) {
    int64_t origin = (int64_t)pixel % axes[i].output * axes[i].stride - axes[i].pad;
    places[i] = (double)(origin + (int64_t)tap % axes[i].kernel * axes[i].dilation) +
                ol_read_number(a->dtype, r->in[OFFSET], sample * a->spatial + i);
    bool reaches = by == BY_NOTHING ? places[i] > -1 : places[i] >= -1;
    if (!reaches || places[i] >= (double)axes[i].input) return 0;
    pixel /= (size_t)axes[i].output;
    tap /= (size_t)axes[i].kernel;
  }
  bool masked = r->in[MASK] && by != BY_MASK;
  terms[0] = (ol_term){pixel, masked ? ol_read_number(a->dtype, r->in[MASK], sample) : 1};
  size_t count = 1;
  for (size_t i = 0; i < a->spatial; i++) {
    int64_t low = (int64_t)floor(places[i]);
    double share = places[i] - (double)low;
    ol_term next[2];
    size_t inside = 0;
    if (low >= 0) next[inside++] = (ol_term){(size_t)low, by == i ? -1 : 1 - share};
    if (low + 1 < axes[i].input) next[inside++] = (ol_term){(size_t)(low + 1), by == i ? 1 : share};
    count = ol_extend_terms(terms, count, next, inside, (size_t)axes[i].input);
  }
  return count;
}

/* Channels of one sample that are neighbours in the patch too. Its offset group may reach into
 * several of the weights' groups, and then has several such runs. */
typedef struct {
  size_t count;
  size_t in_pixel, in_patches; /* in bytes */
} channel_run;

typedef struct {
  size_t next, end;
} channel_range;

static channel_range channels_of(const patch_args *a, size_t sample) {
  size_t width = a->window.channels / a->offset_groups;
  size_t first = sample / a->taps % a->offset_groups * width;
  return (channel_range){first, first + width};
}

/* Takes a run from the front of `left`, unless that is empty. */
static bool take_run(const patch_args *a, size_t sample, channel_range *left, channel_run *run) {
  if (left->next >= left->end) return false;
  size_t width = a->window.channels / a->groups;
  size_t group = left->next / width;
  size_t pixel = sample / (a->offset_groups * a->taps);
  size_t at =
      ((pixel * a->groups + group) * a->taps + sample % a->taps) * width + left->next % width;
  size_t element_size = ol_dtype_size(a->dtype);
  *run = (channel_run){OL_MIN((group + 1) * width, left->end) - left->next,
                       left->next * element_size, at * element_size};
  left->next += run->count;
  return true;
}

static void read_samples(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const patch_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->dtype);
  for (size_t sample = begin; sample < end; sample++) {
    ol_term terms[MOST_CORNERS];
    size_t count = weigh_tap(r, sample, BY_NOTHING, terms);
    channel_range left = channels_of(a, sample);
    for (channel_run run; take_run(a, sample, &left, &run);) {
      char *y = (char *)r->out[0] + run.in_patches;
      if (count) {
        blender->set_rows(terms, count, (const char *)r->in[X] + run.in_pixel, a->window.channels,
                          run.count, y);
      } else {
        blender->fill(0, run.count, y);
      }
    }
  }
}

static size_t count_samples(const patch_args *a) {
  return ol_window_pixels(&a->window) * a->offset_groups * a->taps;
}

static void for_all_samples(const ol_run *r, ol_range_fn *range) {
  const patch_args *a = r->args;
  size_t grain = ol_grain(a->window.channels / a->offset_groups * 4);
  ol_parallel_ranges(r->pool, count_samples(a), grain, range, r);
}

static ol_status patches_run(const ol_run *r) {
  for_all_samples(r, read_samples);
  return NULL;
}

static void patches_grad(ol_builder *b, ol_grad *g) {
  ol_values in = OL_IN(g->in[X], g->in[WEIGHTS], g->in[OFFSET], g->in[MASK], g->d_out[0]);
  g->d_in[X] = ol_emit(b, &ol_op_deform_patches_input_grad, in, g->node->attrs);
  ol_emit_outputs(b, &ol_op_deform_patches_offset_grad, in, g->node->attrs, &g->d_in[OFFSET],
                  g->wanted[MASK] ? 2 : 1);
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
    .grad = patches_grad,
};

static ol_status input_grad_bind(ol_bind *c) {
  patch_args *a = c->args;
  OL_TRY(patches_bind(c));
  a->shares = ol_share_channels(a->window.images, a->window.channels, c->threads);
  a->image_pixels = ol_type_span(c->in[X], 1, c->in[X]->rank - 1);
  return NULL;
}

static void scatter_share(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const patch_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->dtype);
  ol_channel_share share = ol_share_of(&a->shares, task);
  ol_clear_share(&a->shares, share, a->image_pixels, blender, r->out[0]);
  size_t samples = count_samples(a) / a->window.images;
  for (size_t sample = share.image * samples; sample < (share.image + 1) * samples; sample++) {
    channel_range left = channels_of(a, sample);
    left = (channel_range){OL_MAX(left.next, share.first),
                           OL_MIN(left.end, share.first + share.count)};
    ol_term terms[MOST_CORNERS];
    size_t count = left.next < left.end ? weigh_tap(r, sample, BY_NOTHING, terms) : 0;
    for (channel_run run; count && take_run(a, sample, &left, &run);) {
      blender->scatter_rows(terms, count, (const char *)r->in[DY] + run.in_patches,
                            a->window.channels, run.count, (char *)r->out[0] + run.in_pixel);
    }
  }
}

static ol_status input_grad_run(const ol_run *r) {
  const patch_args *a = r->args;
  ol_parallel_tasks(r->pool, a->shares.count, scatter_share, r);
  return NULL;
}

const ol_op ol_op_deform_patches_input_grad = {
    .name = "DeformPatchesInputGrad",
    .domain = OL_INTERNAL,
    .inputs =
        OL_INPUTS({"x", OL_FLOAT_TYPES, OL_SHAPE_ONLY}, {"weights", OL_LIKE(0), OL_SHAPE_ONLY},
                  {"offset", OL_LIKE(0)}, {"mask", OL_LIKE(0), OL_OPTIONAL}, {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(deform_params),
    .parse = deform_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(patch_args),
    .bind = input_grad_bind,
    .run = input_grad_run,
};

static ol_status offset_grad_types(ol_infer *c) {
  c->out[0] = *c->in[OFFSET];
  if (c->in[MASK]) c->out[1] = *c->in[MASK];
  return NULL;
}

/* Sets products[k] to the dot product of dy and the pixel at corner k. Whatever the weights are
 * differentiated by, the corners are the same. */
static void multiply_corners(const ol_run *r, size_t sample, double *products) {
  const patch_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->dtype);
  size_t pixel_size = a->window.channels * blender->element_size;
  ol_term terms[MOST_CORNERS];
  size_t count = weigh_tap(r, sample, BY_MASK, terms);
  channel_range left = channels_of(a, sample);
  for (channel_run run; take_run(a, sample, &left, &run);) {
    for (size_t k = 0; k < count; k++) {
      const char *x = (const char *)r->in[X] + terms[k].index * pixel_size + run.in_pixel;
      products[k] += blender->dot(run.count, x, (const char *)r->in[DY] + run.in_patches);
    }
  }
}

static void write_slope(const ol_run *r, size_t sample, size_t by, const double *products,
                        void *gradient, size_t index) {
  const ol_blender *blender = ol_blender_for(((const patch_args *)r->args)->dtype);
  ol_term terms[MOST_CORNERS];
  size_t count = weigh_tap(r, sample, by, terms);
  double sum = 0;
  for (size_t k = 0; k < count; k++) sum += terms[k].weight * products[k];
  blender->fill(sum, 1, (char *)gradient + index * blender->element_size);
}

static void differentiate_samples(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const patch_args *a = r->args;
  for (size_t sample = begin; sample < end; sample++) {
    double products[MOST_CORNERS] = {0};
    multiply_corners(r, sample, products);
    for (size_t axis = 0; r->out[0] && axis < a->spatial; axis++) {
      write_slope(r, sample, axis, products, r->out[0], sample * a->spatial + axis);
    }
    if (r->out[1]) write_slope(r, sample, BY_MASK, products, r->out[1], sample);
  }
}

static ol_status offset_grad_run(const ol_run *r) {
  for_all_samples(r, differentiate_samples);
  return NULL;
}

/* Its second output is the mask's gradient. */
const ol_op ol_op_deform_patches_offset_grad = {
    .name = "DeformPatchesOffsetGrad",
    .domain = OL_INTERNAL,
    .inputs =
        OL_INPUTS({"x", OL_FLOAT_TYPES}, {"weights", OL_LIKE(0), OL_SHAPE_ONLY},
                  {"offset", OL_LIKE(0)}, {"mask", OL_LIKE(0), OL_OPTIONAL}, {"dy", OL_LIKE(0)}),
    .extra_outputs = 1,
    .flags = OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(deform_params),
    .parse = deform_parse,
    .types = offset_grad_types,
    .args_size = sizeof(patch_args),
    .bind = patches_bind,
    .run = offset_grad_run,
};
