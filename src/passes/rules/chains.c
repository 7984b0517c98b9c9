/* The rule that joins neighbouring element-wise nodes. */
#include "ops/math/chain.h"
#include "passes/rules/rules.h"

/* Whether the shapes cannot fail to fit, so that no error would have to name this node. */
static bool surely_broadcasts(const ol_node *node) {
  const ol_type *out = &node->out[0]->type;
  for (size_t i = 0; i < node->input_count; i++) {
    const ol_type *in = &node->in[i]->type;
    if (in->rank < 0 || in->rank > out->rank) return false;
    for (int back = 1; back <= in->rank; back++) {
      int64_t dim = in->dims[in->rank - back];
      if (dim != 1 && !ol_dims_equal(dim, out->dims[out->rank - back])) return false;
    }
  }
  return true;
}

static bool may_join(const ol_node *node) {
  return node && ol_is_chainable(node) && !node->out[0]->is_constant && surely_broadcasts(node);
}

/* A smaller input would be computed again for each element that it is broadcast to. */
static ol_value *join_producer(ol_builder *b, const ol_node *node) {
  if (!may_join(node)) return NULL;
  for (size_t i = 0; i < node->input_count; i++) {
    const ol_value *link = node->in[i];
    if (link->uses != 1 || !may_join(link->producer)) continue;
    if (!ol_shapes_equal(&link->type, &node->out[0]->type)) continue;
    ol_value *chain = ol_emit_chain(b, node, i);
    if (chain) return chain;
  }
  return NULL;
}

const ol_rule ol_chain_rules[] = {
    {"fuse-chains", OL_STAGE_CHAIN, NULL, join_producer},
    {0},
};
