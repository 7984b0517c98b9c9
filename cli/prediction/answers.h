/* What a model's results for one sample mean. */
#ifndef CLI_PREDICTION_ANSWERS_H
#define CLI_PREDICTION_ANSWERS_H

#include "data/preparation.h"

typedef enum { CLASSES, NUMBERS, TEXTS } answer_kind;

/* How to read one value of a model. */
typedef struct {
  const preparation *prepared;
  answer_kind kind;
  bool is_probability;
  size_t width;     /* its elements for each sample */
  bool is_rescaled; /* its labels were standardized */
} reading;

reading reading_of(const orlop_model *model, const char *value, const orlop_tensor *results,
                   size_t samples, const preparation *p);

typedef struct {
  size_t index;
  double probability;
} guess;

/* Sets the likeliest classes, best first, and returns how many: at most `most`. */
size_t top_classes(const reading *r, const orlop_tensor *results, size_t sample, guess *top,
                   size_t most);

/* In the units of the labels that it was trained on. */
double predicted_number(const reading *r, const orlop_tensor *results, size_t sample, size_t index);

#endif
