/* Memory infos, allocators, key-value pairs and the places of external initializers. */
#include <stdint.h>

#include "client.h"

static void describe(const OrtMemoryInfo *memory) {
  const char *name;
  int id;
  OrtMemType use;
  OrtAllocatorType allocator;
  OrtMemoryInfoDeviceType device;
  MUST(MemoryInfoGetName(memory, &name));
  MUST(MemoryInfoGetId(memory, &id));
  MUST(MemoryInfoGetMemType(memory, &use));
  MUST(MemoryInfoGetType(memory, &allocator));
  api->MemoryInfoGetDeviceType(memory, &device);
  printf("%s id %d use %d allocator %d device %d kind %d vendor %x\n", name, id, use, allocator,
         device, api->MemoryInfoGetDeviceMemType(memory), api->MemoryInfoGetVendorId(memory));
}

static void print_pairs(const OrtKeyValuePairs *pairs) {
  const char *const *keys, *const *values;
  size_t count;
  api->GetKeyValuePairs(pairs, &keys, &values, &count);
  printf("%zu pairs:", count);
  for (int initial = 'a'; initial <= 'z'; initial++) { /* their order is not promised */
    for (size_t i = 0; i < count; i++) {
      if (keys[i][0] == initial) printf(" %s=%s", keys[i], values[i]);
    }
  }
  printf("\n");
}

static void named_memory(char **names) {
  for (; *names; names++) {
    OrtMemoryInfo *memory;
    if (SHOW(CreateMemoryInfo(*names, OrtArenaAllocator, 3, OrtMemTypeCPUInput, &memory))) continue;
    describe(memory);
    api->ReleaseMemoryInfo(memory);
  }
}

static void compared_memory(char **arguments) {
  OrtMemoryInfo *all[9];
  MUST(CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &all[0]));
  MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &all[1]));
  MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeCPUOutput, &all[2]));
  MUST(CreateMemoryInfo("Cpu", OrtDeviceAllocator, 1, OrtMemTypeDefault, &all[3]));
  MUST(CreateMemoryInfo("Cuda", OrtDeviceAllocator, 1, OrtMemTypeDefault, &all[4]));
  MUST(CreateMemoryInfo_V2("Cpu", 0, 0, 0, 0, 0, OrtDeviceAllocator, &all[5]));
  MUST(CreateMemoryInfo_V2("Cpu", 0, 0, 0, 0, 128, OrtDeviceAllocator, &all[6]));
  MUST(CreateMemoryInfo_V2("Cuda", 1, 0x10DE, 1, 0, 0, OrtDeviceAllocator, &all[7]));
  MUST(CreateMemoryInfo_V2("mine", 3, 7, 2, 5, 0, OrtArenaAllocator, &all[8]));
  for (size_t i = 0; i < COUNT(all); i++) {
    for (size_t j = 0; j < COUNT(all); j++) {
      int order;
      MUST(CompareMemoryInfo(all[i], all[j], &order));
      printf("%d ", order);
    }
    describe(all[i]);
  }
  for (size_t i = 0; i < COUNT(all); i++) api->ReleaseMemoryInfo(all[i]);
  api->ReleaseMemoryInfo(NULL);
}

static void use_allocator(OrtAllocator *allocator) {
  const OrtMemoryInfo *memory;
  MUST(AllocatorGetInfo(allocator, &memory));
  describe(memory);
  for (size_t size = 0; size < 9000000; size = size * 40 + 1) {
    void *block;
    MUST(AllocatorAlloc(allocator, size, &block));
    printf("%zu: null %d, aligned %d\n", size, !block, (uintptr_t)block % 64 == 0);
    if (block) memset(block, 1, size);
    MUST(AllocatorFree(allocator, block));
  }
  allocator->Free(allocator, allocator->Reserve(allocator, 10));
}

static void default_allocator(char **arguments) {
  OrtAllocator *allocator;
  OrtKeyValuePairs *statistics;
  MUST(GetAllocatorWithDefaultOptions(&allocator));
  use_allocator(allocator);
  MUST(AllocatorGetStats(allocator, &statistics));
  print_pairs(statistics);
  api->ReleaseKeyValuePairs(statistics);
}

static void freed_by_libc(char **arguments) {
  OrtAllocator *allocator;
  MUST(GetAllocatorWithDefaultOptions(&allocator));
  free(allocator->Alloc(allocator, 1));
  free(allocator->Alloc(allocator, 8 << 20));
  puts("freed");
}

static void session_allocator(char **arguments) {
  OrtEnv *env;
  OrtSession *session;
  OrtMemoryInfo *cpu, *cuda;
  OrtAllocator *allocator;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
  MUST(CreateSession(env, arguments[0], NULL, &session));
  MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu));
  MUST(CreateMemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault, &cuda));
  SHOW(CreateAllocator(session, cuda, &allocator));
  MUST(CreateAllocator(session, cpu, &allocator));
  api->ReleaseMemoryInfo(cuda);
  api->ReleaseMemoryInfo(cpu);
  api->ReleaseSession(session);
  use_allocator(allocator);
  api->ReleaseAllocator(allocator);
  api->ReleaseEnv(env);
}

static void arenas(char **arguments) {
  const char *keys[] = {"max_mem",
                        "arena_extend_strategy",
                        "initial_chunk_size_bytes",
                        "max_dead_bytes_per_chunk",
                        "initial_growth_chunk_size_bytes",
                        "max_power_of_two_extend_bytes",
                        "unheard_of"};
  const size_t values[] = {0, 1, 1024, 1024, 1024, 1024, 0};
  OrtArenaCfg *arena;
  for (size_t count = 6; count <= 7; count++) {
    if (!SHOW(CreateArenaCfgV2(keys, values, count, &arena))) api->ReleaseArenaCfg(arena);
  }
  for (int strategy = -2; strategy <= 2; strategy++) {
    if (!SHOW(CreateArenaCfg(0, strategy, -1, -1, &arena))) api->ReleaseArenaCfg(arena);
  }
  if (!SHOW(CreateArenaCfgV2(keys + 1, values + 2, 1, &arena))) api->ReleaseArenaCfg(arena);
}

static OrtMemoryInfo *custom_memory;

static void *custom_alloc(OrtAllocator *self, size_t size) {
  return malloc(size);
}

static void custom_free(OrtAllocator *self, void *block) {
  free(block);
}

static const OrtMemoryInfo *custom_info(const OrtAllocator *self) {
  return custom_memory;
}

static OrtAllocator custom = {9, custom_alloc, custom_free, custom_info};

static void print_shared(OrtEnv *env, const OrtMemoryInfo *memory) {
  OrtAllocator *shared;
  MUST(GetSharedAllocator(env, memory, &shared));
  printf("shared: %s\n", shared == &custom ? "the client's" : shared ? "the library's" : "none");
}

static void registered(char **arguments) {
  OrtEnv *env;
  OrtMemoryInfo *cpu, *arena_cpu, *cuda;
  OrtArenaCfg *arena;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
  MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu));
  MUST(CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &arena_cpu));
  MUST(CreateMemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault, &cuda));
  MUST(CreateArenaCfg(0, -1, -1, -1, &arena));
  print_shared(env, cpu);
  print_shared(env, arena_cpu);
  print_shared(env, cuda);
  SHOW(UnregisterAllocator(env, cpu));
  SHOW(UnregisterAllocator(env, cpu));
  SHOW(UnregisterAllocator(env, cuda));
  print_shared(env, cpu);

  SHOW(CreateAndRegisterAllocator(env, arena_cpu, arena));
  SHOW(CreateAndRegisterAllocator(env, arena_cpu, NULL));
  SHOW(CreateAndRegisterAllocator(env, cuda, NULL));
  print_shared(env, cpu);
  SHOW(UnregisterAllocator(env, cpu));
  SHOW(CreateAndRegisterAllocatorV2(env, "CPUExecutionProvider", cpu, arena, NULL, NULL, 0));
  SHOW(CreateAndRegisterAllocatorV2(env, "NoProvider", cpu, arena, NULL, NULL, 0));

  custom_memory = arena_cpu;
  SHOW(RegisterAllocator(env, &custom));
  custom_memory = cpu;
  SHOW(RegisterAllocator(env, &custom));
  print_shared(env, arena_cpu);
  SHOW(UnregisterAllocator(env, arena_cpu));
  print_shared(env, cpu);

  api->ReleaseArenaCfg(arena);
  api->ReleaseMemoryInfo(cuda);
  api->ReleaseMemoryInfo(arena_cpu);
  api->ReleaseMemoryInfo(cpu);
  api->ReleaseEnv(env);
}

static void load(OrtEnv *env, const char *path, const char *shares) {
  OrtSessionOptions *options;
  OrtSession *session;
  MUST(CreateSessionOptions(&options));
  MUST(AddSessionConfigEntry(options, "session.use_env_allocators", shares));
  if (!SHOW(CreateSession(env, path, options, &session))) api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
}

static void used_by_sessions(char **arguments) {
  OrtEnv *env;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
  MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &custom_memory));
  MUST(CreateAndRegisterAllocator(env, custom_memory, NULL));
  load(env, arguments[0], "1");
  MUST(RegisterAllocator(env, &custom));
  load(env, arguments[0], "0");
  load(env, arguments[0], "1");
  api->ReleaseEnv(env);
  api->ReleaseMemoryInfo(custom_memory);
}

static void shared(char **arguments) {
  OrtEnv *env;
  const OrtEpDevice *const *devices;
  size_t count;
  OrtAllocator *allocator = NULL;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
  MUST(GetEpDevices(env, &devices, &count));
  for (OrtDeviceMemoryType kind = 0; kind <= OrtDeviceMemoryType_HOST_ACCESSIBLE; kind += 5) {
    printf("has memory: %d\n", api->EpDevice_MemoryInfo(devices[0], kind) != NULL);
    SHOW(CreateSharedAllocator(env, devices[0], kind, OrtDeviceAllocator, NULL, &allocator));
    SHOW(ReleaseSharedAllocator(env, devices[0], kind));
  }
  api->ReleaseEnv(env);
}

static void pairs(char **arguments) {
  const char *added[][2] = {{"m", "1"}, {"z", "2"},  {"a", ""},   {"m", "3"},
                            {"", "4"},  {NULL, "5"}, {"n", NULL}, {"b", "6"}};
  OrtKeyValuePairs *pairs;
  api->CreateKeyValuePairs(&pairs);
  print_pairs(pairs);
  for (size_t i = 0; i < COUNT(added); i++) api->AddKeyValuePair(pairs, added[i][0], added[i][1]);
  print_pairs(pairs);
  printf("%s %d\n", api->GetKeyValue(pairs, "m"), !api->GetKeyValue(pairs, "c"));
  api->RemoveKeyValuePair(pairs, "b");
  api->RemoveKeyValuePair(pairs, "c");
  print_pairs(pairs);
  api->ReleaseKeyValuePairs(pairs);
}

static void external(char **arguments) {
  OrtExternalInitializerInfo *info;
  char path[] = "folder/weights.bin";
  MUST(CreateExternalInitializerInfo(path, 1LL << 33, 12, &info));
  path[0] = 0;
  printf("%s %lld %zu\n", api->ExternalInitializerInfo_GetFilePath(info),
         (long long)api->ExternalInitializerInfo_GetFileOffset(info),
         api->ExternalInitializerInfo_GetByteSize(info));
  api->ReleaseExternalInitializerInfo(info);
  if (!SHOW(CreateExternalInitializerInfo("a", -1, 0, &info)))
    api->ReleaseExternalInitializerInfo(info);
}

int main(int argc, char **argv) {
  const scenario scenarios[] = {
      {"named_memory", named_memory},
      {"compared_memory", compared_memory},
      {"default_allocator", default_allocator},
      {"freed_by_libc", freed_by_libc},
      {"session_allocator", session_allocator},
      {"arenas", arenas},
      {"registered", registered},
      {"used_by_sessions", used_by_sessions},
      {"shared", shared},
      {"pairs", pairs},
      {"external", external},
  };
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
