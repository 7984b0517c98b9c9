/* Optionals. One that is present is just its value, and one that is absent has the type
 * ORLOP_NONE, so whether it is there is known when a stage is built. */
#include "ops/common.h"

static void optional_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = node->in[0] ? node->in[0] : ol_emit_data(b, &OL_NONE_TYPE, NULL);
}

static bool is_present(const ol_value *value) {
  return value && value->type.dtype != ORLOP_NONE;
}

static void has_element_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_scalar(b, ORLOP_BOOL, is_present(node->in[0]));
}

static void get_element_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = is_present(node->in[0]) ? node->in[0]
                                   : ol_builder_fail(b, OL_BAD_INPUT("the optional is empty"));
}

const ol_op ol_op_optional = {
    .name = "Optional",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE, OL_OPTIONAL}),
    .expand = optional_expand,
};

const ol_op ol_op_optional_has_element = {
    .name = "OptionalHasElement",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE, OL_OPTIONAL | OL_SHAPE_ONLY}),
    .expand = has_element_expand,
};

const ol_op ol_op_optional_get_element = {
    .name = "OptionalGetElement",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .expand = get_element_expand,
};
