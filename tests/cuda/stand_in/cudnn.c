/* cuDNN: convolutions by their descriptors' strides, summed in doubles. Descriptors need no GPU, so
 * the real library makes them, checks them, and gives the shape of the result. */
#include <cudnn.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#define REAL(call) REQUIRE((call) == CUDNN_STATUS_SUCCESS)

/* ---- Handles and descriptors ---- */

struct cudnnContext {
  object base;
  CUstream stream;
};

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  CALL(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  require_context();
  require_no_capture();
  *handle = create("cuDNN handle", sizeof **handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  CALL(CUDNN_STATUS_INTERNAL_ERROR);
  require_context();
  require_no_capture();
  destroy(handle, "cuDNN handle");
  if (handle->stream) require_live(handle->stream, "stream");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  CALL(CUDNN_STATUS_INTERNAL_ERROR);
  require_context();
  require_live(handle, "cuDNN handle");
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

/* Counts a descriptor, and passes the call on. */
#define COUNTED(function, type, change)                       \
  cudnnStatus_t function(type descriptor) {                   \
    CALL(CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED); \
    cudnnStatus_t (*real)(type);                              \
    *(void **)&real = dlsym(RTLD_NEXT, #function);            \
    hold(change);                                             \
    return real(descriptor);                                  \
  }

COUNTED(cudnnCreateTensorDescriptor, cudnnTensorDescriptor_t *, 1)
COUNTED(cudnnCreateFilterDescriptor, cudnnFilterDescriptor_t *, 1)
COUNTED(cudnnCreateConvolutionDescriptor, cudnnConvolutionDescriptor_t *, 1)
COUNTED(cudnnDestroyTensorDescriptor, cudnnTensorDescriptor_t, -1)
COUNTED(cudnnDestroyFilterDescriptor, cudnnFilterDescriptor_t, -1)
COUNTED(cudnnDestroyConvolutionDescriptor, cudnnConvolutionDescriptor_t, -1)

enum { MOST_AXES = 3, MOST_DIMS = 2 + MOST_AXES };

/* The operands. A pass computes one of them, or its gradient, from the other two. */
typedef enum { X, W, Y, OPERANDS } operand;

typedef struct {
  int dims[MOST_DIMS], strides[MOST_DIMS];
} tensor;

typedef struct {
  int rank, groups;
  tensor tensors[OPERANDS];
  int pads[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES];
  bool uses_tf32;
} problem;

static tensor read_tensor(cudnnTensorDescriptor_t descriptor, int rank) {
  tensor t;
  cudnnDataType_t type;
  int own_rank;
  REAL(cudnnGetTensorNdDescriptor(descriptor, MOST_DIMS, &type, &own_rank, t.dims, t.strides));
  REQUIRE(type == CUDNN_DATA_FLOAT && own_rank == rank);
  return t;
}

/* A filter has a format in place of strides. NHWC puts its input channels last. */
static tensor read_filter(cudnnFilterDescriptor_t descriptor, int rank) {
  tensor t;
  cudnnDataType_t type;
  cudnnTensorFormat_t format;
  int own_rank;
  REAL(cudnnGetFilterNdDescriptor(descriptor, MOST_DIMS, &type, &format, &own_rank, t.dims));
  REQUIRE(type == CUDNN_DATA_FLOAT && format == CUDNN_TENSOR_NHWC && own_rank == rank);
  t.strides[1] = 1;
  t.strides[0] = t.dims[1];
  for (int i = rank; i-- > 2; t.strides[0] *= t.dims[i]) t.strides[i] = t.strides[0];
  return t;
}

static problem read_problem(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                            cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t convolution,
                            cudnnTensorDescriptor_t y) {
  require_context();
  require_live(handle, "cuDNN handle");
  problem p;
  int axes;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t type;
  cudnnMathType_t math;
  REAL(cudnnGetConvolutionNdDescriptor(convolution, MOST_AXES, &axes, p.pads, p.strides,
                                       p.dilations, &mode, &type));
  REAL(cudnnGetConvolutionGroupCount(convolution, &p.groups));
  REAL(cudnnGetConvolutionMathType(convolution, &math));
  REQUIRE((axes == 2 || axes == 3) && mode == CUDNN_CROSS_CORRELATION && type == CUDNN_DATA_FLOAT);
  p.rank = 2 + axes;
  p.uses_tf32 = math != CUDNN_FMA_MATH;
  p.tensors[X] = read_tensor(x, p.rank);
  p.tensors[W] = read_filter(w, p.rank);
  p.tensors[Y] = read_tensor(y, p.rank);
  REQUIRE(p.tensors[X].dims[1] == p.tensors[W].dims[1] * p.groups);
  REQUIRE(p.tensors[W].dims[0] % p.groups == 0);

  int dims[MOST_DIMS];
  REAL(cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, p.rank, dims));
  REQUIRE(memcmp(dims, p.tensors[Y].dims, (size_t)p.rank * sizeof *dims) == 0);
  return p;
}

/* ---- Algorithms ---- */

/* In the order of their ranking, and only the last will do. */
enum { FAILED, NOT_REPEATABLE, UNSUPPORTED, GREEDY, USABLE, ALGORITHMS };

#define WORKSPACE_SIZE ((size_t)1000)

/* The body of each pass's ranking, since their structs differ in name alone. */
#define RANK(wanted, count, ranked)                                                                \
  *(count) = (wanted) < ALGORITHMS ? (wanted) : ALGORITHMS;                                        \
  for (int i = 0; i < *(count); i++) {                                                             \
    bool fails = i == FAILED || setting("STAND_IN_DECLINE_CONVOLUTIONS", 0);                       \
    memset(&(ranked)[i], 0, sizeof *(ranked));                                                     \
    (ranked)[i].algo = i;                                                                          \
    (ranked)[i].status = fails ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;                \
    (ranked)[i].determinism = i == NOT_REPEATABLE ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC; \
  }                                                                                                \
  return CUDNN_STATUS_SUCCESS

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y, int wanted, int *count,
    cudnnConvolutionFwdAlgoPerf_t *ranked) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, x, w, convolution, y);
  RANK(wanted, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t dy,
    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t dx, int wanted, int *count,
    cudnnConvolutionBwdDataAlgoPerf_t *ranked) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, dx, w, convolution, dy);
  RANK(wanted, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t dy,
    cudnnConvolutionDescriptor_t convolution, cudnnFilterDescriptor_t dw, int wanted, int *count,
    cudnnConvolutionBwdFilterAlgoPerf_t *ranked) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, x, dw, convolution, dy);
  RANK(wanted, count, ranked);
}

static cudnnStatus_t size_workspace(int algorithm, size_t *size) {
  *size = algorithm == GREEDY ? (size_t)1 << 40 : WORKSPACE_SIZE;
  return algorithm == UNSUPPORTED ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, size_t *size) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, x, w, convolution, y);
  return size_workspace((int)algorithm, size);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t dy,
    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t dx,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t *size) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, dx, w, convolution, dy);
  return size_workspace((int)algorithm, size);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t dy,
    cudnnConvolutionDescriptor_t convolution, cudnnFilterDescriptor_t dw,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t *size) {
  CALL(CUDNN_STATUS_NOT_SUPPORTED);
  read_problem(handle, x, dw, convolution, dy);
  return size_workspace((int)algorithm, size);
}

/* ---- Running ---- */

/* Its vector loads need this. */
#define ALIGNMENT ((size_t)16)

typedef struct {
  problem problem;
  operand result;
  const void *addresses[OPERANDS];
  void *workspace;
  float alpha, beta;
} pass;

static size_t count_from(const problem *p, operand which, int first_dim) {
  size_t count = 1;
  for (int i = first_dim; i < p->rank; i++) count *= (size_t)p->tensors[which].dims[i];
  return count;
}

/* In bytes. The passes support only tensors that have no gaps. */
static size_t span(const problem *p, operand which) {
  const tensor *t = &p->tensors[which];
  size_t last = 0;
  for (int i = 0; i < p->rank; i++) last += (size_t)(t->dims[i] - 1) * (size_t)t->strides[i];
  REQUIRE(last + 1 == count_from(p, which, 0));
  return (last + 1) * sizeof(float);
}

/* Adds the offsets of one pixel of y and one tap to `at`. False if they meet in the padding. */
static bool locate(const problem *p, size_t pixel, size_t tap, size_t at[OPERANDS]) {
  for (int i = p->rank - 1; i >= 2; i--) {
    long place[OPERANDS];
    place[Y] = (long)pixel % p->tensors[Y].dims[i];
    place[W] = (long)tap % p->tensors[W].dims[i];
    place[X] = place[Y] * p->strides[i - 2] + place[W] * p->dilations[i - 2] - p->pads[i - 2];
    if (place[X] < 0 || place[X] >= p->tensors[X].dims[i]) return false;
    for (operand o = 0; o < OPERANDS; o++) at[o] += (size_t)(place[o] * p->tensors[o].strides[i]);
    pixel /= (size_t)p->tensors[Y].dims[i];
    tap /= (size_t)p->tensors[W].dims[i];
  }
  return true;
}

/* Wherever x, w and y meet, each pass adds the product of two of them to the third. */
static void add_channels(const problem *p, operand result, double *const values[OPERANDS],
                         const size_t at[OPERANDS]) {
  const tensor *t = p->tensors;
  const size_t steps[OPERANDS] = {[X] = (size_t)t[X].strides[1], [W] = (size_t)t[W].strides[1]};
  size_t filters = (size_t)t[W].dims[0], channels = (size_t)t[W].dims[1];
  operand a = (result + 1) % OPERANDS, b = (result + 2) % OPERANDS;
  for (size_t filter = 0; filter < filters; filter++) {
    size_t group = filter / (filters / (size_t)p->groups);
    double *from[OPERANDS] = {[X] = values[X] + at[X] + group * channels * steps[X],
                              [W] = values[W] + at[W] + filter * (size_t)t[W].strides[0],
                              [Y] = values[Y] + at[Y] + filter * (size_t)t[Y].strides[1]};
    for (size_t c = 0; c < channels; c++)
      from[result][c * steps[result]] += from[a][c * steps[a]] * from[b][c * steps[b]];
  }
}

static void add_products(const problem *p, operand result, double *const values[OPERANDS]) {
  for (size_t image = 0; image < (size_t)p->tensors[X].dims[0]; image++) {
    for (size_t pixel = 0; pixel < count_from(p, Y, 2); pixel++) {
      for (size_t tap = 0; tap < count_from(p, W, 2); tap++) {
        size_t at[OPERANDS] = {[X] = image * (size_t)p->tensors[X].strides[0],
                               [Y] = image * (size_t)p->tensors[Y].strides[0]};
        if (locate(p, pixel, tap, at)) add_channels(p, result, values, at);
      }
    }
  }
}

static void do_pass(const void *arguments) {
  const pass *s = arguments;
  const problem *p = &s->problem;
  memset(reach(s->workspace, WORKSPACE_SIZE, ALIGNMENT), 0xff, WORKSPACE_SIZE);
  double *values[OPERANDS];
  for (operand o = 0; o < OPERANDS; o++) {
    const float *given = reach(s->addresses[o], span(p, o), ALIGNMENT);
    size_t count = count_from(p, o, 0);
    values[o] = zeroed(count * sizeof(double));
    require_apart(s->workspace, WORKSPACE_SIZE, s->addresses[o], span(p, o));
    if (o == s->result) continue;
    require_apart(s->addresses[s->result], span(p, s->result), s->addresses[o], span(p, o));
    for (size_t i = 0; i < count; i++) values[o][i] = as_factor(given[i], p->uses_tf32);
  }
  add_products(p, s->result, values);
  float *result = reach(s->addresses[s->result], span(p, s->result), ALIGNMENT);
  for (size_t i = 0; i < count_from(p, s->result, 0); i++)
    result[i] = (float)(s->alpha * values[s->result][i] + (s->beta == 0 ? 0 : s->beta * result[i]));
  for (operand o = 0; o < OPERANDS; o++) free(values[o]);
}

static cudnnStatus_t start(cudnnHandle_t handle, int algorithm, size_t workspace_size,
                           const void *alpha, const void *beta, pass s) {
  REQUIRE(algorithm == USABLE && workspace_size >= WORKSPACE_SIZE);
  s.alpha = *(const float *)alpha;
  s.beta = *(const float *)beta;
  return enqueue(handle->stream, do_pass, &s, sizeof s) ? CUDNN_STATUS_SUCCESS
                                                        : CUDNN_STATUS_EXECUTION_FAILED;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t convolution,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t workspace_size, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y) {
  CALL(CUDNN_STATUS_EXECUTION_FAILED);
  pass s = {read_problem(handle, x_shape, w_shape, convolution, y_shape), Y, {x, w, y}, workspace};
  return start(handle, (int)algorithm, workspace_size, alpha, beta, s);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w_shape, const void *w,
                                           cudnnTensorDescriptor_t y_shape, const void *dy,
                                           cudnnConvolutionDescriptor_t convolution,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t workspace_size, const void *beta,
                                           cudnnTensorDescriptor_t x_shape, void *dx) {
  CALL(CUDNN_STATUS_EXECUTION_FAILED);
  pass s = {
      read_problem(handle, x_shape, w_shape, convolution, y_shape), X, {dx, w, dy}, workspace};
  return start(handle, (int)algorithm, workspace_size, alpha, beta, s);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_shape, const void *x,
    cudnnTensorDescriptor_t y_shape, const void *dy, cudnnConvolutionDescriptor_t convolution,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace, size_t workspace_size,
    const void *beta, cudnnFilterDescriptor_t w_shape, void *dw) {
  CALL(CUDNN_STATUS_EXECUTION_FAILED);
  pass s = {
      read_problem(handle, x_shape, w_shape, convolution, y_shape), W, {x, dw, dy}, workspace};
  return start(handle, (int)algorithm, workspace_size, alpha, beta, s);
}
