/* Samples with their labels, served in batches. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "training/objective.h"

typedef struct {
  const orlop_model *model;
  array *inputs;          /* one for each of the model's */
  array labels;           /* zero if the loss takes none */
  bool labels_are_pixels; /* as an autoencoder's are, which are its inputs */
  size_t count;
  size_t batch_size;
  bool fixed_batch; /* the model takes no other size */
} dataset;

/* Reads and checks the files, and fits the samples to the model. `flag` is for messages, and
 * `labels` may be NULL. */
dataset dataset_open(const orlop_model *model, const options *given, const char *flag,
                     const string_list *data, const char *labels);
void dataset_release(dataset *set);

/* Chooses the objective that suits the labels, checks them against it and fits them to it. */
objective dataset_choose_objective(dataset *set, const options *given, orlop_session *session);

/* Fails if `path`, which `writer` is to write, is one of the set's files. */
void dataset_check_kept(const dataset *set, const char *path, const char *writer);

/* Puts these samples and their labels in `batch`. */
void dataset_gather(const dataset *set, const size_t *samples, size_t count, orlop_batch *batch);

/* The same, but a fixed batch that is short is filled up with other samples. Which ones depends on
 * `samples` alone, so a resumed run takes the same. */
void dataset_gather_for_training(const dataset *set, const uint64_t *samples, size_t count,
                                 orlop_batch *batch);

/* A hash of a few samples from all over the set, as they are fed. */
uint64_t dataset_fingerprint(const dataset *set);

void dataset_print(const dataset *set, const char *data_title, const char *labels_title);

#endif
