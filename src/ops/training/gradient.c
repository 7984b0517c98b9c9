/* Gradient names a part of the graph around it, which an operator cannot see. So this is only its
 * signature, and passes/gradient_node.c builds it. */
#include "ops/common.h"
#include "ops/training/training.h"

static void gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "Gradient needs the graph that it is a part of"));
}

const ol_op ol_op_gradient = {
    .name = "Gradient",
    .domain = OL_TRAINING_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"Inputs", OL_TENSOR_TYPES, OL_VARIADIC | OL_MIXED}),
    .flags = OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,
    .expand = gradient_expand,
};
