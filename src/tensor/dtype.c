#include "tensor/dtype.h"

static const struct {
  const char *name;
  size_t bits;
} dtypes[OL_DTYPE_COUNT] = {
    [ORLOP_UNDEFINED] = {"undefined", 0},
    [ORLOP_FLOAT32] = {"float32", 32},
    [ORLOP_UINT8] = {"uint8", 8},
    [ORLOP_INT8] = {"int8", 8},
    [ORLOP_UINT16] = {"uint16", 16},
    [ORLOP_INT16] = {"int16", 16},
    [ORLOP_INT32] = {"int32", 32},
    [ORLOP_INT64] = {"int64", 64},
    [ORLOP_STRING] = {"string", 8 * sizeof(ol_string)},
    [ORLOP_BOOL] = {"bool", 8},
    [ORLOP_FLOAT16] = {"float16", 16},
    [ORLOP_FLOAT64] = {"float64", 64},
    [ORLOP_UINT32] = {"uint32", 32},
    [ORLOP_UINT64] = {"uint64", 64},
    [ORLOP_COMPLEX64] = {"complex64", 64},
    [ORLOP_COMPLEX128] = {"complex128", 128},
    [ORLOP_BFLOAT16] = {"bfloat16", 16},
    [ORLOP_FLOAT8E4M3FN] = {"float8_e4m3fn", 8},
    [ORLOP_FLOAT8E4M3FNUZ] = {"float8_e4m3fnuz", 8},
    [ORLOP_FLOAT8E5M2] = {"float8_e5m2", 8},
    [ORLOP_FLOAT8E5M2FNUZ] = {"float8_e5m2fnuz", 8},
    [ORLOP_UINT4] = {"uint4", 4},
    [ORLOP_INT4] = {"int4", 4},
    [ORLOP_FLOAT4E2M1] = {"float4_e2m1fn", 4},
    [ORLOP_FLOAT8E8M0] = {"float8_e8m0fnu", 8},
    [ORLOP_UINT2] = {"uint2", 2},
    [ORLOP_INT2] = {"int2", 2},
    [ORLOP_FLOAT6E2M3] = {"float6_e2m3fn", 6},
    [ORLOP_FLOAT6E3M2] = {"float6_e3m2fn", 6},
    [ORLOP_SEQUENCE] = {"sequence", 8 * sizeof(void *)},
    [ORLOP_MAP] = {"map", 8 * sizeof(void *)},
    [ORLOP_NONE] = {"none", 8},
};

static bool is_listed(orlop_dtype dtype) {
  return (unsigned)dtype < OL_DTYPE_COUNT && dtypes[dtype].name;
}

const char *ol_dtype_name(orlop_dtype dtype) {
  return dtypes[is_listed(dtype) ? dtype : ORLOP_UNDEFINED].name;
}

size_t ol_dtype_bits(orlop_dtype dtype) {
  return is_listed(dtype) ? dtypes[dtype].bits : 0;
}

bool ol_dtype_aligned(orlop_dtype dtype, const void *data) {
  size_t size = ol_dtype_size(dtype);
  if (dtype == ORLOP_STRING || ol_dtype_in(dtype, OL_COMPLEX_TYPES)) size /= 2;
  return size == 0 || (uintptr_t)data % size == 0;
}

int64_t ol_read_int(orlop_dtype dtype, const void *data, size_t index) {
  switch (dtype) {
    case ORLOP_INT8:
      return ((const int8_t *)data)[index];
    case ORLOP_INT16:
      return ((const int16_t *)data)[index];
    case ORLOP_UINT16:
      return ((const uint16_t *)data)[index];
    case ORLOP_INT32:
      return ((const int32_t *)data)[index];
    case ORLOP_UINT32:
      return ((const uint32_t *)data)[index];
    case ORLOP_INT64:
    case ORLOP_UINT64:
      return ((const int64_t *)data)[index];
    default:
      return ((const uint8_t *)data)[index];
  }
}

double ol_read_number(orlop_dtype dtype, const void *data, size_t index) {
  switch (dtype) {
    case ORLOP_FLOAT32:
      return ((const float *)data)[index];
    case ORLOP_FLOAT64:
      return ((const double *)data)[index];
    case ORLOP_UINT64:
      return (double)((const uint64_t *)data)[index];
    default:
      return (double)ol_read_int(dtype, data, index);
  }
}
