#include "compat/operators/kernel_context.h"

#include "compat/environment/allocator.h"
#include "compat/operators/exceptions.h"

/* ---- A call ---- */

static ol_status call_compute(void *context) {
  const OrtKernelInfo *info = ((OrtKernelContext *)context)->info;
  const OrtCustomOp *op = info->overload->op;
  if (OL_ORT_FIELD(op, KernelComputeV2, OL_ORT_WITH_STATUSES)) {
    return op->KernelComputeV2(info->kernel, context);
  }
  op->KernelCompute(info->kernel, context);
  return NULL;
}

static ol_status compute(OrtKernelContext *context, ol_call *call) {
  for (size_t i = 0; i < call->input_count; i++) {
    if (call->in[i]) OL_TRY(ol_ort_value_wrap(call->in[i], &context->in[i]));
  }
  OL_TRY(ol_ort_guard(call_compute, context, ORT_RUNTIME_EXCEPTION));
  for (size_t i = 0; i < call->output_count; i++) {
    const ol_value *output = call->node->out[i];
    if (context->out[i]) {
      OL_TRY(ol_ort_value_content(context->out[i], &call->out[i]));
    } else if (output && output->uses) {
      return ol_ort_error(ORT_FAIL, "its kernel did not make output %zu", i);
    }
  }
  return NULL;
}

ol_status ol_ort_run_kernel(const OrtKernelInfo *info, ol_call *call) {
  size_t count = call->input_count + call->output_count;
  OrtValue **values = OL_NEW(call->scratch, OrtValue *, count);
  if (!values) return ol_out_of_memory();
  OrtKernelContext context = {info, call, values, values + call->input_count};
  ol_status status = compute(&context, call);
  for (size_t i = 0; i < count; i++) ol_ort_value_release(values[i]);
  return status;
}

/* ---- Inputs and outputs. Those that the node lacks are NULL, which is no error. ---- */

static ol_status KernelContext_GetInputCount(const OrtKernelContext *context, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(context);
  *count = context->info->input_count;
  return NULL;
}

static ol_status KernelContext_GetOutputCount(const OrtKernelContext *context, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(context);
  *count = context->info->node->output_count;
  return NULL;
}

static ol_status KernelContext_GetInput(const OrtKernelContext *context, size_t index,
                                        const OrtValue **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(context);
  if (index < context->info->input_count) *value = context->in[index];
  return NULL;
}

/* A kernel that declares an alias counts on finding the input's elements in its output. */
static const ol_tensor *aliased_input(const OrtKernelContext *context, size_t output,
                                      const ol_type *type) {
  const ol_ort_parameters *outputs = &context->info->overload->outputs;
  size_t index = output < outputs->count ? (size_t)outputs->items[output].aliased_input : SIZE_MAX;
  const ol_tensor *input = index < context->call->input_count ? context->call->in[index] : NULL;
  bool fits = input && input->type.dtype == type->dtype &&
              ol_type_count(&input->type) == ol_type_count(type);
  return fits ? input : NULL;
}

static ol_status make_output(OrtKernelContext *context, size_t index, const ol_type *type) {
  const ol_tensor *input = aliased_input(context, index, type);
  if (!input) return ol_ort_value_create(type, &context->out[index]);
  return ol_ort_value_from_data(type, input->data, &context->out[index]);
}

static ol_status check_same_shape(const OrtValue *output, size_t index, const ol_type *type) {
  ol_tensor *made;
  OL_TRY(ol_ort_value_content(output, &made));
  ol_type before = made->type;
  ol_tensor_release(made);
  if (ol_shapes_equal(&before, type)) return NULL;
  return ol_ort_error(ORT_FAIL, "output %zu was made as %s, and cannot become %s", index,
                      ol_describe(&before).text, ol_describe(type).text);
}

static ol_status KernelContext_GetOutput(OrtKernelContext *context, size_t index,
                                         const int64_t *dims, size_t rank, OrtValue **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(context);
  if (rank) OL_REQUIRE(dims);
  const ol_node *node = context->call->node;
  if (index >= node->output_count || !node->out[index]) return NULL;
  ol_type type;
  OL_TRY(ol_ort_report_as(ORT_FAIL, ol_type_make(node->out[index]->type.dtype, dims, rank, &type)));
  OL_TRY(context->out[index] ? check_same_shape(context->out[index], index, &type)
                             : make_output(context, index, &type));
  *value = context->out[index];
  return NULL;
}

/* ---- Threads ---- */

typedef void item_fn(void *user, size_t item);

typedef struct {
  item_fn *function;
  void *user;
  _Atomic ol_status *first_error;
  size_t begin, end;
} loop;

static ol_status call_items(void *context) {
  const loop *l = context;
  for (size_t item = l->begin; item < l->end; item++) l->function(l->user, item);
  return NULL;
}

/* An exception must not unwind the pool. */
static void run_range(const void *context, size_t begin, size_t end, size_t thread) {
  loop part = *(const loop *)context;
  part.begin = begin;
  part.end = end;
  ol_status none = NULL, status = ol_ort_guard(call_items, &part, ORT_RUNTIME_EXCEPTION);
  if (status && !atomic_compare_exchange_strong(part.first_error, &none, status)) {
    ol_status_free(status);
  }
}

static ol_status KernelContext_ParallelFor(const OrtKernelContext *context, item_fn *function,
                                           size_t count, size_t batches, void *user) {
  OL_REQUIRE(context);
  if (!function || count == 0) return NULL;
  _Atomic ol_status error = NULL;
  size_t grain = batches ? ol_ceil_div(count, OL_MIN(batches, count)) : 1;
  ol_parallel_ranges(context->call->pool, count, grain, run_range, &(loop){function, user, &error});
  return error;
}

/* ---- Memory, logging and devices ---- */

static ol_status KernelContext_GetAllocator(const OrtKernelContext *context,
                                            const OrtMemoryInfo *memory, OrtAllocator **allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(context);
  OL_REQUIRE(memory);
  return ol_ort_allocator_create(memory, allocator);
}

/* The kernel frees it, through any of Orlop's allocators. */
static ol_status KernelContext_GetScratchBuffer(const OrtKernelContext *context,
                                                const OrtMemoryInfo *memory, size_t size,
                                                void **block) {
  OL_REQUIRE_RESULT(block);
  OL_REQUIRE(context);
  OL_REQUIRE(memory);
  OL_TRY(ol_ort_check_memory(memory));
  return ol_ort_allocate(ol_ort_default_allocator(), size, block);
}

static ol_status KernelContext_GetLogger(const OrtKernelContext *context,
                                         const OrtLogger **logger) {
  OL_REQUIRE_RESULT(logger);
  OL_REQUIRE(context);
  *logger = context->info->host->logger;
  return NULL;
}

/* The CPU has no streams, and resources belong to streams. */
static ol_status give_no_stream(const OrtKernelContext *context, void **stream) {
  OL_REQUIRE_RESULT(stream);
  OL_REQUIRE(context);
  return NULL;
}

static ol_status KernelContext_GetResource(const OrtKernelContext *context, int version, int id,
                                           void **resource) {
  OL_REQUIRE_RESULT(resource);
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the CPU has no resources for kernels");
}

const ol_ort_entry ol_ort_kernel_context_slots[] = {
    OL_SLOT(KernelContext_GetInputCount),
    OL_SLOT(KernelContext_GetOutputCount),
    OL_SLOT(KernelContext_GetInput),
    OL_SLOT(KernelContext_GetOutput),
    OL_SLOT(KernelContext_ParallelFor),
    OL_SLOT(KernelContext_GetAllocator),
    OL_SLOT(KernelContext_GetScratchBuffer),
    OL_SLOT(KernelContext_GetLogger),
    OL_SLOT(KernelContext_GetResource),
    OL_SLOT_WITH(KernelContext_GetGPUComputeStream, give_no_stream),
    OL_SLOT_WITH(KernelContext_GetSyncStream, give_no_stream),
    {0},
};
