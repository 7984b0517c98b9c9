/* What the C libraries of custom operators share. They link nothing, and reach the runtime through
 * the table that they are given. */
#ifndef OPERATORS_H
#define OPERATORS_H

#include <onnxruntime_c_api.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_RANK 8

#define ANY ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED
#define FLOAT ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
#define DOUBLE ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE
#define INT32 ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32
#define INT64 ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
#define STRING ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING
#define OPTIONAL INPUT_OUTPUT_OPTIONAL
#define VARIADIC INPUT_OUTPUT_VARIADIC

static const OrtApi *api;
static OrtCustomOpDomain *domain;

/* Calls a slot that must succeed. */
#define MUST(call) must(#call, api->call)

static inline void must(const char *call, OrtStatus *status) {
  if (!status) return;
  fprintf(stderr, "%s: %s\n", call, api->GetErrorMessage(status));
  abort();
}

/* ---- An operator as data ---- */

typedef struct {
  size_t count;
  ONNXTensorElementDataType types[3];
  OrtCustomOpInputOutputCharacteristic kinds[3];
  int fewest, is_mixed;
} ports;

typedef struct definition definition;

typedef struct {
  const definition *definition;
  OrtKernelInfo *info;
  int runs;
  void *own;
} kernel;

struct definition {
  OrtCustomOp base;
  const char *name, *provider;
  ports in, out;
  int since;
  OrtStatus *(*create)(kernel *self);
  OrtStatus *(*compute)(kernel *self, OrtKernelContext *context);
  void (*destroy)(kernel *self);
};

#define GETTER(type, name, field)           \
  static type name(const OrtCustomOp *op) { \
    return ((const definition *)op)->field; \
  }
#define INDEXED_GETTER(type, name, field)                 \
  static type name(const OrtCustomOp *op, size_t index) { \
    return ((const definition *)op)->field[index];        \
  }

GETTER(const char *, get_name, name)
GETTER(const char *, get_provider, provider)
GETTER(int, get_since, since)
GETTER(size_t, get_input_count, in.count)
GETTER(size_t, get_output_count, out.count)
GETTER(int, get_fewest_inputs, in.fewest)
GETTER(int, get_fewest_outputs, out.fewest)
GETTER(int, get_input_homogeneity, in.is_mixed == 0)
GETTER(int, get_output_homogeneity, out.is_mixed == 0)
INDEXED_GETTER(ONNXTensorElementDataType, get_input_type, in.types)
INDEXED_GETTER(ONNXTensorElementDataType, get_output_type, out.types)
INDEXED_GETTER(OrtCustomOpInputOutputCharacteristic, get_input_kind, in.kinds)
INDEXED_GETTER(OrtCustomOpInputOutputCharacteristic, get_output_kind, out.kinds)

static OrtMemType get_memory_type(const OrtCustomOp *op, size_t index) {
  return OrtMemTypeDefault;
}

static void destroy_kernel(void *state) {
  kernel *self = state;
  if (self->definition->destroy) self->definition->destroy(self);
  api->ReleaseKernelInfo(self->info);
  free(self);
}

static OrtStatus *create_kernel(const OrtCustomOp *op, const OrtApi *given,
                                const OrtKernelInfo *info, void **state) {
  api = given;
  kernel *self = calloc(1, sizeof *self);
  self->definition = (const definition *)op;
  MUST(CopyKernelInfo(info, &self->info));
  OrtStatus *status = self->definition->create ? self->definition->create(self) : NULL;
  if (status) destroy_kernel(self);
  *state = status ? NULL : self;
  return status;
}

static OrtStatus *compute_kernel(void *state, OrtKernelContext *context) {
  kernel *self = state;
  return self->definition->compute(self, context);
}

static void *create_old_kernel(const OrtCustomOp *op, const OrtApi *given,
                               const OrtKernelInfo *info) {
  void *state;
  must("create", create_kernel(op, given, info, &state));
  return state;
}

static void compute_old_kernel(void *state, OrtKernelContext *context) {
  must("compute", compute_kernel(state, context));
}

/* Fields that are newer than the operator's version hold addresses that must not be called. */
static const OrtCustomOp *complete(definition *d) {
  OrtCustomOp *op = &d->base;
  if (!op->version) op->version = ORT_API_VERSION;
  op->CreateKernel = create_old_kernel;
  op->KernelCompute = compute_old_kernel;
  op->KernelDestroy = destroy_kernel;
  op->GetName = get_name;
  op->GetExecutionProviderType = get_provider;
  op->GetInputTypeCount = get_input_count;
  op->GetOutputTypeCount = get_output_count;
  op->GetInputType = get_input_type;
  op->GetOutputType = get_output_type;
  op->GetInputCharacteristic = get_input_kind;
  op->GetOutputCharacteristic = get_output_kind;
  if (op->version < 13) {
    size_t known = offsetof(OrtCustomOp, GetInputMemoryType);
    memset((char *)op + known, 0xAB, sizeof *op - known);
    return op;
  }
  op->GetInputMemoryType = get_memory_type;
  op->GetVariadicInputMinArity = get_fewest_inputs;
  op->GetVariadicOutputMinArity = get_fewest_outputs;
  op->GetVariadicInputHomogeneity = get_input_homogeneity;
  op->GetVariadicOutputHomogeneity = get_output_homogeneity;
  op->CreateKernelV2 = create_kernel;
  op->KernelComputeV2 = compute_kernel;
  op->GetStartVersion = d->since ? get_since : NULL;
  return op;
}

/* As most libraries do, this keeps its domain until it is unloaded. */
static OrtStatus *register_all(OrtSessionOptions *options, const OrtApiBase *base, const char *name,
                               definition *definitions, size_t count) {
  api = base->GetApi(ORT_API_VERSION);
  if (domain) return api->AddCustomOpDomain(options, domain);
  OrtStatus *status = api->CreateCustomOpDomain(name, &domain);
  for (size_t i = 0; !status && i < count; i++) {
    status = api->CustomOpDomain_Add(domain, complete(&definitions[i]));
  }
  return status ? status : api->AddCustomOpDomain(options, domain);
}

__attribute__((destructor)) static void release_domain(void) {
  if (domain) api->ReleaseCustomOpDomain(domain);
}

/* ---- Tensors ---- */

typedef struct {
  OrtValue *value; /* NULL for one that the node leaves out */
  ONNXTensorElementDataType type;
  size_t rank, count;
  int64_t dims[MAX_RANK];
  void *data;
} tensor;

static inline tensor view(const OrtValue *value) {
  tensor t = {(OrtValue *)value};
  if (!value) return t;
  OrtTensorTypeAndShapeInfo *info;
  MUST(GetTensorTypeAndShape(value, &info));
  MUST(GetTensorElementType(info, &t.type));
  MUST(GetDimensionsCount(info, &t.rank));
  MUST(GetDimensions(info, t.dims, t.rank));
  MUST(GetTensorShapeElementCount(info, &t.count));
  api->ReleaseTensorTypeAndShapeInfo(info);
  if (t.type != STRING) MUST(GetTensorMutableData(t.value, &t.data));
  return t;
}

static inline tensor input(const OrtKernelContext *context, size_t index) {
  const OrtValue *value;
  MUST(KernelContext_GetInput(context, index, &value));
  return view(value);
}

static inline tensor output_like(OrtKernelContext *context, size_t index, tensor like) {
  OrtValue *value;
  MUST(KernelContext_GetOutput(context, index, like.dims, like.rank, &value));
  return view(value);
}

static inline double get(tensor t, size_t i) {
  if (!t.data) abort();
  if (t.type == INT32) return ((int32_t *)t.data)[i];
  if (t.type == INT64) return (double)((int64_t *)t.data)[i];
  return t.type == DOUBLE ? ((double *)t.data)[i] : ((float *)t.data)[i];
}

static inline void set(tensor t, size_t i, double number) {
  if (!t.data) abort();
  if (t.type == INT32) ((int32_t *)t.data)[i] = (int32_t)number;
  if (t.type == INT64) ((int64_t *)t.data)[i] = (int64_t)number;
  if (t.type == DOUBLE) ((double *)t.data)[i] = number;
  if (t.type == FLOAT) ((float *)t.data)[i] = (float)number;
}

#endif
