// What Orlop lacks must reach a user of ONNX Runtime's C++ wrappers as an exception.
#include <onnxruntime_cxx_api.h>

#include <cstdio>

template <typename Call>
static void attempt(const char *name, Call call) {
  try {
    call();
    std::printf("%s: works\n", name);
  } catch (const Ort::Exception &error) {
    std::printf("%s: %s\n", name, error.what());
  }
}

int main() {
  Ort::Env env;
  Ort::SessionOptions options;
  attempt("compile", [&] { Ort::ModelCompilationOptions compilation(env, options); });
  attempt("editor", [] { Ort::Graph graph; });
  attempt("provider API", [] { Ort::GetEpApi(); });
  attempt("interop", [&] {
    OrtExternalResourceImporter *importer;
    Ort::ThrowOnError(Ort::GetInteropApi().CreateExternalResourceImporterForDevice(
        env.GetEpDevices()[0], &importer));
  });
  attempt("TensorRT", [] { Ort::TensorRTProviderOptions tensorrt; });
  attempt("stream", [&] { env.GetEpDevices()[0].CreateSyncStream(); });
  attempt("by name", [&] { options.AppendExecutionProvider("XNNPACK"); });
  attempt("library", [&] { env.RegisterExecutionProviderLibrary("mine", "mine.so"); });
}
