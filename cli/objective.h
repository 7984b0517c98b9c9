/* What a model's predictions are compared with, and by which loss. */
#ifndef CLI_OBJECTIVE_H
#define CLI_OBJECTIVE_H

#include "array.h"
#include "feed.h"

typedef enum { CLASS_INDICES, ONE_HOT_ROWS, TARGETS } label_kind;

typedef struct {
  const char *value; /* the name of the predictions */
  shape prediction;  /* for one sample */
  label_kind kind;
  int class_axis;      /* of `prediction`; not used for TARGETS */
  bool before_softmax; /* whether `value` stands in for the Softmax that reads it */
} objective;

/* Decides from the flags, the labels, and the shape that the session gives for `example`, a batch
 * of `example_size` samples. Without `labels`, what can be a classifier is taken for one. */
objective objective_choose(const orlop_model *model, const options *given, orlop_session *session,
                           const feed *example, size_t example_size, const array *labels);

size_t objective_class_count(const objective *goal);

/* The shape of one sample's labels. */
shape objective_label_shape(const objective *goal);

/* Fits labels to the objective, having checked every one. */
void objective_fit_labels(const objective *goal, array *labels, bool scale_pixels);

/* The library's name for the loss. */
const char *objective_loss(const objective *goal);

void objective_print(const objective *goal);

#endif
