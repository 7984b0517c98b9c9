#include "onnx/supply.h"

#include "base/memory.h"
#include "base/text.h"

#define MOST_NAMES_LISTED ((size_t)10)

ol_status ol_supply_take(ol_supply *supply, const char *name, const ol_type *type,
                         ol_tensor **tensor) {
  *tensor = NULL;
  const ol_supplied_tensor *entry = ol_load_options_tensor(supply->options, name);
  if (!entry) return NULL;
  const ol_type *supplied = &entry->tensor->type;
  if (supplied->dtype != type->dtype || !ol_shapes_equal(supplied, type)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the supplied tensor is %s, but the initializer is %s",
                    ol_describe(supplied).text, ol_describe(type).text);
  }
  if (!supply->taken) supply->taken = ol_alloc(supply->options->tensors.count, sizeof(bool));
  if (!supply->taken) return ol_out_of_memory();
  supply->taken[entry->index] = true;
  *tensor = ol_tensor_retain(entry->tensor);
  return NULL;
}

ol_status ol_supply_check_taken(const ol_supply *supply) {
  ol_text text = {0};
  size_t unknown = 0;
  for (size_t i = 0; supply->options && i < supply->options->tensors.count; i++) {
    const ol_supplied_tensor *entry = supply->options->tensors.items[i];
    if (entry->may_be_unknown || (supply->taken && supply->taken[i])) continue;
    if (unknown++ >= MOST_NAMES_LISTED) continue;
    ol_text_add(&text, "%s '%s'", unknown > 1 ? "," : "it has no initializer for the supplied",
                entry->name);
  }
  if (unknown > MOST_NAMES_LISTED) ol_text_add(&text, " and %zu more", unknown - MOST_NAMES_LISTED);
  return unknown ? ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT) : NULL;
}

void ol_supply_release(ol_supply *supply) {
  ol_free(supply->taken);
  supply->taken = NULL;
}

static ol_status replace_in(ol_graph *graph, ol_supply *supply) {
  for (size_t i = 0; i < graph->initializers.count; i++) {
    ol_value *value = graph->initializers.items[i];
    ol_tensor *tensor;
    ol_status status = ol_supply_take(supply, value->name, &value->constant->type, &tensor);
    if (status) return ol_add_context(status, "tensor '%s'", value->name);
    if (tensor) ol_value_set_constant(value, tensor);
    ol_tensor_release(tensor);
  }
  for (size_t i = 0; i < graph->subgraphs.count; i++) {
    OL_TRY(replace_in(graph->subgraphs.items[i], supply));
  }
  return NULL;
}

ol_status ol_model_with_supplied(const ol_model *model, const orlop_load_options *options,
                                 ol_model **copy) {
  OL_TRY(ol_model_copy(model, copy));
  ol_supply supply = {options};
  ol_status status = replace_in((*copy)->graph, &supply);
  if (!status) status = ol_supply_check_taken(&supply);
  if (!status) status = ol_model_finish(*copy);
  ol_supply_release(&supply);
  if (status) {
    ol_model_release(*copy);
    *copy = NULL;
  }
  return status;
}
