/* Predictions as people read them: lines for pictures, or a table with the cells that the model
 * did not take. With --json, they go there too. */
#ifndef CLI_PREDICTION_WRITER_H
#define CLI_PREDICTION_WRITER_H

#include "data/dataset.h"
#include "data/table/columns.h"
#include "prediction/answers.h"
#include "prediction/csv.h"

typedef struct {
  const options *given;
  const dataset *set;
  csv table;       /* with no file for lines */
  sheet source;    /* for a table; it moves on with each sample */
  bool *is_echoed; /* for each of its columns */
  size_t top_count;
} writer;

writer writer_open(const options *given, const dataset *set, preparation *p);

/* For the set's sample `sample`, which is number `row` of these results. */
void writer_add(writer *w, const reading *r, const orlop_tensor *results, size_t row,
                size_t sample);

void writer_close(writer *w);

#endif
