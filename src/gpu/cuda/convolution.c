/* Convolution by cuDNN, on channels-last tensors. What it cannot do goes by matrix products. */
#include "base/memory.h"
#include "gpu/cuda/cuda_driver.h"

#define LARGEST_WORKSPACE ((size_t)1 << 30)

/* No pass has more than this, even counting each kind of arithmetic apart. */
#define MOST_ALGORITHMS 16

/* The images, the channels, and the window's axes. */
#define MOST_DIMS (2 + OL_WINDOW_AXES)

struct ol_convolver {
  ol_command_kind pass;
  cudnnTensorDescriptor_t x, y;
  cudnnFilterDescriptor_t weights;
  cudnnConvolutionDescriptor_t convolution;
  int algorithm;
  size_t workspace_size;
};

static ol_status check(cudnnStatus_t result, const char *call) {
  if (result == CUDNN_STATUS_SUCCESS) return NULL;
  bool lacks_memory = result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                      result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  return ol_error(lacks_memory ? ORLOP_OUT_OF_MEMORY : ORLOP_DEVICE_ERROR, "%s failed with %s",
                  call, cudnnGetErrorString(result));
}

#define CUDNN(function, ...) check(function(__VA_ARGS__), #function)

static ol_status start(ol_gpu *gpu) {
  if (gpu->dnn) return NULL;
  cudnnHandle_t handle;
  OL_TRY(CUDNN(cudnnCreate, &handle));
  ol_status status = CUDNN(cudnnSetStream, handle, gpu->stream);
  if (status) cudnnDestroy(handle);
  gpu->dnn = status ? NULL : handle;
  return status;
}

void ol_cudnn_stop(ol_gpu *gpu) {
  if (gpu->dnn) cudnnDestroy(gpu->dnn);
}

/* ---- Describing a convolution ---- */

/* cuDNN lists dimensions in ONNX's order, whatever their order in memory. */
typedef struct {
  int rank;
  int x[MOST_DIMS], y[MOST_DIMS], weights[MOST_DIMS];
  int pads[OL_WINDOW_AXES], strides[OL_WINDOW_AXES], dilations[OL_WINDOW_AXES];
} geometry;

/* It pads both ends alike. That serves wherever it gives as many outputs. */
static bool pads_evenly(const ol_window_axis *a) {
  int64_t spare = a->input + 2 * a->pad - ((a->kernel - 1) * a->dilation + 1);
  return a->pad >= 0 && spare >= 0 && spare / a->stride + 1 == a->output;
}

/* False if cuDNN cannot express it. It takes two or three axes. */
static bool find_geometry(const ol_window_command *shape, geometry *g) {
  const ol_window *w = &shape->window;
  const ol_window_axis *depth = &w->axes[0];
  bool is_flat = depth->input == 1 && depth->output == 1 && depth->kernel == 1 && depth->pad == 0;
  *g = (geometry){.rank = 2,
                  .x = {(int)w->images, (int)w->channels},
                  .y = {(int)w->images, (int)shape->filters},
                  .weights = {(int)shape->filters, (int)(w->channels / shape->groups)}};
  for (const ol_window_axis *a = w->axes + is_flat; a < w->axes + OL_WINDOW_AXES; a++, g->rank++) {
    if (!pads_evenly(a)) return false;
    g->x[g->rank] = (int)a->input;
    g->y[g->rank] = (int)a->output;
    g->weights[g->rank] = (int)a->kernel;
    g->pads[g->rank - 2] = (int)a->pad;
    g->strides[g->rank - 2] = (int)a->stride;
    g->dilations[g->rank - 2] = (int)a->dilation;
  }
  return true;
}

static ol_status describe_channels_last(cudnnTensorDescriptor_t *tensor, int rank,
                                        const int *dims) {
  int strides[MOST_DIMS] = {[1] = 1};
  strides[0] = dims[1];
  for (int i = rank - 1; i >= 2; i--) {
    strides[i] = strides[0];
    strides[0] *= dims[i];
  }
  OL_TRY(CUDNN(cudnnCreateTensorDescriptor, tensor));
  return CUDNN(cudnnSetTensorNdDescriptor, *tensor, CUDNN_DATA_FLOAT, rank, dims, strides);
}

/* cuDNN's default arithmetic allows TF32. */
static ol_status describe(const ol_gpu *gpu, const geometry *g, size_t groups, ol_convolver *c) {
  OL_TRY(describe_channels_last(&c->x, g->rank, g->x));
  OL_TRY(describe_channels_last(&c->y, g->rank, g->y));
  OL_TRY(CUDNN(cudnnCreateFilterDescriptor, &c->weights));
  OL_TRY(CUDNN(cudnnSetFilterNdDescriptor, c->weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, g->rank,
               g->weights));
  OL_TRY(CUDNN(cudnnCreateConvolutionDescriptor, &c->convolution));
  OL_TRY(CUDNN(cudnnSetConvolutionNdDescriptor, c->convolution, g->rank - 2, g->pads, g->strides,
               g->dilations, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  OL_TRY(CUDNN(cudnnSetConvolutionGroupCount, c->convolution, (int)groups));
  return CUDNN(cudnnSetConvolutionMathType, c->convolution,
               gpu->allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);
}

/* ---- Choosing an algorithm ---- */

typedef struct {
  int count;
  int algorithms[MOST_ALGORITHMS];
} shortlist;

/* Only those that give the same bits on each run. Each pass has a struct of its own for these. */
#define ADD_USABLE(list, ranked, ranked_count)                    \
  for (int i_ = 0; i_ < (ranked_count); i_++) {                   \
    if ((ranked)[i_].status == CUDNN_STATUS_SUCCESS &&            \
        (ranked)[i_].determinism == CUDNN_DETERMINISTIC)          \
      (list).algorithms[(list).count++] = (int)(ranked)[i_].algo; \
  }

/* The fastest first, by cuDNN's estimate. Timing them would let the choice vary between runs. */
static shortlist rank_algorithms(cudnnHandle_t dnn, const ol_convolver *c) {
  shortlist list = {0};
  int count = 0;
  if (c->pass == OL_DO_CONV) {
    cudnnConvolutionFwdAlgoPerf_t ranked[MOST_ALGORITHMS];
    cudnnStatus_t result = cudnnGetConvolutionForwardAlgorithm_v7(
        dnn, c->x, c->weights, c->convolution, c->y, MOST_ALGORITHMS, &count, ranked);
    ADD_USABLE(list, ranked, result == CUDNN_STATUS_SUCCESS ? count : 0)
  } else if (c->pass == OL_DO_CONV_INPUT_GRAD) {
    cudnnConvolutionBwdDataAlgoPerf_t ranked[MOST_ALGORITHMS];
    cudnnStatus_t result = cudnnGetConvolutionBackwardDataAlgorithm_v7(
        dnn, c->weights, c->y, c->convolution, c->x, MOST_ALGORITHMS, &count, ranked);
    ADD_USABLE(list, ranked, result == CUDNN_STATUS_SUCCESS ? count : 0)
  } else {
    cudnnConvolutionBwdFilterAlgoPerf_t ranked[MOST_ALGORITHMS];
    cudnnStatus_t result = cudnnGetConvolutionBackwardFilterAlgorithm_v7(
        dnn, c->x, c->y, c->convolution, c->weights, MOST_ALGORITHMS, &count, ranked);
    ADD_USABLE(list, ranked, result == CUDNN_STATUS_SUCCESS ? count : 0)
  }
  return list;
}

static cudnnStatus_t find_workspace_size(cudnnHandle_t dnn, ol_convolver *c) {
  if (c->pass == OL_DO_CONV) {
    return cudnnGetConvolutionForwardWorkspaceSize(dnn, c->x, c->weights, c->convolution, c->y,
                                                   (cudnnConvolutionFwdAlgo_t)c->algorithm,
                                                   &c->workspace_size);
  }
  if (c->pass == OL_DO_CONV_INPUT_GRAD) {
    return cudnnGetConvolutionBackwardDataWorkspaceSize(dnn, c->weights, c->y, c->convolution, c->x,
                                                        (cudnnConvolutionBwdDataAlgo_t)c->algorithm,
                                                        &c->workspace_size);
  }
  return cudnnGetConvolutionBackwardFilterWorkspaceSize(
      dnn, c->x, c->y, c->convolution, c->weights, (cudnnConvolutionBwdFilterAlgo_t)c->algorithm,
      &c->workspace_size);
}

/* The estimates may be for other arithmetic, so each is checked against what was asked for. */
static bool choose_algorithm(cudnnHandle_t dnn, ol_convolver *c) {
  shortlist list = rank_algorithms(dnn, c);
  for (int i = 0; i < list.count; i++) {
    c->algorithm = list.algorithms[i];
    if (find_workspace_size(dnn, c) == CUDNN_STATUS_SUCCESS &&
        c->workspace_size <= LARGEST_WORKSPACE)
      return true;
  }
  return false;
}

ol_status ol_cudnn_plan(ol_gpu *gpu, ol_command_kind pass, const ol_window_command *shape,
                        ol_convolver **convolver, size_t *scratch_size) {
  geometry g;
  if (!find_geometry(shape, &g)) return NULL;
  OL_TRY(start(gpu));
  ol_convolver *c = ol_alloc(1, sizeof *c);
  if (!c) return ol_out_of_memory();
  c->pass = pass;
  ol_status status = describe(gpu, &g, shape->groups, c);
  if (status || !choose_algorithm(gpu->dnn, c)) {
    ol_cudnn_discard(c);
    return status;
  }
  *convolver = c;
  *scratch_size = c->workspace_size;
  return NULL;
}

void ol_cudnn_discard(ol_convolver *c) {
  if (c->x) cudnnDestroyTensorDescriptor(c->x);
  if (c->y) cudnnDestroyTensorDescriptor(c->y);
  if (c->weights) cudnnDestroyFilterDescriptor(c->weights);
  if (c->convolution) cudnnDestroyConvolutionDescriptor(c->convolution);
  ol_free(c);
}

/* ---- Running ---- */

ol_status ol_cudnn_convolve(ol_gpu *gpu, const ol_convolver *c, bool accumulates,
                            const ol_address *operands) {
  const float one = 1;
  const float beta = accumulates ? 1 : 0;
  void *result = ol_device_pointer(operands[0]);
  const void *first = ol_device_pointer(operands[1]);
  const void *second = ol_device_pointer(operands[2]);
  void *workspace = ol_device_pointer(operands[3]);
  if (c->pass == OL_DO_CONV) {
    return CUDNN(cudnnConvolutionForward, gpu->dnn, &one, c->x, first, c->weights, second,
                 c->convolution, (cudnnConvolutionFwdAlgo_t)c->algorithm, workspace,
                 c->workspace_size, &beta, c->y, result);
  }
  if (c->pass == OL_DO_CONV_INPUT_GRAD) {
    return CUDNN(cudnnConvolutionBackwardData, gpu->dnn, &one, c->weights, second, c->y, first,
                 c->convolution, (cudnnConvolutionBwdDataAlgo_t)c->algorithm, workspace,
                 c->workspace_size, &beta, c->x, result);
  }
  return CUDNN(cudnnConvolutionBackwardFilter, gpu->dnn, &one, c->x, second, c->y, first,
               c->convolution, (cudnnConvolutionBwdFilterAlgo_t)c->algorithm, workspace,
               c->workspace_size, &beta, c->weights, result);
}
