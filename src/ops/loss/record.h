/* What the losses' records share. Each has two outputs, which come from one pass: the mean loss,
 * and its gradient with respect to the predictions. */
#ifndef OL_OPS_LOSS_RECORD_H
#define OL_OPS_LOSS_RECORD_H

#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/offer.h"

#define OL_LOSS_INPUTS                                                                           \
  OL_INPUTS({"output", OL_F32_TYPE}, {"labels", OL_NUMBER_TYPES | OL_BOOL_TYPE, OL_NO_GRADIENT}, \
            {"class weights", OL_F32_TYPE, OL_OPTIONAL | OL_NO_GRADIENT})

/* Of the command that a loss offers. */
#define OL_LOSS_OPERANDS \
  {OL_WRITES(0), OL_WRITES(1), OL_READS(0), OL_READS(1), OL_READS(2), OL_FAULT}

ol_status ol_loss_types(ol_infer *c);
void ol_loss_grad(ol_builder *b, ol_grad *g);

/* From the labels' type to float32. */
ol_conversion ol_label_conversion(const ol_bind *c);

/* `count` labels from `first` on, as floats: in place if they are floats, and else in `buffer`. */
const float *ol_float_labels(const ol_conversion *how, const void *labels, size_t first,
                             size_t count, float *buffer);

/* Names the first label that is no probability. `what` says what the labels are. */
ol_status ol_check_probabilities(const char *what, orlop_dtype dtype, const void *labels,
                                 size_t count);

#endif
