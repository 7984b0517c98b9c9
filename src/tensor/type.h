/* The element type and shape of a value, as far as they are known. */
#ifndef OL_TENSOR_TYPE_H
#define OL_TENSOR_TYPE_H

#include "base/status.h"
#include "tensor/dtype.h"

#define OL_MAX_RANK ORLOP_MAX_RANK

/* An unknown rank or dimension. Dimensions below it are unknown too, but are symbols: two with the
 * same number will have the same size. There is no arithmetic on symbols. */
#define OL_UNKNOWN (-1)

/* No product of a tensor's nonzero dimensions exceeds this, so sizes in bits fit 64 bits. */
#define OL_MAX_ELEMENTS (INT64_C(1) << 48)

typedef struct {
  orlop_dtype dtype;
  int rank;
  int64_t dims[OL_MAX_RANK];
} ol_type;

#define OL_NONE_TYPE ((ol_type){ORLOP_NONE, 1, {0}})

static inline bool ol_known(int64_t dim) {
  return dim >= 0;
}

/* Whether two dimensions are sure to be equal. */
static inline bool ol_dims_equal(int64_t a, int64_t b) {
  return a == b && a != OL_UNKNOWN;
}

/* Whether two dimensions are sure to differ. */
static inline bool ol_dims_differ(int64_t a, int64_t b) {
  return a != b && ol_known(a) && ol_known(b);
}

/* Checks a type that comes from outside: every dimension must be known. */
ol_status ol_type_make(orlop_dtype dtype, const int64_t *dims, size_t rank, ol_type *type);

/* Gives `type` this rank, with every dimension unknown. */
void ol_type_set_rank(ol_type *type, int rank);

/* Fails if the known dimensions multiply to more than OL_MAX_ELEMENTS. */
ol_status ol_type_check_size(const ol_type *type);

bool ol_type_concrete(const ol_type *type);

/* Whether two shapes are sure to be equal. */
bool ol_shapes_equal(const ol_type *a, const ol_type *b);

/* Whether two shapes are sure to differ. */
bool ol_shapes_differ(const ol_type *a, const ol_type *b);

/* The product of dimensions [begin, end). It is a symbol if all the others are 1, and otherwise
 * OL_UNKNOWN if any is unknown. */
int64_t ol_dims_product(const ol_type *type, int begin, int end);

/* These need the dimensions that they read to be known. */
size_t ol_type_span(const ol_type *type, int begin, int end);
size_t ol_type_count(const ol_type *type);
size_t ol_type_size(const ol_type *type); /* in bytes */
void ol_type_strides(const ol_type *type, size_t *strides);

/* Sets the shape of `result`, which may be `a` or `b`, by NumPy's rule. Needs known ranks. */
ol_status ol_broadcast_shapes(const ol_type *a, const ol_type *b, ol_type *result);

typedef struct {
  char text[24 + OL_MAX_RANK * 21];
} ol_type_name;

/* Such as "float32[?,3]", for messages: ol_describe(type).text. */
ol_type_name ol_describe(const ol_type *type);

#endif
