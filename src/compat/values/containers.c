/* Sequences and maps. A new sequence shares its tensors, and all else is copied, in and out. */
#include <stdlib.h>

#include "base/memory.h"
#include "compat/values/layout.h"

#define KEY_TYPES (OL_BIT(ORLOP_INT64) | OL_STRING_TYPE)
#define MAPPED_TYPES (KEY_TYPES | OL_FLOAT_TYPES)

typedef struct {
  int64_t number; /* the key is this or the text, and the other is zero */
  ol_string text;
  size_t place;
} map_entry;

static int compare_keys(const map_entry *a, const map_entry *b) {
  size_t common = OL_MIN(a->text.size, b->text.size);
  int order = common ? memcmp(a->text.data, b->text.data, common) : 0;
  if (order) return order;
  if (a->text.size != b->text.size) return a->text.size < b->text.size ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

static int compare_entries(const void *first, const void *second) {
  const map_entry *a = first, *b = second;
  int order = compare_keys(a, b);
  return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* Sorts by key, keeps the first of equal ones, and returns how many are left. */
static size_t sort_entries(const ol_tensor *keys, map_entry *entries) {
  size_t count = ol_type_count(&keys->type), kept = 0;
  for (size_t i = 0; i < count; i++) {
    entries[i].place = i;
    if (keys->type.dtype == ORLOP_STRING) {
      entries[i].text = ((const ol_string *)keys->data)[i];
    } else {
      entries[i].number = ol_read_int(keys->type.dtype, keys->data, i);
    }
  }
  qsort(entries, count, sizeof *entries, compare_entries);
  for (size_t i = 0; i < count; i++) {
    if (kept == 0 || compare_keys(&entries[kept - 1], &entries[i]) != 0)
      entries[kept++] = entries[i];
  }
  return kept;
}

/* A vector of the elements of `half`, which is `keys` or their values, in the order of the keys. */
static ol_status in_key_order(const ol_tensor *keys, const ol_tensor *half, ol_tensor **sorted) {
  size_t count = ol_type_count(&keys->type), size = ol_dtype_size(half->type.dtype);
  map_entry *entries = ol_alloc(count, sizeof *entries);
  char *elements = ol_alloc(count, size);
  ol_status status = entries && elements ? NULL : ol_out_of_memory();
  if (!status) {
    count = sort_entries(keys, entries);
    for (size_t i = 0; i < count; i++)
      memcpy(elements + i * size, (const char *)half->data + entries[i].place * size, size);
    ol_type type = {half->type.dtype, 1, {(int64_t)count}};
    status = ol_tensor_from_data(&type, elements, sorted);
  }
  ol_free(entries);
  ol_free(elements);
  return status;
}

static ol_status create_map(const OrtValue *const *parts, size_t count, OrtValue **out) {
  if (count != 2)
    return ol_ort_error(ORT_FAIL, "a map has 2 parts, its keys and its values, not %zu", count);
  for (size_t i = 0; i < count; i++)
    OL_TRY(ol_ort_require_tensor(parts[i], ol_ort_misuse_code(parts[i])));
  const ol_type *keys = &parts[0]->tensor->type, *values = &parts[1]->tensor->type;
  if (!ol_dtype_in(keys->dtype, KEY_TYPES) || !ol_dtype_in(values->dtype, MAPPED_TYPES) ||
      keys->rank > 1 || values->rank > 1 || ol_type_count(keys) != ol_type_count(values)) {
    return ol_ort_error(ORT_FAIL,
                        "a map needs a vector of int64 or string keys, and as many int64, string, "
                        "float32 or float64 values, not %s and %s",
                        ol_describe(keys).text, ol_describe(values).text);
  }
  ol_tensor *given[2] = {0}, *sorted[2] = {0}, *map = NULL;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < 2; i++) {
    status = ol_ort_value_content(parts[i], &given[i]);
    if (!status) status = in_key_order(given[0], given[i], &sorted[i]);
  }
  if (!status) status = ol_tensor_from_items(ORLOP_MAP, sorted, 2, &map);
  ol_tensors_release(given, 2);
  ol_tensors_release(sorted, 2);
  return status ? status : ol_ort_value_take(map, out);
}

static ol_status check_items(const OrtValue *const *items, size_t count) {
  ol_ort_nesting first = items[0]->nesting;
  for (size_t i = 0; i < count; i++) {
    const OrtValue *item = items[i];
    if (ol_dtype_in(item->tensor->type.dtype, OL_TENSOR_TYPES | OL_MAP_TYPE) &&
        item->nesting.key == first.key && item->nesting.element == first.element)
      continue;
    return ol_ort_error(ORT_FAIL,
                        "item %zu is %s, but a sequence holds tensors or maps of one type", i,
                        ol_ort_describe(item->tensor).text);
  }
  return NULL;
}

static ol_status create_sequence(const OrtValue *const *items, size_t count, OrtValue **out) {
  OL_TRY(check_items(items, count));
  ol_tensor **tensors = (ol_tensor **)ol_alloc(count, sizeof(ol_tensor *));
  OrtValue **shared = (OrtValue **)ol_alloc(count, sizeof(OrtValue *));
  ol_status status = tensors && shared ? NULL : ol_out_of_memory();
  for (size_t i = 0; !status && i < count; i++) tensors[i] = items[i]->tensor;
  ol_tensor *sequence = NULL;
  if (!status) status = ol_tensor_from_items(ORLOP_SEQUENCE, tensors, count, &sequence);
  if (!status) status = ol_ort_value_take(sequence, out);
  ol_free((void *)tensors);

  /* A map's tensor never changes, so holding that is as good as a copy. */
  if (status || items[0]->nesting.kind == ONNX_TYPE_MAP) {
    ol_free((void *)shared);
    return status;
  }
  for (size_t i = 0; i < count; i++) shared[i] = ol_ort_value_retain(items[i]);
  (*out)->items = shared;
  return NULL;
}

static ol_status CreateValue(const OrtValue *const *parts, size_t count, ONNXType kind,
                             OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE_EACH(parts, count);
  if (count == 0) return ol_ort_error(ORT_FAIL, "a sequence or a map cannot be made of no values");
  if (kind == ONNX_TYPE_SEQUENCE) return create_sequence(parts, count, out);
  if (kind == ONNX_TYPE_MAP) return create_map(parts, count, out);
  return ol_ort_error(ORT_FAIL, "type %d is neither a sequence nor a map", (int)kind);
}

static ol_status require_container(const OrtValue *value) {
  if (ol_dtype_in(value->tensor->type.dtype, OL_SEQUENCE_TYPE | OL_MAP_TYPE)) return NULL;
  return ol_ort_error(ORT_FAIL, "the value is %s, but must be a sequence or a map",
                      ol_ort_describe(value->tensor).text);
}

static ol_status GetValueCount(const OrtValue *value, size_t *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  OL_TRY(require_container(value));
  *out = ol_ort_count(value);
  return NULL;
}

static ol_status copy_out(const ol_type *type, const void *elements, OrtAllocator *allocator,
                          OrtValue **out) {
  OL_TRY(ol_ort_value_allocate(allocator, type, out));
  ol_status status = ol_ort_value_write(*out, elements);
  if (status) {
    ol_ort_value_release(*out);
    *out = NULL;
  }
  return status;
}

static ol_status GetValue(const OrtValue *value, int index, OrtAllocator *allocator,
                          OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  OL_TRY(require_container(value));
  if (index < 0 || (size_t)index >= ol_ort_count(value)) {
    bool holds_maps = value->nesting.kind == ONNX_TYPE_SEQUENCE && value->nesting.key;
    return ol_ort_error(holds_maps ? ORT_RUNTIME_EXCEPTION : ORT_FAIL,
                        "there is no item %d in %s of %zu", index,
                        ol_ort_describe(value->tensor).text, ol_ort_count(value));
  }
  ol_tensor *const *items = ol_tensor_items(value->tensor);
  if (items[index]->type.dtype == ORLOP_MAP) return ol_ort_value_wrap(items[index], out);
  OL_REQUIRE(allocator);
  if (value->nesting.kind == ONNX_TYPE_SEQUENCE) {
    const void *elements = value->items ? ol_ort_elements(value->items[index]) : items[index]->data;
    return copy_out(&items[index]->type, elements, allocator, out);
  }

  /* A run gives a map in its operator's order. */
  ol_tensor *sorted = NULL;
  OL_TRY(in_key_order(items[0], items[index], &sorted));
  ol_status status = copy_out(&sorted->type, sorted->data, allocator, out);
  ol_tensor_release(sorted);
  return status;
}

const ol_ort_entry ol_ort_container_slots[] = {
    OL_SLOT(CreateValue),
    OL_SLOT(GetValueCount),
    OL_SLOT(GetValue),
    {0},
};
