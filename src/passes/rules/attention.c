/* Rules for attention that an exporter spelled out. */
#include "ops/common.h"
#include "ops/linear/product.h"
#include "ops/nn/softmax.h"
#include "passes/rules/match.h"
#include "passes/rules/rules.h"

static ol_value *absorb_mask(ol_builder *b, const ol_node *softmax) {
  ol_value *sum = softmax->in[OL_SOFTMAX_X];
  const ol_node *add = ol_sole_producer_if(sum, &ol_op_add);
  if (!add || softmax->in[OL_SOFTMAX_BIAS] || sum->is_constant || sum->type.rank < 2) return NULL;
  size_t scores =
      !ol_producer_if(add->in[0], &ol_op_product) && ol_producer_if(add->in[1], &ol_op_product);
  return ol_emit_copy(b, softmax, OL_IN(add->in[scores], add->in[1 - scores], sum), OL_NO_ATTRS);
}

/* PyTorch writes Where(IsNaN(y), 0, y) after a softmax, for the rows that are wholly masked. */
static ol_value *absorb_nan_check(ol_builder *b, const ol_node *where) {
  const ol_value *y = where->in[2];
  const ol_node *softmax = ol_producer_if(y, &ol_op_row_softmax);
  const ol_node *is_nan = ol_producer_if(where->in[0], &ol_op_not);
  const ol_node *equal = is_nan ? ol_producer_if(is_nan->in[0], &ol_op_equal) : NULL;
  if (!softmax || !equal || equal->in[0] != y || equal->in[1] != y) return NULL;
  double fill;
  if (!ol_is_number_for(where->in[1], y, &fill) || fill != 0) return NULL;
  return ol_emit_copy(b, softmax, (ol_values){softmax->in, softmax->input_count},
                      OL_ATTRS(OL_INT("clears_nan", 1)));
}

static bool is_bare_product(const ol_node *node) {
  return node && !node->in[OL_UNPACKED] && !ol_has_epilogue(node) && !node->out[0]->is_constant;
}

/* An absent permutation is spelled out. */
static ol_perm perm_of(const ol_perm *perm, const ol_value *value) {
  return perm->rank < 0 ? ol_perm_identity(value->type.rank) : *perm;
}

/* A backward pass reads the weights too, and so keeps the three nodes apart. */
static ol_value *fuse_attention(ol_builder *b, const ol_node *weigh) {
  const ol_node *softmax = ol_sole_producer_if(weigh->in[OL_DATA], &ol_op_row_softmax);
  if (!softmax) return NULL;
  const ol_node *score = ol_sole_producer_if(softmax->in[OL_SOFTMAX_X], &ol_op_product);
  if (!is_bare_product(score) || !is_bare_product(weigh)) return NULL;
  const ol_product_params *first = score->params, *second = weigh->params;
  if (first->perm_out.rank >= 0 || second->perm_a.rank >= 0) return NULL;

  ol_values inputs = OL_IN(score->in[OL_DATA], score->in[OL_WEIGHTS], weigh->in[OL_WEIGHTS],
                           softmax->in[OL_SOFTMAX_BIAS], softmax->out[0]);
  ol_perm queries = perm_of(&first->perm_a, score->in[OL_DATA]);
  ol_perm keys = perm_of(&first->perm_b, score->in[OL_WEIGHTS]);
  ol_perm values = perm_of(&second->perm_b, weigh->in[OL_WEIGHTS]);
  ol_perm out = perm_of(&second->perm_out, weigh->out[0]);
  if (queries.rank < 2 || keys.rank < 2 || values.rank < 2 || out.rank < 2) return NULL;
  if (out.axes[out.rank - 1] != out.rank - 1) return NULL;
  return ol_emit(b, &ol_op_fused_attention, inputs,
                 OL_ATTRS(OL_INTS("perm_queries", queries.axes, queries.rank),
                          OL_INTS("perm_keys", keys.axes, keys.rank),
                          OL_INTS("perm_values", values.axes, values.rank),
                          OL_INTS("perm_out", out.axes, out.rank), OL_FLOAT("scale", first->scale),
                          OL_FLOAT("out_scale", second->scale),
                          OL_INT("clears_nan", *(const bool *)softmax->params)));
}

const ol_rule ol_attention_rules[] = {
    {"fuse-mask", OL_STAGE_SIMPLIFY, &ol_op_row_softmax, absorb_mask},
    {"fuse-mask", OL_STAGE_SIMPLIFY, &ol_op_where, absorb_nan_check},
    {"fuse-attention", OL_STAGE_FINISH, &ol_op_product, fuse_attention},
    {0},
};
