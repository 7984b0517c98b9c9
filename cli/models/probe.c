#include "models/probe.h"

#include <stdlib.h>

#include "base/console.h"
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

bool depends_on_inputs(const orlop_model *model, const char *value) {
  string_list sources = {0};
  string_list_add(&sources, value);
  bool depends = false;
  for (size_t next = 0; !depends && next < sources.count; next++) {
    depends = is_input(model, sources.items[next]);
    const orlop_node *node = producer_of(model, sources.items[next]);
    for (size_t i = 0; node && i < orlop_node_input_count(node); i++) {
      const char *source = orlop_node_input(node, i);
      if (string_list_find(&sources, source) == sources.count) string_list_add(&sources, source);
    }
  }
  free((void *)sources.items);
  return depends;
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
