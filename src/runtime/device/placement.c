#include "runtime/device/placement.h"

static bool is_like_a_shape(const ol_type *type) {
  return ol_dtype_in(type->dtype, OL_INTEGER_TYPES | OL_BOOL_TYPE) &&
         ol_type_count(type) <= OL_MAX_RANK;
}

/* Counters, sizes and conditions whose numbers are on the host are mostly wanted there next. */
static bool is_bookkeeping(const ol_bind *bind, ol_block *const *inputs) {
  for (size_t i = 0; i < bind->input_count; i++) {
    if (inputs[i] && (inputs[i]->is_from_device || !is_like_a_shape(bind->in[i]))) return false;
  }
  for (size_t i = 0; i < bind->output_count; i++) {
    if (bind->node->out[i] && !is_like_a_shape(&bind->out[i])) return false;
  }
  return true;
}

const ol_device *ol_place_step(const ol_device *device, const ol_bind *bind,
                               ol_block *const *inputs) {
  if (!device || !bind->run || bind->offer->commands.count == 0) return NULL;
  for (size_t i = 0; i < bind->offer->commands.count; i++) {
    if (!device->backend->supports(&bind->offer->commands.items[i])) return NULL;
  }
  return is_bookkeeping(bind, inputs) ? NULL : device;
}
