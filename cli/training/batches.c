#include "training/batches.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/memory.h"
#include "base/random.h"
#include "mpi/cluster.h"
#include "training/class_weights.h"

/* The caller frees them. */
static size_t *samples_of_batch(const job *j, uint64_t epoch, size_t offset, size_t count) {
  uint64_t *drawn = allocate(count, sizeof *drawn);
  check(orlop_trainer_shuffled_samples(j->trainer, j->training.count, epoch, offset, drawn, count));
  size_t *samples = allocate(count, sizeof *samples);
  for (size_t i = 0; i < count; i++)
    samples[i] = j->given.no_shuffle ? offset + i : (size_t)drawn[i];
  free(drawn);
  return samples;
}

/* One that is not among the `count` that are `taken`, unless those are all that there are. */
static size_t draw_another(const dataset *set, const size_t *taken, size_t count, uint64_t *state) {
  if (count >= set->count) return taken[count - set->count];
  for (;;) {
    size_t drawn = random_below(state, set->count);
    size_t i = 0;
    while (i < count && taken[i] != drawn) i++;
    if (i == count) return drawn;
  }
}

/* A fixed batch that is short is filled up with other samples, and so is one that has none, which
 * only keeps in step. Which ones depends on the batch alone, so a resumed run takes the same. */
static char *gather(const job *j, const size_t *samples, size_t count, uint64_t epoch,
                    orlop_batch *batch) {
  const dataset *set = &j->training;
  size_t rows = dataset_rows_for(set, count ? count : 2);
  size_t *chosen = allocate(rows, sizeof *chosen);
  uint64_t state = count ? samples[0] : 0;
  for (size_t i = 0; i < rows; i++)
    chosen[i] = i < count ? samples[i] : draw_another(set, chosen, i, &state);
  variation v = {j->given.flip, j->given.crop, random_state_for(j->given.seed, epoch)};
  char *problem = dataset_gather(set, chosen, rows, v, batch);
  free(chosen);
  return problem;
}

static void load_batch(const void *user, uint64_t number, loaded *out) {
  const job *j = user;
  uint64_t epoch = number / job_epoch_batches(j);
  size_t offset = (size_t)(number % job_epoch_batches(j)) * j->batch_size;
  size_t whole = MIN(j->batch_size, j->training.count - offset);
  size_t *samples = samples_of_batch(j, epoch, offset, whole);

  size_t first = whole * cluster_rank() / cluster_size();
  out->count = whole * (cluster_rank() + 1) / cluster_size() - first;
  out->problem = gather(j, samples + first, out->count, epoch, out->batch);
  if (cluster_size() > 1) {
    double all = weight_of_samples(&j->goals, &j->training, samples, whole);
    double own = weight_of_samples(&j->goals, &j->training, samples + first, out->count);
    out->share = all > 0 ? MIN(own / all, 1) : (double)out->count / (double)whole;
  }
  free(samples);
}

loader *training_batches(const job *j) {
  uint64_t epoch, offset, batches = job_epoch_batches(j);
  orlop_trainer_position(j->trainer, &epoch, &offset);
  uint64_t first = epoch * batches + (offset + j->batch_size - 1) / j->batch_size;
  return loader_start(load_batch, j, first, (uint64_t)j->given.epochs * batches,
                      dataset_has_pictures(&j->training));
}
