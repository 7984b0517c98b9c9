/* A closer look at how a model does on one target: by class, and at its worst. */
#ifndef CLI_TRAINING_FINDINGS_H
#define CLI_TRAINING_FINDINGS_H

#include <stddef.h>

#define MOST_MISTAKES 24

/* With more, there is no room to show each pair. */
#define MOST_CONFUSED_CLASSES 100

typedef struct {
  size_t sample;
  double expected, predicted; /* classes, or numbers */
  double confidence;          /* in the predicted class */
  double badness;
} mistake;

typedef struct {
  size_t labelled, predicted, correct;
} class_counts;

typedef struct {
  size_t term;
  size_t classes; /* 0 for numbers */
  class_counts *by_class;
  size_t *confusion;            /* NULL, or a row for each label and a column for each prediction */
  mistake worst[MOST_MISTAKES]; /* the worst first */
  size_t mistake_count;
} findings;

findings findings_create(size_t term, size_t classes);
void findings_release(findings *f);

/* `predicted` is `classes` where the scores are NaN. */
void findings_count(findings *f, size_t expected, size_t predicted);

/* Keeps it if it is among the worst. */
void findings_offer(findings *f, mistake m);

#endif
