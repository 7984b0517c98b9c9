// Uses ONNX Runtime's C++ wrappers as an application does.
#include <onnxruntime_cxx_api.h>

#include <array>
#include <future>
#include <iostream>
#include <string>
#include <vector>

#include "client.h"

namespace {

const char *const input_name = "x";
const char *const output_name = "y";

void print(const Ort::Value &value) {
  auto info = value.GetTensorTypeAndShapeInfo();
  for (int64_t dim : info.GetShape()) std::cout << dim << ',';
  for (size_t i = 0; i < info.GetElementCount(); i++)
    std::cout << ' ' << value.GetTensorData<float>()[i];
  std::cout << '\n';
}

template <typename Action>
void print_code(Action action) {
  try {
    action();
    std::cout << "no exception\n";
  } catch (const Ort::Exception &error) {
    std::cout << "code " << error.GetOrtErrorCode() << '\n';
  }
}

void describe(const Ort::Session &session) {
  Ort::AllocatorWithDefaultOptions allocator;
  for (const std::string &name : session.GetInputNames()) std::cout << name << '\n';
  for (const std::string &name : session.GetOutputNames()) std::cout << name << '\n';
  // The wrapper that gives all of these names at once leaks them.
  std::cout << session.GetOverridableInitializerNameAllocated(0, allocator).get() << '\n';
  Ort::TypeInfo type = session.GetInputTypeInfo(0);
  auto tensor = type.GetTensorTypeAndShapeInfo();
  std::cout << type.GetONNXType() << ' ' << tensor.GetElementType() << ' ' << tensor.GetShape()[0]
            << ' ' << tensor.GetSymbolicDimensions()[0] << '\n';

  Ort::ModelMetadata metadata = session.GetModelMetadata();
  std::cout << metadata.GetProducerNameAllocated(allocator).get() << ' ' << metadata.GetVersion()
            << '\n';
  for (const auto &key : metadata.GetCustomMetadataMapKeysAllocated(allocator))
    std::cout << metadata.LookupCustomMetadataMapAllocated(key.get(), allocator).get() << '\n';
}

void run_bound(Ort::Session &session, const Ort::Value &input, const Ort::MemoryInfo &memory) {
  Ort::IoBinding binding(session);
  binding.BindInput(input_name, input);
  binding.BindOutput(output_name, memory);
  session.Run(Ort::RunOptions(), binding);
  std::cout << binding.GetOutputNames().at(0) << '\n';
  print(binding.GetOutputValues().at(0));
}

void run_in_background(Ort::Session &session, const Ort::Value &input) {
  std::promise<bool> succeeded;
  Ort::RunOptions options;
  Ort::Value output(nullptr);
  auto on_done = [](void *user, OrtValue **, size_t, OrtStatusPtr status) {
    auto promise = std::move(*static_cast<std::promise<bool> *>(user));
    promise.set_value(Ort::Status(status).IsOK());
  };
  std::future<bool> outcome = succeeded.get_future();
  session.RunAsync(options, &input_name, &input, 1, &output_name, &output, 1, on_done, &succeeded);
  if (outcome.get()) print(output);
}

void application(char **) {
  Ort::Env env(ORT_LOGGING_LEVEL_FATAL, "application");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2)
      .SetGraphOptimizationLevel(ORT_ENABLE_ALL)
      .AddConfigEntry("a", "b");
  std::cout << options.Clone().GetConfigEntry("a") << '\n';
  print_code([&] { return Ort::Session(env, "absent.onnx", options); });
  Ort::Session session(env, "affine.onnx", options);
  describe(session);

  auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::vector<float> elements{1, 2, -3, 4};
  std::array<int64_t, 2> shape{2, 2};
  auto input = Ort::Value::CreateTensor<float>(memory, elements.data(), elements.size(),
                                               shape.data(), shape.size());
  Ort::RunOptions running;
  auto run = [&](const char *name) {
    return session.Run(running, &name, &input, 1, &output_name, 1);
  };
  print(run(input_name).at(0));
  print_code([&] { run("unknown"); });
  running.SetTerminate();
  print_code([&] { run(input_name); });
  run_bound(session, input, memory);
  run_in_background(session, input);
}

}  // namespace

int main(int argc, char **argv) {
  const scenario scenarios[] = {{"application", application}};
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
