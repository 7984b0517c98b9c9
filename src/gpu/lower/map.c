/* Element-wise commands. */
#include <string.h>

#include "gpu/lower/commands.h"
#include "gpu/lower/formulas.h"

bool ol_can_map(const ol_command *c) {
  return ol_has_formulas(c);
}

void ol_lower_map(ol_lowering *l, const ol_command *c) {
  const ol_map_command *map = &c->map;
  map_params params = {(uint32_t)c->operands[0].count, ol_walk_params(&map->walk, map->walk.rank)};
  for (size_t i = 0; i < WALK_OPERANDS; i++) params.types[i] = c->operands[i].dtype;
  for (size_t i = 0; i < map->step_count; i++) {
    memcpy(params.constants + i * OL_STEP_CONSTANTS, map->steps[i].constants,
           sizeof map->steps[i].constants);
  }
  ol_text source = {0};
  ol_write_map_kernel(c, &source);
  if (source.failed) ol_lowering_fail(l, ol_out_of_memory());
  ol_launch_kernel(l, &(ol_kernel_source){OL_MAP_FILES, "map", source.chars}, params.count,
                   (ol_bytes){&params, sizeof params}, ol_refs_of(c));
  ol_text_release(&source);
}

static ol_command cast_to_floats(ol_ref to, const ol_command_operand *from) {
  ol_command_operand floats = {to.region, true, to.offset, ORLOP_FLOAT32, from->count};
  return (ol_command){
      OL_DO_MAP, {floats, *from}, .map = {{1, {{from->count, {1, 1}}}}, 1, {{"Cast"}}}};
}

bool ol_can_convert(orlop_dtype dtype) {
  ol_command cast =
      cast_to_floats(OL_NO_REF, &(ol_command_operand){OL_SCRATCH_REGION, .dtype = dtype});
  return ol_has_formulas(&cast);
}

ol_ref ol_as_floats(ol_lowering *l, const ol_command_operand *operand) {
  if (operand->dtype == ORLOP_FLOAT32) return (ol_ref){operand->region, operand->offset};
  ol_ref floats = ol_scratch(l, operand->count * sizeof(float));
  ol_command cast = cast_to_floats(floats, operand);
  ol_lower_map(l, &cast);
  return floats;
}
