/* Element types and sets of them. */
#ifndef OL_TENSOR_DTYPE_H
#define OL_TENSOR_DTYPE_H

#include "base/common.h"
#include "orlop.h"

#define OL_DTYPE_COUNT (ORLOP_NONE + 1)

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

#define OL_STRING_TYPE OL_BIT(ORLOP_STRING)
#define OL_SEQUENCE_TYPE OL_BIT(ORLOP_SEQUENCE)
#define OL_MAP_TYPE OL_BIT(ORLOP_MAP)

/* Narrower than a byte. */
#define OL_PACKED_TYPES                                                                        \
  (OL_BIT(ORLOP_UINT4) | OL_BIT(ORLOP_INT4) | OL_BIT(ORLOP_FLOAT4E2M1) | OL_BIT(ORLOP_UINT2) | \
   OL_BIT(ORLOP_INT2) | OL_BIT(ORLOP_FLOAT6E2M3) | OL_BIT(ORLOP_FLOAT6E3M2))

/* Float32 holds each of their values exactly. An operator that lacks one of these works in float32
 * instead, between Casts. */
#define OL_NARROW_TYPES (OL_HALF_TYPES | OL_FLOAT8_TYPES | OL_PACKED_TYPES)

/* Their elements point to other memory. */
#define OL_POINTER_TYPES (OL_STRING_TYPE | OL_SEQUENCE_TYPE | OL_MAP_TYPE)

/* Types whose elements are whole bytes that memcpy can move. Strings are among them: they go on
 * pointing into a step's inputs, and the runtime copies their bytes when they leave a segment. */
#define OL_PLAIN_TYPES                                                                   \
  (OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_HALF_TYPES | OL_FLOAT8_TYPES | OL_COMPLEX_TYPES | \
   OL_STRING_TYPE)

#define OL_TENSOR_TYPES (OL_PLAIN_TYPES | OL_PACKED_TYPES)

/* Whether ONNX has an element type of this number. */
static inline bool ol_dtype_valid(int64_t number) {
  return number > ORLOP_UNDEFINED && number <= ORLOP_FLOAT6E3M2;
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
