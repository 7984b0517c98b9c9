/* Memory runs out at each point of a job. The call that fails is made again, on the same objects,
 * and the job must then end with the bits that it has when nothing fails.
 *
 * To be quick, it fails only a sample of the points. With --all it fails each, and with
 * the paths of models it does so for those. */
#include "compat/sessions/session.h"
#include "digests.h"
#include "families.h"
#include "ort_support.h"

#ifdef OL_SANITIZED
enum { HEAP_STRIDE = 1, ARENA_STRIDE = 23 };
#else
enum { HEAP_STRIDE = 7, ARENA_STRIDE = 47 }; /* a leak would not show here */
#endif

enum { MOST_VALUES = 16 };

static bool is_thorough;
static const char *const *paths = families;
static size_t path_count = OL_COUNT(families);

static bool is_armed, has_failed;

static void disarm(void) {
  if (is_armed) has_failed = ol_fail_allocation_after(-1);
  is_armed = false;
}

static bool must_repeat(orlop_status *status, const char *file, int line) {
  if (!status) return false;
  bool was_armed = is_armed;
  disarm();
  check_status(status, was_armed && has_failed ? ORLOP_OUT_OF_MEMORY : ORLOP_OK, "", file, line);
  return true;
}

#define PERSIST(call) \
  do {                \
  } while (must_repeat(call, __FILE__, __LINE__))

typedef struct {
  const char *path;
  orlop_model *model;
  orlop_session_options *options;
  orlop_trainer_options *training;
  orlop_trainer *trainer; /* after one step */
  orlop_batch *batch;
  const char *input_names[MOST_VALUES], *output_names[MOST_VALUES];
  orlop_tensor *inputs[MOST_VALUES];
  size_t input_count, output_count;
} subject;

/* Returns a digest of its results. */
typedef uint64_t job(const subject *s);

/* Returns whether the job got as far as the fault. */
static bool fail_once(job *work, const subject *s, unsigned flags, long successes,
                      uint64_t expected) {
  ol_set_fault_flags(flags);
  ol_fail_allocation_after(successes);
  is_armed = true;
  uint64_t digest = work(s);
  disarm();
  ol_set_fault_flags(0);
  if (digest != expected) fail_msg("%s differs after fault %ld (%u)", s->path, successes, flags);
  return has_failed;
}

static long fail_every(long stride, unsigned flags, job *work, const subject *s) {
  uint64_t expected = work(s);
  long faults = 0;
  while (fail_once(work, s, flags, faults * stride, expected)) faults++;
  return faults;
}

static void fail_everywhere(job *work, const subject *s) {
  report_faults("all allocations from one on",
                fail_every(is_thorough ? 1 : HEAP_STRIDE, OL_FAULT_LASTS, work, s));
  report_faults("a block, in an arena or not",
                fail_every(is_thorough ? 1 : ARENA_STRIDE, OL_FAULT_IN_ARENAS, work, s));
}

/* ---- Subjects ---- */

static void feed(subject *s, const char *name, orlop_tensor *tensor) {
  assert_true(s->input_count < MOST_VALUES);
  assert_ok(orlop_batch_set_input(s->batch, name, tensor));
  s->input_names[s->input_count] = name;
  s->inputs[s->input_count++] = tensor;
}

static subject subject_at(const char *path) {
  subject s = {path, model_at(path), with_threads(1), options_for("model", "adamw")};
  assert_ok(orlop_batch_create(&s.batch));
  if (orlop_model_input_count(s.model)) feed(&s, "x", random_rows(1, NULL, 3, FAMILY_WIDTH));
  for (size_t i = 0; i < orlop_model_overridable_count(s.model); i++) {
    const char *name = orlop_value_name(orlop_model_overridable(s.model, i));
    orlop_tensor *tensor;
    assert_ok(orlop_model_read_initializer(s.model, name, &tensor));
    feed(&s, name, tensor);
  }
  s.output_count = OL_MIN(orlop_model_output_count(s.model), MOST_VALUES);
  for (size_t i = 0; i < s.output_count; i++)
    s.output_names[i] = orlop_value_name(orlop_model_output(s.model, i));
  return s;
}

static void release(subject *s) {
  for (size_t i = 0; i < s->input_count; i++) orlop_tensor_release(s->inputs[i]);
  orlop_batch_release(s->batch);
  orlop_trainer_release(s->trainer);
  orlop_trainer_options_release(s->training);
  orlop_session_options_release(s->options);
  orlop_model_release(s->model);
}

static void fail_with_each_family(job *work) {
  for (size_t i = 0; i < path_count; i++) {
    subject s = subject_at(paths[i]);
    fail_everywhere(work, &s);
    release(&s);
  }
}

/* ---- Loading, running and saving ---- */

static uint64_t take_model(uint64_t digest, orlop_model *model) {
  void *bytes;
  size_t size;
  PERSIST(orlop_model_save_buffer(model, &bytes, &size));
  orlop_model_release(model);
  return take_bytes(digest, bytes, size);
}

static uint64_t list_values(const orlop_model *model) {
  orlop_value_list *list;
  PERSIST(orlop_model_list_values(model, NULL, &list));
  uint64_t digest = 0;
  for (size_t i = 0; i < orlop_value_list_count(list); i++) {
    const orlop_value_info *value = orlop_value_list_get(list, i);
    digest = ol_random_bits(digest + orlop_value_dtype(value), (uint64_t)orlop_value_rank(value));
  }
  orlop_value_list_release(list);
  return digest;
}

static uint64_t load_and_save(const subject *s) {
  orlop_model *model;
  PERSIST(orlop_model_load(s->path, &model));
  PERSIST(orlop_model_check(model));
  return take_model(list_values(model), model);
}

static uint64_t run_with(const subject *s, const orlop_model *model,
                         const orlop_run_options *options) {
  orlop_session *session;
  orlop_tensor *outputs[MOST_VALUES];
  PERSIST(orlop_session_create(model, s->options, &session));
  PERSIST(orlop_session_run_with(session, options, s->input_names, s->inputs, s->input_count,
                                 s->output_names, outputs, s->output_count));
  orlop_session_release(session);
  return take_tensors(0, outputs, s->output_count);
}

static uint64_t run(const subject *s) {
  return run_with(s, s->model, NULL);
}

static void test_loading_and_saving(void **state) {
  fail_with_each_family(load_and_save);
}

static void test_running(void **state) {
  fail_with_each_family(run);
}

/* ---- Training ---- */

static uint64_t digest_trainer(uint64_t digest, const orlop_trainer *trainer) {
  for (size_t i = 0; i < orlop_trainer_parameter_count(trainer); i++) {
    const char *name = orlop_value_name(orlop_trainer_parameter(trainer, i));
    orlop_tensor *weight;
    PERSIST(orlop_trainer_read_parameter(trainer, name, &weight));
    digest = take_tensors(digest, &weight, 1);
  }
  return digest + bits_of(trainer, ORLOP_FLAT_STATISTICS) + orlop_trainer_step_count(trainer);
}

static uint64_t step(const subject *s, orlop_trainer *trainer) {
  float loss;
  PERSIST(orlop_trainer_step(trainer, s->batch, &loss, NULL));
  return digest_trainer(digest_bytes(0, &loss, sizeof loss), trainer);
}

static uint64_t train(const subject *s) {
  orlop_trainer *trainer;
  PERSIST(orlop_trainer_create(s->model, s->training, s->options, &trainer));
  uint64_t digest = step(s, trainer);
  orlop_trainer_release(trainer);
  return digest;
}

static uint64_t export(const subject *s) {
  orlop_model *model;
  PERSIST(orlop_trainer_export(s->trainer, NULL, 0, &model));
  return take_model(0, model);
}

static orlop_status *start_training(subject *s) {
  OL_TRY(orlop_trainer_create(s->model, s->training, s->options, &s->trainer));
  return orlop_trainer_step(s->trainer, s->batch, NULL, NULL);
}

/* A case of the ONNX suite has no inputs of its own, so they train if they are not fed. */
static bool can_train(subject *s) {
  if (orlop_model_input_count(s->model)) {
    assert_ok(start_training(s));
    return true;
  }
  orlop_batch_release(s->batch);
  assert_ok(orlop_batch_create(&s->batch));
  orlop_status *status = start_training(s);
  bool has_trained = !status;
  orlop_status_free(status);
  return has_trained;
}

static void test_training_and_exporting(void **state) {
  for (size_t i = 0; i < path_count; i++) {
    subject s = subject_at(paths[i]);
    if (can_train(&s)) {
      fail_everywhere(train, &s);
      fail_everywhere(export, &s);
    }
    release(&s);
  }
}

static void test_recomputing(void **state) {
  subject s = subject_at(FAMILY("normalization"));
  assert_ok(orlop_trainer_options_set_recompute(s.training, 1));
  set_number(s.training, "accumulation", 2);
  fail_everywhere(train, &s);
  release(&s);
}

/* ---- Adapters and checkpoints ---- */

static uint64_t attach_and_merge(const subject *s) {
  orlop_adapter *adapter;
  orlop_run_options *options;
  orlop_model *merged;
  PERSIST(orlop_trainer_adapter(s->trainer, &adapter));
  PERSIST(orlop_run_options_create(&options));
  PERSIST(orlop_run_options_add_adapter(options, adapter, 2));
  uint64_t digest = run_with(s, s->model, options);
  PERSIST(orlop_model_merge_adapter(s->model, adapter, 2, &merged));
  orlop_run_options_release(options);
  orlop_adapter_release(adapter);
  return take_model(digest, merged);
}

static void test_adapters(void **state) {
  subject s = subject_at(FAMILY("attention"));
  assert_ok(orlop_trainer_options_add_lora(s.training, "query", 2, 0));
  assert_ok(start_training(&s));
  fail_everywhere(attach_and_merge, &s);
  release(&s);
}

static uint64_t hand_over_checkpoint(const subject *s) {
  orlop_trainer *heir;
  void *bytes;
  size_t size;
  PERSIST(orlop_trainer_create(s->model, s->training, s->options, &heir));
  PERSIST(orlop_trainer_save_buffer(s->trainer, ORLOP_CHECKPOINT_FROZEN, &bytes, &size));
  PERSIST(orlop_trainer_load_buffer(heir, 0, bytes, size));
  uint64_t digest = take_bytes(0, bytes, size);
  PERSIST(orlop_trainer_save_buffer(heir, 0, &bytes, &size));
  orlop_trainer_release(heir);
  return take_bytes(digest, bytes, size);
}

static void test_checkpoints(void **state) {
#ifdef OL_MINIMAL
  skip();
#endif
  subject s = subject_at(FAMILY("convolution"));
  assert_ok(start_training(&s));
  fail_everywhere(hand_over_checkpoint, &s);
  release(&s);
}

/* ---- ONNX Runtime's artifacts and API ---- */

#define ARTIFACT(name) OL_TEST_DATA "/artifacts/" name

static uint64_t train_artifacts(const subject *s) {
  orlop_ort_state *state;
  orlop_model *optimizer;
  orlop_trainer *trainer;
  void *bytes;
  size_t size;
  PERSIST(orlop_ort_state_load(ARTIFACT("checkpoint"), &state));
  PERSIST(orlop_model_load(ARTIFACT("optimizer_model.onnx"), &optimizer));
  PERSIST(
      orlop_trainer_create_from_artifacts(state, s->model, NULL, optimizer, s->options, &trainer));
  PERSIST(orlop_trainer_step(trainer, s->batch, NULL, NULL));
  PERSIST(orlop_ort_state_save_buffer(state, 0, &bytes, &size));
  orlop_trainer_release(trainer);
  orlop_model_release(optimizer);
  orlop_ort_state_release(state);
  return take_bytes(0, bytes, size);
}

static void test_artifacts(void **state) {
  subject s = {ARTIFACT("training_model.onnx")};
  s.model = model_at(s.path);
  s.options = with_threads(1);
  orlop_tensor *pixels = random_rows(1, NULL, 16, 16);
  assert_ok(orlop_batch_create(&s.batch));
  feed(&s, "x", tensor_of(ORLOP_FLOAT32, DIMS(2, 2, 8, 8), orlop_tensor_data(pixels)));
  feed(&s, "labels", tensor_of(ORLOP_INT64, DIMS(2), (const int64_t[]){1, 3}));
  orlop_tensor_release(pixels);
  fail_everywhere(train_artifacts, &s);
  release(&s);
}

static uint64_t run_through_ort(const subject *s) {
  void *env, *session, *bytes;
  float *elements;
  size_t size;
  OrtValue *x, *outputs[MOST_VALUES] = {0};
  PERSIST(orlop_model_save_buffer(s->model, &bytes, &size));
  PERSIST(ORT(CreateEnv, int, const char *, void **)(ORT_LOG_FATAL, "", &env));
  PERSIST(ORT(CreateSessionFromArray, void *, void *, size_t, void *, void **)(env, bytes, size,
                                                                               NULL, &session));
  PERSIST(ol_ort_value_wrap(s->inputs[0], &x));
  PERSIST(ORT(Run, void *, void *, const char *const *, OrtValue **, size_t, const char *const *,
              size_t, OrtValue **)(session, NULL, s->input_names, &x, 1, s->output_names,
                                   s->output_count, outputs));
  PERSIST(ORT(GetTensorMutableData, void *, float **)(outputs[0], &elements));
  PERSIST(ORT(GetTensorSizeInBytes, void *, size_t *)(outputs[0], &size));
  uint64_t digest = digest_bytes(0, elements, size);
  for (size_t i = 0; i < s->output_count; i++) ORT_RELEASE(Value, outputs[i]);
  ORT_RELEASE(Value, x);
  ORT_RELEASE(Session, session);
  ORT_RELEASE(Env, env);
  orlop_free(bytes);
  return digest;
}

static void test_ort_api(void **state) {
  subject s = subject_at(FAMILY("trees"));
  fail_everywhere(run_through_ort, &s);
  release(&s);
}

int main(int argc, char **argv) {
  const struct CMUnitTest for_each_model[] = {
      cmocka_unit_test(test_loading_and_saving),
      cmocka_unit_test(test_running),
      cmocka_unit_test(test_training_and_exporting),
  };
  const struct CMUnitTest others[] = {
      cmocka_unit_test(test_recomputing), cmocka_unit_test(test_adapters),
      cmocka_unit_test(test_checkpoints), cmocka_unit_test(test_artifacts),
      cmocka_unit_test(test_ort_api),
  };
  orlop_set_default_seed(1);
  is_thorough = argc > 1;
  if (argc > 1 && strcmp(argv[1], "--all") != 0) {
    paths = (const char *const *)argv + 1;
    path_count = (size_t)argc - 1;
    return cmocka_run_group_tests(for_each_model, NULL, NULL);
  }
  int failures = cmocka_run_group_tests(for_each_model, NULL, NULL);
  return failures + cmocka_run_group_tests(others, NULL, NULL);
}
