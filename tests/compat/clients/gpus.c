/* The providers that run on a device. Sessions open affine.onnx, and each leaves a profile. */
#include "session_client.h"

#define MOST_OPTIONS 8

/* Unlike `show`, this prints the message, since these scenarios run on Orlop alone. */
static void tell(OrtStatus *status) {
  if (status) printf("%d %s\n", (int)api->GetErrorCode(status), api->GetErrorMessage(status));
  api->ReleaseStatus(status);
}

typedef struct {
  const char *keys[MOST_OPTIONS], *values[MOST_OPTIONS];
  size_t count;
} settings;

/* Splits "NAME,KEY=VALUE,..." in place, leaving the name. */
static settings split(char *request) {
  settings s = {0};
  (void)strtok(request, ",");
  while (s.count < MOST_OPTIONS && (s.keys[s.count] = strtok(NULL, "=")))
    s.values[s.count++] = strtok(NULL, ",");
  return s;
}

static int device_id(const settings *s) {
  return s->count ? (int)strtol(s->values[0], NULL, 10) : 0;
}

static OrtStatus *append_struct(OrtSessionOptions *options, const settings *s) {
  OrtCUDAProviderOptions cuda = {.device_id = device_id(s), .gpu_mem_limit = SIZE_MAX};
  cuda.do_copy_in_default_stream = 1;
  cuda.has_user_compute_stream = s->count > 1;
  return api->SessionOptionsAppendExecutionProvider_CUDA(options, &cuda);
}

static OrtStatus *append_opaque(OrtSessionOptions *options, const settings *s) {
  OrtCUDAProviderOptionsV2 *cuda;
  MUST(CreateCUDAProviderOptions(&cuda));
  OrtStatus *status = api->UpdateCUDAProviderOptions(cuda, s->keys, s->values, s->count);
  if (!status) status = api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda);
  api->ReleaseCUDAProviderOptions(cuda);
  return status;
}

/* The real library, which this is linked to, was built without it. */
#pragma weak OrtSessionOptionsAppendExecutionProvider_CUDA

/* The name is a provider's, or one of the other ways to ask for CUDA. */
static OrtStatus *append(OrtSessionOptions *options, char *request) {
  settings s = split(request);
  if (strcmp(request, "struct") == 0) return append_struct(options, &s);
  if (strcmp(request, "opaque") == 0) return append_opaque(options, &s);
  if (strcmp(request, "function") == 0)
    return OrtSessionOptionsAppendExecutionProvider_CUDA(options, device_id(&s));
  return api->SessionOptionsAppendExecutionProvider(options, request, s.keys, s.values, s.count);
}

/* Makes each request, and gives a clone, which must stand by itself. */
static OrtSessionOptions *options_after(char **requests) {
  OrtSessionOptions *options = new_options(), *clone;
  for (; *requests; requests++) tell(append(options, *requests));
  MUST(CloneSessionOptions(options, &clone));
  api->ReleaseSessionOptions(options);
  MUST(EnableProfiling(clone, "profile"));
  return clone;
}

static void run(char **requests) {
  start();
  OrtSessionOptions *options = options_after(requests);
  OrtSession *session = open_model("affine.onnx", options);
  api->ReleaseSessionOptions(options);
  print_affine(session);
  api->ReleaseSession(session);
  finish();
}

static void without_cpu(char **requests) {
  OrtSession *session;
  start();
  OrtSessionOptions *options = options_after(requests);
  MUST(AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
  tell(api->CreateSession(env, "affine.onnx", options, &session));
  api->ReleaseSessionOptions(options);
  finish();
}

static void device_memory(char **requests) {
  OrtMemoryInfo *cuda;
  OrtValue *value;
  OrtAllocator *on_device;
  OrtIoBinding *binding;
  float unread[2];
  start();
  OrtSessionOptions *options = options_after(requests);
  OrtSession *session = open_model("affine.onnx", options);
  MUST(CreateMemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault, &cuda));
  MUST(CreateIoBinding(session, &binding));
  tell(api->CreateTensorWithDataAsOrtValue(cuda, unread, sizeof unread, DIMS(1, 2),
                                           ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
  tell(api->CreateAllocator(session, cuda, &on_device));
  tell(api->BindOutputToDevice(binding, "y", cuda));
  api->ReleaseIoBinding(binding);
  api->ReleaseMemoryInfo(cuda);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  finish();
}

static void available(char **arguments) {
  char **names;
  int count;
  MUST(GetAvailableProviders(&names, &count));
  for (int i = 0; i < count; i++) puts(names[i]);
  MUST(ReleaseAvailableProviders(names, count));
}

/* Each argument is an update, after which the options are printed. */
static void updates(char **requests) {
  OrtCUDAProviderOptionsV2 *cuda;
  char *text;
  start();
  MUST(CreateCUDAProviderOptions(&cuda));
  for (; *requests; requests++) {
    settings s = split(*requests);
    tell(api->UpdateCUDAProviderOptions(cuda, s.keys, s.values, s.count));
    MUST(GetCUDAProviderOptionsAsString(cuda, allocator, &text));
    print_string(text);
  }
  api->ReleaseCUDAProviderOptions(cuda);
  finish();
}

static void pointers(char **keys) {
  OrtCUDAProviderOptionsV2 *cuda;
  MUST(CreateCUDAProviderOptions(&cuda));
  for (; *keys; keys++) {
    void *found;
    tell(api->UpdateCUDAProviderOptionsWithValue(cuda, *keys, keys));
    tell(api->GetCUDAProviderOptionsByName(cuda, *keys, &found));
    puts(found == keys ? "kept" : "not kept");
  }
  api->ReleaseCUDAProviderOptions(cuda);
}

static void current_device(char **arguments) {
  int id;
  SHOW(SetCurrentGpuDeviceId(0));
  SHOW(GetCurrentGpuDeviceId(&id));
}

int main(int argc, char **argv) {
  const scenario scenarios[] = {
      {"run", run},
      {"without_cpu", without_cpu},
      {"device_memory", device_memory},
      {"available", available},
      {"updates", updates},
      {"pointers", pointers},
      {"current_device", current_device},
  };
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
