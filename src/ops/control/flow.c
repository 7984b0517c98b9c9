/* If, Loop and SequenceMap. */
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

static void body_parse(ol_attr_reader *reader, void *params) {
  *(const ol_graph **)params = ol_attr_body(reader, "body");
}

/* The node's inputs and the body's both start with these two. The body's outputs start with the
 * condition alone. */
enum { COUNTER, CONDITION, FIRST_CARRIED };

/* Some exporters declare the counter and the condition as vectors of one element. */
static ol_status make_control_input(ol_body_run *run, size_t index, orlop_dtype dtype,
                                    const void *value) {
  ol_type type = {dtype, run->body->inputs.items[index]->type.rank == 1, {1}};
  return ol_tensor_from_data(&type, value, &run->in[index]);
}

/* Leaves the last carried values among the body's outputs. */
static ol_status run_loop_turns(ol_body_run *run) {
  ol_call *c = run->call;
  if (run->own_count < FIRST_CARRIED || c->output_count < run->own_count - FIRST_CARRIED) {
    return ol_error(ORLOP_INVALID_MODEL, "it has too few inputs or outputs");
  }
  size_t carried = run->own_count - FIRST_CARRIED;
  OL_TRY(ol_check_body(run, run->own_count, 1 + c->output_count, FIRST_CARRIED));
  int64_t trips = INT64_MAX;
  int64_t going = true;
  if (run->own[COUNTER]) OL_TRY(ol_read_single("M", run->own[COUNTER], &trips));
  if (run->own[CONDITION]) OL_TRY(ol_read_single("cond", run->own[CONDITION], &going));

  ol_tensor **state = run->out + 1;
  ol_move_tensors(state, run->own + FIRST_CARRIED, carried);
  for (int64_t trip = 0; going && trip < trips; trip++) {
    OL_TRY(make_control_input(run, COUNTER, ORLOP_INT64, &trip));
    OL_TRY(make_control_input(run, CONDITION, ORLOP_BOOL, &(bool){true}));
    ol_move_tensors(run->in + FIRST_CARRIED, state, carried);
    OL_TRY(ol_run_turn(run, 1 + carried));
    OL_TRY(ol_read_single("the body's condition", run->out[0], &going));
  }
  return NULL;
}

static ol_status run_loop(ol_body_run *run) {
  ol_call *c = run->call;
  OL_TRY(run_loop_turns(run));
  size_t carried = run->own_count - FIRST_CARRIED;
  ol_move_tensors(c->out, run->out + 1, carried);
  for (size_t i = carried; i < c->output_count; i++)
    OL_TRY(ol_stack_collected(run, 1 + i, 0, &c->out[i]));
  return NULL;
}

static ol_status loop_evaluate(ol_call *c) {
  return ol_with_body(c, *(const ol_graph *const *)c->params, run_loop);
}

static ol_status loop_backward(ol_backward *back) {
  ol_body_run *run = &back->run;
  OL_TRY(run_loop_turns(run));
  size_t carried = run->own_count - FIRST_CARRIED;
  ol_tensor **d_state = back->d_out + 1;
  ol_move_tensors(d_state, back->d_results, carried);
  for (uint64_t turn = run->turns; turn-- > 0;) {
    ol_recall_turn(back);
    for (size_t i = carried; i < run->call->output_count; i++)
      OL_TRY(ol_unstack_gradient(back->d_results[i], 0, turn, &back->d_out[1 + i]));
    for (size_t i = FIRST_CARRIED; i < run->input_count; i++)
      back->wanted[i] = turn > 0 || ol_wants(back, i);
    OL_TRY(ol_turn_back(back, turn));
    ol_move_tensors(d_state, back->d_in + FIRST_CARRIED, carried);
  }
  ol_move_tensors(back->call->out + FIRST_CARRIED, d_state, carried);
  return NULL;
}

static ol_status loop_grad_evaluate(ol_call *c) {
  return ol_with_backward(c, *(const ol_graph *const *)c->params, loop_backward);
}

static const ol_op loop_grad_op = {
    .name = "LoopGrad",
    OL_BACKWARD_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = loop_grad_evaluate,
};

static void loop_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &loop_grad_op);
}

const ol_op ol_op_loop = {
    .name = "Loop",
    .since = 1,
    OL_CONTROL_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = loop_evaluate,
    .grad = loop_grad,
};

static bool is_sequence(const ol_tensor *tensor) {
  return tensor->type.dtype == ORLOP_SEQUENCE;
}

static bool are_tensors_of_one_type(const ol_tensor_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    orlop_dtype dtype = list->items[i]->type.dtype;
    if (!ol_dtype_in(dtype, OL_TENSOR_TYPES) || dtype != list->items[0]->type.dtype) return false;
  }
  return true;
}

static ol_status check_map(const ol_body_run *run) {
  OL_TRY(ol_check_body(run, run->own_count, run->call->output_count, 0));
  if (run->own_count == 0 || !is_sequence(run->own[0]))
    return OL_BAD_INPUT("its first input must be a sequence");
  size_t length = ol_type_count(&run->own[0]->type);
  for (size_t i = 1; i < run->own_count; i++) {
    if (is_sequence(run->own[i]) && ol_type_count(&run->own[i]->type) != length) {
      return OL_BAD_INPUT("its sequences have %zu and %zu items", length,
                          ol_type_count(&run->own[i]->type));
    }
  }
  return NULL;
}

static void give_items(ol_body_run *run, size_t item) {
  for (size_t i = 0; i < run->own_count; i++) {
    ol_tensor *own = run->own[i];
    run->in[i] = ol_tensor_retain(is_sequence(own) ? ol_tensor_items(own)[item] : own);
  }
}

static ol_status run_map(ol_body_run *run) {
  ol_call *c = run->call;
  OL_TRY(check_map(run));
  size_t length = ol_type_count(&run->own[0]->type);
  for (size_t item = 0; item < length; item++) {
    give_items(run, item);
    OL_TRY(ol_run_turn(run, 0));
  }
  for (size_t i = 0; i < c->output_count; i++) {
    if (!are_tensors_of_one_type(&run->collected[i])) {
      return ol_error(ORLOP_INVALID_MODEL, "output %zu of its body must be a tensor of one type",
                      i);
    }
    OL_TRY(ol_tensor_from_items(ORLOP_SEQUENCE, run->collected[i].items, length, &c->out[i]));
  }
  return NULL;
}

static ol_status sequence_map_evaluate(ol_call *c) {
  return ol_with_body(c, *(const ol_graph *const *)c->params, run_map);
}

static ol_status item_backward(ol_backward *back, size_t item) {
  ol_body_run *run = &back->run;
  give_items(run, item);
  for (size_t i = 0; i < run->output_count; i++) {
    ol_tensor *gradient = back->d_results[i] ? ol_tensor_items(back->d_results[i])[item] : NULL;
    if (!ol_is_absent(gradient)) back->d_out[i] = ol_tensor_retain(gradient);
  }
  for (size_t i = 0; i < run->own_count; i++) back->wanted[i] = ol_wants(back, i);
  OL_TRY(ol_turn_back(back, item));
  for (size_t i = 0; i < run->own_count; i++) {
    if (!back->d_in[i]) continue;
    ol_tensor **sum = &back->call->out[i];
    if (is_sequence(run->own[i])) {
      if (!*sum) OL_TRY(ol_create_zero_gradient(&run->own[i]->type, sum));
      sum = &ol_items_to_fill(*sum)[item];
    }
    OL_TRY(ol_accumulate_gradient(sum, back->d_in[i]));
  }
  return NULL;
}

static ol_status map_backward(ol_backward *back) {
  OL_TRY(check_map(&back->run));
  for (size_t item = 0; item < ol_type_count(&back->run.own[0]->type); item++)
    OL_TRY(item_backward(back, item));
  return NULL;
}

static ol_status sequence_map_grad_evaluate(ol_call *c) {
  return ol_with_backward(c, *(const ol_graph *const *)c->params, map_backward);
}

static const ol_op sequence_map_grad_op = {
    .name = "SequenceMapGrad",
    OL_BACKWARD_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = sequence_map_grad_evaluate,
};

static void sequence_map_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &sequence_map_grad_op);
}

const ol_op ol_op_sequence_map = {
    .name = "SequenceMap",
    .since = 17,
    OL_CONTROL_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = sequence_map_evaluate,
    .grad = sequence_map_grad,
};
