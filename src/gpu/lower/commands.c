#include "gpu/lower/commands.h"

#include "base/memory.h"

static bool is_float32(const ol_command *c) {
  return c->operands[0].dtype == ORLOP_FLOAT32;
}

/* StreamedProduct may have weights of 16 bits. */
static bool can_multiply(const ol_command *c) {
  return c->operands[2].dtype == ORLOP_FLOAT32;
}

static const struct {
  ol_can_lower_fn *can_lower;
  ol_lower_fn *lower;
} methods[OL_COMMAND_KINDS] = {
    [OL_DO_ZERO] = {ol_can_move, ol_lower_zero},
    [OL_DO_MOVE] = {ol_can_move, ol_lower_move},
    [OL_DO_COPY] = {ol_can_move, ol_lower_copy},
    [OL_DO_MAP] = {ol_can_map, ol_lower_map},
    [OL_DO_REDUCE] = {is_float32, ol_lower_reduce},
    [OL_DO_GATHER] = {ol_can_move, ol_lower_gather},
    [OL_DO_GATHER_GRAD] = {is_float32, ol_lower_gather_grad},
    [OL_DO_PRODUCT] = {can_multiply, ol_lower_product},
    [OL_DO_CONV] = {ol_can_convolve, ol_lower_convolution},
    [OL_DO_CONV_INPUT_GRAD] = {ol_can_convolve, ol_lower_convolution},
    [OL_DO_CONV_WEIGHT_GRAD] = {ol_can_convolve, ol_lower_convolution},
    [OL_DO_POOL] = {ol_can_pool, ol_lower_pool},
    [OL_DO_POOL_GRAD] = {ol_can_pool, ol_lower_pool},
    [OL_DO_COLUMN_MOMENTS] = {is_float32, ol_lower_column_moments},
    [OL_DO_COLUMN_NORM] = {is_float32, ol_lower_column_norm},
    [OL_DO_COLUMN_NORM_GRAD] = {is_float32, ol_lower_column_norm_grad},
    [OL_DO_ROW_NORM] = {is_float32, ol_lower_row_norm},
    [OL_DO_ROW_NORM_GRAD] = {is_float32, ol_lower_row_norm_grad},
    [OL_DO_SOFTMAX] = {is_float32, ol_lower_softmax},
    [OL_DO_LOG_SOFTMAX] = {is_float32, ol_lower_softmax},
    [OL_DO_SOFTMAX_GRAD] = {is_float32, ol_lower_softmax},
    [OL_DO_DROPOUT_MASK] = {ol_can_move, ol_lower_dropout_mask},
    [OL_DO_CROSS_ENTROPY] = {ol_can_score, ol_lower_cross_entropy},
    [OL_DO_POINTWISE_LOSS] = {ol_can_score, ol_lower_pointwise_loss},
    [OL_DO_ADAM] = {is_float32, ol_lower_adam},
    [OL_DO_SGD] = {is_float32, ol_lower_sgd},
    [OL_DO_BLEND] = {is_float32, ol_lower_blend},
    [OL_DO_SUM_OF_SQUARES] = {is_float32, ol_lower_sum_of_squares},
};

bool ol_can_lower(const ol_command *command) {
  for (size_t i = 0; i < OL_COMMAND_OPERANDS; i++) {
    const ol_command_operand *operand = &command->operands[i];
    if (operand->region == OL_NO_REGION) continue;
    if (operand->count == 0 || operand->count > OL_MOST_ELEMENTS) return false;
  }
  return methods[command->kind].can_lower(command);
}

ol_status ol_lower_commands(ol_context *context, const ol_command *commands, size_t count,
                            ol_routine **routine, size_t *scratch_size) {
  ol_lowering l = {context, ol_alloc(1, sizeof(ol_routine))};
  if (!l.routine) return ol_out_of_memory();
  for (size_t i = 0; !l.status && i < count; i++) {
    l.scratch_used = 0;
    methods[commands[i].kind].lower(&l, &commands[i]);
  }
  if (l.status) ol_routine_destroy(l.routine);
  *routine = l.status ? NULL : l.routine;
  *scratch_size = l.scratch_size;
  return l.status;
}
