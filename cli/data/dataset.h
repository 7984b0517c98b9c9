/* Samples with their labels, served in batches. */
#ifndef CLI_DATA_DATASET_H
#define CLI_DATA_DATASET_H

#include "data/array.h"
#include "data/feed.h"
#include "data/split.h"

#define MOST_TARGETS 16
#define BLOCK_SAMPLES 256

/* The labels for one term of the loss. */
typedef struct {
  array labels;
  char *value;     /* that they are compared with; NULL for the default */
  bool are_pixels; /* as an autoencoder's are, which are its inputs */
} target;

typedef struct {
  const orlop_model *model; /* whoever edits it keeps this up to date */
  array *inputs;            /* one for each of the model's */
  target targets[MOST_TARGETS];
  size_t target_count;
  bool is_table;

  size_t count;
  split part;
  size_t batch_size;
  bool fixed_batch; /* the model takes no other size */
} dataset;

typedef struct {
  const char *flag; /* of `data`, for messages */
  const string_list *data;
  const string_list *labels; /* NULL if none are wanted */
} data_arguments;

/* Reads and checks the files, and fits the samples to the model. Pictures and tables add to `p`
 * what it lacks, and `p` must outlive the set. */
dataset dataset_open(const orlop_model *model, const options *given, data_arguments arguments,
                     preparation *p);

/* The same for pictures without labels, and takes over the list. */
dataset dataset_of_pictures(const orlop_model *model, const options *given, picture_list list,
                            preparation *p);

void dataset_release(dataset *set);

/* From --batch-size, or the model if that fixes it. `why_fixed` may be NULL. */
void dataset_choose_batch_size(dataset *set, int asked, const char *why_fixed);

/* Moves that share of the samples to a second set, which reads the same arrays and is not released.
 */
dataset dataset_hold_out(dataset *set, double share, uint64_t seed);

/* Fails if `path`, which `writer` is to write, is one of the set's files. */
void dataset_check_kept(const dataset *set, const char *path, const char *writer);

/* Puts these samples and their labels in `batch`. Returns NULL, or what is wrong with a picture,
 * which the caller frees. */
char *dataset_gather(const dataset *set, const size_t *samples, size_t count, variation v,
                     orlop_batch *batch);

/* The same for `count` samples from `first` on, and then that one again up to `rows`. */
char *dataset_gather_in_order(const dataset *set, size_t first, size_t count, size_t rows,
                              orlop_batch *batch);

/* The size of a batch for `count` samples. */
static inline size_t dataset_rows_for(const dataset *set, size_t count) {
  return set->fixed_batch ? set->batch_size : count;
}

/* A new tensor with some samples of one of the set's arrays. */
orlop_tensor *dataset_take(const dataset *set, const array *a, const size_t *samples, size_t count);

/* The same for the BLOCK_SAMPLES from `first` on, or as many as are left. */
orlop_tensor *dataset_take_block(const dataset *set, const array *a, size_t first);

feed dataset_inputs(const dataset *set, const size_t *samples, size_t count);

/* The inputs of `rows` samples from all over the set. */
feed dataset_example(const dataset *set, size_t rows);

bool dataset_has_pictures(const dataset *set);

/* A hash of a few samples from all over the set, as they are fed. */
uint64_t dataset_fingerprint(const dataset *set);

void dataset_print(const dataset *set, const char *data_title, const char *labels_title);

#endif
