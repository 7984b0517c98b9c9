/* Element types and sets of them. */
#ifndef OL_TENSOR_DTYPE_H
#define OL_TENSOR_DTYPE_H

#include "base/common.h"
#include "orlop.h"

#define OL_DTYPE_COUNT (ORLOP_FLOAT6E3M2 + 1)

/* One element of a string tensor. The tensor's buffer owns the bytes. */
typedef ol_bytes ol_string;

/* A set of element types. */
typedef uint64_t ol_dtypes;

#define OL_F32_TYPE OL_BIT(ORLOP_FLOAT32)
#define OL_BOOL_TYPE OL_BIT(ORLOP_BOOL)
#define OL_HALF_TYPES (OL_BIT(ORLOP_FLOAT16) | OL_BIT(ORLOP_BFLOAT16))
#define OL_FLOAT_TYPES (OL_F32_TYPE | OL_BIT(ORLOP_FLOAT64))
#define OL_INDEX_TYPES (OL_BIT(ORLOP_INT32) | OL_BIT(ORLOP_INT64))
#define OL_SIGNED_TYPES (OL_BIT(ORLOP_INT8) | OL_BIT(ORLOP_INT16) | OL_INDEX_TYPES)
#define OL_UNSIGNED_TYPES \
  (OL_BIT(ORLOP_UINT8) | OL_BIT(ORLOP_UINT16) | OL_BIT(ORLOP_UINT32) | OL_BIT(ORLOP_UINT64))
#define OL_INTEGER_TYPES (OL_SIGNED_TYPES | OL_UNSIGNED_TYPES)
#define OL_NUMBER_TYPES (OL_FLOAT_TYPES | OL_INTEGER_TYPES)
#define OL_FLOAT8_TYPES                                                                   \
  (OL_BIT(ORLOP_FLOAT8E4M3FN) | OL_BIT(ORLOP_FLOAT8E4M3FNUZ) | OL_BIT(ORLOP_FLOAT8E5M2) | \
   OL_BIT(ORLOP_FLOAT8E5M2FNUZ) | OL_BIT(ORLOP_FLOAT8E8M0))
#define OL_COMPLEX_TYPES (OL_BIT(ORLOP_COMPLEX64) | OL_BIT(ORLOP_COMPLEX128))

/* Types whose elements are whole bytes that memcpy can move. */
#define OL_PLAIN_TYPES \
  (OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_HALF_TYPES | OL_FLOAT8_TYPES | OL_COMPLEX_TYPES)

static inline bool ol_dtype_valid(int64_t number) {
  return number > ORLOP_UNDEFINED && number < OL_DTYPE_COUNT;
}

static inline bool ol_dtype_in(orlop_dtype dtype, ol_dtypes set) {
  return (set & OL_BIT(dtype)) != 0;
}

const char *ol_dtype_name(orlop_dtype dtype);
size_t ol_dtype_bits(orlop_dtype dtype);

/* Bytes in an element, rounded up. */
static inline size_t ol_dtype_size(orlop_dtype dtype) {
  return (ol_dtype_bits(dtype) + 7) / 8;
}

bool ol_dtype_aligned(orlop_dtype dtype, const void *data);

/* Element `index` of an array of one of OL_INTEGER_TYPES, or of bool. */
int64_t ol_read_int(orlop_dtype dtype, const void *data, size_t index);

/* The same for all of OL_NUMBER_TYPES. */
double ol_read_number(orlop_dtype dtype, const void *data, size_t index);

#endif
