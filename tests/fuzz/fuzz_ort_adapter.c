/* ONNX Runtime's .onnx_adapter files. */
#include "support/adapters.h"
#include "support/checks.h"
#include "support/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  orlop_adapter *adapter;
  if (!fuzz_succeeded(orlop_adapter_load_buffer(data, size, NULL, &adapter))) return 0;
  fuzz_apply_adapter(adapter);
  orlop_adapter_release(adapter);
  return 0;
}

void fuzz_make_seeds(fuzz_seed_fn *add) {
  fuzz_read_file(OL_TEST_DATA "/two_feeds.onnx_adapter", add);
}
