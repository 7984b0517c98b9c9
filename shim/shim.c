/* The library that stands under ONNX Runtime's names. All of the work is in liborlop. */
#include "orlop.h"

ORLOP_API const void *OrtGetApiBase(void);

const void *OrtGetApiBase(void) {
  return orlop_ort_api_base();
}
