#include "tensor/type.h"

#include <inttypes.h>
#include <stdio.h>

ol_status ol_type_make(orlop_dtype dtype, const int64_t *dims, size_t rank, ol_type *type) {
  if (!ol_dtype_valid(dtype)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "%d is not an element type", (int)dtype);
  }
  if (rank > OL_MAX_RANK) {
    return ol_error(ORLOP_UNSUPPORTED, "rank %zu is above the limit of %d", rank, OL_MAX_RANK);
  }
  *type = (ol_type){.dtype = dtype, .rank = (int)rank};
  for (size_t i = 0; i < rank; i++) {
    if (dims[i] < 0) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "dimension %zu is negative (%" PRId64 ")", i,
                      dims[i]);
    }
    type->dims[i] = dims[i];
  }
  return ol_type_check_size(type);
}

void ol_type_set_rank(ol_type *type, int rank) {
  type->rank = rank;
  for (int i = 0; i < rank; i++) type->dims[i] = OL_UNKNOWN;
}

ol_status ol_type_check_size(const ol_type *type) {
  int64_t count = 1;
  for (int i = 0; i < type->rank; i++) {
    if (type->dims[i] <= 0) continue;
    if (!OL_CHECKED_MUL(count, type->dims[i], &count) || count > OL_MAX_ELEMENTS) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "%s is too large", ol_describe(type).text);
    }
  }
  return NULL;
}

bool ol_type_concrete(const ol_type *type) {
  for (int i = 0; i < type->rank; i++) {
    if (!ol_known(type->dims[i])) return false;
  }
  return type->rank >= 0;
}

bool ol_shapes_equal(const ol_type *a, const ol_type *b) {
  if (a->rank != b->rank || a->rank < 0) return false;
  for (int i = 0; i < a->rank; i++) {
    if (!ol_dims_equal(a->dims[i], b->dims[i])) return false;
  }
  return true;
}

bool ol_shapes_differ(const ol_type *a, const ol_type *b) {
  if (a->rank < 0 || b->rank < 0) return false;
  if (a->rank != b->rank) return true;
  for (int i = 0; i < a->rank; i++) {
    if (ol_dims_differ(a->dims[i], b->dims[i])) return true;
  }
  return false;
}

int64_t ol_dims_product(const ol_type *type, int begin, int end) {
  int64_t product = 1;
  for (int i = begin; i < end; i++) {
    int64_t dim = type->dims[i];
    if (product == 1) {
      product = dim;
    } else if (dim != 1) {
      product = ol_known(product) && ol_known(dim) ? product * dim : OL_UNKNOWN;
    }
  }
  return product;
}

size_t ol_type_span(const ol_type *type, int begin, int end) {
  size_t count = 1;
  for (int i = begin; i < end; i++) count *= (size_t)type->dims[i];
  return count;
}

size_t ol_type_count(const ol_type *type) {
  return ol_type_span(type, 0, type->rank);
}

size_t ol_type_size(const ol_type *type) {
  return ol_ceil_div(ol_type_count(type) * ol_dtype_bits(type->dtype), 8);
}

void ol_type_strides(const ol_type *type, size_t *strides) {
  size_t stride = 1;
  for (int i = type->rank - 1; i >= 0; i--) {
    strides[i] = stride;
    stride *= (size_t)type->dims[i];
  }
}

static int64_t broadcast_dim(int64_t a, int64_t b) {
  if (a == 1 || a == b) return b;
  if (b == 1 || ol_known(a)) return a;
  return ol_known(b) ? b : OL_UNKNOWN;
}

ol_status ol_broadcast_shapes(const ol_type *a, const ol_type *b, ol_type *result) {
  ol_type wide = {.dtype = result->dtype, .rank = OL_MAX(a->rank, b->rank)};
  for (int back = 1; back <= wide.rank; back++) {
    int64_t a_dim = back <= a->rank ? a->dims[a->rank - back] : 1;
    int64_t b_dim = back <= b->rank ? b->dims[b->rank - back] : 1;
    if (a_dim != 1 && b_dim != 1 && ol_dims_differ(a_dim, b_dim)) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "%s and %s do not broadcast", ol_describe(a).text,
                      ol_describe(b).text);
    }
    wide.dims[wide.rank - back] = broadcast_dim(a_dim, b_dim);
  }
  *result = wide;
  return NULL;
}

ol_type_name ol_describe(const ol_type *type) {
  ol_type_name name;
  char *end = name.text + sizeof name.text;
  char *at = name.text + snprintf(name.text, sizeof name.text, "%s", ol_dtype_name(type->dtype));
  if (type->rank < 0) return name;
  *at++ = '[';
  for (int i = 0; i < type->rank; i++) {
    if (i) *at++ = ',';
    if (ol_known(type->dims[i])) {
      at += snprintf(at, (size_t)(end - at), "%" PRId64, type->dims[i]);
    } else {
      *at++ = '?';
    }
  }
  snprintf(at, (size_t)(end - at), "]");
  return name;
}
