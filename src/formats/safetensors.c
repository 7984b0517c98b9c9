#include "formats/safetensors.h"

#include <string.h>

const char *const ol_safetensors_dtypes[OL_DTYPE_COUNT] = {
    [ORLOP_BOOL] = "BOOL",
    [ORLOP_INT8] = "I8",
    [ORLOP_INT16] = "I16",
    [ORLOP_INT32] = "I32",
    [ORLOP_INT64] = "I64",
    [ORLOP_UINT8] = "U8",
    [ORLOP_UINT16] = "U16",
    [ORLOP_UINT32] = "U32",
    [ORLOP_UINT64] = "U64",
    [ORLOP_FLOAT4E2M1] = "F4",
    [ORLOP_FLOAT6E2M3] = "F6_E2M3",
    [ORLOP_FLOAT6E3M2] = "F6_E3M2",
    [ORLOP_FLOAT8E4M3FN] = "F8_E4M3",
    [ORLOP_FLOAT8E4M3FNUZ] = "F8_E4M3FNUZ",
    [ORLOP_FLOAT8E5M2] = "F8_E5M2",
    [ORLOP_FLOAT8E5M2FNUZ] = "F8_E5M2FNUZ",
    [ORLOP_FLOAT8E8M0] = "F8_E8M0",
    [ORLOP_BFLOAT16] = "BF16",
    [ORLOP_FLOAT16] = "F16",
    [ORLOP_FLOAT32] = "F32",
    [ORLOP_FLOAT64] = "F64",
    [ORLOP_COMPLEX64] = "C64",
};

bool ol_is_safetensors(ol_bytes bytes) {
  uint64_t header_size;
  if (bytes.size <= sizeof header_size) return false;
  memcpy(&header_size, bytes.data, sizeof header_size);
  char first = ((const char *)bytes.data)[sizeof header_size];
  /* The format's own library lets space come first. No text passes for such a small size. */
  bool is_space = first && strchr(" \t\r\n", first);
  return first == '{' || (is_space && header_size <= OL_SAFETENSORS_MAX_HEADER);
}

bool ol_safetensors_fills_bytes(const ol_type *type) {
  return ol_type_count(type) * ol_dtype_bits(type->dtype) % 8 == 0;
}

ol_status ol_safetensors_unavailable(void) {
  return ol_error(ORLOP_UNSUPPORTED,
                  "safetensors needs Jansson, which this minimal build of Orlop lacks; install it "
                  "(on Debian, libjansson-dev), and build Orlop again without ORLOP_MINIMAL or "
                  "reinstall its Python package");
}
