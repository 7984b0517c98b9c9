/* One run: from the client's values to Orlop's tensors, and back. */
#include "base/memory.h"
#include "compat/environment/logger.h"
#include "compat/sessions/session.h"

/* Room for a run's tensors, which for most models needs no allocation. */
typedef struct {
  ol_tensor **items;
  ol_tensor *few[32];
} tensor_array;

static ol_status array_init(tensor_array *array, size_t count) {
  array->items = count <= OL_COUNT(array->few) ? array->few
                                               : (ol_tensor **)ol_alloc(count, sizeof(ol_tensor *));
  if (!array->items) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) array->items[i] = NULL;
  return NULL;
}

static void array_release(tensor_array *array, size_t count) {
  ol_tensors_release(array->items, count);
  if (array->items != array->few) ol_free((void *)array->items);
}

ol_status ol_ort_check_request(const ol_ort_request *request) {
  for (size_t i = 0; i < request->input_count; i++) {
    if (!request->input_names || !request->input_names[i])
      return ol_error(ORLOP_INVALID_ARGUMENT, "the name of input %zu is NULL", i);
    if (!request->inputs || !request->inputs[i])
      return ol_error(ORLOP_INVALID_ARGUMENT, "input '%s' is NULL", request->input_names[i]);
  }
  for (size_t i = 0; i < request->output_count; i++) {
    if (!request->output_names || !request->output_names[i])
      return ol_error(ORLOP_INVALID_ARGUMENT, "the name of output %zu is NULL", i);
  }
  return request->output_count ? NULL
                               : ol_error(ORLOP_INVALID_ARGUMENT, "a run must ask for an output");
}

/* A tag takes the place of the session's name. A lack of memory costs only the message. */
static void log_end(const OrtSession *session, const OrtRunOptions *options, ol_status failure) {
  ol_ort_log_settings changes = {.level = -1};
  if (options) changes = (ol_ort_log_settings){options->tag, options->log_level};
  if (!failure && !changes.id && changes.level < 0) return;
  OrtLogger *logger = NULL;
  ol_status_free(ol_ort_logger_derive(session->logger, &changes, &logger));
  ol_ort_log(logger, ORT_LOG_INFO, "the run %s%s", failure ? "failed: " : "is done",
             orlop_status_message(failure));
  ol_ort_logger_release(logger);
}

ol_status ol_ort_compute(OrtSession *session, const ol_ort_request *request, ol_tensor **results) {
  tensor_array inputs;
  OL_TRY(array_init(&inputs, request->input_count));
  ol_status status = NULL;
  for (size_t i = 0; !status && i < request->input_count; i++) {
    status = ol_ort_check_contents(session->model, request->input_names[i], request->inputs[i]);
    if (!status) status = ol_ort_value_content(request->inputs[i], &inputs.items[i]);
  }
  const OrtRunOptions *options = request->options;
  if (!status) {
    status = orlop_session_run_with(session->session, options ? options->own : NULL,
                                    request->input_names, inputs.items, request->input_count,
                                    request->output_names, results, request->output_count);
  }
  array_release(&inputs, request->input_count);
  log_end(session, options, status);
  return status;
}

ol_status ol_ort_run(OrtSession *session, const ol_ort_request *request, OrtValue **outputs) {
  tensor_array results;
  OL_TRY(array_init(&results, request->output_count));
  ol_status status = ol_ort_compute(session, request, results.items);
  if (!status) {
    status = ol_ort_deliver_from(session->model, request->output_names, results.items, outputs,
                                 request->output_count);
  }
  array_release(&results, request->output_count);
  return status;
}

static ol_status Run(OrtSession *session, const OrtRunOptions *options,
                     const char *const *input_names, OrtValue *const *inputs, size_t input_count,
                     const char *const *output_names, size_t output_count, OrtValue **outputs) {
  OL_REQUIRE(session);
  ol_ort_request request = {options, input_names, inputs, input_count, output_names, output_count};
  OL_TRY(ol_ort_check_request(&request));
  OL_REQUIRE(outputs);
  return ol_ort_run(session, &request, outputs);
}

const ol_ort_entry ol_ort_run_slots[] = {
    OL_SLOT(Run),
    {0},
};
