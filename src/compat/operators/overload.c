#include "compat/operators/overload.h"

#include <limits.h>

#include "compat/operators/exceptions.h"
#include "compat/values/type_info.h"

/* The functions that describe the inputs, or the outputs. The last three may be NULL. */
typedef struct {
  const char *role;
  size_t (*count)(const OrtCustomOp *op);
  int (*type)(const OrtCustomOp *op, size_t index);
  OrtCharacteristic (*kind)(const OrtCustomOp *op, size_t index);
  int (*fewest)(const OrtCustomOp *op);
  int (*is_homogeneous)(const OrtCustomOp *op);
} getters;

static ol_status read_parameter(const OrtCustomOp *op, const getters *get, size_t index,
                                ol_ort_parameters *list) {
  int type = get->type(op, index);
  OrtCharacteristic kind = get->kind ? get->kind(op, index) : ORT_REQUIRED;
  bool repeats = kind == ORT_VARIADIC && op->version >= OL_ORT_WITH_VARIADICS;
  if (!repeats && kind != ORT_OPTIONAL) kind = ORT_REQUIRED;
  list->items[index] = (ol_ort_parameter){ol_ort_dtype(type), kind, .aliased_input = -1};
  if (type && !list->items[index].dtype) {
    return ol_ort_error(ORT_NOT_IMPLEMENTED, "%s %zu has the unknown element type %d", get->role,
                        index, type);
  }
  if (!repeats) return NULL;
  if (index + 1 < list->count) {
    return ol_ort_error(ORT_RUNTIME_EXCEPTION, "%s %zu is variadic, but is not the last", get->role,
                        index);
  }
  int fewest = get->fewest ? get->fewest(op) : 1;
  list->fewest_repeats = (size_t)OL_MAX(fewest, 0);
  list->is_mixed = get->is_homogeneous && !get->is_homogeneous(op);
  return NULL;
}

static ol_status read_parameters(const OrtCustomOp *op, const getters *get, ol_arena *arena,
                                 ol_ort_parameters *list) {
  list->count = get->count ? get->count(op) : 0;
  if (!get->count || (list->count && !get->type)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "it lacks a function that describes its %ss",
                        get->role);
  }
  list->items = OL_NEW(arena, ol_ort_parameter, list->count);
  if (!list->items) return ol_out_of_memory();
  for (size_t i = 0; i < list->count; i++) OL_TRY(read_parameter(op, get, i, list));
  return NULL;
}

static void read_aliases(const OrtCustomOp *op, ol_ort_parameters *outputs) {
  if (!OL_ORT_FIELD(op, GetAliasMap, OL_ORT_WITH_ALIASES)) return;
  int *from = NULL, *to = NULL;
  size_t count = op->GetAliasMap(&from, &to);
  for (size_t i = 0; from && to && i < count; i++) {
    if ((size_t)to[i] < outputs->count) outputs->items[to[i]].aliased_input = from[i];
  }
  if (count && op->ReleaseAliasMap) op->ReleaseAliasMap(from, to);
}

static ol_status check_functions(const OrtCustomOp *op) {
  if (op->version > OL_ORT_VERSION) {
    return ol_ort_error(ORT_RUNTIME_EXCEPTION, "its version is %u, but the newest known is %d",
                        op->version, OL_ORT_VERSION);
  }
  bool creates = op->CreateKernel || OL_ORT_FIELD(op, CreateKernelV2, OL_ORT_WITH_STATUSES);
  bool computes = op->KernelCompute || OL_ORT_FIELD(op, KernelComputeV2, OL_ORT_WITH_STATUSES);
  if (creates && computes) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "it lacks %s",
                      creates ? "KernelCompute" : "CreateKernel");
}

typedef struct {
  ol_ort_overload *overload;
  ol_arena *arena;
} reading;

static ol_status read_overload(void *context) {
  ol_ort_overload *o = ((reading *)context)->overload;
  ol_arena *arena = ((reading *)context)->arena;
  const OrtCustomOp *op = o->op;
  const char *name = op->GetName ? op->GetName(op) : NULL;
  if (!name) return ol_ort_error(ORT_INVALID_ARGUMENT, "it has no name");
  o->name = ol_arena_string(arena, name);
  if (!o->name) return ol_out_of_memory();
  OL_TRY(check_functions(op));

  const char *provider = op->GetExecutionProviderType ? op->GetExecutionProviderType(op) : NULL;
  if (provider && strcmp(provider, OL_ORT_CPU_PROVIDER) != 0) {
    o->provider = ol_arena_string(arena, provider);
    if (!o->provider) return ol_out_of_memory();
  }
  if (OL_ORT_FIELD(op, GetStartVersion, OL_ORT_WITH_INFERENCE)) o->since = op->GetStartVersion(op);
  if (OL_ORT_FIELD(op, GetEndVersion, OL_ORT_WITH_INFERENCE)) o->until = op->GetEndVersion(op);

  getters inputs = {"input",
                    op->GetInputTypeCount,
                    op->GetInputType,
                    OL_ORT_FIELD(op, GetInputCharacteristic, OL_ORT_WITH_OPTIONALS),
                    OL_ORT_FIELD(op, GetVariadicInputMinArity, OL_ORT_WITH_VARIADICS),
                    OL_ORT_FIELD(op, GetVariadicInputHomogeneity, OL_ORT_WITH_VARIADICS)};
  getters outputs = {"output",
                     op->GetOutputTypeCount,
                     op->GetOutputType,
                     OL_ORT_FIELD(op, GetOutputCharacteristic, OL_ORT_WITH_OPTIONALS),
                     OL_ORT_FIELD(op, GetVariadicOutputMinArity, OL_ORT_WITH_VARIADICS),
                     OL_ORT_FIELD(op, GetVariadicOutputHomogeneity, OL_ORT_WITH_VARIADICS)};
  OL_TRY(read_parameters(op, &inputs, arena, &o->inputs));
  OL_TRY(read_parameters(op, &outputs, arena, &o->outputs));
  read_aliases(op, &o->outputs);
  return NULL;
}

ol_status ol_ort_overload_read(const OrtCustomOp *op, ol_arena *arena, ol_ort_overload **overload) {
  ol_ort_overload *o = *overload = OL_NEW(arena, ol_ort_overload, 1);
  if (!o) return ol_out_of_memory();
  *o = (ol_ort_overload){op, .name = "", .since = 1, .until = INT_MAX};
  ol_status status = ol_ort_guard(read_overload, &(reading){o, arena}, ORT_RUNTIME_EXCEPTION);
  return OL_ANNOTATE(status, "the custom operator '%s'", o->name ? o->name : "");
}
