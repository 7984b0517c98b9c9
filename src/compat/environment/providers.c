/* Listing providers, and asking for them. Whatever is asked for successfully is the CPU, which a
 * session has anyway, so its options need no record of it. */
#include "base/memory.h"
#include "compat/environment/devices.h"
#include "compat/sessions/options.h"

/* The names are static; only the list is the client's to release. */
static ol_status GetAvailableProviders(const char ***names, int *count) {
  OL_REQUIRE_RESULT(names);
  OL_REQUIRE_RESULT(count);
  size_t device_count;
  const OrtEpDevice *const *devices = ol_ort_devices(&device_count);
  *names = ol_alloc(device_count, sizeof(**names));
  if (!*names) return ol_out_of_memory();
  for (size_t i = 0; i < device_count; i++) (*names)[i] = devices[i]->provider;
  *count = (int)device_count;
  return NULL;
}

static ol_status ReleaseAvailableProviders(char **names, int count) {
  ol_free(names);
  return NULL;
}

static ol_status SessionOptionsAppendExecutionProvider(OrtSessionOptions *options, const char *name,
                                                       const char *const *keys,
                                                       const char *const *values, size_t count) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  OL_REQUIRE_EACH(keys, count);
  OL_REQUIRE_EACH(values, count);
  return ol_ort_check_provider(name);
}

static ol_status SessionOptionsAppendExecutionProvider_V2(OrtSessionOptions *options, OrtEnv *env,
                                                          const OrtEpDevice *const *devices,
                                                          size_t device_count,
                                                          const char *const *keys,
                                                          const char *const *values, size_t count) {
  OL_REQUIRE(options);
  OL_REQUIRE(env);
  OL_REQUIRE_EACH(keys, count);
  OL_REQUIRE_EACH(values, count);
  return ol_ort_check_devices(devices, device_count);
}

static ol_status GetExecutionProviderApi(const char *name, uint32_t version, const void **table) {
  OL_REQUIRE_RESULT(table);
  OL_REQUIRE(name);
  OL_TRY(ol_ort_check_provider(name));
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the provider '%s' has no API of its own", name);
}

static ol_status RegisterExecutionProviderLibrary(OrtEnv *env, const char *name, const char *path) {
  OL_REQUIRE(path);
  return ol_ort_error(ORT_NOT_IMPLEMENTED,
                      "Orlop does not implement RegisterExecutionProviderLibrary: it runs models "
                      "with its own kernels, and cannot hand them to '%s'",
                      path);
}

static ol_status UnregisterExecutionProviderLibrary(OrtEnv *env, const char *name) {
  OL_REQUIRE(name);
  return ol_ort_error(ORT_FAIL, "no library of providers is registered as '%s'", name);
}

/* The question is about models that a provider has compiled, and none here compiles any. */
static ol_status GetModelCompatibilityForEpDevices(const OrtEpDevice *const *devices, size_t count,
                                                   const char *description, int *compatibility) {
  const int not_applicable = 0;
  OL_REQUIRE(compatibility);
  OL_REQUIRE(description);
  *compatibility = not_applicable;
  return ol_ort_check_devices(devices, count);
}

const ol_ort_entry ol_ort_provider_slots[] = {
    OL_SLOT(GetAvailableProviders),
    OL_SLOT(ReleaseAvailableProviders),
    OL_SLOT(SessionOptionsAppendExecutionProvider),
    OL_SLOT(SessionOptionsAppendExecutionProvider_V2),
    OL_SLOT(GetExecutionProviderApi),
    OL_SLOT(RegisterExecutionProviderLibrary),
    OL_SLOT(UnregisterExecutionProviderLibrary),
    OL_SLOT(GetModelCompatibilityForEpDevices),
    {0},
};
