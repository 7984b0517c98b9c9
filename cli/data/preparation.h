/* How data becomes a model's input, and what its outputs are called. Training decides it, and
 * keeps it in the model's metadata; docs/data.md has the format. */
#ifndef CLI_DATA_PREPARATION_H
#define CLI_DATA_PREPARATION_H

#include "arguments/options.h"

#define LARGEST_SIDE 65536

typedef struct {
  size_t height, width, channels; /* all 0 unless the model was given pictures */
  bool channels_last;
  bool crops; /* its middle, rather than stretching it */
} picture_format;

/* x becomes (x - mean) / deviation. With a count of 0, it stays. */
typedef struct {
  size_t count;
  double *means, *deviations;
} scales;

/* What the first output was trained to be. */
typedef enum { NOT_KNOWN, SCORES_OF_CLASSES, EACH_YES_OR_NO, PLAIN_NUMBERS } output_meaning;

typedef struct {
  string_list classes;
  output_meaning meaning;
  bool keeps_numbers; /* pixels stay 0 to 255, and columns as they are */

  picture_format pictures;
  string_list columns, label_columns; /* folded names */
  scales input_scales;                /* for each channel, or each column */
  scales label_scales;
} preparation;

/* What the model remembers, as the flags amend it. */
preparation preparation_of(const orlop_model *model, const options *given);
void preparation_release(preparation *p);

/* Releases `model`, unless there is nothing to remember and it is the result. */
orlop_model *with_preparation(orlop_model *model, const preparation *p);

/* NULL if the model has no such entry. */
const char *metadata_entry(const orlop_model *model, const char *key);

/* Means of 0 and deviations of 1. */
scales scales_create(size_t count);
void scales_release(scales *s);

/* In preparation_json.c. The texts are NULL where there is nothing to say. */
void preparation_read(preparation *p, const char *classes, const char *preprocessing);
void preparation_write(const preparation *p, char **classes, char **preprocessing);

#define CLASSES_KEY "orlop.classes"
#define PREPROCESSING_KEY "orlop.preprocessing"
#define MEANING_KEY "orlop.output"

#endif
