/* Matching a node with one of the overloads of its operator. */
#include <limits.h>

#include "base/text.h"
#include "compat/operators/overload.h"
#include "compat/values/type_info.h"

static bool is_variadic(const ol_ort_parameters *list) {
  return list->count && list->items[list->count - 1].kind == ORT_VARIADIC;
}

static ol_status check_count(const ol_ort_parameters *list, const char *role,
                             ol_value *const *values, size_t count) {
  size_t single = list->count - is_variadic(list);
  if (!is_variadic(list) && count > single) {
    return ol_ort_error(ORT_INVALID_GRAPH, "it has %zu %ss, but the operator has at most %zu",
                        count, role, single);
  }
  if (is_variadic(list) && count < single + list->fewest_repeats) {
    return ol_ort_error(ORT_INVALID_GRAPH, "it has %zu %ss, but the operator has at least %zu",
                        count, role, single + list->fewest_repeats);
  }
  for (size_t i = 0; i < single; i++) {
    if (list->items[i].kind == ORT_OPTIONAL || (i < count && values[i])) continue;
    return ol_ort_error(ORT_INVALID_GRAPH, "%s %zu is missing", role, i);
  }
  return NULL;
}

static ol_status check_repeats(const ol_ort_parameters *inputs, const ol_ort_use *use) {
  if (!is_variadic(inputs) || inputs->is_mixed) return NULL;
  orlop_dtype common = ORLOP_UNDEFINED;
  for (size_t i = inputs->count - 1; i < ol_ort_input_count(use->node); i++) {
    orlop_dtype given = use->in[i] ? use->in[i]->dtype : ORLOP_UNDEFINED;
    if (!common) common = given;
    if (!given || given == common) continue;
    return ol_ort_report_as(ORT_FAIL,
                            ol_error(ORLOP_INVALID_MODEL, "input %zu is %s, but must be %s", i,
                                     ol_dtype_name(given), ol_dtype_name(common)));
  }
  return NULL;
}

static bool takes_input(const ol_ort_parameters *inputs, const ol_ort_use *use, size_t index) {
  orlop_dtype given = use->in[index] ? use->in[index]->dtype : ORLOP_UNDEFINED;
  if (!given) return true;
  if (!inputs->count || !ol_ort_element_type(given)) return false;
  orlop_dtype wanted = ol_ort_parameter_at(inputs, index)->dtype;
  return !wanted || wanted == given;
}

static bool takes_inputs(const ol_ort_overload *o, const ol_ort_use *use) {
  for (size_t i = 0; i < ol_ort_input_count(use->node); i++) {
    if (!takes_input(&o->inputs, use, i)) return false;
  }
  return true;
}

static ol_status wrong_types(const ol_ort_overloads *overloads, const ol_ort_use *use) {
  ol_text text = {0};
  ol_text_add(&text, "its inputs are (");
  for (size_t i = 0; i < ol_ort_input_count(use->node); i++) {
    const char *name = use->in[i] ? ol_dtype_name(use->in[i]->dtype) : "absent";
    ol_text_add(&text, "%s%s", i ? ", " : "", name);
  }
  for (size_t i = 0; i < overloads->count; i++) {
    const ol_ort_parameters *inputs = &overloads->items[i]->inputs;
    ol_text_add(&text, i ? ") or (" : "), but the operator takes (");
    for (size_t j = 0; j < inputs->count; j++) {
      orlop_dtype dtype = inputs->items[j].dtype;
      ol_text_add(&text, "%s%s", j ? ", " : "", dtype ? ol_dtype_name(dtype) : "any tensor");
    }
    if (is_variadic(inputs)) ol_text_add(&text, inputs->is_mixed ? ", ..." : ", more of its type");
  }
  ol_text_add(&text, ")");
  return ol_ort_report_as(ORT_INVALID_GRAPH, ol_text_to_error(&text, ORLOP_INVALID_MODEL));
}

/* As in ONNX Runtime, an operator still serves the versions after its last, if no other does. */
static bool is_better(const ol_ort_overload *a, const ol_ort_overload *b, int64_t opset) {
  if (!a->provider != !b->provider) return !a->provider;
  if ((opset <= a->until) != (opset <= b->until)) return opset <= a->until;
  return a->since > b->since;
}

ol_status ol_ort_choose_overload(const ol_ort_overloads *overloads, const ol_ort_use *use,
                                 const ol_ort_overload **chosen) {
  int64_t opset = use->opset ? use->opset : INT_MAX;
  const ol_ort_overload *best = NULL;
  for (size_t i = 0; i < overloads->count; i++) {
    const ol_ort_overload *o = overloads->items[i];
    if (o->since > opset || !takes_inputs(o, use)) continue;
    if (!best || is_better(o, best, opset)) best = o;
  }
  if (!best) return wrong_types(overloads, use);
  if (best->provider) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "the operator needs %s, but Orlop runs custom ones on the CPU", best->provider);
  }
  const ol_node *node = use->node;
  *chosen = best;
  OL_TRY(check_count(&best->inputs, "input", node->in, ol_ort_input_count(node)));
  OL_TRY(check_count(&best->outputs, "output", node->out, node->output_count));
  return check_repeats(&best->inputs, use);
}
