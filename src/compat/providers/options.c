#include "compat/providers/options.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/* Python's _providers.py has these keys too, and a test holds the lists equal. */
static const char *const hints[] = {
    "arena_extend_strategy",
    "cudnn_conv1d_pad_to_nc1d",
    "cudnn_conv_algo_search",
    "cudnn_conv_use_max_workspace",
    "do_copy_in_default_stream",
    "enable_cuda_graph",
    "enable_cudnn",
    "enable_skip_layer_norm_strict_mode",
    "external_data_loader_reading_threads",
    "fuse_conv_bias",
    "prefer_nhwc",
    "sdpa_kernel",
    "tunable_op_enable",
    "tunable_op_max_tuning_duration_ms",
    "tunable_op_tuning_enable",
    "use_ep_level_unified_stream",
};

/* A client that sets one of these counts on the order of its stream, or on its own allocator. */
static const char *const refused[] = {
    "gpu_external_alloc",      "gpu_external_empty_cache", "gpu_external_free",
    "has_user_compute_stream", "user_compute_stream",
};

static bool is_among(const char *text, const char *const *list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(text, list[i]) == 0) return true;
  }
  return false;
}

static bool is_off(const char *value) {
  static const char *const spellings[] = {"0", "false", "False"};
  return is_among(value, spellings, OL_COUNT(spellings));
}

static ol_status read_switch(const char *key, const char *value, bool *is_on) {
  static const char *const spellings[] = {"1", "true", "True"};
  *is_on = is_among(value, spellings, OL_COUNT(spellings));
  if (*is_on || is_off(value)) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the provider's '%s' is '%s', but must be 0 or 1", key,
                      value);
}

static ol_status read_number(const char *key, const char *value, size_t largest, size_t *number) {
  errno = 0;
  unsigned long long parsed = strtoull(value, NULL, 10);
  if (!*value || value[strspn(value, "0123456789")] || errno || parsed > largest) {
    return ol_ort_error(ORT_INVALID_ARGUMENT,
                        "the provider's '%s' is '%s', but must be a number from 0 to %zu", key,
                        value, largest);
  }
  *number = (size_t)parsed;
  return NULL;
}

ol_status ol_ort_refuse_provider_option(const char *key) {
  return ol_ort_error(ORT_NOT_IMPLEMENTED,
                      "Orlop does not implement the provider's '%s': it works on a stream and in "
                      "memory of its own",
                      key);
}

static ol_status read_option(const char *key, const char *value, ol_ort_provider_options *options) {
  if (strcmp(key, "device_id") == 0) return read_number(key, value, INT_MAX, &options->device_id);
  if (strcmp(key, "gpu_mem_limit") == 0)
    return read_number(key, value, SIZE_MAX, &options->memory_limit);
  if (strcmp(key, "use_tf32") == 0) return read_switch(key, value, &options->allows_tf32);
  if (is_among(key, refused, OL_COUNT(refused)))
    return is_off(value) ? NULL : ol_ort_refuse_provider_option(key);
  if (is_among(key, hints, OL_COUNT(hints))) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the provider has no option '%s'", key);
}

ol_status ol_ort_read_provider_options(const char *const *keys, const char *const *values,
                                       size_t count, ol_ort_provider_options *options) {
  for (size_t i = 0; i < count; i++) OL_TRY(read_option(keys[i], values[i], options));
  return NULL;
}
