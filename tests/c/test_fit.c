/* orlop_trainer_fit: the order of its data and of its callbacks, and going on after a stop. */
#include "training.h"

#define WIDTH 3

/* Each callback adds a letter to the trace: t and v for the batches that they give, f and g after
 * those, D for display, V after an evaluation and E after an epoch. */
typedef struct {
  char trace[512];
  orlop_progress progress[512]; /* at the letters' places */
  size_t calls;
  uint64_t seen[512]; /* the training samples */
  size_t seen_count;
  size_t stop_at;       /* the call that stops, from 1 */
  size_t stream_length; /* in batches; the stream rewinds when it has ended */
  size_t streamed;
  orlop_trainer *trainer;
} journal;

static orlop_answer note(journal *j, char letter, const orlop_progress *progress) {
  assert_true(j->calls + 1 < sizeof j->trace);
  if (progress) j->progress[j->calls] = *progress;
  j->trace[j->calls++] = letter;
  return j->calls == j->stop_at ? ORLOP_STOP : ORLOP_CONTINUE;
}

static void fill(orlop_batch *batch, const uint64_t *samples, size_t count) {
  assert_null(orlop_batch_input(batch, "x"));
  fill_batch(batch, random_rows(1, samples, count, WIDTH), random_rows(2, samples, count, 1));
}

static orlop_answer give_training(void *user, const uint64_t *samples, size_t count,
                                  orlop_batch *batch) {
  journal *j = user;
  if (note(j, 't', NULL)) return ORLOP_STOP;
  if (j->stream_length) {
    j->streamed = (j->streamed + 1) % (j->stream_length + 1);
    if (!j->streamed) return ORLOP_END_OF_DATA;
    count--; /* a stream need not give what it is asked for */
  }
  for (size_t i = 0; i < count; i++) j->seen[j->seen_count++] = samples[i];
  fill(batch, samples, count);
  return ORLOP_CONTINUE;
}

static orlop_answer give_evaluation(void *user, const uint64_t *samples, size_t count,
                                    orlop_batch *batch) {
  if (samples[0] >= 6) return ORLOP_END_OF_DATA;
  fill(batch, samples, count);
  return note(user, 'v', NULL);
}

static orlop_answer after_forward(void *user, const orlop_progress *progress,
                                  const orlop_batch *batch, orlop_tensor *const *predictions) {
  const float *y = orlop_tensor_data(predictions[0]);
  const float *labels = orlop_tensor_data(orlop_batch_labels(batch, 0));
  assert_int_equal(orlop_tensor_count(predictions[0]), progress->samples);
  double sum = 0;
  for (size_t i = 0; i < progress->samples; i++) sum += pow(y[i] - labels[i], 2);
  assert_true(fabs(sum / (double)progress->samples - progress->loss) < 1e-5);
  return note(user, progress->is_evaluation ? 'g' : 'f', progress);
}

static orlop_answer display(void *user, const orlop_progress *progress) {
  return note(user, 'D', progress);
}

static orlop_answer after_evaluation(void *user, const orlop_progress *progress) {
  assert_true(progress->is_evaluation);
  return note(user, 'V', progress);
}

static orlop_answer after_epoch(void *user, const orlop_progress *progress) {
  return note(user, 'E', progress);
}

static orlop_fit with_callbacks(orlop_fit fit, journal *j) {
  fit.size = sizeof fit;
  fit.next_training_batch = give_training;
  fit.next_evaluation_batch = give_evaluation;
  fit.after_forward = after_forward;
  fit.display = display;
  fit.after_evaluation = after_evaluation;
  fit.after_epoch = after_epoch;
  fit.next_training_batch_user = fit.next_evaluation_batch_user = fit.after_forward_user = j;
  fit.display_user = fit.after_evaluation_user = fit.after_epoch_user = j;
  return fit;
}

static orlop_trainer *make_trainer(uint64_t seed, int accumulation, const char *schedule) {
  orlop_trainer_options *options = options_for("mse", "adam");
  assert_ok(orlop_trainer_options_set_seed(options, seed));
  assert_ok(orlop_trainer_options_set_schedule(options, schedule));
  set_number(options, "accumulation", accumulation);
  return trainer_of(deep_model(1, WIDTH), options);
}

/* Only the letters of the trace that are among `letters`. */
static const char *only(const journal *j, const char *letters) {
  static char kept[sizeof j->trace];
  char *end = kept;
  for (size_t i = 0; i < j->calls; i++) {
    if (strchr(letters, j->trace[i])) *end++ = j->trace[i];
  }
  *end = 0;
  return kept;
}

static const orlop_progress *nth(const journal *j, char letter, size_t n) {
  for (size_t i = 0; i < j->calls; i++) {
    if (j->trace[i] == letter && n-- == 0) return &j->progress[i];
  }
  return NULL;
}

static const struct {
  orlop_fit fit;
  int accumulation;
  size_t stream_length;
  const char *trace; /* of the letters f, D, V and E */
  uint64_t steps;
} loops[] = {
    {{.epochs = 2, .training_samples = 10, .shuffle = 1}, 1, 0, "fDfDfDVEfDfDfDVE", 6},
    {{.epochs = 2, .training_samples = 10, .drop_last = 1}, 1, 0, "fDfDVEfDfDVE", 4},
    {{.steps = 4, .epochs = 5, .training_samples = 10}, 1, 0, "fDfDfDVEfDV", 4},
    {{.steps = 3, .training_samples = 10}, 1, 0, "fDfDfDVE", 3},
    {{.steps = 3, .training_samples = 10, .evaluation_period = 2}, 1, 0, "fDfDVfDVE", 3},
    {{.epochs = 2, .training_samples = 10, .evaluation_period = 2, .display_period = 3},
     1,
     0,
     "ffVfDEfVffDVE",
     6},
    {{.steps = 9,
      .epochs = 3,
      .training_samples = 10,
      .shuffle = 1,
      .evaluation_period = 2,
      .display_period = 2},
     2,
     0,
     "fffEfDVffEffDVfVE",
     5},
    {{.epochs = 2}, 1, 2, "fDfDVEfDfDVE", 4},
    {{.steps = 5, .evaluation_period = 2}, 1, 2, "fDfDVEfDfDVEfDV", 5},
};

static orlop_fit begin_loop(size_t index, journal *j) {
  *j = (journal){.stream_length = loops[index].stream_length,
                 .trainer = make_trainer(7, loops[index].accumulation, "constant")};
  orlop_fit fit = with_callbacks(loops[index].fit, j);
  fit.batch_size = 4;
  fit.evaluation_samples = j->stream_length ? 0 : 5;
  fit.evaluation_batch_size = 3;
  return fit;
}

static void calls_back_in_order(void **state) {
  for (size_t i = 0; i < OL_COUNT(loops); i++) {
    journal j;
    orlop_fit fit = begin_loop(i, &j);
    assert_ok(orlop_trainer_fit(j.trainer, &fit));
    assert_string_equal(only(&j, "fDVE"), loops[i].trace);
    assert_non_null(strstr(j.trace, "vgvgV"));
    assert_int_equal(orlop_trainer_step_count(j.trainer), loops[i].steps);

    size_t calls = j.calls;
    assert_ok(orlop_trainer_fit(j.trainer, &fit));
    assert_int_equal(j.calls, calls);
    orlop_trainer_release(j.trainer);
  }
}

static void assert_same_reports(const journal *a, const journal *b, char letter) {
  size_t n = 0;
  for (; nth(a, letter, n); n++) {
    assert_non_null(nth(b, letter, n));
    assert_memory_equal(nth(a, letter, n), nth(b, letter, n),
                        offsetof(orlop_progress, is_evaluation));
  }
  assert_null(nth(b, letter, n));
}

static orlop_trainer *through_checkpoint(orlop_trainer *old, int accumulation) {
  void *bytes;
  size_t size;
  assert_ok(orlop_trainer_save_buffer(old, 0, &bytes, &size));
  orlop_trainer_release(old);
  orlop_trainer *t = make_trainer(7, accumulation, "constant");
  assert_ok(orlop_trainer_load_buffer(t, 0, bytes, size));
  orlop_free(bytes);
  return t;
}

static void goes_on_after_a_stop_at_any_call(void **state) {
  for (size_t i = 0; i < OL_COUNT(loops); i++) {
    journal whole;
    orlop_fit fit = begin_loop(i, &whole);
    assert_ok(orlop_trainer_fit(whole.trainer, &fit));
    for (size_t stop_at = 1; stop_at <= whole.calls; stop_at++) {
      journal j;
      fit = begin_loop(i, &j);
      j.stop_at = stop_at;
      assert_ok(orlop_trainer_fit(j.trainer, &fit));
      assert_int_equal(j.calls, stop_at);
      if (stop_at % 2 == i % 2) j.trainer = through_checkpoint(j.trainer, loops[i].accumulation);
      assert_ok(orlop_trainer_fit(j.trainer, &fit));
      assert_int_equal(state_of(j.trainer), state_of(whole.trainer));
      for (const char *letter = "fVE"; *letter; letter++) assert_same_reports(&whole, &j, *letter);
      orlop_trainer_release(j.trainer);
    }
    orlop_trainer_release(whole.trainer);
  }
}

static void needs_only_the_training_callback(void **state) {
  journal j;
  orlop_fit fit = begin_loop(0, &j);
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  uint64_t expected = state_of(j.trainer);
  orlop_trainer_release(j.trainer);

  fit = begin_loop(0, &j);
  size_t first = offsetof(orlop_fit, next_evaluation_batch);
  memset((char *)&fit + first, 0, sizeof fit - first);
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  assert_string_equal(j.trace, "tttttt");
  assert_int_equal(state_of(j.trainer), expected);

  /* And is no more than steps on those batches. */
  orlop_trainer *by_hand = make_trainer(7, 1, "constant");
  for (size_t done = 0, count; done < j.seen_count; done += count) {
    count = done % 10 == 8 ? 2 : 4;
    orlop_batch *batch;
    assert_ok(orlop_batch_create(&batch));
    fill(batch, j.seen + done, count);
    assert_ok(orlop_trainer_step(by_hand, batch, NULL, NULL));
    orlop_batch_release(batch);
  }
  assert_int_equal(state_of(by_hand), expected);
  orlop_trainer_release(by_hand);
  orlop_trainer_release(j.trainer);
}

static void assert_sums_up(const journal *j, char total, char part, size_t parts,
                           uint64_t samples) {
  double sum = 0;
  for (size_t i = 0; i < parts; i++)
    sum += nth(j, part, i)->loss * (double)nth(j, part, i)->samples;
  assert_int_equal(nth(j, total, 0)->samples, samples);
  assert_true(fabs(nth(j, total, 0)->loss - sum / (double)samples) < 1e-12);
}

static void reports_means_over_samples(void **state) {
  journal j;
  orlop_fit fit = begin_loop(0, &j);
  fit.display_period = 2;
  fit.evaluation_batch_size = 0;
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  assert_sums_up(&j, 'D', 'f', 2, 8);
  assert_sums_up(&j, 'E', 'f', 3, 10);
  assert_sums_up(&j, 'V', 'g', 2, 5);
  assert_int_equal(nth(&j, 'g', 0)->samples, 4);
  const orlop_progress *fifth = nth(&j, 'f', 4);
  assert_true(fifth->step == 5 && fifth->epoch == 1 && fifth->offset == 8 && fifth->rate == 0.125);
  assert_true(nth(&j, 'E', 1)->epoch == 2 && nth(&j, 'E', 1)->offset == 0);
  orlop_trainer_release(j.trainer);
}

static void starts_from_the_position(void **state) {
  journal j;
  orlop_fit fit = begin_loop(2, &j);
  fit.steps = 1;
  assert_ok(orlop_trainer_set_position(j.trainer, 3, 5));
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  assert_memory_equal(j.seen, ((uint64_t[]){5, 6, 7, 8}), 4 * sizeof(uint64_t));
  uint64_t epoch, offset;
  orlop_trainer_position(j.trainer, &epoch, &offset);
  assert_true(epoch == 3 && offset == 9);

  assert_ok(orlop_trainer_set_position(j.trainer, 3, UINT64_MAX));
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  orlop_trainer_position(j.trainer, &epoch, &offset);
  assert_true(epoch == 4 && offset == 0);
  orlop_trainer_release(j.trainer);
}

static orlop_answer copy_order(void *user, const uint64_t *samples, size_t count,
                               orlop_batch *batch) {
  memcpy(user, samples, count * sizeof *samples);
  return ORLOP_STOP;
}

static void read_order(orlop_trainer *t, uint64_t epoch, size_t count, uint64_t *order) {
  orlop_fit fit = {
      sizeof fit,   .training_samples = count,         .batch_size = SIZE_MAX,
      .shuffle = 1, .next_training_batch = copy_order, .next_training_batch_user = order};
  assert_ok(orlop_trainer_set_position(t, epoch, 0));
  assert_ok(orlop_trainer_fit(t, &fit));
}

static void shuffles_each_sample_in_once(void **state) {
  orlop_trainer *t = make_trainer(1, 1, "constant");
  orlop_trainer *other_seed = make_trainer(2, 1, "constant");
  uint64_t order[300], other[300];
  for (size_t count = 1; count <= OL_COUNT(order); count++) {
    read_order(t, 0, count, order);
    bool is_seen[OL_COUNT(order)] = {0};
    for (size_t i = 0; i < count; i++) {
      assert_true(order[i] < count && !is_seen[order[i]]);
      is_seen[order[i]] = true;
    }
  }
  read_order(t, 1, OL_COUNT(order), other);
  assert_memory_not_equal(order, other, sizeof order);
  read_order(other_seed, 0, OL_COUNT(order), other);
  assert_memory_not_equal(order, other, sizeof order);

  /* Batches are stretches of that order. */
  journal j = {0};
  orlop_fit fit =
      with_callbacks((orlop_fit){.epochs = 1, .training_samples = 300, .shuffle = 1}, &j);
  fit.batch_size = 70;
  assert_ok(orlop_trainer_set_position(t, 0, 0));
  assert_ok(orlop_trainer_fit(t, &fit));
  assert_int_equal(j.seen_count, 300);
  assert_memory_equal(j.seen, order, sizeof order);
  orlop_trainer_release(other_seed);
  orlop_trainer_release(t);
}

static void shuffles_few_samples_evenly(void **state) {
  const double expected = 100;
  orlop_trainer *t = make_trainer(1, 1, "constant");
  for (size_t count = 2, orders = 2; count <= 5; count++, orders *= count) {
    int times[120] = {0};
    for (uint64_t epoch = 0; epoch < orders * (uint64_t)expected; epoch++) {
      uint64_t order[5];
      read_order(t, epoch, count, order);
      size_t rank = 0;
      for (size_t i = 0; i < count; i++) {
        rank *= count - i;
        for (size_t later = i + 1; later < count; later++) rank += order[later] < order[i];
      }
      times[rank]++;
    }
    double chi_square = 0;
    for (size_t i = 0; i < orders; i++) chi_square += pow(times[i] - expected, 2) / expected;
    double freedom = (double)orders - 1;
    assert_true(chi_square < freedom + 5 * sqrt(2 * freedom));
  }
  orlop_trainer_release(t);
}

static void gives_the_schedule_its_total(void **state) {
  for (size_t i = 0; i < OL_COUNT(loops); i++) {
    journal j;
    orlop_fit fit = begin_loop(i, &j);
    orlop_trainer_release(j.trainer);
    orlop_trainer *t = make_trainer(7, loops[i].accumulation, "linear");
    if (j.stream_length && !fit.steps) {
      assert_error(orlop_trainer_fit(t, &fit), ORLOP_INVALID_ARGUMENT, "needs 'total_steps'");
    } else {
      assert_ok(orlop_trainer_fit(t, &fit));
      double second_rate = nth(&j, 'f', (size_t)loops[i].accumulation - 1)->rate;
      assert_true(fabs(second_rate - 0.125 * (1 - 1 / (double)loops[i].steps)) < 1e-15);
      assert_true(orlop_trainer_rate(t) == 0);
    }
    orlop_trainer_release(t);
  }

  orlop_trainer_options *options = options_for("mse", "adam");
  assert_ok(orlop_trainer_options_set_schedule(options, "linear"));
  set_number(options, "total_steps", 4);
  journal j = {.trainer = trainer_of(deep_model(1, WIDTH), options)};
  orlop_fit fit = with_callbacks((orlop_fit){.steps = 2, .batch_size = 2}, &j);
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  assert_true(orlop_trainer_rate(j.trainer) == 0.0625);
  orlop_trainer_release(j.trainer);
}

static orlop_answer start_another_loop(void *user, const orlop_progress *progress) {
  journal *j = user;
  orlop_fit fit = with_callbacks((orlop_fit){.steps = 1, .batch_size = 1}, j);
  assert_error(orlop_trainer_fit(j->trainer, &fit), ORLOP_INVALID_ARGUMENT, "in a loop already");
  return ORLOP_STOP;
}

static orlop_answer give_nothing(void *user, const uint64_t *samples, size_t count,
                                 orlop_batch *batch) {
  return user ? ORLOP_CONTINUE : ORLOP_END_OF_DATA;
}

static void refuses_bad_loops(void **state) {
  journal j;
  const orlop_fit good = begin_loop(0, &j);
  uint64_t before = state_of(j.trainer);
#define REFUSES(change, text)                                                       \
  do {                                                                              \
    orlop_fit fit = good;                                                           \
    change;                                                                         \
    assert_error(orlop_trainer_fit(j.trainer, &fit), ORLOP_INVALID_ARGUMENT, text); \
  } while (0)
  REFUSES(fit.size = 0, "'size' is 0");
  REFUSES(fit.size -= sizeof(void *), "'size'");
  REFUSES(fit.size = SIZE_MAX, "'size'");
  REFUSES(fit.batch_size = 0, "'batch_size'");
  REFUSES(fit.next_training_batch = NULL, "'next_training_batch'");
  REFUSES(fit.training_samples = 0, "cannot be shuffled");
  REFUSES((fit.drop_last = 1, fit.batch_size = 11), "gave no batch");
  REFUSES(fit.next_training_batch = give_nothing, "missing");
  REFUSES((fit.next_training_batch = give_nothing, fit.next_training_batch_user = NULL),
          "gave no batch");
  assert_error(orlop_trainer_fit(NULL, &good), ORLOP_INVALID_ARGUMENT, "'trainer' is NULL");
  assert_error(orlop_trainer_fit(j.trainer, NULL), ORLOP_INVALID_ARGUMENT, "'fit' is NULL");
  assert_int_equal(state_of(j.trainer), before);

  struct {
    orlop_fit fit;
    uint64_t later_field;
  } newer = {good, 1};
  newer.fit.size = sizeof newer;
  newer.fit.display = start_another_loop;
  assert_error(orlop_trainer_fit(j.trainer, &newer.fit), ORLOP_UNSUPPORTED, "a field is set");
  newer.later_field = 0;
  assert_ok(orlop_trainer_fit(j.trainer, &newer.fit));
  assert_int_equal(orlop_trainer_step_count(j.trainer), 1);
  orlop_trainer_release(j.trainer);
}

static void tells_the_shuffled_samples_beforehand(void **state) {
  journal j = {.trainer = make_trainer(5, 1, "constant")};
  uint64_t told[20];
  assert_ok(orlop_trainer_shuffled_samples(j.trainer, 10, 0, 0, told, 10));
  assert_ok(orlop_trainer_shuffled_samples(j.trainer, 10, 1, 0, told + 10, 3));
  assert_ok(orlop_trainer_shuffled_samples(j.trainer, 10, 1, 3, told + 13, 7));
  assert_error(orlop_trainer_shuffled_samples(j.trainer, 10, 0, 4, told, 7), ORLOP_INVALID_ARGUMENT,
               "");
  orlop_fit fit = {.epochs = 2, .training_samples = 10, .batch_size = 4, .shuffle = 1};
  fit = with_callbacks(fit, &j);
  fit.next_evaluation_batch = NULL;
  assert_ok(orlop_trainer_fit(j.trainer, &fit));
  assert_memory_equal(j.seen, told, sizeof told);
  orlop_trainer_release(j.trainer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(calls_back_in_order),
      cmocka_unit_test(goes_on_after_a_stop_at_any_call),
      cmocka_unit_test(needs_only_the_training_callback),
      cmocka_unit_test(reports_means_over_samples),
      cmocka_unit_test(starts_from_the_position),
      cmocka_unit_test(shuffles_each_sample_in_once),
      cmocka_unit_test(shuffles_few_samples_evenly),
      cmocka_unit_test(tells_the_shuffled_samples_beforehand),
      cmocka_unit_test(gives_the_schedule_its_total),
      cmocka_unit_test(refuses_bad_loops),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
