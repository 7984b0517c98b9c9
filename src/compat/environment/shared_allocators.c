/* The allocator that an environment shares, and the settings of its arena.
 *
 * Sessions plan their memory and draw on the process's one heap. That is as shared as an arena of
 * the environment would be, so its settings are hints. A client's own allocator is only handed out
 * again; see ol_ort_env_has_custom_allocator. */
#include "base/memory.h"
#include "compat/environment/instance.h"
#include "compat/environment/memory_info.h"
#include "compat/providers/devices.h"
#include "compat/providers/providers.h"

typedef struct OrtArenaCfg OrtArenaCfg;

/* Each setting takes -1 for its default. */
static const struct {
  const char *key;
  int64_t largest;
} arena_settings[] = {
    {"max_mem", INT64_MAX},
    {"arena_extend_strategy", 1},
    {"initial_chunk_size_bytes", INT64_MAX},
    {"max_dead_bytes_per_chunk", INT64_MAX},
    {"initial_growth_chunk_size_bytes", INT64_MAX},
    {"max_power_of_two_extend_bytes", INT64_MAX},
    {"use_cuda_mempool", 1},
    {"cuda_mempool_release_threshold", INT64_MAX},
    {"cuda_mempool_bytes_to_keep_on_shrink", INT64_MAX},
};

static ol_status check_arena_setting(const char *key, int64_t value) {
  for (size_t i = 0; i < OL_COUNT(arena_settings); i++) {
    if (strcmp(key, arena_settings[i].key) != 0) continue;
    if (value >= -1 && value <= arena_settings[i].largest) return NULL;
    return ol_ort_error(ORT_INVALID_ARGUMENT, "an arena's '%s' cannot be %lld", key,
                        (long long)value);
  }
  return ol_ort_error(ORT_INVALID_ARGUMENT, "an arena has no setting '%s'", key);
}

static ol_status make_arena_handle(OrtArenaCfg **arena) {
  *arena = ol_alloc(1, 1);
  return *arena ? NULL : ol_out_of_memory();
}

static ol_status CreateArenaCfg(size_t limit, int strategy, int first_chunk, int dead_bytes,
                                OrtArenaCfg **arena) {
  OL_REQUIRE_RESULT(arena);
  OL_TRY(check_arena_setting("arena_extend_strategy", strategy));
  OL_TRY(check_arena_setting("initial_chunk_size_bytes", first_chunk));
  OL_TRY(check_arena_setting("max_dead_bytes_per_chunk", dead_bytes));
  return make_arena_handle(arena);
}

static ol_status CreateArenaCfgV2(const char *const *keys, const size_t *values, size_t count,
                                  OrtArenaCfg **arena) {
  OL_REQUIRE_RESULT(arena);
  OL_REQUIRE_EACH(keys, count);
  if (count) OL_REQUIRE(values);
  for (size_t i = 0; i < count; i++)
    OL_TRY(check_arena_setting(keys[i], values[i] == SIZE_MAX ? -1 : (int64_t)values[i]));
  return make_arena_handle(arena);
}

static bool is_plain_cpu(const OrtMemoryInfo *memory) {
  return ol_ort_same_place(&memory->place, &ol_ort_cpu_memory()->place);
}

static ol_status share(OrtEnv *env, OrtAllocator *allocator) {
  OL_TRY(ol_ort_env_lock(env));
  env->shared_allocator = allocator;
  ol_ort_env_unlock();
  return NULL;
}

static ol_status CreateAndRegisterAllocator(OrtEnv *env, const OrtMemoryInfo *memory,
                                            const OrtArenaCfg *arena) {
  OrtAllocator *allocator;
  OL_TRY(ol_ort_allocator_create(memory, &allocator));
  return share(env,
               memory->allocator == ORT_ARENA_ALLOCATOR ? allocator : ol_ort_default_allocator());
}

static ol_status CreateAndRegisterAllocatorV2(OrtEnv *env, const char *provider,
                                              const OrtMemoryInfo *memory, const OrtArenaCfg *arena,
                                              const char *const *keys, const char *const *values,
                                              size_t count) {
  OL_REQUIRE(provider);
  OL_TRY(ol_ort_check_provider(provider));
  return CreateAndRegisterAllocator(env, memory, arena);
}

static ol_status RegisterAllocator(OrtEnv *env, OrtAllocator *allocator) {
  OL_REQUIRE(allocator);
  OL_REQUIRE(allocator->Info);
  const OrtMemoryInfo *memory = allocator->Info(allocator);
  OL_TRY(ol_ort_check_memory(memory));
  if (!is_plain_cpu(memory) || memory->allocator == ORT_ARENA_ALLOCATOR) {
    return ol_ort_error(ORT_INVALID_ARGUMENT,
                        "a registered allocator must be an OrtDeviceAllocator of the CPU's "
                        "ordinary memory");
  }
  return share(env, allocator);
}

static ol_status UnregisterAllocator(OrtEnv *env, const OrtMemoryInfo *memory) {
  OL_REQUIRE(memory);
  OL_TRY(ol_ort_env_lock(env));
  bool has_one = is_plain_cpu(memory) && env->shared_allocator;
  if (has_one) env->shared_allocator = NULL;
  ol_ort_env_unlock();
  if (has_one) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "no allocator is registered for '%s'", memory->name);
}

static ol_status GetSharedAllocator(OrtEnv *env, const OrtMemoryInfo *memory,
                                    OrtAllocator **allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(memory);
  OL_TRY(ol_ort_env_lock(env));
  if (is_plain_cpu(memory))
    *allocator = env->shared_allocator ? env->shared_allocator : ol_ort_default_allocator();
  ol_ort_env_unlock();
  return NULL;
}

static ol_status has_no_memory(const OrtEpDevice *device) {
  OL_REQUIRE(device);
  return ol_ort_error(ORT_INVALID_ARGUMENT,
                      "%s has no memory of its own to share; for the CPU's memory, use "
                      "CreateAndRegisterAllocator and UnregisterAllocator",
                      device->provider);
}

static ol_status CreateSharedAllocator(OrtEnv *env, const OrtEpDevice *device,
                                       OrtDeviceMemoryType kind, int type,
                                       const OrtKeyValuePairs *options, OrtAllocator **allocator) {
  if (allocator) *allocator = NULL;
  return has_no_memory(device);
}

static ol_status ReleaseSharedAllocator(OrtEnv *env, const OrtEpDevice *device,
                                        OrtDeviceMemoryType kind) {
  return has_no_memory(device);
}

const ol_ort_entry ol_ort_shared_allocator_slots[] = {
    OL_SLOT(CreateArenaCfg),
    OL_SLOT(CreateArenaCfgV2),
    OL_SLOT_WITH(ReleaseArenaCfg, ol_free),
    OL_SLOT(CreateAndRegisterAllocator),
    OL_SLOT(CreateAndRegisterAllocatorV2),
    OL_SLOT(RegisterAllocator),
    OL_SLOT(UnregisterAllocator),
    OL_SLOT(GetSharedAllocator),
    OL_SLOT(CreateSharedAllocator),
    OL_SLOT(ReleaseSharedAllocator),
    {0},
};
