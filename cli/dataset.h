/* Samples with their labels, served in batches. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "objective.h"

typedef struct {
  const orlop_model *model;
  array *inputs; /* one for each of the model's */
  array labels;
  bool labels_are_pixels; /* as an autoencoder's are, which are its inputs */
  size_t count;
  size_t *order; /* the samples, as they are served */
  size_t batch_size;
  bool fixed_batch; /* the model takes no other size */
} dataset;

typedef struct {
  feed inputs;
  orlop_tensor *labels;
  size_t count; /* a fixed batch that is short is filled up after these, from the first samples */
} batch;

/* Reads and checks the files, and fits the samples to the model. `flag` is for messages. */
dataset dataset_open(const orlop_model *model, const options *given, const char *flag,
                     const string_list *data, const char *labels);
void dataset_release(dataset *set);

/* Chooses the objective that suits the labels, checks them against it and fits them to it. */
objective dataset_choose_objective(dataset *set, const options *given, orlop_session *session);

/* The order depends on the seed and the epoch alone. */
void dataset_shuffle(dataset *set, uint64_t seed, int epoch);

/* The batch that starts at place `first` of the order. */
batch dataset_batch(const dataset *set, size_t first);
void batch_release(batch *b);

void dataset_print(const dataset *set, const char *data_title, const char *labels_title);

#endif
