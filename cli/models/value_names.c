#include "models/value_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/results.h"
#include "data/feed.h"
#include "data/random_inputs.h"
#include "tensors/values.h"

static void check_matched(const orlop_value_list *list, const char *pattern) {
  if (pattern && orlop_value_list_count(list) == 0) fail("no value matches '%s'", pattern);
}

/* Only the first `earlier` names can be the same. */
static void add_once(string_list *names, size_t earlier, const orlop_value_info *value) {
  for (size_t i = 0; i < earlier; i++) {
    if (strcmp(names->items[i], orlop_value_name(value)) == 0) return;
  }
  string_list_add(names, format_text("%s", orlop_value_name(value)));
}

string_list requested_values(const orlop_model *model, const options *given) {
  string_list names = {0};
  for (size_t i = 0; given->values.count == 0 && i < orlop_model_output_count(model); i++) {
    add_once(&names, names.count, orlop_model_output(model, i));
  }
  for (size_t i = 0; i < given->values.count; i++) {
    orlop_value_list *list;
    check(orlop_model_list_values(model, given->values.items[i], &list));
    check_matched(list, given->values.items[i]);
    size_t earlier = names.count;
    for (size_t k = 0; k < orlop_value_list_count(list); k++) {
      add_once(&names, earlier, orlop_value_list_get(list, k));
    }
    orlop_value_list_release(list);
  }
  return names;
}

static orlop_value_list *list_for_shapes(const orlop_model *model, const options *given,
                                         const char *pattern) {
  size_t inputs = orlop_model_input_count(model);
  const char **texts = assign_to_inputs(model, &given->shapes, "--shape", /*required=*/false);
  const char **names = (const char **)allocate(inputs, sizeof *names);
  const int64_t **dims = (const int64_t **)allocate(inputs, sizeof *dims);
  size_t *ranks = allocate(inputs, sizeof *ranks);
  shape *shapes = allocate(inputs, sizeof *shapes);
  size_t count = 0;
  for (size_t i = 0; i < inputs; i++) {
    if (!texts[i]) continue;
    const orlop_value_info *input = orlop_model_input(model, i);
    shapes[i] = parse_shape(given, texts[i], input);
    names[count] = orlop_value_name(input);
    dims[count] = shapes[i].dims;
    ranks[count++] = (size_t)shapes[i].rank;
  }
  orlop_value_list *list;
  check(orlop_model_list_values_for(model, pattern, names, dims, ranks, count, &list));
  free(shapes);
  free(ranks);
  free((void *)dims);
  free((void *)names);
  free((void *)texts);
  return list;
}

void print_values(const orlop_model *model, const options *given) {
  const char *pattern = *given->listed_values ? given->listed_values : NULL;
  orlop_value_list *list = list_for_shapes(model, given, pattern);
  check_matched(list, pattern);
  results_open_list("values");
  for (size_t i = 0; i < orlop_value_list_count(list); i++) {
    const orlop_value_info *value = orlop_value_list_get(list, i);
    const orlop_node *node = orlop_value_producer(value);
    const char *leaf = orlop_value_is_initializer(value) ? "initializer" : "input";
    say_field(node ? "result" : leaf, "%s: %s", orlop_value_name(value),
              describe_value(value).text);
    if (node) say(" from %s", orlop_node_op_type(node));
    if (node && *orlop_node_name(node)) say(" '%s'", orlop_node_name(node));
    say("\n");
    put_value(value);
  }
  results_close();
  orlop_value_list_release(list);
}
