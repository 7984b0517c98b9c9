/* The slots that name CUDA. Each form of its options becomes keys and values. */
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "compat/environment/allocator.h"
#include "compat/providers/options.h"
#include "compat/providers/providers.h"

#define STREAM_KEY "user_compute_stream"
#define ARENA_KEY "default_memory_arena_cfg"

/* The client's struct goes on, with hints. */
typedef struct {
  int device_id;
  int convolution_search;
  size_t memory_limit;
  int arena_strategy, copies_in_default_stream, has_stream;
} OrtCUDAProviderOptions;

static ol_status SessionOptionsAppendExecutionProvider_CUDA(OrtSessionOptions *options,
                                                            const OrtCUDAProviderOptions *cuda) {
  OL_REQUIRE(options);
  OL_REQUIRE(cuda);
  if (cuda->has_stream) return ol_ort_refuse_provider_option(STREAM_KEY);
  char id[16], limit[24];
  (void)snprintf(id, sizeof id, "%d", cuda->device_id);
  (void)snprintf(limit, sizeof limit, "%zu", cuda->memory_limit);
  const char *const keys[] = {"device_id", "gpu_mem_limit"}, *const values[] = {id, limit};
  return ol_ort_append_provider(options, "CUDA", keys, values, OL_COUNT(keys));
}

/* ---- The opaque options, which need no GPU until they are appended ---- */

typedef struct {
  OrtKeyValuePairs *pairs;
  void *arena; /* a hint, which is only handed back */
} OrtCUDAProviderOptionsV2;

static void ReleaseCUDAProviderOptions(OrtCUDAProviderOptionsV2 *cuda) {
  if (!cuda) return;
  ol_ort_pairs_release(cuda->pairs);
  ol_free(cuda);
}

static ol_status CreateCUDAProviderOptions(OrtCUDAProviderOptionsV2 **out) {
  OL_REQUIRE_RESULT(out);
  OrtCUDAProviderOptionsV2 *cuda = ol_alloc(1, sizeof *cuda);
  if (!cuda) return ol_out_of_memory();
  char no_limit[24];
  (void)snprintf(no_limit, sizeof no_limit, "%zu", SIZE_MAX);
  const char *const keys[] = {"device_id", "gpu_mem_limit", "use_tf32"};
  const char *const defaults[] = {"0", no_limit, "0"};
  ol_status status = ol_ort_pairs_create(&cuda->pairs);
  if (!status) status = ol_ort_pairs_set_each(cuda->pairs, keys, defaults, OL_COUNT(keys));
  if (status) ReleaseCUDAProviderOptions(cuda);
  *out = status ? NULL : cuda;
  return status;
}

/* If one of the options is refused, none is changed. */
static ol_status UpdateCUDAProviderOptions(OrtCUDAProviderOptionsV2 *cuda, const char *const *keys,
                                           const char *const *values, size_t count) {
  OL_REQUIRE(cuda);
  OL_REQUIRE_EACH(keys, count);
  OL_REQUIRE_EACH(values, count);
  OL_TRY(ol_ort_read_provider_options(keys, values, count, &(ol_ort_provider_options){0}));
  return ol_ort_pairs_set_each(cuda->pairs, keys, values, count);
}

static ol_status GetCUDAProviderOptionsAsString(const OrtCUDAProviderOptionsV2 *cuda,
                                                OrtAllocator *allocator, char **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(cuda);
  const OrtKeyValuePairs *pairs = cuda->pairs;
  ol_text text = {0};
  for (size_t i = 0; i < pairs->count; i++)
    ol_text_add(&text, "%s%s=%s", i ? ";" : "", pairs->keys[i], pairs->values[i]);
  ol_status status =
      text.failed ? ol_out_of_memory() : ol_ort_give_string(allocator, text.chars, out);
  ol_text_release(&text);
  return status;
}

static ol_status no_such_pointer(const char *key) {
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the provider has no option '%s' that is a pointer",
                      key);
}

static ol_status UpdateCUDAProviderOptionsWithValue(OrtCUDAProviderOptionsV2 *cuda, const char *key,
                                                    void *value) {
  OL_REQUIRE(cuda);
  OL_REQUIRE(key);
  if (strcmp(key, STREAM_KEY) == 0) return value ? ol_ort_refuse_provider_option(key) : NULL;
  if (strcmp(key, ARENA_KEY) != 0) return no_such_pointer(key);
  cuda->arena = value;
  return NULL;
}

static ol_status GetCUDAProviderOptionsByName(const OrtCUDAProviderOptionsV2 *cuda, const char *key,
                                              void **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(cuda);
  OL_REQUIRE(key);
  if (strcmp(key, STREAM_KEY) == 0) return NULL;
  if (strcmp(key, ARENA_KEY) != 0) return no_such_pointer(key);
  *value = cuda->arena;
  return NULL;
}

static ol_status SessionOptionsAppendExecutionProvider_CUDA_V2(
    OrtSessionOptions *options, const OrtCUDAProviderOptionsV2 *cuda) {
  OL_REQUIRE(options);
  OL_REQUIRE(cuda);
  const OrtKeyValuePairs *pairs = cuda->pairs;
  return ol_ort_append_provider(options, "CUDA", pairs->keys, pairs->values, pairs->count);
}

/* ---- The thread's device ----
 * It is only handed back: a session runs on its provider's device_id, whichever thread calls it. */

static _Thread_local int current_device;

static ol_status SetCurrentGpuDeviceId(int id) {
  size_t count;
  OL_TRY(orlop_device_count("cuda", &count));
  if (id < 0 || (size_t)id >= count) {
    return ol_error(ORLOP_DEVICE_ERROR,
                    "the device cuda:%d is missing; CUDA has %zu, counted from 0", id, count);
  }
  current_device = id;
  return NULL;
}

static ol_status GetCurrentGpuDeviceId(int *id) {
  OL_REQUIRE_RESULT(id);
  OL_TRY(orlop_device_count("cuda", &(size_t){0}));
  *id = current_device;
  return NULL;
}

const ol_ort_entry ol_ort_cuda_slots[] = {
    OL_SLOT(SessionOptionsAppendExecutionProvider_CUDA),
    OL_SLOT(SessionOptionsAppendExecutionProvider_CUDA_V2),
    OL_SLOT(CreateCUDAProviderOptions),
    OL_SLOT(UpdateCUDAProviderOptions),
    OL_SLOT(GetCUDAProviderOptionsAsString),
    OL_SLOT(UpdateCUDAProviderOptionsWithValue),
    OL_SLOT(GetCUDAProviderOptionsByName),
    OL_SLOT(ReleaseCUDAProviderOptions),
    OL_SLOT(SetCurrentGpuDeviceId),
    OL_SLOT(GetCurrentGpuDeviceId),
    {0},
};
