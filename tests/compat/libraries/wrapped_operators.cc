// Operators of the domain test.customop, written with ONNX Runtime's C++ wrappers.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

#include <cstdio>
#include <stdexcept>

namespace {

using Ort::Custom::Tensor;

// Shows that the frames which an exception leaves are destroyed.
struct Witness {
  ~Witness() {
    std::printf("left, with %d in flight\n", std::uncaught_exceptions());
  }
};

void throw_as(const std::string &kind) {
  Witness witness;
  if (kind == "ort") ORT_CXX_API_THROW("thrown by the kernel", ORT_INVALID_ARGUMENT);
  if (kind == "standard") throw std::out_of_range("thrown by the kernel");
  if (kind == "again") std::rethrow_exception(std::make_exception_ptr(std::runtime_error("again")));
  if (kind == "number") throw 7;
}

struct Scale {
  // GetAttribute throws if there is none.
  explicit Scale(Ort::ConstKernelInfo info)
      : factor(info.GetAttribute<float>("factor")),
        throws(info.GetAttribute<std::string>("throws")) {}

  void Compute(OrtKernelContext *given) {
    Ort::KernelContext context(given);
    Ort::ConstValue x = context.GetInput(0);
    auto shape = x.GetTensorTypeAndShapeInfo();
    float *y = context.GetOutput(0, shape.GetShape()).GetTensorMutableData<float>();
    throw_as(throws);
    if (throws == "parallel") {
      context.ParallelFor([](void *, size_t) { throw std::out_of_range("in a task"); }, 50, 0,
                          this);
    }
    for (size_t i = 0; i < shape.GetElementCount(); i++)
      y[i] = factor * x.GetTensorData<float>()[i];
  }

  float factor;
  std::string throws;
};

struct ScaleOp : Ort::CustomOpBase<ScaleOp, Scale> {
  void *CreateKernel(const OrtApi &, const OrtKernelInfo *info) const {
    return new Scale(Ort::ConstKernelInfo(info));
  }
  const char *GetName() const {
    return "Scale";
  }
  size_t GetInputTypeCount() const {
    return 1;
  }
  size_t GetOutputTypeCount() const {
    return 1;
  }
  ONNXTensorElementDataType GetInputType(size_t) const {
    return Ort::TypeToTensorType<float>::type;
  }
  ONNXTensorElementDataType GetOutputType(size_t) const {
    return GetInputType(0);
  }
};

template <typename T>
void shift(const Tensor<T> &x, std::optional<const Tensor<T> *> by, Tensor<T> &y) {
  T *out = y.Allocate(x.Shape());
  for (int64_t i = 0; i < x.NumberOfElement(); i++)
    out[i] = x.Data()[i] + (by ? *(*by)->Data() : 1);
}

struct Join {
  Join(const OrtApi *, const OrtKernelInfo *info)
      : separator(Ort::ConstKernelInfo(info).GetAttribute<std::string>("separator")) {}

  Ort::Status Compute(const Tensor<std::string> &x, Tensor<std::string> &y) {
    std::string joined;
    for (const std::string &text : x.Data()) joined += text + separator;
    y.SetStringOutput({joined}, {1});
    return Ort::Status(nullptr);
  }

  static Ort::Status InferOutputShape(Ort::ShapeInferContext &context) {
    if (context.GetAttrString("separator").empty()) throw std::invalid_argument("no separator");
    return context.SetOutputShape(0, {1}, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  }

  std::string separator;
};

}  // namespace

extern "C" OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
  using Ort::Custom::CreateLiteCustomOp;
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  const char *cpu = "CPUExecutionProvider";
  static const ScaleOp scale;
  static const auto *floats = CreateLiteCustomOp("Shift", cpu, shift<float>);
  static const auto *ints = CreateLiteCustomOp("Shift", cpu, shift<int64_t>);
  static const auto *join = CreateLiteCustomOp<Join>("Join", cpu);
  static std::vector<Ort::CustomOpDomain> domains;

  Ort::CustomOpDomain &domain = domains.emplace_back("test.customop");
  for (const OrtCustomOp *op :
       std::initializer_list<const OrtCustomOp *>{&scale, floats, ints, join}) {
    domain.Add(op);
  }
  Ort::UnownedSessionOptions(options).Add(domain);
  return nullptr;
}
