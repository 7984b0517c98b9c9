/* What a model's predictions are compared with, and by which loss. */
#ifndef CLI_OBJECTIVE_H
#define CLI_OBJECTIVE_H

#include "data/dataset.h"

#define LOSS_HELP                                                                   \
  "\nThe losses are cross_entropy, bce_with_logits (or bce), mse, l1, huber, and\n" \
  "model, for a model that computes its own from --data alone.\n"

typedef enum { NO_LABELS, CLASS_INDICES, ONE_HOT_ROWS, YES_OR_NO, TARGETS, FOR_GRAPH } label_kind;

typedef struct {
  const char *loss; /* the library's name for it */
  char *value;      /* the name of the predictions; owned */
  shape prediction; /* for one sample; not known for NO_LABELS */
  label_kind kind;
  int class_axis;      /* of `prediction`, for CLASS_INDICES and ONE_HOT_ROWS */
  double threshold;    /* for YES_OR_NO: a prediction above it means yes */
  bool is_probability; /* the predictions come from a Softmax or a Sigmoid */

  double weight;
  double ignored;       /* a class index, or NaN */
  float *class_weights; /* NULL, or one for each class */
  size_t class_weight_count;
} objective;

/* The terms of the loss: one for each of a data set's targets, or one that takes no labels. */
typedef struct {
  objective terms[MOST_TARGETS];
  size_t count;
} objectives;

#define GRAPH_LOSS "graph"

/* Fails on an unknown --loss, and on labels for a loss that takes none. */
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
