#include "ops/offer.h"

#include <string.h>

#include "ops/epilogue.h"

static void resolve(const ol_bind *c, ol_command_operand *operand) {
  size_t index = operand->region - OL_FIRST_FREE_REGION;
  bool exists = operand->is_written ? c->node->out[index] != NULL
                                    : index < c->input_count && ol_reads(c->node, index);
  if (!exists) {
    *operand = (ol_command_operand){OL_NO_REGION};
    return;
  }
  const ol_type *type = operand->is_written ? &c->out[index] : c->in[index];
  operand->dtype = type->dtype;
  operand->count = ol_type_count(type);
  if (operand->is_written) operand->region += c->input_count;
}

void ol_offer_command(ol_bind *c, ol_command command) {
  for (size_t i = 0; i < OL_COMMAND_OPERANDS; i++) {
    if (command.operands[i].region >= OL_FIRST_FREE_REGION) resolve(c, &command.operands[i]);
  }

  /* Most nodes offer one command, and a list would start with room for several. */
  ol_offer *offer = c->offer;
  if (offer->commands.capacity == 0) {
    offer->commands.items = OL_NEW(c->arena, ol_command, 1);
    offer->commands.capacity = offer->commands.items != NULL;
  }
  if (!offer->commands.items || !OL_PUSH(c->arena, offer->commands, command))
    offer->is_out_of_memory = true;
}

void ol_offer_with_epilogue(ol_bind *c, ol_command *command) {
  if (!c->offer) return;
  command->epilogue.bounds = OL_UNBOUNDED;
  if (c->node->op->flags & OL_HAS_EPILOGUE) {
    command->epilogue = *(const ol_epilogue_params *)c->params;
    for (int which = 0; which < OL_EPILOGUE_INPUT_COUNT; which++) {
      command->operands[OL_FIRST_EPILOGUE_OPERAND + which] =
          (ol_command_operand)OL_READS(ol_epilogue_input(c->node, which));
    }
  }
  ol_offer_command(c, *command);
}

static ptrdiff_t broadcast_stride(const ol_type *type, const ol_type *whole, int axis) {
  int own = type ? axis - (whole->rank - type->rank) : -1;
  if (own < 0 || type->dims[own] == 1) return 0;
  return (ptrdiff_t)ol_type_span(type, own + 1, type->rank);
}

bool ol_walk_broadcast(const ol_bind *c, size_t inputs, int rank, ol_walk *walk) {
  for (int axis = 0; axis < rank; axis++) {
    ptrdiff_t strides[1 + OL_MAP_INPUTS] = {broadcast_stride(c->out, c->out, axis)};
    for (size_t i = 0; i < inputs; i++) strides[1 + i] = broadcast_stride(c->in[i], c->out, axis);
    if (!ol_walk_add_axis(walk, (size_t)c->out->dims[axis], strides)) return false;
  }
  return true;
}

void ol_offer_map(ol_bind *c, const ol_map_step *steps, size_t count) {
  if (!c->offer) return;
  ol_command command = {OL_DO_MAP, {OL_WRITES(0)}, .map.step_count = count};
  for (size_t i = 0; i < c->input_count; i++)
    command.operands[1 + i] = (ol_command_operand)OL_READS(i);
  memcpy(command.map.steps, steps, count * sizeof *steps);
  if (ol_walk_broadcast(c, c->input_count, c->out->rank, &command.map.walk))
    ol_offer_command(c, command);
}

void ol_offer_function(ol_bind *c, const char *function, const float constants[OL_STEP_CONSTANTS]) {
  ol_map_step step = {function};
  for (size_t i = 0; i < OL_MIN(c->input_count, OL_COUNT(step.operands)); i++)
    step.operands[i] = (int)i;
  if (constants) memcpy(step.constants, constants, sizeof step.constants);
  ol_offer_map(c, &step, 1);
}
