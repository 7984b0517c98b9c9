/* Training step by step. With line_batch, the line model has the loss 5 and the gradient (1, 3). */
#include "training.h"

static orlop_batch *line_batch(void) {
  return batch_of(matrix(2, 2, FLOATS(1, 0, 0, 1)), matrix(2, 1, FLOATS(0, -1)));
}

static void write_gradient(orlop_trainer *t, float first, float second) {
  assert_ok(orlop_trainer_write_flat(t, ORLOP_FLAT_GRADIENTS, FLOATS(first, second), 2));
}

static void steps_and_evaluates(void **state) {
  orlop_trainer *t = trainer_of(line_model(), options_for("mse", "sgd"));
  orlop_batch *batch = line_batch();
  float loss;
  orlop_tensor *y;
  assert_ok(orlop_trainer_step(t, batch, &loss, &y));
  assert_true(loss == 5);
  assert_floats(y, 1, 2);
  assert_ok(orlop_trainer_evaluate(t, batch, &loss, &y));
  assert_true(loss == (0.875f * 0.875f + 2.625f * 2.625f) / 2);
  assert_floats(y, 0.875f, 1.625f);
  assert_ok(orlop_trainer_run(t, batch, (const char *[]){"w"}, &y, 1));
  assert_floats(gradient(t, "w"), 1, 3);
  assert_int_equal(orlop_trainer_step_count(t), 1);

  assert_ok(orlop_trainer_set_rate(t, 1));
  assert_true(orlop_trainer_rate(t) == 1);
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  assert_floats(gradient(t, "w"), 0.875f, 2.625f);
  assert_floats(parameter(t, "w"), 0, -1);
  assert_floats(y, 0.875f, 1.625f); /* it was a copy */
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void holds_gradients_until_they_are_reset(void **state) {
  orlop_trainer *t = trainer_of(line_model(), options_for("mse", "sgd"));
  orlop_batch *batch = line_batch();
  assert_floats(gradient(t, "w"), 0, 0);
  assert_error(orlop_trainer_update(t), ORLOP_INVALID_ARGUMENT, "no gradients");
  for (int i = 0; i < 3; i++) assert_ok(orlop_trainer_accumulate(t, batch, NULL, NULL));
  assert_floats(parameter(t, "w"), 1, 2);
  assert_ok(orlop_trainer_update(t));
  assert_floats(parameter(t, "w"), 0.625f, 0.875f);
  assert_floats(gradient(t, "w"), 3, 9);

  assert_ok(orlop_trainer_reset_gradients(t));
  float flat[2] = {1, 1};
  assert_ok(orlop_trainer_read_flat(t, ORLOP_FLAT_GRADIENTS, flat, 2));
  assert_true(flat[0] == 0 && flat[1] == 0);
  assert_ok(orlop_trainer_write_flat(t, ORLOP_FLAT_PARAMETERS, FLOATS(1, 2), 2));
  write_gradient(t, 10, 20);
  assert_ok(orlop_trainer_accumulate(t, batch, NULL, NULL));
  assert_floats(gradient(t, "w"), 11, 23);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void writing_one_gradient_leaves_the_others_zero(void **state) {
  orlop_trainer *t = trainer_of(deep_model(1, 2), options_for("mse", "sgd"));
  orlop_batch *batch = random_batch(4, 2);
  assert_ok(orlop_trainer_accumulate(t, batch, NULL, NULL));
  assert_ok(orlop_trainer_reset_gradients(t));
  orlop_tensor *doubles = tensor_of(ORLOP_FLOAT64, DIMS(2, 1), (double[]){3, 4});
  assert_ok(orlop_trainer_write_gradient(t, "head", doubles));
  float flat[10];
  assert_ok(orlop_trainer_read_flat(t, ORLOP_FLAT_GRADIENTS, flat, 10));
  assert_memory_equal(flat, FLOATS(0, 0, 0, 0, 0, 0, 0, 0, 3, 4), sizeof flat);
  orlop_tensor_release(doubles);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void averages_and_clips_across_a_failure(void **state) {
  orlop_trainer_options *options = options_for("mse", "sgd");
  set_number(options, "accumulation", 2);
  set_number(options, "clip_norm", 2.5);
  orlop_trainer *t = trainer_of(line_model(), options);
  orlop_batch *batch = line_batch();
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  assert_int_equal(orlop_trainer_step_count(t), 0);
  fill_batch(batch, matrix(1, 2, FLOATS(NAN, 0)), matrix(1, 1, NULL));
  assert_error(orlop_trainer_step(t, batch, NULL, NULL), ORLOP_NOT_FINITE, "step 1");
  assert_floats(gradient(t, "w"), 1, 3);

  fill_batch(batch, matrix(1, 2, FLOATS(1, 1)), matrix(1, 1, FLOATS(0.5f)));
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  assert_floats(gradient(t, "w"), 6, 8); /* whose mean has the norm 5 */
  assert_floats(parameter(t, "w"), 1 - 1.5f / 8, 2 - 2.0f / 8);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

/* The gradient of `weight` times the mean squared error. */
static void backward_like_mse(orlop_trainer *t, orlop_tensor *y, const orlop_tensor *labels,
                              float weight) {
  float *elements = orlop_tensor_mutable_data(y);
  const float *targets = orlop_tensor_data(labels);
  size_t count = orlop_tensor_count(y);
  for (size_t i = 0; i < count; i++)
    elements[i] = weight * 2 * (elements[i] - targets[i]) / (float)count;
  assert_ok(orlop_trainer_backward(t, &y, 1));
}

static void assert_gradients_near(const orlop_trainer *a, const orlop_trainer *b) {
  for (size_t i = 0; i < orlop_trainer_parameter_count(a); i++) {
    const char *name = orlop_value_name(orlop_trainer_parameter(a, i));
    orlop_tensor *expected = gradient(a, name);
    check_floats(gradient(b, name), orlop_tensor_data(expected), orlop_tensor_count(expected),
                 __FILE__, __LINE__);
    orlop_tensor_release(expected);
  }
}

static void external_terms_match_the_built_in_loss(void **state) {
  orlop_batch *labelled = random_batch(8, 4);
  orlop_batch *bare = batch_of(random_rows(1, NULL, 8, 4), NULL);
  for (int variant = 0; variant < 4; variant++) {
    bool is_mixed = variant & 1;
    orlop_trainer_options *options = options_for("external", "sgd");
    assert_ok(orlop_trainer_options_set_recompute(options, variant & 2));
    if (is_mixed) {
      orlop_loss *term;
      assert_ok(orlop_trainer_options_add_loss(options, "mse", "y", &term));
      assert_ok(orlop_loss_set(term, "weight", 0.25));
    }
    orlop_trainer *t = trainer_of(deep_model(3, 4), options);
    orlop_trainer *built_in = trainer_of(deep_model(3, 4), options_for("mse", "sgd"));
    for (int round = 0; round < 2; round++) {
      float expected, loss;
      orlop_tensor *y[2] = {NULL, NULL};
      assert_ok(orlop_trainer_accumulate(built_in, labelled, &expected, NULL));
      uint64_t before = state_of(t);
      assert_ok(orlop_trainer_forward(t, is_mixed ? labelled : bare, &loss, y));
      assert_true(loss == (is_mixed ? expected / 4 : 0));
      assert_ok(orlop_trainer_evaluate(t, is_mixed ? labelled : bare, NULL, NULL));
      assert_int_equal(state_of(t), before);
      backward_like_mse(t, y[0], orlop_batch_labels(labelled, 0), is_mixed ? 0.75f : 1);
      assert_gradients_near(built_in, t);
      assert_int_equal(state_of(t), state_of(built_in));
      orlop_tensor_release(y[0]);
      orlop_tensor_release(y[1]);
    }
    orlop_trainer_release(built_in);
    orlop_trainer_release(t);
  }
  orlop_batch_release(bare);
  orlop_batch_release(labelled);
}

static void pairs_forward_and_backward(void **state) {
  orlop_trainer *t = trainer_of(line_model(), options_for("external", "sgd"));
  orlop_batch *batch = batch_of(matrix(2, 2, FLOATS(1, 0, 0, 1)), NULL);
  orlop_tensor *dy = matrix(2, 1, FLOATS(5, 7));
  orlop_tensor *wrong = matrix(1, 2, NULL);
  const orlop_code bad = ORLOP_INVALID_ARGUMENT;
  assert_error(orlop_trainer_step(t, batch, NULL, NULL), bad, "external term");
  assert_error(orlop_trainer_backward(t, &dy, 1), bad, "no forward pass");
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_error(orlop_trainer_backward(t, NULL, 0), bad, "need 1");
  assert_error(orlop_trainer_backward(t, &wrong, 1), bad, "the gradient for 'y'");
  assert_ok(orlop_trainer_backward(t, &dy, 1));
  assert_error(orlop_trainer_backward(t, &dy, 1), bad, "no forward pass");
  assert_floats(gradient(t, "w"), 5, 7);

  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_ok(orlop_trainer_reset_gradients(t));
  assert_ok(orlop_trainer_backward(t, &dy, 1));
  assert_floats(gradient(t, "w"), 5, 7);

  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_ok(orlop_trainer_update(t));
  assert_error(orlop_trainer_backward(t, &dy, 1), bad, "no forward pass");
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  write_gradient(t, 1, 1);
  assert_error(orlop_trainer_backward(t, &dy, 1), bad, "no forward pass");

  /* A waiting pass outlives its batch, and is freed with the trainer. */
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  orlop_batch_release(batch);
  orlop_trainer_release(t);
  orlop_tensor_release(wrong);
  orlop_tensor_release(dy);
}

static void each_mode_flag_acts_alone(void **state) {
  const unsigned updating = ORLOP_MODE_BATCH_STATISTICS | ORLOP_MODE_UPDATE_STATISTICS;
  orlop_batch *batch = random_batch(16, 4);
  for (unsigned mode = 0; mode <= ORLOP_MODE_TRAINING; mode++) {
    orlop_trainer *t = trainer_of(deep_model(1, 4), options_for("mse", "sgd"));
    assert_int_equal(orlop_trainer_mode(t), ORLOP_MODE_TRAINING);
    assert_ok(orlop_trainer_set_mode(t, mode));
    assert_int_equal(orlop_trainer_mode(t), mode);
    uint64_t before = state_of(t);
    float evaluated, first, second;
    assert_ok(orlop_trainer_evaluate(t, batch, &evaluated, NULL));
    assert_ok(orlop_trainer_accumulate(t, batch, &first, NULL));
    assert_ok(orlop_trainer_accumulate(t, batch, &second, NULL));
    assert_int_equal(first != second, (mode & ORLOP_MODE_DROPOUT) != 0);
    assert_int_equal(fabsf(first - evaluated) > 1e-6f, (mode & ~ORLOP_MODE_UPDATE_STATISTICS) != 0);
    assert_int_equal(state_of(t) != before, (mode & updating) == updating);
    orlop_trainer_release(t);
  }
  orlop_batch_release(batch);
}

static void exports_chosen_outputs(void **state) {
  orlop_trainer *t = trainer_of(deep_model(2, 4), options_for("mse", "sgd"));
  orlop_batch *batch = random_batch(8, 4);
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  const char *const names[] = {"dropped0"};
  orlop_model *model;
  orlop_tensor *expected, *actual;
  assert_ok(orlop_trainer_export(t, names, 1, &model));
  assert_ok(orlop_trainer_run(t, batch, names, &expected, 1));
  assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  assert_int_equal(orlop_model_output_count(model), 1);
  assert_int_equal(orlop_model_node_count(model), 4);
  assert_int_equal(orlop_model_initializer_count(model), 5);
  assert_string_equal(orlop_value_dim_name(orlop_model_input(model, 0), 0), "n");

  orlop_session *session;
  orlop_tensor *x = orlop_batch_input(batch, "x");
  assert_ok(orlop_session_create(model, NULL, &session));
  assert_ok(orlop_session_run(session, (const char *[]){"x"}, &x, 1, names, &actual, 1));
  check_floats(actual, orlop_tensor_data(expected), 32, __FILE__, __LINE__);
  orlop_session_release(session);
  orlop_model_release(model);

  assert_error(orlop_trainer_export(t, NAMES("y", "y"), &model), ORLOP_INVALID_ARGUMENT, "twice");
  assert_error(orlop_trainer_export(t, NAMES("z"), &model), ORLOP_INVALID_ARGUMENT, "'z'");
  assert_null(model);
  orlop_tensor_release(expected);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void trains_weights_of_other_types(void **state) {
  const struct {
    orlop_dtype dtype;
    const void *x, *w, *trained;
  } rows[] = {
      {ORLOP_FLOAT64, (double[]){1, 0, 0, 1}, (double[]){1, 2}, (double[]){0.875, 1.625}},
      {ORLOP_FLOAT16, (uint16_t[]){0x3c00, 0, 0, 0x3c00}, (uint16_t[]){0x3c00, 0x4000},
       (uint16_t[]){0x3b00, 0x3e80}},
  };
  for (size_t i = 0; i < OL_COUNT(rows); i++) {
    orlop_builder *b = begin_model(rows[i].dtype, 2);
    add_initializer(b, "w", tensor_of(rows[i].dtype, DIMS(2, 1), rows[i].w));
    NODE(b, "MatMul", "y", "x", "w");
    orlop_trainer *t = trainer_of(finish_model(b), options_for("mse", "sgd"));
    orlop_batch *batch =
        batch_of(tensor_of(rows[i].dtype, DIMS(2, 2), rows[i].x), matrix(2, 1, FLOATS(0, -1)));
    assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
    assert_floats(gradient(t, "w"), 1, 3);

    /* Too small for float16, but the trainer's own copy keeps it. */
    write_gradient(t, 0x1p-11f, 0);
    orlop_model *model;
    orlop_tensor *w;
    assert_ok(orlop_trainer_export(t, NULL, 0, &model));
    assert_ok(orlop_trainer_update(t));
    assert_floats(parameter(t, "w"), 0.875f - 0x1p-14f, 1.625f);
    assert_ok(orlop_model_read_initializer(model, "w", &w));
    assert_int_equal(orlop_tensor_dtype(w), rows[i].dtype);
    assert_memory_equal(orlop_tensor_data(w), rows[i].trained, orlop_tensor_size(w));
    orlop_tensor_release(w);
    orlop_model_release(model);
    orlop_batch_release(batch);
    orlop_trainer_release(t);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(steps_and_evaluates),
      cmocka_unit_test(holds_gradients_until_they_are_reset),
      cmocka_unit_test(writing_one_gradient_leaves_the_others_zero),
      cmocka_unit_test(averages_and_clips_across_a_failure),
      cmocka_unit_test(external_terms_match_the_built_in_loss),
      cmocka_unit_test(pairs_forward_and_backward),
      cmocka_unit_test(each_mode_flag_acts_alone),
      cmocka_unit_test(exports_chosen_outputs),
      cmocka_unit_test(trains_weights_of_other_types),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
