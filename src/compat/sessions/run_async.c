/* Runs in the background. Each keeps what it needs of the client's, but for the outputs. */
#include "base/arena.h"
#include "base/memory.h"
#include "compat/sessions/session.h"

/* The callback owns the status. */
typedef void RunAsyncCallbackFn(void *user, OrtValue **outputs, size_t count, ol_status status);

typedef struct {
  ol_job job;
  ol_arena arena;
  OrtSession *session;
  ol_ort_request request;
  OrtValue **outputs;
  RunAsyncCallbackFn *callback;
  void *user;
} async_run;

static void destroy(async_run *run) {
  for (size_t i = 0; i < run->request.input_count; i++)
    ol_ort_value_release(run->request.inputs[i]);
  ol_ort_run_options_release((OrtRunOptions *)run->request.options);
  ol_arena_release(&run->arena);
  ol_free(run);
}

/* Nothing is left to do after the callback, which may release the session and all else. */
static void perform(ol_job *job) {
  async_run run = *(async_run *)job;
  ol_status status = ol_ort_run(run.session, &run.request, run.outputs);
  destroy((async_run *)job);
  run.callback(run.user, run.outputs, status ? 0 : run.request.output_count, status);
}

static const char *const *copy_names(ol_arena *arena, const char *const *names, size_t count) {
  const char **copies = OL_NEW(arena, const char *, count);
  for (size_t i = 0; copies && i < count; i++) {
    copies[i] = ol_arena_string(arena, names[i]);
    if (!copies[i]) return NULL;
  }
  return copies;
}

static ol_status keep_request(async_run *run, const ol_ort_request *given) {
  OrtValue **inputs = OL_NEW(&run->arena, OrtValue *, given->input_count);
  ol_ort_request *kept = &run->request;
  *kept = (ol_ort_request){
      .options = ol_ort_run_options_retain(given->options),
      .input_names = copy_names(&run->arena, given->input_names, given->input_count),
      .inputs = inputs,
      .output_count = given->output_count};
  kept->output_names = copy_names(&run->arena, given->output_names, given->output_count);
  if (!inputs || !kept->input_names || !kept->output_names) return ol_out_of_memory();
  for (size_t i = 0; i < given->input_count; i++) inputs[i] = ol_ort_value_retain(given->inputs[i]);
  kept->input_count = given->input_count;
  return NULL;
}

static ol_status RunAsync(OrtSession *session, const OrtRunOptions *options,
                          const char *const *input_names, OrtValue *const *inputs,
                          size_t input_count, const char *const *output_names, size_t output_count,
                          OrtValue **outputs, RunAsyncCallbackFn *callback, void *user) {
  OL_REQUIRE(session);
  ol_ort_request request = {options, input_names, inputs, input_count, output_names, output_count};
  OL_TRY(ol_ort_check_request(&request));
  OL_REQUIRE(outputs);
  OL_REQUIRE(callback);
  async_run *run = ol_alloc(1, sizeof *run);
  if (!run) return ol_out_of_memory();
  *run = (async_run){
      .job = {perform}, .session = session, .outputs = outputs, .callback = callback, .user = user};
  ol_status status = keep_request(run, &request);
  if (!status) status = ol_queue_add(session->async_runs, &run->job);
  if (status) destroy(run);
  return status;
}

const ol_ort_entry ol_ort_run_async_slots[] = {
    OL_SLOT(RunAsync),
    {0},
};
