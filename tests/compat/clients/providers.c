/* Execution providers and their devices, but for what gpus.c has. */
#include "client.h"

OrtStatus *OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions *options, int use_arena);

static OrtEnv *env;
static OrtSessionOptions *options;
static const OrtEpDevice *cpu;

static void start(void) {
  const OrtEpDevice *const *devices;
  size_t count;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_FATAL, "test", &env));
  MUST(CreateSessionOptions(&options));
  MUST(GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; i++) {
    if (strcmp(api->EpDevice_EpName(devices[i]), "CPUExecutionProvider") == 0) cpu = devices[i];
  }
}

static void finish(void) {
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
}

static void open_session(const char *path) {
  OrtSession *session;
  if (!SHOW(CreateSession(env, path, options, &session))) api->ReleaseSession(session);
}

static void available(char **arguments) {
  char **names;
  int count;
  MUST(GetAvailableProviders(&names, &count));
  printf("last: %s\n", names[count - 1]);
  MUST(ReleaseAvailableProviders(names, count));
}

static void devices(char **arguments) {
  start();
  const OrtHardwareDevice *hardware = api->EpDevice_Device(cpu), *listed[64];
  printf("%s type %d vendor %x %s id %u\n", api->EpDevice_EpName(cpu),
         api->HardwareDevice_Type(hardware), api->HardwareDevice_VendorId(hardware),
         api->HardwareDevice_Vendor(hardware), api->HardwareDevice_DeviceId(hardware));
  printf("%d %d %d %d\n", !api->EpDevice_EpVendor(cpu), !api->EpDevice_EpOptions(cpu),
         !api->HardwareDevice_Metadata(hardware),
         !api->GetKeyValue(api->EpDevice_EpMetadata(cpu), "version"));

  size_t count, found = 0;
  MUST(GetNumHardwareDevices(env, &count));
  SHOW(GetHardwareDevices(env, listed, 0));
  MUST(GetHardwareDevices(env, listed, COUNT(listed)));
  for (size_t i = 0; i < count; i++) found += listed[i] == hardware;
  printf("listed %zu\n", found);

  OrtCompiledModelCompatibility compatibility = 9;
  SHOW(GetModelCompatibilityForEpDevices(&cpu, 0, "text", &compatibility));
  SHOW(GetModelCompatibilityForEpDevices(&cpu, 1, NULL, &compatibility));
  SHOW(GetModelCompatibilityForEpDevices(&cpu, 1, "text", &compatibility));
  printf("%d\n", compatibility);
  finish();
}

static void by_name(char **names) {
  start();
  for (; *names; names++) {
    printf("%s: ", *names);
    SHOW(SessionOptionsAppendExecutionProvider(options, *names, NULL, NULL, 0));
  }
  finish();
}

static void by_device(char **arguments) {
  const char *keys[] = {"unheard_of"}, *values[] = {"1"};
  start();
  SHOW(SessionOptionsAppendExecutionProvider_V2(options, env, &cpu, 0, NULL, NULL, 0));
  SHOW(SessionOptionsAppendExecutionProvider_V2(options, env, &cpu, 1, keys, values, 1));
  open_session(arguments[0]);
  finish();
}

static void by_function(char **arguments) {
  start();
  show("CPU", OrtSessionOptionsAppendExecutionProvider_CPU(options, 1));
  open_session(arguments[0]);
  finish();
}

static void by_policy(char **arguments) {
  start();
  for (int policy = 0; policy <= OrtExecutionProviderDevicePolicy_MIN_OVERALL_POWER; policy++) {
    SHOW(SessionOptionsSetEpSelectionPolicy(options, policy));
    open_session(arguments[0]);
  }
  finish();
}

static OrtStatus *choose(const OrtEpDevice **devices, size_t count, const OrtKeyValuePairs *model,
                         const OrtKeyValuePairs *runtime, const OrtEpDevice **chosen, size_t room,
                         size_t *chosen_count, void *manner) {
  const char *keys[] = {"producer_name",     "domain", "model_version", "doc_string", "graph_name",
                        "graph_description", "task"};
  printf("%s: %zu devices, room for %zu, runtime %d\n", (char *)manner, count, room, !!runtime);
  for (size_t i = 0; i < COUNT(keys); i++)
    printf("%s=%s\n", keys[i], api->GetKeyValue(model, keys[i]));
  if (strcmp(manner, "fail") == 0)
    return api->CreateStatus(ORT_INVALID_ARGUMENT, "no device suits");
  chosen[0] = devices[0];
  *chosen_count = strcmp(manner, "none") == 0 ? 0 : strcmp(manner, "many") == 0 ? room + 1 : 1;
  return NULL;
}

static void by_delegate(char **arguments) {
  char *manners[] = {"first", "none", "many", "fail"};
  start();
  for (size_t i = 0; i < COUNT(manners); i++) {
    MUST(SessionOptionsSetEpSelectionPolicyDelegate(options, choose, manners[i]));
    open_session(arguments[0]);
  }
  MUST(SessionOptionsSetEpSelectionPolicy(options, OrtExecutionProviderDevicePolicy_PREFER_CPU));
  open_session(arguments[0]);
  finish();
}

static void absent(char **arguments) {
  OrtTensorRTProviderOptionsV2 *tensorrt;
  OrtROCMProviderOptions *rocm;
  OrtSyncStream *stream;
  start();
  SHOW(CreateTensorRTProviderOptions(&tensorrt));
  SHOW(CreateROCMProviderOptions(&rocm));
  SHOW(SessionOptionsAppendExecutionProvider_OpenVINO_V2(options, NULL, NULL, 0));
  SHOW(CreateSyncStreamForEpDevice(cpu, NULL, &stream));
  SHOW(RegisterExecutionProviderLibrary(env, "mine", "/no/such/library.so"));
  finish();
}

static void libraries(char **arguments) {
  const void *table = &table;
  start();
  SHOW(GetExecutionProviderApi("DML", ORT_API_VERSION, &table));
  printf("%d\n", !table);
  SHOW(UnregisterExecutionProviderLibrary(env, "mine"));
  finish();
}

int main(int argc, char **argv) {
  const scenario scenarios[] = {
      {"available", available},     {"devices", devices},         {"by_name", by_name},
      {"by_device", by_device},     {"by_function", by_function}, {"by_policy", by_policy},
      {"by_delegate", by_delegate}, {"absent", absent},           {"libraries", libraries},
  };
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
