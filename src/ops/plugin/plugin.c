#include "ops/plugin/plugin.h"

#include <limits.h>
#include <string.h>

#include "ops/plugin/hooks.h"

/* Only the operator's own `infer` knows what it takes. */
static const ol_input any_inputs = {"input", OL_OPERAND_TYPES,
                                    OL_OPTIONAL | OL_VARIADIC | OL_MIXED};

static const ol_op shared_hooks = {
    .inputs = {&any_inputs, 1},
    .flags = OL_PARTIAL_SHAPES | OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(ol_user_params),
    .parse = ol_user_parse,
    .infer = ol_user_infer,
    .args_size = sizeof(ol_user_args),
    .bind = ol_user_bind,
    .run = ol_user_compute,
};

static ol_status check_definition(const orlop_operator *d) {
  if (!d->compute) return ol_error(ORLOP_INVALID_ARGUMENT, "it has no 'compute' function");
  if (d->first_opset < 0 || (d->last_opset && d->last_opset < d->first_opset)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "opsets %d to %d are no range", d->first_opset,
                    d->last_opset);
  }
  return NULL;
}

static ol_status check_unique(const orlop_plugin *plugin, const ol_op *op) {
  for (size_t i = 0; i < plugin->records.count; i++) {
    const ol_op *other = plugin->records.items[i];
    if (strcmp(other->name, op->name) != 0 || strcmp(other->domain, op->domain) != 0) continue;
    if (OL_MAX(op->since, other->since) <= OL_MIN(op->until, other->until)) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "it is defined twice for one opset");
    }
  }
  return NULL;
}

static bool add_gradient(ol_arena *arena, ol_user_record *record) {
  ol_user_record *gradient = ol_arena_copy(arena, record, 1, sizeof *record);
  if (!gradient) return false;
  gradient->op.infer = ol_user_infer_gradient;
  gradient->op.run = ol_user_compute_gradient;
  gradient->op.serial = ol_new_record_serial();
  record->gradient = &gradient->op;
  record->op.grad = ol_user_grad;
  return true;
}

static ol_status add_record(orlop_plugin *plugin, const orlop_operator *given) {
  OL_TRY(check_definition(given));
  ol_arena *arena = &plugin->arena;
  ol_user_record *record = OL_NEW(arena, ol_user_record, 1);
  orlop_operator *copy = ol_arena_copy(arena, given, 1, sizeof *given);
  if (!record || !copy) return ol_out_of_memory();
  bool is_standard = !given->domain || strcmp(given->domain, "ai.onnx") == 0;
  copy->name = ol_arena_string(arena, given->name);
  copy->domain = ol_arena_string(arena, is_standard ? "" : given->domain);
  if (!copy->name || !copy->domain) return ol_out_of_memory();

  *record = (ol_user_record){shared_hooks, copy};
  record->op.name = copy->name;
  record->op.domain = copy->domain;
  record->op.since = copy->first_opset;
  record->op.until = copy->last_opset ? copy->last_opset : INT_MAX;
  OL_TRY(check_unique(plugin, &record->op));
  if (copy->gradient && !add_gradient(arena, record)) return ol_out_of_memory();
  return ol_plugin_add(plugin, &record->op);
}

ol_status ol_plugin_add_operator(orlop_plugin *plugin, const orlop_operator *given) {
  if (!given->name || !*given->name) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "operator %zu has no name", plugin->records.count);
  }
  ol_status status = add_record(plugin, given);
  return OL_ANNOTATE(status, "operator '%s'", given->name);
}
