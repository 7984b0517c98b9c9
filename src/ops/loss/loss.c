#include "ops/loss/loss.h"

#include <float.h>

#include "ops/common.h"

static const ol_op *const records[] = {
    [OL_CROSS_ENTROPY] = &ol_op_cross_entropy,
    [OL_BCE_WITH_LOGITS] = &ol_op_binary_cross_entropy,
    [OL_MSE] = &ol_op_squared_error,
    [OL_L1] = &ol_op_absolute_error,
    [OL_HUBER] = &ol_op_huber,
};

static ol_status check_settings_apply(const ol_loss *loss) {
  if (loss->kind != OL_CROSS_ENTROPY) {
    if (loss->has_ignore_index) return OL_BAD_INPUT("only cross-entropy has an ignored index");
    if (loss->smoothing != 0) return OL_BAD_INPUT("only cross-entropy has label smoothing");
    if (loss->has_class_axis) return OL_BAD_INPUT("only cross-entropy has a class axis");
    if (loss->class_weights && loss->kind != OL_BCE_WITH_LOGITS) {
      return OL_BAD_INPUT("only cross-entropy and BCE have class weights");
    }
  }
  if (loss->kind != OL_HUBER && loss->delta != 0) {
    return OL_BAD_INPUT("only the Huber loss has a delta");
  }
  return NULL;
}

static ol_status check_class_weights(ol_tensor *weights) {
  if (weights->type.dtype != ORLOP_FLOAT32 || weights->type.rank != 1) {
    return OL_BAD_INPUT("the class weights must be a float32 vector, but are %s",
                        ol_describe(&weights->type).text);
  }
  ol_tensor *aligned;
  OL_TRY(ol_tensor_aligned(weights, &aligned));
  ol_status status = NULL;
  for (size_t i = 0; !status && i < ol_type_count(&weights->type); i++) {
    float weight = ((const float *)aligned->data)[i];
    if (weight >= 0 && weight <= FLT_MAX) continue;
    status = OL_BAD_INPUT("class weights must be finite and not negative, but weight %zu is %g", i,
                          weight);
  }
  ol_tensor_release(aligned);
  return status;
}

ol_status ol_check_loss(const ol_loss *loss) {
  OL_TRY(check_settings_apply(loss));
  if (!(loss->smoothing >= 0 && loss->smoothing <= 1)) {
    return OL_BAD_INPUT("label smoothing must lie between 0 and 1, but is %g", loss->smoothing);
  }
  if (!(loss->delta >= 0 && loss->delta <= FLT_MAX)) {
    return OL_BAD_INPUT("the Huber loss's delta must be positive and finite, but is %g",
                        loss->delta);
  }
  return loss->class_weights ? check_class_weights(loss->class_weights) : NULL;
}

ol_value *ol_emit_loss(ol_builder *b, const ol_loss *loss, ol_value *predictions,
                       ol_value *labels) {
  ol_status status = ol_check_loss(loss);
  if (status) return ol_builder_fail(b, status);
  if (ol_dtype_in(predictions->type.dtype, OL_HALF_TYPES | OL_BIT(ORLOP_FLOAT64))) {
    predictions = ol_cast(b, predictions, ORLOP_FLOAT32);
  }
  if (ol_dtype_in(labels->type.dtype, OL_NARROW_TYPES)) labels = ol_cast(b, labels, ORLOP_FLOAT32);
  ol_value *weights = loss->class_weights ? ol_emit_constant(b, loss->class_weights) : NULL;

  ol_attr attrs[4];
  size_t count = 0;
  if (loss->has_ignore_index) attrs[count++] = OL_INT("ignore_index", loss->ignore_index);
  if (loss->has_class_axis) attrs[count++] = OL_INT("axis", loss->class_axis);
  if (loss->smoothing != 0) attrs[count++] = OL_FLOAT("smoothing", (float)loss->smoothing);
  if (loss->delta != 0) attrs[count++] = OL_FLOAT("delta", (float)loss->delta);

  ol_value *inputs[] = {predictions, labels, weights};
  ol_value *outputs[2];
  ol_emit_outputs(b, records[loss->kind], (ol_values){inputs, weights ? 3 : 2},
                  (ol_attrs){attrs, count}, outputs, OL_COUNT(outputs));
  return outputs[0];
}
