/* Einsum's equations. */
#ifndef OL_OPS_LINEAR_EQUATION_H
#define OL_OPS_LINEAR_EQUATION_H

#include "graph/builder.h"

/* The letters come first, in ASCII order, and then the axes of an ellipsis, aligned at its end. */
enum { OL_LETTER_LABELS = 52, OL_LABEL_COUNT = OL_LETTER_LABELS + OL_MAX_RANK };

/* A label for each axis of a tensor. */
typedef struct {
  int count;
  uint8_t items[OL_MAX_RANK];
} ol_labels;

/* A bit for each label. */
uint64_t ol_label_set(const ol_labels *labels);

/* Labels the axes of each input, and of the output. The inputs' ranks must be known. */
ol_status ol_parse_equation(const char *equation, ol_values inputs, ol_labels *input_labels,
                            ol_labels *output);

#endif
