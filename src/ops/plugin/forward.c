/* Inferring and running a user's operator. It sees only copies of types, and what it sets is
 * checked, since the plan's sizes rest on that. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "ops/plugin/hooks.h"

static const ol_type left_out = {ORLOP_UNDEFINED};

/* Operands lie in one block, with their dimensions after them. */
#define OPERAND_BYTES (sizeof(orlop_operand) + OL_MAX_RANK * sizeof(int64_t))

/* Sets operand `index` of a block of `count`. Symbols become OL_UNKNOWN. */
static void set_operand(orlop_operand *block, size_t count, size_t index, const ol_type *type) {
  int64_t *dims = (int64_t *)(block + count) + index * OL_MAX_RANK;
  for (int i = 0; i < OL_MAX_RANK; i++) {
    dims[i] = i < type->rank ? OL_MAX(type->dims[i], OL_UNKNOWN) : 0;
  }
  block[index] = (orlop_operand){type->dtype, type->rank, dims, NULL};
}

ol_status ol_user_call(orlop_operator_fn *function, const ol_node *node, orlop_call operands) {
  const ol_user_params *params = node->params;
  orlop_call call = operands;
  call.user = ol_user_record_of(node)->definition->user;
  call.attributes = params->attributes;
  call.attribute_count = params->count;

  /* A working node has a place for one input even if the model's has none. */
  while (call.input_count && !call.inputs[call.input_count - 1].dtype) call.input_count--;
  const char *message = function(&call);
  return message ? ol_error(ORLOP_PLUGIN_ERROR, "%s", message) : NULL;
}

/* ---- Inference ---- */

static bool inputs_are_concrete(const ol_infer *c) {
  for (size_t i = 0; i < c->input_count; i++) {
    if (c->in[i] && !ol_type_concrete(c->in[i])) return false;
  }
  return true;
}

static ol_status read_type(const orlop_operand *given, bool must_be_concrete, ol_type *type) {
  if (!ol_dtype_valid(given->dtype) || !ol_dtype_in(given->dtype, OL_OPERAND_TYPES)) {
    return ol_error(ORLOP_PLUGIN_ERROR, "%d is no type of number", (int)given->dtype);
  }
  if (given->rank < 0 || given->rank > OL_MAX_RANK) {
    return ol_error(ORLOP_PLUGIN_ERROR, "its rank is %d, but must be from 0 to %d", given->rank,
                    OL_MAX_RANK);
  }
  if (given->rank && !given->dims) return ol_error(ORLOP_PLUGIN_ERROR, "its 'dims' is NULL");
  *type = (ol_type){given->dtype, given->rank};
  for (int i = 0; i < given->rank; i++) {
    type->dims[i] = given->dims[i];
    if (type->dims[i] >= (must_be_concrete ? 0 : OL_UNKNOWN)) continue;
    return ol_error(ORLOP_PLUGIN_ERROR, "its dimension %d is %" PRId64 ", but must be a size%s", i,
                    type->dims[i], must_be_concrete ? ", since the inputs' are known" : " or -1");
  }
  return NULL;
}

/* The rest of the program was built on what inference said first. */
static ol_status check_unchanged(const ol_type *earlier, const ol_type *type) {
  if (!earlier->dtype || (earlier->dtype == type->dtype && !ol_shapes_differ(earlier, type))) {
    return NULL;
  }
  return ol_error(ORLOP_PLUGIN_ERROR, "it is %s, but was %s while some dimensions were -1",
                  ol_describe(type).text, ol_describe(earlier).text);
}

static ol_status read_outputs(ol_infer *c, const orlop_operand *outputs) {
  bool must_be_concrete = inputs_are_concrete(c);
  for (size_t i = 0; i < c->output_count; i++) {
    if (!c->node->out[i]) continue;
    ol_status status = read_type(&outputs[i], must_be_concrete, &c->out[i]);
    if (!status) status = check_unchanged(&c->node->out[i]->type, &c->out[i]);
    if (status) return ol_add_context(status, "output %zu, as the plug-in infers it", i);
  }
  return NULL;
}

static ol_status ask_for_outputs(ol_infer *c, orlop_operator_fn *infer) {
  size_t count = c->input_count + c->output_count;
  orlop_operand *block = ol_alloc(count, OPERAND_BYTES);
  if (!block) return ol_out_of_memory();
  for (size_t i = 0; i < c->input_count; i++) {
    set_operand(block, count, i, c->in[i] ? c->in[i] : &left_out);
  }
  for (size_t i = 0; i < c->output_count; i++) {
    set_operand(block, count, c->input_count + i, &c->out[i]);
  }
  orlop_call call = {.inputs = block,
                     .input_count = c->input_count,
                     .outputs = block + c->input_count,
                     .output_count = c->output_count};
  ol_status status = ol_user_call(infer, c->node, call);
  if (!status) status = read_outputs(c, call.outputs);
  ol_free(block);
  return status;
}

/* Symbols pass through only where there is no `infer`. A -1 that it leaves in place may stand for
 * any size. */
ol_status ol_user_infer(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) {
    c->out[i] = c->node->out[i] && c->in[0] ? *c->in[0] : left_out;
  }
  orlop_operator_fn *infer = ol_user_record_of(c->node)->definition->infer;
  if (infer) return ask_for_outputs(c, infer);
  return c->in[0] ? NULL : ol_error(ORLOP_INVALID_MODEL, "its first input is missing");
}

/* ---- Running ---- */

ol_status ol_user_bind(ol_bind *c) {
  size_t count = c->input_count + c->output_count;
  ol_type *types = OL_NEW(c->arena, ol_type, count);
  if (!types) return ol_out_of_memory();
  for (size_t i = 0; i < c->input_count; i++) types[i] = c->in[i] ? *c->in[i] : left_out;
  memcpy(types + c->input_count, c->out, c->output_count * sizeof *types);
  *(ol_user_args *)c->args = (ol_user_args){c->node, types};
  c->scratch_size = count * OPERAND_BYTES;
  return NULL;
}

orlop_operand *ol_user_operands(const ol_run *r) {
  const ol_user_args *a = r->args;
  size_t inputs = a->node->input_count;
  size_t count = inputs + a->node->output_count;
  orlop_operand *block = r->scratch;
  for (size_t i = 0; i < count; i++) {
    set_operand(block, count, i, &a->types[i]);
    if (a->types[i].dtype) block[i].data = i < inputs ? (void *)r->in[i] : r->out[i - inputs];
  }
  return block;
}

ol_status ol_user_compute(const ol_run *r) {
  const ol_node *node = ((const ol_user_args *)r->args)->node;
  orlop_operand *operands = ol_user_operands(r);
  orlop_call call = {.inputs = operands,
                     .input_count = node->input_count,
                     .outputs = operands + node->input_count,
                     .output_count = node->output_count};
  return ol_user_call(ol_user_record_of(node)->definition->compute, node, call);
}
