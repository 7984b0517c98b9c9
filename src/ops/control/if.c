/* If, and its gradient. */
#include "ops/control/backward.h"

static void if_parse(ol_attr_reader *reader, void *params) {
  const ol_graph **branches = (const ol_graph **)params;
  branches[false] = ol_attr_body(reader, "else_branch");
  branches[true] = ol_attr_body(reader, "then_branch");
}

static ol_status run_branch(ol_body_run *run) {
  OL_TRY(ol_check_body(run, 0, run->call->output_count, 0));
  OL_TRY(ol_run_turn(run, run->output_count));
  ol_move_tensors(run->call->out, run->out, run->output_count);
  return NULL;
}

static ol_status choose_branch(const ol_call *c, const ol_graph **branch) {
  const ol_node *written = c->node->origin;
  if (written->input_count - written->captured_count != 1 || !c->in[0]) {
    return ol_error(ORLOP_INVALID_MODEL, "it needs exactly one input, the condition");
  }
  int64_t condition;
  OL_TRY(ol_read_single("cond", c->in[0], &condition));
  *branch = ((const ol_graph *const *)c->params)[condition != 0];
  return NULL;
}

static ol_status if_evaluate(ol_call *c) {
  const ol_graph *branch;
  OL_TRY(choose_branch(c, &branch));
  return ol_with_body(c, branch, run_branch);
}

static ol_status branch_backward(ol_backward *back) {
  OL_TRY(ol_check_body(&back->run, 0, back->run.call->output_count, 0));
  ol_move_tensors(back->d_out, back->d_results, back->run.output_count);
  return ol_turn_back(back, 0);
}

static ol_status if_grad_evaluate(ol_call *c) {
  const ol_graph *branch;
  OL_TRY(choose_branch(c, &branch));
  return ol_with_backward(c, branch, branch_backward);
}

static const ol_op if_grad_op = {
    .name = "IfGrad",
    OL_BACKWARD_RECORD,
    .params_size = 2 * sizeof(const ol_graph *),
    .parse = if_parse,
    .evaluate = if_grad_evaluate,
};

static void if_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &if_grad_op);
}

const ol_op ol_op_if = {
    .name = "If",
    .since = 1,
    OL_CONTROL_RECORD,
    .params_size = 2 * sizeof(const ol_graph *),
    .parse = if_parse,
    .evaluate = if_evaluate,
    .grad = if_grad,
};
