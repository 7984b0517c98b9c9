/* Operators whose gradient passes where a mask says: Dropout's gradient and fake quantization. */
#include "ops/math/elementwise.h"
#include "ops/nn/dropout.h"
#include "ops/ort_training/records.h"

/* Outside training nothing was scaled, and so neither is the gradient. ONNX Runtime's is. */
static void dropout_gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *mask = ol_reshape_like(b, node->in[1], node->in[0]); /* which must not broadcast */
  out[0] = ol_drop_by_mask(b, node->in[0], mask, node->in[2], node->in[3]);
}

const ol_op ol_op_ort_dropout_grad = {
    OL_ORT_BACKWARD_RECORD("DropoutGrad"),
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"mask", OL_BOOL_TYPE},
                        {"ratio", OL_FLOAT_TYPES | OL_HALF_TYPES, OL_OPTIONAL},
                        {"training_mode", OL_BOOL_TYPE, OL_OPTIONAL}),
    .expand = dropout_gradient_expand,
};

typedef struct {
  int64_t lowest, highest;
} code_range;

static void fake_quant_parse(ol_attr_reader *reader, void *params) {
  *(code_range *)params =
      (code_range){ol_attr_int(reader, "quant_min", 0), ol_attr_int(reader, "quant_max", 255)};
}

/* The mask is true where the code was not clipped. */
static void fake_quant_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const code_range *range = node->params;
  ol_value *x = node->in[0];
  ol_value *scale = ol_as_scalar(b, "scale", node->in[1]);
  ol_value *zero_point = ol_as_scalar(b, "zero_point", node->in[2]);
  ol_value *lowest = ol_sub(b, ol_number_like(b, x, (double)range->lowest), zero_point);
  ol_value *highest = ol_sub(b, ol_number_like(b, x, (double)range->highest), zero_point);
  ol_value *steps = ol_unary(b, &ol_op_round, ol_div(b, x, scale));
  ol_value *clipped = ol_emit(b, &ol_op_clip, OL_IN(steps, lowest, highest), OL_NO_ATTRS);
  out[0] = ol_mul(b, clipped, scale);
  out[1] = ol_binary(b, &ol_op_equal, clipped, steps);
}

const ol_op ol_op_ort_fake_quant = {
    OL_ORT_RECORD("FakeQuant"),
    .inputs = OL_INPUTS({"input", OL_F32_TYPE}, {"scale", OL_LIKE(0), OL_NOT_WEIGHT},
                        {"zero_point", OL_LIKE(0), OL_NOT_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(code_range),
    .parse = fake_quant_parse,
    .expand = fake_quant_expand,
    .no_gradient = "its result is piecewise constant",
};

static void fake_quant_gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *mask = ol_reshape_like(b, node->in[1], node->in[0]); /* which must not broadcast */
  out[0] = ol_where(b, mask, node->in[0], ol_number_like(b, node->in[0], 0));
}

const ol_op ol_op_ort_fake_quant_grad = {
    OL_ORT_BACKWARD_RECORD("FakeQuantGrad"),
    .inputs = OL_INPUTS({"dY", OL_F32_TYPE}, {"gradient_mask", OL_BOOL_TYPE}),
    .expand = fake_quant_gradient_expand,
};
