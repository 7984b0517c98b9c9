/* Scan. In opset 8 every tensor has a batch axis in front, and each item is scanned by itself. */
#include "ops/control/scan.h"

#include <inttypes.h>

void ol_scan_parse(ol_attr_reader *reader, void *params) {
  ol_scan_params *p = params;
  p->body = ol_attr_body(reader, "body");
  int64_t scanned = ol_attr_int(reader, "num_scan_inputs", 0);
  if (scanned < 1) ol_attr_reject(reader, "attribute 'num_scan_inputs' must be at least 1");
  p->scanned = (size_t)scanned;
  if (reader->opset < 9) {
    p->input_directions = ol_attr_ints(reader, "directions");
    return;
  }
  p->input_axes = ol_attr_ints(reader, "scan_input_axes");
  p->input_directions = ol_attr_ints(reader, "scan_input_directions");
  p->output_axes = ol_attr_ints(reader, "scan_output_axes");
  p->output_directions = ol_attr_ints(reader, "scan_output_directions");
}

ol_status ol_check_scan(const ol_body_run *run, size_t first) {
  const ol_scan_params *p = run->call->params;
  size_t outputs = run->call->output_count;
  if (run->own_count < first || run->own_count - first < p->scanned ||
      outputs < run->own_count - first - p->scanned) {
    return ol_error(ORLOP_INVALID_MODEL, "it has too few inputs or outputs");
  }
  return ol_check_body(run, run->own_count - first, outputs, first);
}

/* The common length of the scanned inputs, and the axis of each. */
static ol_status measure(const ol_scan_params *p, ol_tensor *const *scanned, int *axes,
                         size_t *length) {
  for (size_t i = 0; i < p->scanned; i++) {
    const ol_type *type = &scanned[i]->type;
    OL_TRY(ol_resolve_axis(ol_scan_setting(p->input_axes, i), type->rank, &axes[i]));
    if (i && (size_t)type->dims[axes[i]] != *length) {
      return OL_BAD_INPUT("its scanned inputs have lengths %zu and %" PRId64, *length,
                          type->dims[axes[i]]);
    }
    *length = (size_t)type->dims[axes[i]];
  }
  return NULL;
}

static void reverse(ol_tensor_list *list) {
  for (size_t i = 0; i < list->count / 2; i++) {
    ol_tensor *swapped = list->items[i];
    list->items[i] = list->items[list->count - 1 - i];
    list->items[list->count - 1 - i] = swapped;
  }
}

ol_status ol_run_scan_turns(ol_body_run *run, ol_tensor *const *in, size_t limit) {
  const ol_scan_params *p = run->call->params;
  size_t states = run->input_count - p->scanned;
  int *axes = OL_NEW(run->call->scratch, int, p->scanned);
  if (!axes) return ol_out_of_memory();
  size_t length = 0;
  OL_TRY(measure(p, in + states, axes, &length));
  length = OL_MIN(length, limit);

  for (size_t i = 0; i < states; i++) run->out[i] = ol_tensor_retain(in[i]);
  for (size_t turn = 0; turn < length; turn++) {
    ol_move_tensors(run->in, run->out, states);
    for (size_t i = 0; i < p->scanned; i++) {
      size_t place = ol_scan_place(p->input_directions, i, turn, length);
      OL_TRY(ol_cut_slice(in[states + i], axes[i], place, &run->in[states + i]));
    }
    OL_TRY(ol_run_turn(run, states));
  }
  return NULL;
}

static ol_status scan(ol_body_run *run, ol_tensor *const *in, size_t limit, ol_tensor **out) {
  const ol_scan_params *p = run->call->params;
  size_t states = run->input_count - p->scanned;
  OL_TRY(ol_run_scan_turns(run, in, limit));
  ol_move_tensors(out, run->out, states);
  for (size_t i = states; i < run->output_count; i++) {
    if (ol_scan_setting(p->output_directions, i - states)) reverse(&run->collected[i]);
    OL_TRY(ol_stack_collected(run, i, ol_scan_setting(p->output_axes, i - states), &out[i]));
  }
  return NULL;
}

static ol_status run_scan(ol_body_run *run) {
  OL_TRY(ol_check_scan(run, 0));
  return scan(run, run->own, SIZE_MAX, run->call->out);
}

static ol_status scan_evaluate(ol_call *c) {
  return ol_with_body(c, ((const ol_scan_params *)c->params)->body, run_scan);
}

const ol_op ol_op_scan = {
    .name = "Scan",
    .since = 9,
    OL_CONTROL_RECORD,
    .params_size = sizeof(ol_scan_params),
    .parse = ol_scan_parse,
    .evaluate = scan_evaluate,
    .grad = ol_scan_grad,
};

/* Exchanges *tensor for one that has zeros after it, up to `length` places on its first axis. */
static ol_status pad_with_zeros(ol_tensor **tensor, int64_t length) {
  ol_type rest = (*tensor)->type;
  rest.dims[0] = length - rest.dims[0];
  ol_tensor *pieces[2] = {*tensor};
  OL_TRY(ol_type_check_size(&rest));
  OL_TRY(ol_tensor_from_data(&rest, NULL, &pieces[1]));
  *tensor = NULL;
  ol_status status = ol_join_pieces(pieces, 2, 0, false, tensor);
  ol_tensors_release(pieces, 2);
  return status;
}

static int64_t full_length(const ol_body_run *run) {
  return run->own[run->own_count - 1]->type.dims[1];
}

ol_status ol_cut_scanned_item(const ol_body_run *run, size_t item, ol_tensor **in, size_t *length) {
  const ol_tensor *lengths = run->own[0];
  int64_t given = lengths ? ((const int64_t *)lengths->data)[item] : full_length(run);
  if (given < 0 || given > full_length(run))
    return OL_BAD_INPUT("'sequence_lens' holds %" PRId64, given);
  *length = (size_t)given;
  for (size_t i = 0; i < run->input_count; i++)
    OL_TRY(ol_cut_slice(run->own[1 + i], 0, item, &in[i]));
  return NULL;
}

/* `held` has room for one item's inputs, and then for each output of every item. */
static ol_status scan_items(ol_body_run *run, size_t batch, ol_tensor **held) {
  size_t states = run->input_count - ((const ol_scan_params *)run->call->params)->scanned;
  ol_tensor **results = held + run->input_count;
  ol_tensor **item_out = run->call->out;

  for (size_t item = 0; item < batch; item++) {
    size_t length;
    OL_TRY(ol_cut_scanned_item(run, item, held, &length));
    OL_TRY(scan(run, held, length, item_out));
    ol_tensors_release(held, run->input_count);
    for (size_t i = 0; i < run->output_count; i++) {
      if (i >= states) OL_TRY(pad_with_zeros(&item_out[i], full_length(run)));
      ol_move_tensors(&results[i * batch + item], &item_out[i], 1);
    }
  }
  for (size_t i = 0; i < run->output_count; i++) {
    OL_TRY(ol_join_pieces(results + i * batch, batch, 0, true, &run->call->out[i]));
  }
  return NULL;
}

ol_status ol_check_batched_scan(const ol_body_run *run, size_t *batch) {
  OL_TRY(ol_check_scan(run, 1));
  const ol_type *last = &run->own[run->own_count - 1]->type;
  if (last->rank < 2 || last->dims[0] == 0) {
    return OL_BAD_INPUT("a scanned input is %s, but needs a batch and a sequence axis",
                        ol_describe(last).text);
  }
  for (size_t i = 0; i < run->own_count; i++) {
    const ol_type *type = run->own[i] ? &run->own[i]->type : NULL;
    bool bad_lengths = type && i == 0 && (type->dtype != ORLOP_INT64 || type->rank != 1);
    if (bad_lengths || (type && (type->rank == 0 || type->dims[0] != last->dims[0]))) {
      return OL_BAD_INPUT("input %zu is %s, but the batch has %" PRId64 " items", i,
                          ol_describe(type).text, last->dims[0]);
    }
  }
  *batch = (size_t)last->dims[0];
  return NULL;
}

static ol_status run_batched_scan(ol_body_run *run) {
  size_t batch;
  OL_TRY(ol_check_batched_scan(run, &batch));
  size_t count;
  if (!OL_CHECKED_MUL(batch + 1, run->input_count + run->output_count, &count))
    return ol_out_of_memory();
  ol_tensor **held = OL_NEW(run->call->scratch, ol_tensor *, count);
  if (!held) return ol_out_of_memory();
  ol_status status = scan_items(run, batch, held);
  ol_tensors_release(held, count);
  return status;
}

static ol_status batched_scan_evaluate(ol_call *c) {
  return ol_with_body(c, ((const ol_scan_params *)c->params)->body, run_batched_scan);
}

const ol_op ol_op_scan_8 = {
    .name = "Scan",
    .since = 8,
    .until = 8,
    OL_CONTROL_RECORD,
    .params_size = sizeof(ol_scan_params),
    .parse = ol_scan_parse,
    .evaluate = batched_scan_evaluate,
    .grad = ol_batched_scan_grad,
};
