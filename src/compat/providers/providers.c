#include "compat/providers/providers.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "compat/providers/devices.h"
#include "compat/providers/options.h"
#include "runtime/device/kinds.h"

/* *kind is NULL for the CPU. */
static ol_status find_provider(const char *name, const ol_device_kind **kind) {
  for (size_t i = 0; (*kind = ol_device_kind_at(i)); i++) {
    if (strcmp(name, (*kind)->provider) == 0 || strcmp(name, (*kind)->title) == 0) return NULL;
  }
  if (strcmp(name, OL_ORT_CPU_PROVIDER) == 0 || strcmp(name, "CPU") == 0) return NULL;
  ol_text text = {0};
  ol_text_add(&text, "Orlop has no execution provider '%s'; it has ", name);
  for (size_t i = 0; ol_device_kind_at(i); i++)
    ol_text_add(&text, "%s, ", ol_device_kind_at(i)->provider);
  ol_text_add(&text, OL_ORT_CPU_PROVIDER);
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}

ol_status ol_ort_check_provider(const char *name) {
  return find_provider(name, &(const ol_device_kind *){0});
}

static ol_status open_device(const ol_device_kind *kind, const ol_ort_provider_options *chosen,
                             orlop_device **device) {
  char name[40];
  (void)snprintf(name, sizeof name, "%s:%zu", kind->name, chosen->device_id);
  const orlop_device_options options = {
      .size = sizeof options,
      .memory_limit = chosen->memory_limit == SIZE_MAX ? 0 : chosen->memory_limit,
      .allows_tf32 = chosen->allows_tf32,
  };
  return orlop_device_open(name, &options, device);
}

/* The device is opened now, since this is the call whose failure sends programs to the CPU. */
ol_status ol_ort_append_provider(OrtSessionOptions *options, const char *name,
                                 const char *const *keys, const char *const *values, size_t count) {
  const ol_device_kind *kind;
  OL_TRY(find_provider(name, &kind));
  orlop_device *device = NULL;
  if (kind) {
    ol_ort_provider_options chosen = {0};
    OL_TRY(ol_ort_read_provider_options(keys, values, count, &chosen));
    OL_TRY(open_device(kind, &chosen, &device));
  }
  ol_ort_options_add_provider(options, device);
  orlop_device_release(device);
  return NULL;
}

/* `names` has room for every provider. */
static ol_status list_available(const char **names, int *count) {
  const ol_device_kind *kind;
  for (size_t i = 0; (kind = ol_device_kind_at(i)); i++) {
    ol_status absence = orlop_device_count(kind->name, &(size_t){0});
    if (absence && absence->code == ORLOP_OUT_OF_MEMORY) return absence;
    if (!absence) names[(*count)++] = kind->provider;
    ol_status_free(absence);
  }
  names[(*count)++] = OL_ORT_CPU_PROVIDER;
  return NULL;
}

/* The names are static; only the list is the client's to release. */
static ol_status GetAvailableProviders(const char ***names, int *count) {
  OL_REQUIRE_RESULT(names);
  OL_REQUIRE_RESULT(count);
  size_t kinds = 0;
  while (ol_device_kind_at(kinds)) kinds++;
  const char **list = ol_alloc(kinds + 1, sizeof *list);
  ol_status status = list ? list_available(list, count) : ol_out_of_memory();
  if (status) {
    ol_free(list);
    *count = 0;
    return status;
  }
  *names = list;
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
  return ol_ort_append_provider(options, name, keys, values, count);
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
  OL_TRY(ol_ort_check_devices(devices, device_count));
  return ol_ort_append_provider(options, devices[0]->provider, keys, values, count);
}

static ol_status GetExecutionProviderApi(const char *name, uint32_t version, const void **table) {
  OL_REQUIRE_RESULT(table);
  OL_REQUIRE(name);
  OL_TRY(ol_ort_check_provider(name));
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the provider '%s' has no API of its own", name);
}

static ol_status RegisterExecutionProviderLibrary(OrtEnv *env, const char *name,
                                                  const ORTCHAR_T *path) {
  OL_REQUIRE(path);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  return ol_ort_error(ORT_NOT_IMPLEMENTED,
                      "Orlop does not implement RegisterExecutionProviderLibrary: it runs models "
                      "with its own kernels, and cannot hand them to '%s'",
                      utf8.text);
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
