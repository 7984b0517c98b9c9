/* What the gradients of the operators with subgraphs share.
 *
 * Each is one node. Its inputs are those of the forward node, in the same places, and then the
 * gradients of that node's outputs; its outputs are the gradients of that node's inputs. It has the
 * same origin, so each turn draws the random numbers that it drew before. Only the inputs of the
 * turns are held at once: each turn computes its activations again when its gradient is due. */
#ifndef OL_OPS_CONTROL_BACKWARD_H
#define OL_OPS_CONTROL_BACKWARD_H

#include "ops/control/body.h"
#include "ops/gradient_tensors.h"

ol_status ol_backward_types(ol_infer *c);

#define OL_BACKWARD_RECORD .domain = OL_INTERNAL, OL_CONTROL_OPERANDS, .types = ol_backward_types

/* The rule of an operator with subgraphs, whose gradient's record is `op`. */
void ol_emit_backward(ol_builder *b, ol_grad *g, const ol_op *op);

/* One evaluation of such a node. It holds references to all of these, and any may be NULL. */
typedef struct {
  ol_body_run run; /* as the forward node's, but it keeps the turns' inputs and no results */
  ol_call *call;
  ol_tensor **d_results; /* for each output of the forward node */
  ol_tensor **d_out;     /* for each output of the body, in one turn */
  ol_tensor **d_in;      /* likewise for its inputs, and then for its captures */
  bool *wanted;          /* for each of `d_in`; those of the captures are set already */
} ol_backward;

typedef ol_status ol_backward_fn(ol_backward *back);

/* Sets one up and passes it to `work`, which puts the gradients of the node's own inputs in the
 * call's `out`. Those that it leaves NULL are zeros. */
ol_status ol_with_backward(ol_call *c, const ol_graph *body, ol_backward_fn *work);

/* Whether the gradient for that input of the forward node is wanted. */
static inline bool ol_wants(const ol_backward *back, size_t input) {
  return back->call->node->out[input] != NULL;
}

/* Moves the inputs of the latest turn that is still kept to the run's `in`. */
void ol_recall_turn(ol_backward *back);

/* Sets `d_in` for the body's inputs from `d_out` and the run's `in`, and releases those two. Adds
 * to the gradients of the captures. */
ol_status ol_turn_back(ol_backward *back, uint64_t turn);

/* One turn's part of the gradient of a stacked output. Does nothing if that is NULL. */
ol_status ol_unstack_gradient(const ol_tensor *stacked, int64_t axis, size_t place,
                              ol_tensor **slice);

#endif
