/* What ONNX Runtime's own operators share. */
#ifndef OL_OPS_CONTRIB_CONTRIB_H
#define OL_OPS_CONTRIB_CONTRIB_H

#include <math.h>

#include "ops/dimensions.h"

/* Fails with ORLOP_UNSUPPORTED unless the integer attribute is absent or 0. */
static inline void ol_attr_refuse(ol_attr_reader *reader, const char *name) {
  if (ol_attr_int(reader, name, 0) == 0 || reader->status) return;
  reader->status = ol_error(ORLOP_UNSUPPORTED, "attribute '%s' is not supported", name);
}

/* An attention operator's "scale", as ol_attention_scores takes it. Here 0 is the default. */
static inline float ol_attr_attention_scale(ol_attr_reader *reader) {
  float scale = ol_attr_float(reader, "scale", 0);
  return scale == 0 ? NAN : scale;
}

/* The builder fails with ORLOP_UNSUPPORTED if the node has input `index`. */
static inline void ol_refuse_input(ol_builder *b, const ol_node *node, size_t index) {
  if (!node->in[index]) return;
  ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "input '%s' is not supported",
                              ol_op_input(node->op, index)->name));
}

/* x + term, or x if `term` is NULL. */
static inline ol_value *ol_add_optional(ol_builder *b, ol_value *x, ol_value *term) {
  return term ? ol_add(b, x, term) : x;
}

#endif
