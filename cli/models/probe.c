#include "models/probe.h"

#include <stdlib.h>

#include "base/common.h"
#include "base/format.h"
#include "models/open.h"

static bool writes(const orlop_node *node, const char *value) {
  for (size_t i = 0; i < orlop_node_output_count(node); i++) {
    if (is_same_text(orlop_node_output(node, i), value)) return true;
  }
  return false;
}

const orlop_node *producer_of(const orlop_model *model, const char *value) {
  for (size_t i = orlop_model_node_count(model); value && *value && i-- > 0;) {
    if (writes(orlop_model_node(model, i), value)) return orlop_model_node(model, i);
  }
  return NULL;
}

bool node_is(const orlop_node *node, const char *op_type) {
  return node && is_same_text(orlop_node_op_type(node), op_type);
}

const char *final_operator(const orlop_model *model, const char *value) {
  static const char *const passing[] = {"Identity", "Cast",      "Reshape",   "Flatten",
                                        "Squeeze",  "Unsqueeze", "Transpose", "Slice",
                                        "Gather",   "Resize",    "ReduceMean"};
  for (size_t i = orlop_model_node_count(model); i-- > 0;) {
    const orlop_node *node = orlop_model_node(model, i);
    if (!value || !is_same_text(orlop_node_output(node, 0), value)) continue;
    if (!is_among(orlop_node_op_type(node), passing, COUNT(passing))) {
      return orlop_node_op_type(node);
    }
    value = orlop_node_input(node, 0);
  }
  return NULL;
}

static bool is_input(const orlop_model *model, const char *value) {
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    if (is_same_text(orlop_value_name(orlop_model_input(model, i)), value)) return true;
  }
  return false;
}

static bool reads_any(const orlop_node *node, const name_index *values) {
  for (size_t i = 0; i < orlop_node_input_count(node); i++) {
    if (name_index_has(values, orlop_node_input(node, i))) return true;
  }
  return false;
}

name_index dependents_of_inputs(const orlop_model *model) {
  name_index dependents = {0};
  for (size_t i = 0; i < orlop_model_input_count(model); i++)
    name_index_add(&dependents, orlop_value_name(orlop_model_input(model, i)), 0);
  for (size_t i = 0; i < orlop_model_node_count(model); i++) {
    const orlop_node *node = orlop_model_node(model, i);
    if (!reads_any(node, &dependents)) continue;
    for (size_t k = 0; k < orlop_node_output_count(node); k++) {
      if (*orlop_node_output(node, k)) name_index_add(&dependents, orlop_node_output(node, k), 0);
    }
  }
  return dependents;
}

static bool is_used(const orlop_model *model, const char *name) {
  for (size_t i = 0; i < orlop_model_initializer_count(model); i++) {
    if (is_same_text(orlop_value_name(orlop_model_initializer(model, i)), name)) return true;
  }
  return is_input(model, name) || producer_of(model, name);
}

char *unused_name(const orlop_model *model, const char *wanted) {
  char *name = format_text("%s", wanted);
  for (unsigned serial = 2; is_used(model, name); serial++) {
    free(name);
    name = format_text("%s_%u", wanted, serial);
  }
  return name;
}

orlop_status *probe(const orlop_model *model, const options *given, const feed *example,
                    const char *value, orlop_tensor **result) {
  orlop_session *session = open_session(model, given);
  orlop_status *status = orlop_session_run(session, example->names, example->tensors,
                                           example->count, &value, result, 1);
  orlop_session_release(session);
  return status;
}
