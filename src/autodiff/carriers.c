#include "autodiff/carriers.h"

#include <string.h>

#include "kernels/minifloat.h"
#include "ops/common.h"
#include "ops/gradients.h"
#include "ops/quant/frozen.h"

/* Integers of 64 bits are indices and sizes. */
#define CODE_TYPES                                                                        \
  ((OL_INTEGER_TYPES & ~(OL_BIT(ORLOP_INT64) | OL_BIT(ORLOP_UINT64))) | OL_FLOAT8_TYPES | \
   OL_PACKED_TYPES)

static bool may_be_codes(const ol_value *value) {
  return value && ol_dtype_in(value->type.dtype, CODE_TYPES);
}

/* What a node with an `evaluate` hook does to codes may not be possible for floats: it may hand
 * them to a subgraph. */
static bool takes_floats(const ol_op *op, size_t input) {
  ol_dtypes dtypes = ol_op_input(op, input)->dtypes;
  if (dtypes & OL_LIKE_BIT) return takes_floats(op, dtypes & ~OL_LIKE_BIT);
  return (dtypes & OL_F32_TYPE) && !op->evaluate;
}

bool ol_carries_gradient(const ol_node *node, size_t input, const bool *varies) {
  const ol_value *value = node->in[input];
  if (!value || !varies[value->id] || node->op->no_gradient) return false;
  if (ol_input_has(node, input, OL_CODES)) return true;
  if (ol_input_has(node, input, OL_NO_GRADIENT | OL_SHAPE_ONLY)) return false;
  return !may_be_codes(value) || takes_floats(node->op, input);
}

bool ol_passes_gradient(const ol_node *node, const bool *varies) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_carries_gradient(node, i, varies)) return true;
  }
  return false;
}

static bool passes_codes(const ol_node *node, const bool *varies) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (may_be_codes(node->in[i]) && ol_carries_gradient(node, i, varies)) return true;
  }
  return false;
}

/* An operator that lacks a narrow type, as MaxPool lacks uint8, works between two Casts that the
 * model does not have. The second gives codes back. */
static bool restores_codes(const ol_node *node, const ol_value *result) {
  if (node->op != &ol_op_cast || ol_dtype_bits(result->type.dtype) > 16) return false;
  const char *written = node->origin ? node->origin->op_type : "Cast";
  return strcmp(written, "Cast") != 0 && strcmp(written, "CastLike") != 0;
}

/* For a node that passes a gradient. */
static bool output_varies(const ol_node *node, size_t output, const bool *varies) {
  const ol_value *value = node->out[output];
  if (node->op->flags & OL_QUANTIZES) return output == 0;
  if (ol_dtype_in(value->type.dtype, OL_DIFFERENTIABLE_TYPES)) return true;
  if (!may_be_codes(value) || !node->op->grad || node->op->evaluate) return false;
  return ol_dtype_in(value->type.dtype, OL_MINIFLOAT_TYPES) || passes_codes(node, varies) ||
         restores_codes(node, value);
}

void ol_mark_varying(const ol_graph *graph, bool *varies) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!ol_passes_gradient(node, varies)) continue;
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i] && output_varies(node, i, varies)) varies[node->out[i]->id] = true;
    }
  }
}

static ol_value *widen_halves(ol_builder *b, ol_value *value) {
  return ol_dtype_in(value->type.dtype, OL_HALF_TYPES) ? ol_cast(b, value, ORLOP_FLOAT32) : value;
}

ol_value *ol_as_rules_see(ol_builder *b, ol_value *value, const bool *varies) {
  if (!value) return NULL;
  if (may_be_codes(value) && varies[value->id]) return ol_cast(b, value, ORLOP_FLOAT32);
  return widen_halves(b, value);
}

ol_value *ol_input_as_rules_see(ol_builder *b, const ol_node *node, size_t input,
                                const bool *varies) {
  ol_value *value = node->in[input];
  if (!value) return NULL;
  if (may_be_codes(value) && takes_floats(node->op, input) && passes_codes(node, varies)) {
    return ol_cast(b, value, ORLOP_FLOAT32);
  }
  return widen_halves(b, ol_dequantized_each_run(b, value));
}
