/* The trainer's calls with NULL, with bad arguments and with no memory. */
#include "base/status.h"
#include "training.h"

#define assert_bad(call, text) assert_error(call, ORLOP_INVALID_ARGUMENT, text)
#define assert_needs(call) assert_bad(call, "is NULL")

static void checks_options(void **state) {
  orlop_trainer_options *o = options_for("mse", "sgd");
  orlop_loss *term;
  assert_needs(orlop_trainer_options_create(NULL));
  assert_needs(orlop_trainer_options_add_loss_graph(o, NULL, NULL, &term));
  assert_needs(orlop_trainer_options_add_loss_graph(NULL, NULL, NULL, &term));
  assert_needs(orlop_trainer_options_set_seed(NULL, 0));
  assert_needs(orlop_trainer_options_set_recompute(NULL, 0));
  assert_needs(orlop_trainer_options_set_group(o, "w", NULL, 1));
  assert_ok(orlop_trainer_options_add_loss(o, "cross_entropy", "y", &term));
  for (int i = 0; i < 2; i++) {
    orlop_trainer_options *options = i ? o : NULL;
    const char *text = i ? NULL : "lr";
    assert_needs(orlop_trainer_options_add_loss(options, text, NULL, NULL));
    assert_needs(orlop_trainer_options_set_optimizer(options, text));
    assert_needs(orlop_trainer_options_set_schedule(options, text));
    assert_needs(orlop_trainer_options_set_hyperparameter(options, text, 1));
    assert_needs(orlop_trainer_options_set_group(options, text, "lr", 1));
    assert_needs(orlop_trainer_options_add_trainable(options, text));
    assert_needs(orlop_trainer_options_add_frozen(options, text));
    assert_needs(orlop_trainer_options_stop_gradient(options, text));
    assert_needs(orlop_loss_set(i ? term : NULL, text, 1));
    assert_needs(orlop_loss_set_class_weights(i ? term : NULL, i ? NULL : FLOATS(1), 1));
  }
  assert_bad(orlop_trainer_options_add_loss(o, "hinge", NULL, NULL), "no loss 'hinge'");
  assert_bad(orlop_trainer_options_set_optimizer(o, "lion"), "no optimizer 'lion'");
  assert_bad(orlop_trainer_options_set_schedule(o, "cyclic"), "no schedule 'cyclic'");
  assert_bad(orlop_trainer_options_set_hyperparameter(o, "rate", 1), "no hyperparameter 'rate'");
  assert_bad(orlop_trainer_options_set_hyperparameter(o, "lr", NAN), "must be at least 0");
  assert_bad(orlop_trainer_options_set_hyperparameter(o, "accumulation", 1.5), "whole number");
  assert_bad(orlop_trainer_options_set_group(o, "w", "clip_norm", 1), "a group cannot set it");
  assert_bad(orlop_loss_set(term, "delta", 1), "has no 'delta'");
  assert_bad(orlop_loss_set(term, "weight", 1e300), "finite");
  assert_bad(orlop_loss_set(term, "label_smoothing", 2), "from 0 to 1");
  assert_bad(orlop_loss_set_class_weights(term, FLOATS(1), SIZE_MAX), "");
  orlop_trainer_options_release(o);
  orlop_trainer_options_release(NULL);
}

static void checks_options_against_the_model(void **state) {
  orlop_status *(*const add[])(orlop_trainer_options *, const char *) = {
      orlop_trainer_options_add_trainable, orlop_trainer_options_add_frozen,
      orlop_trainer_options_stop_gradient};
  orlop_model *model = line_model();
  orlop_trainer *t;
  char *report;
  for (size_t i = 0; i < OL_COUNT(add); i++) {
    orlop_trainer_options *options = options_for("mse", "sgd");
    assert_ok(add[i](options, "absent*"));
    assert_bad(orlop_trainer_create(model, options, NULL, &t), "'absent*'");
    assert_bad(orlop_model_check_training(model, options, &report), "'absent*'");
    assert_true(t == NULL && report == NULL);
    orlop_trainer_options_release(options);
  }
  assert_needs(orlop_trainer_create(NULL, NULL, NULL, &t));
  assert_needs(orlop_trainer_create(model, NULL, NULL, NULL));
  assert_needs(orlop_model_check_training(NULL, NULL, &report));
  assert_needs(orlop_model_check_training(model, NULL, NULL));
  assert_ok(orlop_model_check_training(model, NULL, &report));
  assert_string_equal(report, "2 parameters in 1 tensor");
  orlop_free(report);
  orlop_model_release(model);
}

static void takes_no_trainer(void **state) {
  assert_int_equal(orlop_trainer_note_count(NULL) + orlop_trainer_label_count(NULL) +
                       orlop_trainer_prediction_count(NULL) + orlop_trainer_parameter_count(NULL) +
                       orlop_trainer_statistic_count(NULL) + orlop_trainer_step_count(NULL) +
                       orlop_trainer_flat_count(NULL, ORLOP_FLAT_PARAMETERS),
                   0);
  assert_false(orlop_trainer_threads(NULL) || orlop_trainer_mode(NULL) ||
               orlop_trainer_rate(NULL) != 0);
  assert_false(orlop_trainer_note(NULL, 0) || orlop_trainer_label(NULL, 0) ||
               orlop_trainer_prediction(NULL, 0) || orlop_trainer_parameter(NULL, 0) ||
               orlop_trainer_statistic(NULL, 0));
  assert_needs(orlop_trainer_set_mode(NULL, 0));
  assert_needs(orlop_trainer_update(NULL));
  assert_needs(orlop_trainer_reset_gradients(NULL));
  assert_needs(orlop_trainer_set_rate(NULL, 1));
  assert_needs(orlop_trainer_set_position(NULL, 0, 0));
  uint64_t epoch = 1;
  orlop_trainer_position(NULL, &epoch, NULL);
  assert_int_equal(epoch, 0);
  orlop_trainer_release(NULL);
}

static void checks_the_trainers_arguments(void **state) {
  orlop_trainer *t = trainer_of(line_model(), options_for("mse", "sgd"));
  orlop_batch *batch = random_batch(2, 2);
  orlop_tensor *x = orlop_batch_input(batch, "x");
  orlop_tensor *result;
  orlop_model *model;
  float flat[2];
  uint64_t before = state_of(t);
  for (int i = 0; i < 2; i++) {
    orlop_trainer *trainer = i ? t : NULL;
    const orlop_batch *b = i ? NULL : batch;
    const char *name = i ? NULL : "w";
    assert_needs(orlop_trainer_step(trainer, b, NULL, NULL));
    assert_needs(orlop_trainer_accumulate(trainer, b, NULL, NULL));
    assert_needs(orlop_trainer_forward(trainer, b, NULL, NULL));
    assert_needs(orlop_trainer_evaluate(trainer, b, NULL, NULL));
    assert_needs(orlop_trainer_backward(trainer, (orlop_tensor *[]){i ? NULL : x}, 1));
    assert_needs(orlop_trainer_run(trainer, batch, &name, &result, 1));
    assert_needs(
        orlop_trainer_plan_memory(trainer, b, &(orlop_memory_plan){sizeof(orlop_memory_plan)}));
    assert_needs(orlop_trainer_export(trainer, &name, 1, &model));
    assert_needs(orlop_trainer_read_parameter(trainer, name, &result));
    assert_needs(orlop_trainer_read_gradient(trainer, name, &result));
    assert_needs(orlop_trainer_write_parameter(trainer, name, x));
    assert_needs(orlop_trainer_write_gradient(trainer, name, x));
    assert_needs(orlop_trainer_read_flat(trainer, ORLOP_FLAT_PARAMETERS, i ? NULL : flat, 2));
    assert_needs(orlop_trainer_write_flat(trainer, ORLOP_FLAT_PARAMETERS, i ? NULL : flat, 2));
  }
  assert_needs(orlop_trainer_run(t, batch, (const char *[]){"y"}, NULL, 1));
  assert_needs(orlop_trainer_run(t, NULL, NULL, NULL, 0));
  assert_needs(orlop_trainer_plan_memory(t, batch, NULL));
  assert_needs(orlop_trainer_export(t, NULL, 0, NULL));
  assert_needs(orlop_trainer_read_parameter(t, "w", NULL));
  assert_needs(orlop_trainer_read_gradient(t, "w", NULL));
  assert_needs(orlop_trainer_write_parameter(t, "w", NULL));
  assert_needs(orlop_trainer_write_gradient(t, "w", NULL));

  assert_bad(orlop_trainer_plan_memory(t, batch, &(orlop_memory_plan){0}), "'size' is 0");
  assert_bad(orlop_trainer_set_mode(t, 8), "flags");
  assert_bad(orlop_trainer_set_rate(t, -1), "at least 0");
  assert_bad(orlop_trainer_forward(t, batch, NULL, NULL), "no external term");
  assert_bad(orlop_trainer_run(t, batch, (const char *[]){"z"}, &result, 1), "'z'");
  assert_bad(orlop_trainer_read_parameter(t, "x", &result), "not being trained");
  assert_bad(orlop_trainer_write_parameter(t, "w", x), "but was given");
  assert_bad(orlop_trainer_read_flat(t, ORLOP_FLAT_GRADIENTS, flat, 1), "must have 2");
  assert_bad(orlop_trainer_write_flat(t, (orlop_flat)0, flat, 2), "not an orlop_flat");
  assert_ok(orlop_trainer_read_flat(t, ORLOP_FLAT_STATISTICS, NULL, 0));
  assert_string_equal(orlop_trainer_label(t, 0), "y");
  assert_string_equal(orlop_trainer_prediction(t, 0), "y");
  assert_false(orlop_trainer_label(t, 1) || orlop_trainer_prediction(t, 1) ||
               orlop_trainer_note(t, 0) || orlop_trainer_parameter(t, 1) ||
               orlop_trainer_statistic(t, 0));
  assert_int_equal(state_of(t), before);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void checks_batches(void **state) {
  orlop_trainer *t = trainer_of(line_model(), options_for("mse", "sgd"));
  orlop_tensor *w = matrix(2, 1, NULL);
  orlop_batch *batch;
  assert_needs(orlop_batch_create(NULL));
  assert_ok(orlop_batch_create(&batch));
  assert_needs(orlop_batch_set_input(NULL, "x", w));
  assert_needs(orlop_batch_set_input(batch, NULL, w));
  assert_needs(orlop_batch_set_input(batch, "x", NULL));
  assert_needs(orlop_batch_set_labels(NULL, 0, w));
  assert_needs(orlop_batch_set_labels(batch, 0, NULL));
  assert_bad(orlop_batch_set_labels(batch, SIZE_MAX, w), "index");
  assert_false(orlop_batch_input(NULL, "x") || orlop_batch_input(batch, NULL) ||
               orlop_batch_labels(NULL, 0) || orlop_batch_labels(batch, 0));

  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "the labels for 'y' are missing");
  assert_ok(orlop_batch_set_labels(batch, 0, w));
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "'x'");
  fill_batch(batch, matrix(2, 3, NULL), NULL);
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "but the model expects");
  fill_batch(batch, matrix(3, 2, NULL), NULL);
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "the targets are float32[2,1]");
  fill_batch(batch, matrix(2, 2, NULL), matrix(2, 1, FLOATS(0, NAN)));
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "the targets must be finite");
  fill_batch(batch, matrix(2, 2, NULL), matrix(2, 1, NULL));
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  assert_ok(orlop_batch_set_labels(batch, 1, w));
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "2 tensors of labels");
  assert_ok(orlop_batch_set_input(batch, "w", w));
  assert_bad(orlop_trainer_step(t, batch, NULL, NULL), "cannot be fed");
  assert_int_equal(orlop_trainer_step_count(t), 1);
  orlop_tensor_release(w);
  orlop_batch_release(batch);
  orlop_batch_release(NULL);
  orlop_trainer_release(t);
}

/* All that an attempt makes, so that it can return at the first failure. */
typedef struct {
  orlop_model *model;
  const orlop_batch *data;
  bool is_external;

  orlop_session_options *threads;
  orlop_trainer_options *options;
  orlop_batch *batch;
  orlop_trainer *trainer;
  orlop_tensor *results[5];
  orlop_model *exported;
  char *report;
  orlop_status *callback_status;
} attempt;

static orlop_status *prepare(attempt *a) {
  OL_TRY(orlop_session_options_create(&a->threads));
  OL_TRY(orlop_session_options_set_threads(a->threads, 1));
  OL_TRY(orlop_trainer_options_create(&a->options));
  OL_TRY(orlop_trainer_options_add_loss(a->options, "mse", "y", NULL));
  if (a->is_external) OL_TRY(orlop_trainer_options_add_loss(a->options, "external", "y", NULL));
  OL_TRY(orlop_trainer_options_set_recompute(a->options, a->is_external));
  OL_TRY(orlop_trainer_options_set_hyperparameter(a->options, "accumulation", 2));
  OL_TRY(orlop_trainer_options_set_group(a->options, "head", "lr", 0.5));
  OL_TRY(orlop_trainer_options_add_frozen(a->options, "bias*"));
  OL_TRY(orlop_trainer_create(a->model, a->options, a->threads, &a->trainer));
  OL_TRY(orlop_batch_create(&a->batch));
  OL_TRY(orlop_batch_set_input(a->batch, "x", orlop_batch_input(a->data, "x")));
  return orlop_batch_set_labels(a->batch, 0, orlop_batch_labels(a->data, 0));
}

static orlop_answer give_data(void *user, const uint64_t *samples, size_t count,
                              orlop_batch *batch) {
  attempt *a = user;
  orlop_status *status = orlop_batch_set_input(batch, "x", orlop_batch_input(a->data, "x"));
  if (!status) status = orlop_batch_set_labels(batch, 0, orlop_batch_labels(a->data, 0));
  a->callback_status = status;
  return status ? ORLOP_STOP : ORLOP_CONTINUE;
}

static orlop_answer go_on(void *user, const orlop_progress *progress, const orlop_batch *batch,
                          orlop_tensor *const *predictions) {
  return ORLOP_CONTINUE;
}

static orlop_status *train_in_a_loop(attempt *a) {
  orlop_fit fit = {sizeof fit,
                   .epochs = 1,
                   .training_samples = 12,
                   .evaluation_samples = 4,
                   .batch_size = 4,
                   .next_training_batch = give_data,
                   .next_training_batch_user = a,
                   .next_evaluation_batch = give_data,
                   .next_evaluation_batch_user = a,
                   .after_forward = go_on};
  OL_TRY(orlop_trainer_fit(a->trainer, &fit));
  OL_TRY(a->callback_status);
  OL_TRY(orlop_trainer_run(a->trainer, a->batch, (const char *[]){"active0"}, a->results, 1));
  return orlop_trainer_export(a->trainer, NAMES("active0"), &a->exported);
}

static orlop_status *train_in_halves(attempt *a) {
  orlop_trainer *t = a->trainer;
  OL_TRY(orlop_trainer_plan_memory(t, a->batch, &(orlop_memory_plan){sizeof(orlop_memory_plan)}));
  OL_TRY(orlop_trainer_forward(t, a->batch, NULL, a->results));
  OL_TRY(orlop_trainer_backward(t, a->results, 1));
  OL_TRY(orlop_trainer_update(t));
  OL_TRY(orlop_trainer_read_gradient(t, "head", &a->results[2]));
  OL_TRY(orlop_trainer_read_parameter(t, "mean0", &a->results[3]));

  OL_TRY(orlop_tensor_create(ORLOP_FLOAT32, DIMS(4, 1), FLOATS(NAN, 0, 0, 0), &a->results[4]));
  OL_TRY(orlop_trainer_forward(t, a->batch, NULL, NULL));
  orlop_status *status = orlop_trainer_backward(t, &a->results[4], 1);
  if (orlop_status_code(status) != ORLOP_NOT_FINITE) return status;
  orlop_status_free(status);
  return orlop_trainer_export(t, NULL, 0, &a->exported);
}

static orlop_status *try_training(void *context) {
  attempt a = *(const attempt *)context;
  orlop_status *status = prepare(&a);
  if (!status) status = a.is_external ? train_in_halves(&a) : train_in_a_loop(&a);
  if (!status) status = orlop_model_check_training(a.model, a.options, &a.report);
  orlop_free(a.report);
  orlop_model_release(a.exported);
  for (size_t i = 0; i < OL_COUNT(a.results); i++) orlop_tensor_release(a.results[i]);
  orlop_trainer_release(a.trainer);
  orlop_batch_release(a.batch);
  orlop_trainer_options_release(a.options);
  orlop_session_options_release(a.threads);
  return status;
}

static void survives_each_failed_allocation(void **state) {
  orlop_batch *data = random_batch(4, 2);
  for (int is_external = 0; is_external < 2; is_external++) {
    attempt a = {deep_model(1 + is_external, 2), data, is_external};
    fail_each_allocation(try_training, &a);
    orlop_model_release(a.model);
  }
  orlop_batch_release(data);
}

static void a_step_without_memory_changes_nothing(void **state) {
  orlop_batch *batch = random_batch(4, 2);
  orlop_trainer *twin = trainer_of(deep_model(1, 2), options_for("mse", "adam"));
  assert_ok(orlop_trainer_accumulate(twin, batch, NULL, NULL));
  assert_ok(orlop_trainer_step(twin, batch, NULL, NULL));
  bool has_failed = true;
  for (long successes = 0; has_failed; successes++) {
    orlop_trainer *t = trainer_of(deep_model(1, 2), options_for("mse", "adam"));
    assert_ok(orlop_trainer_accumulate(t, batch, NULL, NULL));
    ol_fail_allocation_after(successes);
    orlop_status *status = orlop_trainer_step(t, batch, NULL, NULL);
    has_failed = ol_fail_allocation_after(-1);
    if (status) {
      assert_error(status, ORLOP_OUT_OF_MEMORY, "");
      assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
    }
    assert_int_equal(state_of(t), state_of(twin));
    orlop_trainer_release(t);
  }
  orlop_trainer_release(twin);
  orlop_batch_release(batch);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(checks_options),
      cmocka_unit_test(checks_options_against_the_model),
      cmocka_unit_test(takes_no_trainer),
      cmocka_unit_test(checks_the_trainers_arguments),
      cmocka_unit_test(checks_batches),
      cmocka_unit_test(survives_each_failed_allocation),
      cmocka_unit_test(a_step_without_memory_changes_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
