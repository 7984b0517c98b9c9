#include "training/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/memory.h"

/* These names, and the order of the fields, are part of the checkpoints' format. */
#define STRETCHES "orlop.train.updates"
#define CHECKUPS "orlop.train.checkups"
#define BEST_WEIGHTS "orlop.train.best"

#define MOST_STRETCHES 400

void history_release(history *h) {
  free(h->stretches);
  free(h->checkups);
}

static void add_stretch(history *h, stretch more, double length) {
  stretch *last = &h->stretches[h->stretch_count ? h->stretch_count - 1 : 0];
  if (h->stretch_count && ceil(last->step / length) == ceil(more.step / length)) {
    *last = (stretch){more.step, last->loss_sum + more.loss_sum, last->samples + more.samples,
                      more.rate};
  } else {
    h->stretches[h->stretch_count++] = more;
  }
}

void history_add_batch(history *h, uint64_t step, double loss, size_t samples, double rate) {
  if (!h->stretches) h->stretches = allocate(MOST_STRETCHES + 1, sizeof(stretch));
  double length = exp2(fmax(ceil(log2((double)step / MOST_STRETCHES)), 0));
  if (h->stretch_count == MOST_STRETCHES) {
    h->stretch_count = 0;
    for (size_t i = 0; i < MOST_STRETCHES; i++) add_stretch(h, h->stretches[i], length);
  }
  add_stretch(h, (stretch){(double)step, loss * (double)samples, (double)samples, rate}, length);
  h->stretch_count = MIN(h->stretch_count, MOST_STRETCHES); /* for one from a damaged checkpoint */
}

static checkup *append(history *h) {
  h->checkups = room_for_one_more(h->checkups, h->checkup_count, sizeof(checkup));
  return &h->checkups[h->checkup_count++];
}

checkup *history_add_checkup(history *h, uint64_t step, double epochs, double loss,
                             double accuracy) {
  checkup *added = append(h);
  *added = (checkup){(double)step, epochs, loss, accuracy, NAN, NAN};
  return added;
}

checkup *history_last(const history *h) {
  return h->checkup_count ? &h->checkups[h->checkup_count - 1] : NULL;
}

/* Lower is better. */
static double score(const checkup *c, const options *given) {
  return is_same_text(given->monitor, "accuracy") ? -c->val_accuracy : c->val_loss;
}

const checkup *history_best(const history *h, const options *given) {
  const checkup *best = NULL;
  for (size_t i = 0; i < h->checkup_count; i++) {
    if (score(&h->checkups[i], given) < (best ? score(best, given) : INFINITY))
      best = &h->checkups[i];
  }
  return best;
}

bool history_has_stalled(const history *h, const options *given) {
  double to_beat = INFINITY;
  int without_gain = 0;
  for (size_t i = 0; i < h->checkup_count; i++) {
    const checkup *c = &h->checkups[i];
    if (score(c, given) < to_beat) {
      to_beat = score(c, given) - given->min_delta;
      without_gain = 0;
    } else if (c->is_validated != 0) {
      without_gain++;
    }
  }
  return given->patience && without_gain >= given->patience;
}

static void store_rows(orlop_trainer *trainer, const char *name, const void *rows, size_t count,
                       size_t size) {
  orlop_tensor *tensor = NULL;
  const int64_t dims[] = {(int64_t)count, (int64_t)(size / sizeof(double))};
  if (count) check(orlop_tensor_create(ORLOP_FLOAT64, dims, 2, rows, &tensor));
  check(orlop_trainer_set_property(trainer, name, tensor));
  orlop_tensor_release(tensor);
}

void history_store(const history *h, orlop_trainer *trainer) {
  store_rows(trainer, STRETCHES, h->stretches, h->stretch_count, sizeof(stretch));
  store_rows(trainer, CHECKUPS, h->checkups, h->checkup_count, sizeof(checkup));
}

static const void *stored_rows(const orlop_trainer *trainer, const char *name, size_t size,
                               size_t *count) {
  const orlop_tensor *rows = orlop_trainer_property(trainer, name);
  *count = orlop_tensor_dtype(rows) == ORLOP_FLOAT64 ? orlop_tensor_size(rows) / size : 0;
  return orlop_tensor_data(rows);
}

void history_restore(history *h, const orlop_trainer *trainer) {
  size_t count;
  const checkup *checkups = stored_rows(trainer, CHECKUPS, sizeof(checkup), &count);
  for (size_t i = 0; i < count; i++) *append(h) = checkups[i];
  const stretch *stretches = stored_rows(trainer, STRETCHES, sizeof(stretch), &count);
  h->stretches = allocate(MOST_STRETCHES + 1, sizeof(stretch));
  h->stretch_count = MIN(count, MOST_STRETCHES);
  if (count) memcpy(h->stretches, stretches, h->stretch_count * sizeof(stretch));
}

void keep_weights_as_best(orlop_trainer *trainer) {
  size_t weights = orlop_trainer_flat_count(trainer, ORLOP_FLAT_PARAMETERS);
  size_t statistics = orlop_trainer_flat_count(trainer, ORLOP_FLAT_STATISTICS);
  orlop_tensor *best =
      tensor_of_shape(&(shape){ORLOP_FLOAT32, 1, {(int64_t)(weights + statistics)}});
  float *elements = orlop_tensor_mutable_data(best);
  check(orlop_trainer_read_flat(trainer, ORLOP_FLAT_PARAMETERS, elements, weights));
  check(orlop_trainer_read_flat(trainer, ORLOP_FLAT_STATISTICS, elements + weights, statistics));
  check(orlop_trainer_set_property(trainer, BEST_WEIGHTS, best));
  orlop_tensor_release(best);
}

void return_to_best_weights(orlop_trainer *trainer) {
  size_t weights = orlop_trainer_flat_count(trainer, ORLOP_FLAT_PARAMETERS);
  size_t statistics = orlop_trainer_flat_count(trainer, ORLOP_FLAT_STATISTICS);
  const orlop_tensor *best = orlop_trainer_property(trainer, BEST_WEIGHTS);
  if (orlop_tensor_dtype(best) != ORLOP_FLOAT32 ||
      orlop_tensor_count(best) != weights + statistics) {
    fail("the checkpoint lacks the best weights");
  }
  const float *elements = orlop_tensor_data(best);
  check(orlop_trainer_write_flat(trainer, ORLOP_FLAT_PARAMETERS, elements, weights));
  check(orlop_trainer_write_flat(trainer, ORLOP_FLAT_STATISTICS, elements + weights, statistics));
}
