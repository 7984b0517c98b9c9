/* OrtIoBinding: the inputs and outputs of runs, kept from one to the next. */
#include "base/memory.h"
#include "compat/environment/allocator.h"
#include "compat/sessions/session.h"
#include "graph/hints.h"
#include "graph/model.h"

/* Parallel arrays, as a run takes them. */
typedef struct {
  ol_arena arena;
  OL_LIST(const char *) names;
  OL_LIST(OrtValue *) values; /* handles of its own */
  OL_LIST(bool) are_made;     /* by a run, and not given by the client */
} bound_values;

typedef struct {
  orlop_model *model;
  bound_values inputs, outputs;
} OrtIoBinding;

static void clear(bound_values *bound) {
  for (size_t i = 0; i < bound->values.count; i++) ol_ort_value_release(bound->values.items[i]);
  ol_arena_release(&bound->arena);
  *bound = (bound_values){0};
}

static bool add_place(bound_values *bound, const char *name) {
  size_t count = bound->names.count;
  ol_arena *arena = &bound->arena;
  const char *copy = ol_arena_string(arena, name);
  if (copy && OL_PUSH(arena, bound->values, NULL) && OL_PUSH(arena, bound->are_made, false) &&
      OL_PUSH(arena, bound->names, copy))
    return true;
  bound->values.count = bound->are_made.count = count;
  return false;
}

/* Takes over `value`. */
static ol_status put(bound_values *bound, const char *name, OrtValue *value, bool is_made) {
  size_t place = 0;
  while (place < bound->names.count && strcmp(bound->names.items[place], name) != 0) place++;
  if (place == bound->names.count && !add_place(bound, name)) {
    ol_ort_value_release(value);
    return ol_out_of_memory();
  }
  ol_ort_value_release(bound->values.items[place]);
  bound->values.items[place] = value;
  bound->are_made.items[place] = is_made;
  return NULL;
}

static ol_status CreateIoBinding(OrtSession *session, OrtIoBinding **binding) {
  OL_REQUIRE_RESULT(binding);
  OL_REQUIRE(session);
  *binding = ol_alloc(1, sizeof **binding);
  if (!*binding) return ol_out_of_memory();
  (*binding)->model = ol_model_retain(session->model);
  return NULL;
}

static void ClearBoundInputs(OrtIoBinding *binding) {
  if (binding) clear(&binding->inputs);
}

static void ClearBoundOutputs(OrtIoBinding *binding) {
  if (binding) clear(&binding->outputs);
}

static void ReleaseIoBinding(OrtIoBinding *binding) {
  if (!binding) return;
  clear(&binding->inputs);
  clear(&binding->outputs);
  ol_model_release(binding->model);
  ol_free(binding);
}

static ol_status BindInput(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  OL_REQUIRE(binding);
  OL_REQUIRE(name);
  OL_REQUIRE(value);
  const ol_model *model;
  OL_TRY(ol_model_runnable(binding->model, &model));
  if (!ol_graph_find(model->graph, name)) {
    return ol_ort_report_as(
        ORT_FAIL, ol_unknown_value(model->graph, name, "inputs", &model->required_inputs));
  }
  return put(&binding->inputs, name, ol_ort_value_retain(value), /*is_made=*/false);
}

static ol_status BindOutput(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  OL_REQUIRE(binding);
  OL_REQUIRE(name);
  OL_REQUIRE(value);
  return put(&binding->outputs, name, ol_ort_value_retain(value), /*is_made=*/false);
}

/* Until the first run, the output has a value with no content. */
static ol_status BindOutputToDevice(OrtIoBinding *binding, const char *name,
                                    const OrtMemoryInfo *memory) {
  OL_REQUIRE(binding);
  OL_REQUIRE(name);
  OL_REQUIRE(memory);
  OL_TRY(ol_ort_check_memory(memory));
  ol_tensor *none;
  OL_TRY(orlop_none_create(&none));
  OrtValue *empty;
  ol_status status = ol_ort_value_wrap(none, &empty);
  ol_tensor_release(none);
  return status ? status : put(&binding->outputs, name, empty, /*is_made=*/true);
}

/* ---- Running ---- */

/* Clients may count on an earlier run's value being filled again, so it is if the result fits. */
static ol_status deliver(const orlop_model *model, bound_values *outputs, size_t place,
                         ol_tensor *result) {
  const char **name = &outputs->names.items[place];
  OrtValue **value = &outputs->values.items[place];
  if (!outputs->are_made.items[place]) return ol_ort_deliver_from(model, name, &result, value, 1);
  ol_tensor *earlier;
  OL_TRY(ol_ort_value_content(*value, &earlier));
  bool fits = orlop_tensor_data(result) && earlier->type.dtype == result->type.dtype &&
              ol_shapes_equal(&earlier->type, &result->type);
  ol_tensor_release(earlier);
  if (fits) return ol_ort_deliver_from(model, name, &result, value, 1);
  OrtValue *made = NULL;
  OL_TRY(ol_ort_deliver_from(model, name, &result, &made, 1));
  ol_ort_value_release(*value);
  *value = made;
  return NULL;
}

static ol_status RunWithBinding(OrtSession *session, const OrtRunOptions *options,
                                OrtIoBinding *binding) {
  OL_REQUIRE(session);
  OL_REQUIRE(binding);
  const bound_values *inputs = &binding->inputs;
  bound_values *outputs = &binding->outputs;
  size_t count = outputs->names.count;
  ol_ort_request request = {
      options, inputs->names.items, inputs->values.items, inputs->names.count, outputs->names.items,
      count};
  OL_TRY(ol_ort_check_request(&request));
  ol_tensor **results = (ol_tensor **)ol_alloc(count, sizeof(ol_tensor *));
  if (!results) return ol_out_of_memory();
  ol_status status = ol_ort_compute(session, &request, results);
  for (size_t i = 0; !status && i < count; i++)
    status = deliver(session->model, outputs, i, results[i]);
  ol_tensors_release(results, count);
  ol_free((void *)results);
  return status;
}

/* The CPU has finished when a call returns. */
static ol_status synchronize(OrtIoBinding *binding) {
  OL_REQUIRE(binding);
  return NULL;
}

/* ---- Reading the outputs ---- */

/* The names lie one after another, with no zero bytes. */
static ol_status GetBoundOutputNames(const OrtIoBinding *binding, OrtAllocator *allocator,
                                     char **names, size_t **lengths, size_t *count) {
  OL_REQUIRE_RESULT(names);
  OL_REQUIRE_RESULT(lengths);
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(binding);
  const bound_values *outputs = &binding->outputs;
  size_t total = 0;
  for (size_t i = 0; i < outputs->names.count; i++) total += strlen(outputs->names.items[i]);
  void *text, *sizes;
  OL_TRY(ol_ort_allocate(allocator, total, &text));
  ol_status status = ol_ort_allocate(allocator, outputs->names.count * sizeof(size_t), &sizes);
  if (status) {
    if (text) allocator->Free(allocator, text);
    return status;
  }
  *names = text;
  *lengths = sizes;
  *count = outputs->names.count;
  for (size_t i = 0, at = 0; i < *count; i++) {
    size_t length = (*lengths)[i] = strlen(outputs->names.items[i]);
    if (length) memcpy(*names + at, outputs->names.items[i], length);
    at += length;
  }
  return NULL;
}

static ol_status GetBoundOutputValues(const OrtIoBinding *binding, OrtAllocator *allocator,
                                      OrtValue ***values, size_t *count) {
  OL_REQUIRE_RESULT(values);
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(binding);
  const bound_values *outputs = &binding->outputs;
  void *block;
  OL_TRY(ol_ort_allocate(allocator, outputs->values.count * sizeof(OrtValue *), &block));
  OrtValue **given = (OrtValue **)block;
  for (size_t i = 0; i < outputs->values.count; i++)
    given[i] = ol_ort_value_retain(outputs->values.items[i]);
  *values = given;
  *count = outputs->values.count;
  return NULL;
}

const ol_ort_entry ol_ort_binding_slots[] = {
    OL_SLOT(CreateIoBinding),
    OL_SLOT(ReleaseIoBinding),
    OL_SLOT(ClearBoundInputs),
    OL_SLOT(ClearBoundOutputs),
    OL_SLOT(BindInput),
    OL_SLOT(BindOutput),
    OL_SLOT(BindOutputToDevice),
    OL_SLOT(RunWithBinding),
    OL_SLOT_WITH(SynchronizeBoundInputs, synchronize),
    OL_SLOT_WITH(SynchronizeBoundOutputs, synchronize),
    OL_SLOT(GetBoundOutputNames),
    OL_SLOT(GetBoundOutputValues),
    {0},
};
