/* A support vector machine's attributes, which SVMClassifier shares with PairwiseVote. */
#ifndef OL_OPS_ML_SVM_H
#define OL_OPS_ML_SVM_H

#include "ops/ml/ml.h"
#include "ops/ml/post_transform.h"

typedef enum { OL_SVM_LINEAR, OL_SVM_POLY, OL_SVM_RBF, OL_SVM_SIGMOID } ol_svm_kernel;

/* Without support vectors, the coefficients are those of a linear model. */
typedef struct {
  ol_svm_kernel kernel;
  double gamma, offset, degree;
  ol_array support, coefficients, rho;
  size_t vectors, features;
  ol_post_transform transform;
  bool one_class;

  ol_array labels, slopes, intercepts; /* the last two make probabilities of decisions */
  size_t pairs;
  size_t *starts; /* of each class's vectors, and then their end */
} ol_svm_params;

void ol_svm_classifier_parse(ol_attr_reader *reader, void *params);

#endif
