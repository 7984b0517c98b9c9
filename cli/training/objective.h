/* What a model's predictions are compared with, and by which loss. */
#ifndef CLI_OBJECTIVE_H
#define CLI_OBJECTIVE_H

#include "data/array.h"
#include "data/feed.h"

#define LOSS_HELP                                                                   \
  "\nThe losses are cross_entropy, bce_with_logits (or bce), mse, l1, huber, and\n" \
  "model, for a model that computes its own from --data alone.\n"

typedef enum { NO_LABELS, CLASS_INDICES, ONE_HOT_ROWS, YES_OR_NO, TARGETS } label_kind;

typedef struct {
  const char *loss;  /* the library's name for it */
  const char *value; /* the name of the predictions */
  shape prediction;  /* for one sample; not known for NO_LABELS */
  label_kind kind;
  int class_axis;   /* of `prediction`, for CLASS_INDICES and ONE_HOT_ROWS */
  double threshold; /* for YES_OR_NO: a prediction above it means yes */
} objective;

/* Fails on an unknown --loss, and unless --labels is there just when the loss takes some. */
void objective_check_flags(const options *given);

bool objective_takes_labels(const options *given);

/* Decides from the flags, the labels, and what the session gives for `example`, a batch of
 * `example_size` samples. Without `labels`, what can be a classifier is taken for one. */
objective objective_choose(const orlop_model *model, const options *given, orlop_session *session,
                           const feed *example, size_t example_size, const array *labels);

bool objective_has_classes(const objective *goal);
size_t objective_class_count(const objective *goal);

/* The shape of one sample's labels. */
shape objective_label_shape(const objective *goal);

/* Fits labels to the objective, having checked every one. */
void objective_fit_labels(const objective *goal, array *labels, bool scale_pixels);

void objective_print(const objective *goal, const options *given);

#endif
