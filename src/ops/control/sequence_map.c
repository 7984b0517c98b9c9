/* SequenceMap, and its gradient. */
#include "ops/control/backward.h"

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
    .parse = ol_body_parse,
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
    .parse = ol_body_parse,
    .evaluate = sequence_map_evaluate,
    .grad = sequence_map_grad,
};
