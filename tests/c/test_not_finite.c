/* What an infinity or a NaN in training is blamed on, and that it changes nothing. */
#include "training.h"

/* y = softmax(mask + x v) + op(x w), where v = (1, 1; 1, 1), w = (1, 2) and the mask has -inf. */
static orlop_model *masked_model(const char *op) {
  orlop_builder *b = begin_model(ORLOP_FLOAT32, 2);
  add_initializer(b, "v", matrix(2, 2, FLOATS(1, 1, 1, 1)));
  add_initializer(b, "mask", matrix(1, 2, FLOATS(0, -INFINITY)));
  add_initializer(b, "w", matrix(2, 1, FLOATS(1, 2)));
  NODE(b, "MatMul", "scores", "x", "v");
  NODE(b, "Add", "masked", "mask", "scores");
  NODE(b, "Softmax", "attention", "masked");
  NODE(b, "MatMul", "product", "x", "w");
  NODE(b, op, "suspect", "product");
  NODE(b, "Add", "y", "attention", "suspect");
  return finish_model(b);
}

static const struct {
  const char *op;
  float x[2], label, w0, v0;
  const char *symptom, *origin;
} rows[] = {
    {"Tanh", {NAN, 1}, 0, 1, 1, "the loss of step 1 is NaN", "a NaN in 'x', read by the MatMul"},
    {"Tanh", {INFINITY, 1}, 0, 1, 1, "the loss of step 1 is NaN", "an infinity in 'x'"},
    {"Tanh", {1, 1}, 0, NAN, 1, "is NaN", "a NaN in 'w', read by the MatMul node 'product'"},
    {"Log", {-1, 0}, 0, 1, 1, "is NaN", "a NaN from the Log node 'suspect'; check"},
    {"Exp", {100, 0}, 0, 1, 1, "is infinite", "an infinity from the Exp node 'suspect'; check"},
    {"Tanh", {10, 0}, 0, 1, 3e38f, "is NaN", "an infinity from the MatMul node 'scores'; check"},
    {"Tanh", {1, 1}, 1e30f, 1, 1, "is infinite", "an infinity from the loss; check"},
    {"Sqrt",
     {2, -1},
     5,
     1,
     1,
     "the gradient of 'w' in step 1 is not finite",
     "from the Sqrt node 'suspect' in the backward pass"},
};

static void blames_where_it_began(void **state) {
  for (size_t i = 0; i < 2 * OL_COUNT(rows); i++) {
    size_t r = i / 2;
    orlop_trainer_options *options = options_for("mse", "adam");
    assert_ok(orlop_trainer_options_set_recompute(options, (int)(i % 2)));
    orlop_trainer *t = trainer_of(masked_model(rows[r].op), options);
    orlop_batch *batch = batch_of(matrix(1, 2, FLOATS(1, 1)), matrix(1, 2, NULL));
    assert_ok(orlop_trainer_accumulate(t, batch, NULL, NULL));
    const float weights[] = {rows[r].v0, 1, 1, 1, rows[r].w0, 2};
    assert_ok(orlop_trainer_write_flat(t, ORLOP_FLAT_PARAMETERS, weights, 6));
    uint64_t before = state_of(t) ^ bits_of(t, ORLOP_FLAT_GRADIENTS);

    fill_batch(batch, matrix(1, 2, rows[r].x), matrix(1, 2, FLOATS(rows[r].label, 0)));
    float loss = 1;
    orlop_tensor *y;
    assert_error(orlop_trainer_step(t, batch, &loss, &y), ORLOP_NOT_FINITE, rows[r].origin);
    assert_true(loss == 0 && y == NULL);
    assert_error(orlop_trainer_accumulate(t, batch, NULL, NULL), ORLOP_NOT_FINITE, rows[r].symptom);
    assert_int_equal(state_of(t) ^ bits_of(t, ORLOP_FLAT_GRADIENTS), before);
    orlop_batch_release(batch);
    orlop_trainer_release(t);
  }
}

/* Not the optimizer's state or Dropout's numbers either, which only later steps show. */
static void a_failed_step_leaves_no_trace(void **state) {
  orlop_trainer *t = trainer_of(deep_model(2, 2), options_for("mse", "adam"));
  orlop_trainer *twin = trainer_of(deep_model(2, 2), options_for("mse", "adam"));
  orlop_batch *good = random_batch(8, 2);
  orlop_batch *nan = batch_of(matrix(2, 2, FLOATS(1, 2, NAN, 3)), matrix(2, 1, NULL));
  orlop_batch *huge = batch_of(matrix(2, 2, FLOATS(1e25f, 0, -1e25f, 0)), matrix(2, 1, NULL));
  for (int i = 0; i < 2; i++) {
    assert_error(orlop_trainer_step(t, nan, NULL, NULL), ORLOP_NOT_FINITE, "in 'x'");
    assert_error(orlop_trainer_step(t, huge, NULL, NULL), ORLOP_NOT_FINITE,
                 "BatchNormalization node 'normal0'");

    /* The batch is sound, but what it is added to is not. */
    orlop_tensor *infinite = matrix(2, 1, FLOATS(INFINITY, 0));
    assert_ok(orlop_trainer_write_gradient(t, "head", infinite));
    orlop_tensor_release(infinite);
    assert_error(orlop_trainer_update(t), ORLOP_NOT_FINITE, "the gradient of 'head'");
    assert_error(orlop_trainer_step(t, good, NULL, NULL), ORLOP_NOT_FINITE, "written or summed");
    assert_ok(orlop_trainer_reset_gradients(t));

    assert_ok(orlop_trainer_step(t, good, NULL, NULL));
    assert_ok(orlop_trainer_step(twin, good, NULL, NULL));
    assert_int_equal(state_of(t), state_of(twin));
  }
  orlop_batch_release(huge);
  orlop_batch_release(nan);
  orlop_batch_release(good);
  orlop_trainer_release(twin);
  orlop_trainer_release(t);
}

static void blames_an_external_gradient(void **state) {
  orlop_trainer *t = trainer_of(deep_model(1, 2), options_for("external", "sgd"));
  orlop_batch *batch = batch_of(random_rows(1, NULL, 2, 2), NULL);
  orlop_tensor *dy = matrix(2, 1, FLOATS(1, NAN));
  uint64_t before = state_of(t);
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_error(orlop_trainer_backward(t, &dy, 1), ORLOP_NOT_FINITE,
               "a NaN in the gradient that was given for 'y'");
  assert_int_equal(state_of(t), before);
  assert_floats(gradient(t, "head"), 0, 0);
  orlop_tensor_release(dy);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blames_where_it_began),
      cmocka_unit_test(a_failed_step_leaves_no_trace),
      cmocka_unit_test(blames_an_external_gradient),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
