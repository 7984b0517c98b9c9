#include "tensors/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/console.h"

static void check_rank(int rank) {
  if (rank > MAX_RANK) fail("%d dimensions are more than the limit of %d", rank, MAX_RANK);
}

shape shape_of_tensor(const orlop_tensor *tensor) {
  shape s = {orlop_tensor_dtype(tensor), (int)orlop_tensor_rank(tensor)};
  check_rank(s.rank);
  for (int axis = 0; axis < s.rank; axis++) s.dims[axis] = orlop_tensor_dims(tensor)[axis];
  return s;
}

shape shape_of_value(const orlop_value_info *value) {
  shape s = {orlop_value_dtype(value), orlop_value_rank(value)};
  check_rank(s.rank);
  for (int axis = 0; axis < s.rank; axis++) s.dims[axis] = orlop_value_dim(value, (size_t)axis);
  return s;
}

shape shape_without_axis(shape whole, int axis) {
  whole.rank--;
  for (int i = axis; i < whole.rank; i++) whole.dims[i] = whole.dims[i + 1];
  return whole;
}

shape shape_of_sample(shape batch) {
  return batch.rank > 0 ? shape_without_axis(batch, 0) : batch;
}

shape shape_of_batch(shape sample, size_t count) {
  shape batch = {sample.dtype, sample.rank + 1, {(int64_t)count}};
  check_rank(batch.rank);
  for (int axis = 0; axis < sample.rank; axis++) batch.dims[axis + 1] = sample.dims[axis];
  return batch;
}

size_t shape_count(const shape *s) {
  size_t count = 1;
  for (int axis = 0; axis < s->rank; axis++) {
    if (__builtin_mul_overflow(count, s->dims[axis], &count)) {
      fail("%s is too large", describe(*s).text);
    }
  }
  return count;
}

bool shape_matches(const shape *actual, const shape *wanted) {
  if (wanted->rank == DYNAMIC) return true;
  if (actual->rank != wanted->rank) return false;
  for (int axis = 0; axis < wanted->rank; axis++) {
    if (wanted->dims[axis] != DYNAMIC && wanted->dims[axis] != actual->dims[axis]) return false;
  }
  return true;
}

static shape squeeze(shape s) {
  for (int axis = s.rank - 1; axis >= 0; axis--) {
    if (s.dims[axis] == 1) s = shape_without_axis(s, axis);
  }
  return s;
}

static bool is_static(const shape *s) {
  for (int axis = 0; axis < s->rank; axis++) {
    if (s->dims[axis] == DYNAMIC) return false;
  }
  return true;
}

bool shape_fit(shape *actual, const shape *wanted) {
  if (shape_matches(actual, wanted)) return true;
  shape from = squeeze(*actual);
  shape to = squeeze(*wanted);
  shape fitted = *wanted;
  fitted.dtype = actual->dtype;

  if (shape_matches(&from, &to)) {
    const int64_t *next = from.dims;
    for (int axis = 0; axis < fitted.rank; axis++) {
      if (fitted.dims[axis] != 1) fitted.dims[axis] = *next++;
    }
  } else {
    bool one_is_flat = from.rank == 1 || to.rank == 1;
    if (!one_is_flat || !is_static(&to) || shape_count(&from) != shape_count(&to)) return false;
  }
  *actual = fitted;
  return true;
}

static void append(shape_text *out, const char *piece) {
  size_t length = strlen(out->text);
  snprintf(out->text + length, sizeof out->text - length, "%s", piece);
}

static shape_text describe_with_names(const shape *s, const orlop_value_info *names) {
  shape_text out = {""};
  append(&out, orlop_dtype_name(s->dtype));
  append(&out, s->rank == DYNAMIC ? "[..." : "[");
  for (int axis = 0; axis < s->rank; axis++) {
    char number[24] = "?";
    if (s->dims[axis] != DYNAMIC) snprintf(number, sizeof number, "%" PRId64, s->dims[axis]);
    const char *name = names ? orlop_value_dim_name(names, (size_t)axis) : NULL;
    append(&out, axis ? "," : "");
    append(&out, name ? name : number);
  }
  append(&out, "]");
  return out;
}

shape_text describe(shape s) {
  return describe_with_names(&s, NULL);
}

shape_text describe_tensor(const orlop_tensor *tensor) {
  orlop_dtype dtype = orlop_tensor_dtype(tensor);
  if (dtype == ORLOP_NONE) return (shape_text){"absent"};
  if (dtype < ORLOP_SEQUENCE) return describe(shape_of_tensor(tensor));
  size_t count = orlop_tensor_count(dtype == ORLOP_MAP ? orlop_tensor_item(tensor, 0) : tensor);
  shape_text out;
  snprintf(out.text, sizeof out.text, "%s of %zu", orlop_dtype_name(dtype), count);
  return out;
}

shape_text describe_value(const orlop_value_info *value) {
  shape s = shape_of_value(value);
  if (s.dtype < ORLOP_SEQUENCE) {
    shape_text out = describe_with_names(&s, value);
    if (orlop_value_is_optional(value)) append(&out, ", optional");
    return out;
  }
  char *type;
  check(orlop_value_describe_type(value, &type));
  shape_text out = {""};
  append(&out, type);
  orlop_free(type);
  return out;
}

orlop_tensor *tensor_of_shape(const shape *s) {
  orlop_tensor *tensor;
  check(orlop_tensor_create(s->dtype, s->dims, (size_t)s->rank, NULL, &tensor));
  return tensor;
}
