/* Where Resize's outputs lie in its input, and how they weigh the pixels around them. */
#include <math.h>

#include "ops/image/resize.h"

static double source_of(ol_coordinate_mode mode, const ol_resize_axis *axis, double output) {
  double last_input = (double)axis->input - 1;
  double last_output = (double)axis->output - 1;
  double centred = (output + 0.5) / axis->scale - 0.5;
  switch (mode) {
    case OL_HALF_PIXEL:
      break;
    case OL_HALF_PIXEL_SYMMETRIC:
      return centred + ((double)axis->input - (double)axis->output / axis->scale) / 2;
    case OL_PYTORCH_HALF_PIXEL:
      return axis->output > 1 ? centred : 0;
    case OL_ALIGN_CORNERS:
      return axis->output > 1 ? output * last_input / last_output : 0;
    case OL_ASYMMETRIC:
      return output / axis->scale;
    case OL_TF_HALF_PIXEL_FOR_NN:
      return (output + 0.5) / axis->scale;
    case OL_TF_CROP_AND_RESIZE: {
      double share = axis->output > 1 ? output / last_output : 0.5;
      return (axis->start + share * (axis->end - axis->start)) * last_input;
    }
  }
  return centred;
}

/* Scales are float32, so a place that misses a pixel or a tie by their rounding is taken as on it.
 */
static double snap(double source) {
  double half_pixels = nearbyint(source * 2) / 2;
  return fabs(source - half_pixels) <= fmin((fabs(source) + 1) * 0x1p-24, 0x1p-12) ? half_pixels
                                                                                   : source;
}

static double round_source(ol_nearest_mode mode, double scale, double source) {
  switch (mode) {
    case OL_ROUND_PREFER_FLOOR:
      return ceil(source - 0.5);
    case OL_ROUND_PREFER_CEIL:
      return floor(source + 0.5);
    case OL_ROUND_FLOOR:
      break;
    case OL_ROUND_CEIL:
      return ceil(source);
    case OL_ROUND_CEIL_IF_SHRINKING:
      return scale < 1 ? ceil(source) : floor(source);
  }
  return floor(source);
}

static size_t clamp_to(const ol_resize_axis *axis, double place) {
  return (size_t)fmin(fmax(place, 0), (double)axis->input - 1);
}

/* Antialiasing widens the filter by the factor by which the axis shrinks. */
static double filter_scale(const ol_resize_params *p, const ol_resize_axis *axis) {
  return p->antialias ? fmin(axis->scale, 1) : 1;
}

static void weigh(const ol_resize_params *p, const ol_resize_axis *axis, double source,
                  size_t width, ol_term *terms) {
  double first = floor(source) + 1 - (double)width / 2;
  double total = 0;
  for (size_t i = 0; i < width; i++) {
    double place = first + (double)i;
    double distance = fabs(place - source) * filter_scale(p, axis);
    double weight = p->mode == OL_RESIZE_CUBIC ? ol_cubic_weight(distance, p->cubic_coefficient)
                                               : fmax(1 - distance, 0);
    if (p->exclude_outside && (place < 0 || place >= (double)axis->input)) weight = 0;
    terms[i] = (ol_term){clamp_to(axis, place), weight};
    total += weight;
  }
  for (size_t i = 0; total != 0 && i < width; i++) terms[i].weight /= total;
}

bool ol_resize_table(const ol_resize_params *p, const ol_resize_axis *axis, ol_arena *arena,
                     ol_blend_table *table) {
  bool nearest = p->mode == OL_RESIZE_NEAREST;
  double reach = (p->mode == OL_RESIZE_CUBIC ? 2 : 1) / filter_scale(p, axis);
  table->width = nearest ? 1 : 2 * (size_t)ceil(reach);
  table->fill = p->extrapolation;
  table->counts = OL_NEW(arena, size_t, (size_t)axis->output);
  table->terms = ol_arena_alloc(arena, (size_t)axis->output, table->width * sizeof(ol_term));
  if (!table->counts || !table->terms) return false;

  for (size_t i = 0; i < (size_t)axis->output; i++) {
    double source = source_of(p->coordinates, axis, (double)i);
    double snapped = snap(source);
    bool inside = snapped >= 0 && snapped <= (double)axis->input - 1;
    if (p->coordinates == OL_TF_CROP_AND_RESIZE && !inside) continue;
    table->counts[i] = table->width;
    if (nearest) {
      table->terms[i] =
          (ol_term){clamp_to(axis, round_source(p->rounding, axis->scale, snapped)), 1};
    } else {
      weigh(p, axis, source, table->width, table->terms + i * table->width);
    }
  }
  return true;
}
