#include "training/standardize.h"

#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/memory.h"
#include "tensors/elements.h"

/* By Welford's method. A column that never changes keeps a deviation of 1. */
static scales measure_columns(const dataset *set, const array *a) {
  array as_stored = *a;
  as_stored.fed = a->stored;
  scales s = scales_create(array_sample_size(a));
  double *squares = allocate(s.count, sizeof *squares);
  for (size_t first = 0; first < set->count; first += BLOCK_SAMPLES) {
    orlop_tensor *block = dataset_take_block(set, &as_stored, first);
    const double *cells = orlop_tensor_data(block);
    for (size_t row = 0; row < MIN(BLOCK_SAMPLES, set->count - first); row++) {
      for (size_t c = 0; c < s.count; c++, cells++) {
        double distance = *cells - s.means[c];
        s.means[c] += distance / (double)(first + row + 1);
        squares[c] += distance * (*cells - s.means[c]);
      }
    }
    orlop_tensor_release(block);
  }
  for (size_t c = 0; c < s.count; c++) {
    if (!isfinite(squares[c])) fail("'%s' has numbers that are too large to standardize", a->path);
    if (squares[c] > 0) s.deviations[c] = sqrt(squares[c] / (double)set->count);
  }
  free(squares);
  return s;
}

void standardize_choose_scales(dataset *set, const objectives *goals, preparation *p) {
  if (!set->is_table || p->keeps_numbers) return;
  if (!p->input_scales.count && is_float_type(set->inputs[0].fed.dtype)) {
    p->input_scales = measure_columns(set, &set->inputs[0]);
  }
  const objective *goal = &goals->terms[0];
  if (!p->label_scales.count && goal->kind == TARGETS && !goal->is_probability) {
    p->label_scales = measure_columns(set, &set->targets[0].labels);
  }
}

void standardize_use_scales(dataset *set, const objectives *goals, const preparation *p) {
  if (set->is_table) array_prepare(&set->inputs[0], set->inputs[0].fed.dtype, p);
  array *labels = &set->targets[0].labels;
  if (goals->terms[0].kind != TARGETS || p->label_scales.count != array_sample_size(labels)) return;
  labels->normalized = p->label_scales;
  labels->scale_run = 1;
}
