#include "api/arguments.h"
#include "base/memory.h"
#include "base/text.h"
#include "graph/hints.h"
#include "onnx/contents.h"
#include "passes/describe.h"

struct orlop_value_list {
  ol_model *model;           /* NULL for a value's contents */
  ol_graph *own_description; /* NULL where the model's is used */
  ol_arena arena;
  ol_value_list values;
};

typedef struct {
  const char *const *names;
  const int64_t *const *dims;
  const size_t *ranks;
  size_t count;
} input_shapes;

static ol_status describe(orlop_value_list *list, input_shapes given,
                          const ol_graph **description) {
  if (given.count == 0) return ol_model_description(list->model, description);
  ol_type *shapes = OL_NEW(&list->arena, ol_type, given.count);
  if (!shapes) return ol_out_of_memory();
  for (size_t i = 0; i < given.count; i++) {
    ol_status status = ol_type_make(ORLOP_FLOAT32, given.dims[i], given.ranks[i], &shapes[i]);
    if (status) return ol_add_context(status, "the shape of '%s'", given.names[i]);
  }
  OL_TRY(ol_describe_values(list->model, given.names, shapes, given.count, &list->own_description));
  *description = list->own_description;
  return NULL;
}

static ol_status fill(orlop_value_list *list, const char *pattern, input_shapes given) {
  const ol_graph *description;
  OL_TRY(describe(list, given, &description));
  if (!pattern) {
    list->values = description->values;
    return NULL;
  }
  ol_value *named = ol_graph_find(description, pattern);
  if (named) return OL_PUSH(&list->arena, list->values, named) ? NULL : ol_out_of_memory();
  if (!strpbrk(pattern, "*?")) {
    const ol_graph *graph = ol_described_form(list->model)->graph;
    return ol_unknown_value(graph, pattern, "outputs", &graph->outputs);
  }
  for (size_t i = 0; i < description->values.count; i++) {
    ol_value *value = description->values.items[i];
    if (!ol_glob_matches(pattern, value->name)) continue;
    if (!OL_PUSH(&list->arena, list->values, value)) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status make_list(const ol_model *model, const char *pattern, input_shapes given,
                           orlop_value_list **list) {
  *list = ol_alloc(1, sizeof **list);
  if (!*list) return ol_out_of_memory();
  (*list)->model = ol_model_retain(model);
  ol_status status = fill(*list, pattern, given);
  if (status) {
    orlop_value_list_release(*list);
    *list = NULL;
  }
  return status;
}

orlop_status *orlop_model_list_values(const orlop_model *model, const char *pattern,
                                      orlop_value_list **list) {
  OL_REQUIRE_RESULT(list);
  OL_REQUIRE(model);
  return make_list(model, pattern, (input_shapes){0}, list);
}

orlop_status *orlop_model_list_values_for(const orlop_model *model, const char *pattern,
                                          const char *const *input_names,
                                          const int64_t *const *dims, const size_t *ranks,
                                          size_t input_count, orlop_value_list **list) {
  OL_REQUIRE_RESULT(list);
  OL_REQUIRE(model);
  OL_REQUIRE_EACH(input_names, input_count);
  for (size_t i = 0; i < input_count; i++) {
    OL_REQUIRE(dims);
    OL_REQUIRE(ranks);
    if (ranks[i]) OL_REQUIRE(dims[i]);
  }
  return make_list(model, pattern, (input_shapes){input_names, dims, ranks, input_count}, list);
}

orlop_status *orlop_value_contents(const orlop_value_info *value, orlop_value_list **list) {
  OL_REQUIRE_RESULT(list);
  OL_REQUIRE(value);
  *list = ol_alloc(1, sizeof **list);
  if (!*list) return ol_out_of_memory();
  ol_status status = ol_read_contents(&(*list)->arena, value, &(*list)->values);
  if (status) {
    orlop_value_list_release(*list);
    *list = NULL;
  }
  return OL_ANNOTATE(status, "the type of '%s'", value->name);
}

size_t orlop_value_list_count(const orlop_value_list *list) {
  return list ? list->values.count : 0;
}

const orlop_value_info *orlop_value_list_get(const orlop_value_list *list, size_t index) {
  return index < orlop_value_list_count(list) ? list->values.items[index] : NULL;
}

void orlop_value_list_release(orlop_value_list *list) {
  if (!list) return;
  ol_graph_destroy(list->own_description);
  ol_arena_release(&list->arena);
  ol_model_release(list->model);
  ol_free(list);
}

const orlop_node *orlop_value_producer(const orlop_value_info *value) {
  return value ? value->producer : NULL;
}

int orlop_value_is_initializer(const orlop_value_info *value) {
  return value && value->constant;
}
