#include "runtime/feeds.h"

#include "graph/hints.h"

ol_status ol_find_result(const ol_model *model, const char *name, ol_value **value) {
  *value = ol_graph_find(model->graph, name);
  return *value ? NULL : ol_unknown_value(model->graph, name, "outputs", &model->graph->outputs);
}

ol_status ol_find_results(const ol_model *model, const char *const *names, size_t count,
                          ol_arena *arena, ol_values *values) {
  ol_value **found = OL_NEW(arena, ol_value *, count);
  if (!found) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) OL_TRY(ol_find_result(model, names[i], &found[i]));
  *values = (ol_values){found, count};
  return NULL;
}

/* What a program may assume of a fed value. The declared shapes of computed values are only hints,
 * and so is a scalar's: ONNX Runtime takes any shape for it, and programs rely on that. */
static ol_type assumed_type(const ol_value *value, const ol_tensor *tensor) {
  if (value->is_optional && tensor->type.dtype == ORLOP_NONE) return tensor->type;
  ol_type type = value->type;
  if (type.dtype == ORLOP_UNDEFINED) type.dtype = tensor->type.dtype;
  if (value->producer || type.rank <= 0) ol_type_set_rank(&type, tensor->type.rank);
  return type;
}

ol_status ol_check_feed(const ol_model *model, const char *name, ol_tensor *tensor,
                        ol_given *given) {
  const ol_value *value = ol_graph_find(model->graph, name);
  if (!value) return ol_unknown_value(model->graph, name, "inputs", &model->required_inputs);
  *given = (ol_given){value, tensor, assumed_type(ol_value_as_input(value), tensor)};
  if (tensor->type.dtype == given->type.dtype && !ol_shapes_differ(&tensor->type, &given->type))
    return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "input '%s' is %s, but the model expects %s", name,
                  ol_describe(&tensor->type).text, ol_describe(&given->type).text);
}

ol_status ol_request_for_feeds(const ol_model *model, ol_feeds feeds, size_t more_given,
                               ol_arena *arena, ol_request *request) {
  *request =
      (ol_request){model->graph, OL_NEW(arena, ol_given, feeds.count + more_given), feeds.count};
  if (!request->given) return ol_out_of_memory();
  for (size_t i = 0; i < feeds.count; i++)
    OL_TRY(ol_check_feed(model, feeds.names[i], feeds.tensors[i], &request->given[i]));
  return NULL;
}
