#include "ops/ml/keys.h"

#include <math.h>
#include <string.h>

/* Bits that are equal just where two numbers are the same key. */
static uint64_t number_key(orlop_dtype key_dtype, orlop_dtype dtype, const void *data, size_t at) {
  uint64_t key;
  if (ol_dtype_in(key_dtype, OL_FLOAT_TYPES)) {
    double number = ol_read_number(dtype, data, at) + 0.0; /* the sum is never -0 */
    if (isnan(number)) return UINT64_MAX;
    memcpy(&key, &number, sizeof key);
  } else if (ol_dtype_in(dtype, OL_FLOAT_TYPES)) {
    double number = ol_read_number(dtype, data, at);
    key = (uint64_t)(fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN);
  } else {
    key = (uint64_t)ol_read_int(dtype, data, at);
  }
  return key;
}

static ol_bytes string_key(const void *data, size_t at) {
  ol_string string = ((const ol_string *)data)[at];
  return string.size ? string : (ol_bytes){"", 0};
}

typedef struct {
  size_t place;
  uint64_t number;
} key_entry;

ol_key_index ol_index_keys(ol_attr_reader *reader, ol_array keys) {
  ol_key_index index = {.keys = keys};
  key_entry *entries = ol_attr_alloc(reader, keys.count, sizeof *entries);
  for (size_t i = 0; i < keys.count && !reader->status; i++) {
    ol_bytes key = {&entries[i].number, sizeof entries[i].number};
    entries[i].place = i;
    if (keys.dtype == ORLOP_STRING) {
      key = string_key(keys.data, i);
    } else {
      entries[i].number = number_key(keys.dtype, keys.dtype, keys.data, i);
    }
    if (!ol_map_put_bytes(&index.places, reader->arena, key, &entries[i])) {
      reader->status = ol_out_of_memory();
    }
  }
  return index;
}

ol_status ol_check_key_type(const ol_key_index *index, orlop_dtype dtype) {
  ol_dtypes fitting = index->keys.dtype == ORLOP_STRING ? OL_STRING_TYPE : OL_NUMBER_TYPES;
  if (ol_dtype_in(dtype, fitting)) return NULL;
  return OL_BAD_INPUT("the input holds %s, but the node's keys are %s", ol_dtype_name(dtype),
                      ol_dtype_name(index->keys.dtype));
}

size_t ol_find_key(const ol_key_index *index, orlop_dtype dtype, const void *data, size_t at) {
  const key_entry *entry;
  if (dtype == ORLOP_STRING) {
    entry = ol_map_get_bytes(&index->places, string_key(data, at));
  } else {
    uint64_t number = number_key(index->keys.dtype, dtype, data, at);
    entry = ol_map_get_bytes(&index->places, (ol_bytes){&number, sizeof number});
  }
  return entry ? entry->place : OL_NOT_FOUND;
}
