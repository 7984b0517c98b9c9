/* What the operators with subgraphs share. Their inputs are their own, and then the values that the
 * subgraphs capture. Nothing is inferred about their outputs: what reads them is built once a run
 * has shown their types. */
#ifndef OL_OPS_CONTROL_BODY_H
#define OL_OPS_CONTROL_BODY_H

#include "ops/control/pieces.h"

/* Captured weights stay in the model's file until a subgraph's own program needs them. */
#define OL_CONTROL_OPERANDS                                                                       \
  .inputs =                                                                                       \
      OL_INPUTS({"inputs", OL_ANY_TYPE, OL_OPTIONAL | OL_VARIADIC | OL_MIXED | OL_UNALIGNED_OK}), \
  .flags = OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS

#define OL_CONTROL_RECORD OL_CONTROL_OPERANDS, .types = ol_types_unknown

/* NULL, after failing, if the attribute is missing. */
const ol_graph *ol_attr_body(ol_attr_reader *reader, const char *name);

/* A `parse` for an operator whose only parameter is the graph in its attribute "body". */
void ol_body_parse(ol_attr_reader *reader, void *params);

/* One evaluation of a node with a body. It holds references to all of these. */
typedef struct {
  ol_call *call;
  const ol_graph *body;
  ol_tensor **own; /* the node's own inputs, aligned */
  size_t own_count;
  ol_tensor **in, **out; /* of the body, for one turn */
  size_t input_count, output_count;
  ol_tensor_list *collected; /* for each of the body's outputs */
  uint64_t turns;

  /* For a gradient: nothing is collected, and the inputs of each turn are kept instead. */
  bool keeps_inputs;
  ol_tensor_list kept;
} ol_body_run;

/* Call ol_end_body even if this fails. */
ol_status ol_begin_body(ol_call *c, const ol_graph *body, ol_body_run *run);
void ol_end_body(ol_body_run *run);

typedef ol_status ol_body_fn(ol_body_run *run);

/* Sets up a run, passes it to `work`, and releases whatever it holds afterwards. */
ol_status ol_with_body(ol_call *c, const ol_graph *body, ol_body_fn *work);

/* Fails unless the body has that many inputs and outputs, and the node's own inputs from
 * `first_required` on are all there. */
ol_status ol_check_body(const ol_body_run *run, size_t inputs, size_t outputs,
                        size_t first_required);

/* Runs the body on `in`, releases `in`, and adds its outputs from `first_collected` on to
 * `collected`. The others stay in `out`. */
ol_status ol_run_turn(ol_body_run *run, size_t first_collected);

/* Stacks what was collected for one output along a new axis, and empties that list. */
ol_status ol_stack_collected(ol_body_run *run, size_t output, int64_t axis, ol_tensor **stacked);

/* Moves references, and leaves NULL behind. */
void ol_move_tensors(ol_tensor **to, ol_tensor **from, size_t count);

#endif
