#include "autodiff/autodiff.h"

#include <string.h>

#include "base/text.h"
#include "ops/formulas.h"

/* Both arrays are indexed by the ids of the values that existed before the backward pass. */
typedef struct {
  ol_builder *b;
  bool *varies; /* with one of the values that we differentiate by */
  ol_value **gradient;
  OL_LIST(const ol_node *) blockers; /* one node for each operator with no rule */
} differentiator;

static bool carries_gradient(const differentiator *d, const ol_node *node, size_t input) {
  return ol_reads(node, input) && d->varies[node->in[input]->id] &&
         !ol_input_has(node, input, OL_NO_GRADIENT);
}

static void mark_varying(differentiator *d) {
  for (const ol_node *node = d->b->graph->first; node; node = node->next) {
    bool varies = false;
    for (size_t i = 0; i < node->input_count; i++) varies = varies || carries_gradient(d, node, i);
    for (size_t i = 0; varies && i < node->output_count; i++) {
      const ol_value *output = node->out[i];
      if (output && ol_dtype_in(output->type.dtype, OL_FLOAT_TYPES | OL_HALF_TYPES)) {
        d->varies[output->id] = true;
      }
    }
  }
}

static void accumulate(differentiator *d, const ol_value *value, ol_value *term) {
  /* A gradient has its value's shape, whatever inference could tell. */
  if (term->producer && term->uses == 0 && value->type.rank >= 0) {
    orlop_dtype dtype = term->type.dtype;
    term->type = value->type;
    term->type.dtype = dtype;
  }
  ol_value **sum = &d->gradient[value->id];
  *sum = *sum ? ol_add(d->b, *sum, term) : term;
}

static const char *user_op_type(const ol_node *node) {
  return node->origin ? node->origin->op_type : node->op_type;
}

/* The gradients of 16-bit floats are float32, and rules see such values as float32 too. */
static ol_value *widened(ol_builder *b, ol_value *value) {
  bool is_half = value && ol_dtype_in(value->type.dtype, OL_HALF_TYPES);
  return is_half ? ol_cast(b, value, ORLOP_FLOAT32) : value;
}

static void apply_rule(ol_builder *b, const ol_node *node, ol_value **d_out, ol_value **d_in) {
  ol_value **in = ol_builder_alloc(b, node->input_count + node->output_count, sizeof(ol_value *));
  if (!in) return;
  ol_value **out = in + node->input_count;
  for (size_t i = 0; i < node->input_count; i++) in[i] = widened(b, node->in[i]);
  for (size_t i = 0; i < node->output_count; i++) out[i] = widened(b, node->out[i]);
  if (!b->status) node->op->grad(b, &(ol_grad){node, node->params, in, out, d_out, d_in});
}

/* Zeros stand in for the missing gradients, so that the blockers behind this one are found too. */
static void pass_blocker(differentiator *d, const ol_node *node, ol_value **d_in) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (carries_gradient(d, node, i)) d_in[i] = ol_zeros_like(d->b, widened(d->b, node->in[i]));
  }
  for (size_t i = 0; i < d->blockers.count; i++) {
    if (strcmp(user_op_type(d->blockers.items[i]), user_op_type(node)) == 0) return;
  }
  if (!OL_PUSH(&d->b->graph->arena, d->blockers, node)) ol_builder_fail(d->b, ol_out_of_memory());
}

static void differentiate_node(differentiator *d, const ol_node *node) {
  bool reached = false;
  for (size_t i = 0; i < node->output_count; i++) {
    reached = reached || (node->out[i] && d->gradient[node->out[i]->id]);
  }
  if (!reached) return;

  ol_builder *b = d->b;
  ol_value **d_in = ol_builder_alloc(b, node->input_count + node->output_count, sizeof(ol_value *));
  if (!d_in) return;
  ol_value **d_out = d_in + node->input_count;
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) d_out[i] = d->gradient[node->out[i]->id];
  }
  b->origin = node->origin;
  if (node->op->grad) {
    apply_rule(b, node, d_out, d_in);
  } else {
    pass_blocker(d, node, d_in);
  }

  for (size_t i = 0; !b->status && i < node->input_count; i++) {
    if (!d_in[i] || !carries_gradient(d, node, i)) continue;
    bool broadcast = node->op->flags & OL_ELEMENTWISE;
    accumulate(d, node->in[i], broadcast ? ol_sum_like(b, d_in[i], node->in[i]) : d_in[i]);
  }
}

static ol_status list_blockers(const differentiator *d) {
  ol_text text = {0};
  ol_text_add(&text, "Orlop has no gradient for:");
  for (size_t i = 0; i < d->blockers.count; i++) {
    const ol_node *node = d->blockers.items[i];
    ol_text_add(&text, "\n  %s", user_op_type(node));
    if (node->origin && *node->origin->name)
      ol_text_add(&text, ", in node '%s'", node->origin->name);
  }
  ol_text_add(&text, "\nThe weights that come after these can still be trained.");
  return ol_text_to_error(&text, ORLOP_UNSUPPORTED);
}

void ol_differentiate(ol_builder *b, ol_value *y, ol_value *dy, ol_values wrt,
                      ol_value **gradients) {
  if (b->status) return;
  differentiator d = {.b = b};
  d.varies = ol_builder_alloc(b, b->graph->values.count, sizeof(bool));
  d.gradient = ol_builder_alloc(b, b->graph->values.count, sizeof(ol_value *));
  if (!d.varies || !d.gradient) return;
  for (size_t i = 0; i < wrt.count; i++) d.varies[wrt.items[i]->id] = true;
  mark_varying(&d);

  if (d.varies[y->id]) d.gradient[y->id] = dy;
  for (const ol_node *node = b->graph->last; node && !b->status; node = node->previous) {
    if (!node->shape_only) differentiate_node(&d, node);
  }
  b->origin = NULL;
  if (d.blockers.count) ol_builder_fail(b, list_blockers(&d));
  for (size_t i = 0; i < wrt.count; i++) gradients[i] = d.gradient[wrt.items[i]->id];
}
