/* What a step allocates: its plan, recomputation and frozen layers. */
#include <malloc.h>

#include "training.h"

/* Small enough for every block to come from malloc. */
#define DEPTH 16
#define WIDTH 16
#define ROWS 256
#define ACTIVATION (sizeof(float) * ROWS * WIDTH)

#if defined(__SANITIZE_ADDRESS__)
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static size_t heap_in_use(void) {
#if defined(__SANITIZE_ADDRESS__)
  return __sanitizer_get_current_allocated_bytes();
#else
  struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
#endif
}

static orlop_memory_plan plan_of(orlop_trainer *t, const orlop_batch *batch) {
  orlop_memory_plan plan = {sizeof plan};
  assert_ok(orlop_trainer_plan_memory(t, batch, &plan));
  assert_false(plan.is_partial);
  return plan;
}

static void recomputation_saves_memory_and_keeps_the_bits(void **state) {
  orlop_batch *batch = random_batch(ROWS, WIDTH);
  uint64_t states[2], gradients[2];
  size_t bytes[2];
  for (int recomputes = 0; recomputes < 2; recomputes++) {
    orlop_trainer_options *options = options_for("mse", "adam");
    assert_ok(orlop_trainer_options_set_recompute(options, recomputes));
    orlop_trainer *t = trainer_of(deep_model(DEPTH, WIDTH), options);
    bytes[recomputes] = plan_of(t, batch).activations;
    for (int i = 0; i < 2; i++) assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
    states[recomputes] = state_of(t);
    gradients[recomputes] = bits_of(t, ORLOP_FLAT_GRADIENTS);
    orlop_trainer_release(t);
  }
  assert_int_equal(states[0], states[1]);
  assert_int_equal(gradients[0], gradients[1]);
  assert_in_range(bytes[1], 1, bytes[0] / 2);
  orlop_batch_release(batch);
}

static void a_step_allocates_what_was_planned(void **state) {
  orlop_trainer_options *options = options_for("mse", "adam");
  set_number(options, "accumulation", 2);
  orlop_trainer *t = trainer_of(deep_model(DEPTH, WIDTH), options);
  orlop_batch *batch = random_batch(ROWS, WIDTH);
  uint64_t untouched = state_of(t);
  orlop_memory_plan plan = plan_of(t, batch);
  assert_int_equal(state_of(t), untouched);
  size_t weights = orlop_trainer_flat_count(t, ORLOP_FLAT_PARAMETERS) * sizeof(float);
  size_t statistics = orlop_trainer_flat_count(t, ORLOP_FLAT_STATISTICS) * sizeof(float);
  assert_int_equal(plan.weights, weights + 2 * statistics);
  assert_int_equal(plan.gradients, 2 * weights);
  assert_int_equal(plan.optimizer, 2 * weights);

  size_t before = heap_in_use();
  for (int i = 0; i < 4; i++) assert_ok(orlop_trainer_step(t, batch, NULL, NULL));
  size_t planned = plan.activations + plan.optimizer + plan.gradients / 2;
  assert_in_range(heap_in_use() - before, planned - planned / 20, planned + planned / 20);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void the_plan_covers_an_external_backward_pass(void **state) {
  orlop_trainer *t = trainer_of(deep_model(DEPTH, WIDTH), options_for("external", "sgd"));
  orlop_batch *batch = batch_of(random_rows(1, NULL, ROWS, WIDTH), NULL);
  orlop_tensor *dy = random_rows(2, NULL, ROWS, 1);
  size_t planned = plan_of(t, batch).activations;
  size_t before = heap_in_use();
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_ok(orlop_trainer_backward(t, &dy, 1));
  assert_ok(orlop_trainer_reset_gradients(t));

  /* Now it holds both the saved activations and the room that either half works in. */
  assert_ok(orlop_trainer_forward(t, batch, NULL, NULL));
  assert_in_range(heap_in_use() - before, planned - planned / 20, planned + planned / 10);
  orlop_tensor_release(dy);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

static void frozen_layers_keep_nothing(void **state) {
  orlop_batch *batch = random_batch(ROWS, WIDTH);
  size_t bytes[2];
  for (int i = 0; i < 2; i++) {
    orlop_trainer_options *options = options_for("mse", "sgd");
    assert_ok(orlop_trainer_options_add_trainable(options, "head"));
    orlop_trainer *t = trainer_of(deep_model(i ? DEPTH : 2, WIDTH), options);
    bytes[i] = plan_of(t, batch).activations;
    orlop_trainer_release(t);
  }
  assert_in_range(bytes[1], ACTIVATION, bytes[0] + ACTIVATION / 2);
  orlop_batch_release(batch);
}

static void a_plan_stops_where_the_data_decides(void **state) {
  orlop_builder *b = begin_model(ORLOP_FLOAT32, 2);
  add_initializer(b, "w", matrix(2, 1, FLOATS(1, 2)));
  add_initializer(b, "zero", tensor_of(ORLOP_FLOAT32, NULL, 0, NULL));
  add_initializer(b, "flat", tensor_of(ORLOP_INT64, DIMS(1), (int64_t[]){-1}));
  NODE(b, "MatMul", "product", "x", "w");
  NODE(b, "Reshape", "vector", "product", "flat");
  NODE(b, "Greater", "is_positive", "vector", "zero");
  NODE(b, "Compress", "y", "vector", "is_positive");
  orlop_trainer *t = trainer_of(finish_model(b), options_for("model", "sgd"));
  orlop_batch *batch = batch_of(random_rows(1, NULL, 8, 2), NULL);
  struct {
    orlop_memory_plan plan;
    size_t later_field;
  } newer = {{sizeof newer}, 12345};
  assert_ok(orlop_trainer_plan_memory(t, batch, &newer.plan));
  assert_true(newer.plan.is_partial && newer.plan.weights && newer.later_field == 0);
  assert_int_equal(newer.plan.size, sizeof newer);
  orlop_batch_release(batch);
  orlop_trainer_release(t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(recomputation_saves_memory_and_keeps_the_bits),
      cmocka_unit_test(a_step_allocates_what_was_planned),
      cmocka_unit_test(the_plan_covers_an_external_backward_pass),
      cmocka_unit_test(frozen_layers_keep_nothing),
      cmocka_unit_test(a_plan_stops_where_the_data_decides),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
