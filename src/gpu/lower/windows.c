/* Convolution and pooling. */
#include <math.h>

#include "gpu/lower/commands.h"

/* Images are taken a few at a time, so that their patches have about this many elements. */
#define PATCH_ELEMENTS ((size_t)1 << 24)

#define PATCHES "window.cl patches.cl"
#define DEPTHWISE "window.cl depthwise.cl"

static size_t input_pixels(const ol_window *w) {
  return (size_t)(w->axes[0].input * w->axes[1].input * w->axes[2].input);
}

static size_t output_pixels(const ol_window *w) {
  return (size_t)(w->axes[0].output * w->axes[1].output * w->axes[2].output);
}

/* Every position that a window reaches must fit 32 bits, in the padding too. */
bool ol_can_pool(const ol_command *c) {
  double taps = 1;
  for (size_t i = 0; i < OL_WINDOW_AXES; i++) {
    const ol_window_axis *a = &c->window.window.axes[i];
    double reach = (double)a->output * (double)a->stride + (double)a->kernel * (double)a->dilation +
                   fabs((double)a->pad) + fabs((double)a->end_pad) + (double)a->input;
    if (reach > (double)OL_MOST_ELEMENTS) return false;
    taps *= (double)a->kernel;
  }
  return c->operands[0].dtype == ORLOP_FLOAT32 && taps <= (double)OL_MOST_ELEMENTS;
}

bool ol_can_convolve(const ol_command *c) {
  const ol_window *w = &c->window.window;
  if (!ol_can_pool(c)) return false;
  double patches = (double)output_pixels(w) * (double)ol_window_taps(w) * (double)w->channels;
  return patches <= (double)OL_MOST_ELEMENTS;
}

static window_params window_params_of(const ol_command *c) {
  const ol_window *w = &c->window.window;
  window_params params = {.taps = (uint32_t)ol_window_taps(w),
                          .channels = (uint32_t)w->channels,
                          .group_channels = (uint32_t)(w->channels / OL_MAX(c->window.groups, 1)),
                          .count = (uint32_t)c->operands[0].count,
                          .pool = c->window.pool,
                          .finish = ol_finish_params(c)};
  for (size_t i = 0; i < OL_WINDOW_AXES; i++) {
    const ol_window_axis *a = &w->axes[i];
    params.axes[i] = (axis_params){(int32_t)a->input,  (int32_t)a->output,   (int32_t)a->kernel,
                                   (int32_t)a->stride, (int32_t)a->dilation, (int32_t)a->pad,
                                   (int32_t)a->end_pad};
  }
  return params;
}

void ol_lower_pool(ol_lowering *l, const ol_command *c) {
  window_params params = window_params_of(c);
  OL_LAUNCH(l, "window.cl pool.cl", c->kind == OL_DO_POOL ? "pool" : "pool_grad", params.count,
            params, ol_refs_of(c));
}

static void lower_depthwise(ol_lowering *l, const ol_command *c) {
  window_params params = window_params_of(c);
  if (c->kind != OL_DO_CONV_WEIGHT_GRAD) {
    OL_LAUNCH(l, DEPTHWISE, c->kind == OL_DO_CONV ? "depthwise" : "depthwise_input_grad",
              params.count, params, ol_refs_of(c));
    return;
  }
  const size_t most_chunks = OL_MAX(PATCH_ELEMENTS / params.count, 1);
  size_t pixels = ol_window_pixels(&c->window.window);
  size_t chunk = OL_MAX(ol_team_chunk(l, /*across=*/true), ol_ceil_div(pixels, most_chunks));
  size_t chunks = ol_ceil_div(pixels, chunk);
  params.teams = ol_teams(l, chunks * params.count, OL_MIN(pixels, chunk), /*across=*/true);
  params.pixels = (uint32_t)pixels;
  params.chunk = (uint32_t)chunk;
  ol_refs refs = ol_refs_of(c);
  if (chunks > 1) refs.at[0] = ol_scratch(l, chunks * params.count * sizeof(float));
  OL_LAUNCH(l, DEPTHWISE, "depthwise_weight_grad", ol_threads_of(params.teams), params, refs);
  if (chunks == 1) return;
  ol_reduce_one_axis(l, (ol_axis_reduction){OL_REDUCE_SUM, 1, chunks, params.count, 1},
                     ol_ref_to(c, 0), refs.at[0]);
}

/* The product that one pass makes of `pixels` patches, with a matrix for each group. Its operands
 * are in the order of the command's, with the patches in place of x or dx. */
static ol_blas_product product_for(const ol_command *c, size_t pixels, bool accumulates) {
  const ol_window_command *w = &c->window;
  size_t filters = w->filters / w->groups;
  size_t depth = ol_window_taps(&w->window) * (w->window.channels / w->groups);
  ol_blas_matrix y = {false, w->filters, filters};
  ol_blas_matrix patches = {false, w->groups * depth, depth};
  ol_blas_matrix weights = {false, depth, filters * depth};
  ol_blas_product product;
  if (c->kind == OL_DO_CONV_INPUT_GRAD) {
    product = (ol_blas_product){
        .m = pixels, .n = depth, .k = filters, .y = patches, .a = y, .b = weights};
  } else if (c->kind == OL_DO_CONV) {
    weights.is_transposed = true;
    product = (ol_blas_product){
        .m = pixels, .n = filters, .k = depth, .y = y, .a = patches, .b = weights};
  } else {
    y.is_transposed = true;
    product = (ol_blas_product){
        .m = filters, .n = depth, .k = pixels, .y = weights, .a = y, .b = patches};
  }
  product.batch = w->groups;
  product.scale = 1;
  product.accumulates = accumulates;
  return product;
}

/* Each pixel is its own patch. */
static void lower_pointwise(ol_lowering *l, const ol_command *c) {
  ol_multiply(l, product_for(c, ol_window_pixels(&c->window.window), ol_overwrites_addend(c)),
              ol_ref_to(c, 0), ol_ref_to(c, 1), ol_ref_to(c, 2));
  ol_finish(l, c);
}

/* Images [first, first + count). */
static void lower_images(ol_lowering *l, const ol_command *c, ol_ref patches, size_t first,
                         size_t count) {
  const ol_window *w = &c->window.window;
  size_t x_start = first * input_pixels(w) * w->channels;
  size_t y_start = first * output_pixels(w) * c->window.filters;
  size_t pixels = count * output_pixels(w);
  window_params params = window_params_of(c);
  ol_refs refs = ol_refs_of(c);
  if (c->kind == OL_DO_CONV_INPUT_GRAD) {
    ol_multiply(l, product_for(c, pixels, false), patches, ol_ref_after(refs.at[1], y_start),
                refs.at[2]);
    params.count = (uint32_t)(count * input_pixels(w) * w->channels);
    const ol_ref *epilogue = refs.at + OL_FIRST_EPILOGUE_OPERAND;
    OL_LAUNCH(l, PATCHES, "sum_patches", params.count, params,
              OL_REFS(ol_ref_after(refs.at[0], x_start), patches, OL_NO_REF, epilogue[0],
                      ol_ref_after(epilogue[1], x_start), ol_ref_after(epilogue[2], x_start)));
    return;
  }
  bool is_forward = c->kind == OL_DO_CONV;
  params.count = (uint32_t)(pixels * params.taps * w->channels);
  OL_LAUNCH(l, PATCHES, "gather_patches", params.count, params,
            OL_REFS(patches, ol_ref_after(refs.at[is_forward ? 1 : 2], x_start)));
  if (is_forward) {
    ol_multiply(l, product_for(c, pixels, ol_overwrites_addend(c)),
                ol_ref_after(refs.at[0], y_start), patches, refs.at[2]);
  } else {
    ol_multiply(l, product_for(c, pixels, first > 0), refs.at[0], ol_ref_after(refs.at[1], y_start),
                patches);
  }
}

static void lower_by_patches(ol_lowering *l, const ol_command *c) {
  const ol_window *w = &c->window.window;
  size_t per_image = output_pixels(w) * ol_window_taps(w) * w->channels;
  size_t at_once = ol_even_part(w->images, OL_MAX(PATCH_ELEMENTS / per_image, 1), 1);
  ol_ref patches = ol_scratch(l, at_once * per_image * sizeof(float));
  for (size_t first = 0; first < w->images; first += at_once)
    lower_images(l, c, patches, first, OL_MIN(at_once, w->images - first));
  if (c->kind == OL_DO_CONV) ol_finish(l, c);
}

/* False if the driver has no library for it. */
static bool lower_by_library(ol_lowering *l, const ol_command *c) {
  ol_launch launch = {OL_LAUNCH_CONV, .accumulates = ol_overwrites_addend(c)};
  size_t scratch_size = 0;
  if (ol_driver.plan_conv) {
    ol_lowering_fail(l, ol_driver.plan_conv(l->context->gpu, c->kind, &c->window, &launch.convolver,
                                            &scratch_size));
  }
  if (!launch.convolver) return false;
  ol_refs refs =
      OL_REFS(ol_ref_to(c, 0), ol_ref_to(c, 1), ol_ref_to(c, 2), ol_scratch(l, scratch_size));
  if (!ol_add_launch(l, launch, refs)) ol_driver.discard_conv(launch.convolver);
  ol_finish(l, c);
  return true;
}

void ol_lower_convolution(ol_lowering *l, const ol_command *c) {
  if (c->window.depthwise) {
    lower_depthwise(l, c);
  } else if (ol_window_is_pointwise(&c->window.window)) {
    lower_pointwise(l, c);
  } else if (!lower_by_library(l, c)) {
    lower_by_patches(l, c);
  }
}
