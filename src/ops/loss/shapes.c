#include "ops/loss/shapes.h"

#include <inttypes.h>

#include "ops/common.h"

/* Whether the shapes are equal once axes of size 1, and axis `skipped` of `a`, are left out. */
static bool same_long_axes(const ol_type *a, int skipped, const ol_type *b) {
  int i = 0;
  int j = 0;
  for (;; i++, j++) {
    while (i < a->rank && (i == skipped || a->dims[i] == 1)) i++;
    while (j < b->rank && b->dims[j] == 1) j++;
    if (i == a->rank || j == b->rank) return i == a->rank && j == b->rank;
    if (a->dims[i] != b->dims[j]) return false;
  }
}

static ol_status check_not_empty(const ol_type *predictions) {
  if (ol_type_count(predictions) > 0) return NULL;
  return OL_BAD_INPUT("the batch is empty: the model's output is %s",
                      ol_describe(predictions).text);
}

ol_status ol_check_targets(const ol_type *predictions, const ol_type *targets) {
  OL_TRY(check_not_empty(predictions));
  if (same_long_axes(predictions, /*skipped=*/-1, targets)) return NULL;
  return OL_BAD_INPUT("the targets are %s, but must have the shape of the model's output, %s",
                      ol_describe(targets).text, ol_describe(predictions).text);
}

/* Whether `labels` has the shape of `logits`, with `axis` left out or of size 1. */
static bool lacks_only(const ol_type *logits, int axis, const ol_type *labels) {
  bool kept = labels->rank == logits->rank;
  if (!kept && labels->rank != logits->rank - 1) return false;
  for (int i = 0; i < labels->rank; i++) {
    int64_t expected = kept && i == axis ? 1 : logits->dims[i + (!kept && i >= axis)];
    if (labels->dims[i] != expected) return false;
  }
  return true;
}

typedef enum { NO_FIT, LOOSE_FIT, EXACT_FIT } fit;

static fit fit_along(const ol_type *logits, int axis, const ol_type *labels) {
  if (logits->dims[axis] == 1) return NO_FIT;
  if (ol_shapes_equal(logits, labels) || lacks_only(logits, axis, labels)) return EXACT_FIT;
  return same_long_axes(logits, axis, labels) ? LOOSE_FIT : NO_FIT;
}

static int likeliest_axis(const ol_type *logits, const ol_type *labels) {
  int last = logits->rank - 1;
  if (logits->rank <= 2) return last;
  fit as_sequence = fit_along(logits, last, labels);
  fit as_image = fit_along(logits, 1, labels);
  if (as_sequence != as_image) return as_sequence > as_image ? last : 1;
  bool is_image = as_image != NO_FIT && logits->rank > 3 && !ol_shapes_equal(logits, labels);
  return is_image || logits->dims[last] == 1 ? 1 : last;
}

ol_status ol_find_class_axis(const ol_type *logits, const ol_type *labels, const int64_t *chosen,
                             int *axis) {
  *axis = likeliest_axis(logits, labels);
  OL_TRY(check_not_empty(logits));
  if (chosen && (*chosen < -logits->rank || *chosen >= logits->rank)) {
    return OL_BAD_INPUT("the class axis is %" PRId64 ", but the model's output is %s", *chosen,
                        ol_describe(logits).text);
  }
  if (chosen) *axis = (int)(*chosen < 0 ? *chosen + logits->rank : *chosen);
  if (logits->rank == 0 || logits->dims[*axis] == 1) {
    return OL_BAD_INPUT("cross-entropy needs two classes or more, but the model's output is %s",
                        ol_describe(logits).text);
  }
  if (fit_along(logits, *axis, labels) != NO_FIT) return NULL;
  return OL_BAD_INPUT(
      "the labels are %s, but the model's output is %s; give one class index for each row of "
      "scores, or one-hot labels of the output's shape",
      ol_describe(labels).text, ol_describe(logits).text);
}
