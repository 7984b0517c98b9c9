/* The library that stands under ONNX Runtime's names. All of the work is in liborlop. */
#include <stdio.h>

#include "orlop.h"

typedef void any_fn(void);

typedef struct {
  any_fn *const *(*GetApi)(uint32_t version);
} api_base;

/* Through OrtApi's SessionOptionsAppendExecutionProvider, which knows the providers. `device_id`
 * may be NULL. */
static void *append_provider(void *options, const char *name, const char *device_id) {
  typedef void *append_fn(void *, const char *, const char *const *, const char *const *, size_t);
  const uint32_t first_version = 12;
  const size_t slot = 216;
  const api_base *base = orlop_ort_api_base();
  append_fn *append = (append_fn *)base->GetApi(first_version)[slot];
  const char *key = "device_id";
  return append(options, name, &key, &device_id, device_id ? 1 : 0);
}

ORLOP_API const void *OrtGetApiBase(void);

const void *OrtGetApiBase(void) {
  return orlop_ort_api_base();
}

ORLOP_API void *OrtSessionOptionsAppendExecutionProvider_CUDA(void *options, int device_id);

void *OrtSessionOptionsAppendExecutionProvider_CUDA(void *options, int device_id) {
  char text[16];
  (void)snprintf(text, sizeof text, "%d", device_id);
  return append_provider(options, "CUDA", text);
}

/* The setting is a hint for the CPU, and the other providers are refused. */
#define PROVIDER(name, setting_type)                                                           \
  ORLOP_API void *OrtSessionOptionsAppendExecutionProvider_##name(void *, setting_type);       \
  void *OrtSessionOptionsAppendExecutionProvider_##name(void *options, setting_type setting) { \
    return append_provider(options, #name, NULL);                                              \
  }

PROVIDER(CPU, int)
PROVIDER(CoreML, uint32_t)
PROVIDER(DML, int)
PROVIDER(Dnnl, int)
PROVIDER(MIGraphX, int)
PROVIDER(Nnapi, uint32_t)
PROVIDER(OpenVINO, const char *)
PROVIDER(ROCM, int)
PROVIDER(Tensorrt, int)
PROVIDER(Tvm, const char *)

#ifdef __ELF__

/* The loader binds a reference of any version to the symbols above, but dlvsym insists on the
 * version, so the two functions that every release has are exported under each node as well. They
 * are separate functions because a linker drops a plain symbol that has a versioned alias. */
static const void *versioned_base(void) {
  return orlop_ort_api_base();
}

static void *versioned_cpu(void *options, int use_arena) {
  return append_provider(options, "CPU", NULL);
}

#define EXPORT_AS(function, tag, name)                                               \
  ORLOP_API __typeof__(function) function##_##tag __attribute__((alias(#function))); \
  __asm__(".symver " #function "_" #tag ", " name);

#define NODE(tag, node)                                 \
  EXPORT_AS(versioned_base, tag, "OrtGetApiBase@" node) \
  EXPORT_AS(versioned_cpu, tag, "OrtSessionOptionsAppendExecutionProvider_CPU@" node)

#include "nodes.inc"

#endif
