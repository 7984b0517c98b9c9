#include "formats/safetensors.h"

#ifndef OL_WITH_JANSSON

ol_status ol_safetensors_read(ol_buffer *file, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  return ol_safetensors_unavailable();
}

#else

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/json.h"

/* Where a tensor lies in the data, which is all that follows the header. */
typedef struct {
  const char *name;
  uint64_t begin, end;
} extent;

typedef struct {
  ol_buffer *file;
  ol_bytes data;
  ol_tensor_set *set;
  ol_arena scratch;
  OL_LIST(extent) extents;
} reader;

static ol_status split_file(const ol_buffer *file, ol_bytes *header, ol_bytes *data) {
  uint64_t size;
  if (file->size < sizeof size) {
    return ol_error(ORLOP_INVALID_DATA, "the file is cut short: it has %zu bytes", file->size);
  }
  memcpy(&size, file->data, sizeof size);
  if (size > OL_SAFETENSORS_MAX_HEADER) {
    return ol_error(ORLOP_INVALID_DATA,
                    "the header claims %" PRIu64 " bytes, and safetensors allows %d", size,
                    OL_SAFETENSORS_MAX_HEADER);
  }
  const char *rest = (const char *)file->data + sizeof size;
  size_t left = file->size - sizeof size;
  if (size > left) {
    return ol_error(ORLOP_INVALID_DATA,
                    "the file is cut short: it has %zu of the header's %" PRIu64 " bytes", left,
                    size);
  }
  *header = (ol_bytes){rest, (size_t)size};
  *data = (ol_bytes){rest + size, left - (size_t)size};
  return NULL;
}

static ol_status read_metadata(json_t *metadata, ol_tensor_set *set) {
  if (json_is_null(metadata)) return NULL;
  if (!json_is_object(metadata)) {
    return ol_error(ORLOP_INVALID_DATA, "'" OL_SAFETENSORS_METADATA "' is not a JSON object");
  }
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    if (!json_is_string(value)) {
      return ol_error(ORLOP_INVALID_DATA, "the metadata entry '%s' is not a string", key);
    }
    OL_TRY(ol_tensor_set_add_metadata(set, key, json_string_value(value)));
  }
  return NULL;
}

static ol_status read_dtype(const json_t *entry, orlop_dtype *dtype) {
  const char *name = json_string_value(json_object_get(entry, "dtype"));
  if (!name) return ol_error(ORLOP_INVALID_DATA, "'dtype' is missing or is not a string");
  for (int i = 0; i < OL_DTYPE_COUNT; i++) {
    if (ol_safetensors_dtypes[i] && strcmp(ol_safetensors_dtypes[i], name) == 0) {
      *dtype = (orlop_dtype)i;
      return NULL;
    }
  }
  return ol_error(ORLOP_UNSUPPORTED, "the element type '%s' is unknown", name);
}

/* Counts the numbers in the list called `key`, and stores as many of them as fit. */
static ol_status read_sizes(const json_t *entry, const char *key, int64_t *sizes, size_t capacity,
                            size_t *count) {
  const json_t *list = json_object_get(entry, key);
  if (!json_is_array(list)) {
    return ol_error(ORLOP_INVALID_DATA, "'%s' is missing or is not a list", key);
  }
  *count = json_array_size(list);
  for (size_t i = 0; i < OL_MIN(*count, capacity); i++) {
    const json_t *item = json_array_get(list, i);
    sizes[i] = json_integer_value(item);
    if (!json_is_integer(item) || sizes[i] < 0) {
      return ol_error(ORLOP_INVALID_DATA, "item %zu of '%s' is negative or no integer", i, key);
    }
  }
  return NULL;
}

static ol_status read_type(const json_t *entry, ol_type *type) {
  orlop_dtype dtype = ORLOP_UNDEFINED;
  int64_t dims[OL_MAX_RANK];
  size_t rank = 0;
  OL_TRY(read_dtype(entry, &dtype));
  OL_TRY(read_sizes(entry, "shape", dims, OL_COUNT(dims), &rank));
  ol_status status = ol_type_make(dtype, dims, rank, type);
  status = ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_DATA);
  if (status || ol_safetensors_fills_bytes(type)) return status;
  return ol_error(ORLOP_INVALID_DATA, "%s does not fill whole bytes", ol_describe(type).text);
}

static ol_status read_extent(const json_t *entry, const ol_type *type, size_t data_size,
                             extent *place) {
  int64_t offsets[2] = {0};
  size_t count = 0;
  OL_TRY(read_sizes(entry, "data_offsets", offsets, OL_COUNT(offsets), &count));
  if (count != 2 || offsets[0] > offsets[1]) {
    return ol_error(ORLOP_INVALID_DATA, "'data_offsets' is not a beginning and then an end");
  }
  place->begin = (uint64_t)offsets[0];
  place->end = (uint64_t)offsets[1];
  if (place->end - place->begin != ol_type_size(type)) {
    return ol_error(ORLOP_INVALID_DATA, "%s takes %zu bytes, but its offsets span %" PRIu64,
                    ol_describe(type).text, ol_type_size(type), place->end - place->begin);
  }
  if (place->end > data_size) {
    return ol_error(ORLOP_INVALID_DATA,
                    "the file is cut short: the data has %zu bytes, and this needs %" PRIu64,
                    data_size, place->end);
  }
  return NULL;
}

static ol_status read_tensor(reader *r, const char *name, const json_t *entry) {
  ol_type type;
  extent place = {name};
  OL_TRY(read_type(entry, &type));
  OL_TRY(read_extent(entry, &type, r->data.size, &place));
  if (!OL_PUSH(&r->scratch, r->extents, place)) return ol_out_of_memory();

  const char *elements = (const char *)r->data.data + place.begin;
  return ol_tensor_set_add_view(r->set, name, &type, r->file, elements);
}

static ol_status read_entries(reader *r, json_t *header) {
  const char *name;
  json_t *entry;
  json_object_foreach(header, name, entry) {
    if (strcmp(name, OL_SAFETENSORS_METADATA) == 0) {
      OL_TRY(read_metadata(entry, r->set));
    } else {
      ol_status status = read_tensor(r, name, entry);
      OL_TRY(OL_ANNOTATE(status, "tensor '%s'", name));
    }
  }
  return NULL;
}

static int compare_extents(const void *left, const void *right) {
  const extent *a = left;
  const extent *b = right;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  if (a->end != b->end) return a->end < b->end ? -1 : 1;
  return strcmp(a->name, b->name);
}

static ol_status unclaimed(uint64_t begin, uint64_t end) {
  return ol_error(ORLOP_INVALID_DATA,
                  "bytes %" PRIu64 " to %" PRIu64 " of the data belong to no tensor", begin, end);
}

/* The format wants each byte of the data in exactly one tensor, so that a file hides nothing. */
static ol_status check_coverage(extent *extents, size_t count, size_t data_size) {
  if (count) qsort(extents, count, sizeof *extents, compare_extents);
  extent last = {""};
  for (size_t i = 0; i < count; last = extents[i++]) {
    if (extents[i].begin > last.end) return unclaimed(last.end, extents[i].begin);
    if (extents[i].begin < last.end) {
      return ol_error(ORLOP_INVALID_DATA, "the tensors '%s' and '%s' overlap", last.name,
                      extents[i].name);
    }
  }
  return last.end == data_size ? NULL : unclaimed(last.end, data_size);
}

ol_status ol_safetensors_read(ol_buffer *file, ol_tensor_set *set) {
  *set = (ol_tensor_set){0};
  reader r = {.file = file, .set = set};
  ol_bytes text = {0};
  OL_TRY(split_file(file, &text, &r.data));
  json_t *header;
  ol_status status = ol_json_parse_object(text, "the header", &header);
  if (!status) status = read_entries(&r, header);
  if (!status) status = check_coverage(r.extents.items, r.extents.count, r.data.size);
  json_decref(header);
  ol_arena_release(&r.scratch);
  if (status) ol_tensor_set_clear(set);
  return status;
}

#endif
