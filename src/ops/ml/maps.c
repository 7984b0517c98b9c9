/* ZipMap, DictVectorizer and CastMap: between maps and rows. */
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/ml/keys.h"
#include "ops/ml/ml.h"

static void zip_parse(ol_attr_reader *reader, void *params) {
  ol_array *labels = params;
  *labels = OL_ONE_ARRAY(reader, "classlabels_int64s", "classlabels_strings");
  if (labels->dtype != ORLOP_INT64 && labels->dtype != ORLOP_STRING) {
    ol_attr_reject(reader, "the labels must be integers or strings");
  }
}

static ol_status zip_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_SEQUENCE, 1, {OL_UNKNOWN}};
  return NULL;
}

static ol_status make_map(ol_tensor *keys, const float *values, ol_tensor **map) {
  ol_tensor *items[2] = {keys, NULL};
  OL_TRY(
      ol_tensor_from_data(&(ol_type){ORLOP_FLOAT32, 1, {keys->type.dims[0]}}, values, &items[1]));
  ol_status status = ol_tensor_from_items(ORLOP_MAP, items, 2, map);
  ol_tensor_release(items[1]);
  return status;
}

static ol_status zip_evaluate(ol_call *c) {
  const ol_array *labels = c->params;
  const ol_type *x = &c->in[0]->type;
  OL_TRY(ol_check_rows(x));
  if (x->dims[x->rank - 1] != (int64_t)labels->count) {
    return OL_BAD_INPUT("the input is %s, but there are %zu labels", ol_describe(x).text,
                        labels->count);
  }
  size_t rows = ol_type_span(x, 0, x->rank - 1);
  ol_tensor **maps = OL_NEW(c->scratch, ol_tensor *, rows);
  if (!maps) return ol_out_of_memory();

  ol_tensor *keys;
  ol_type key_type = {labels->dtype, 1, {(int64_t)labels->count}};
  ol_status status = ol_tensor_from_data(&key_type, labels->data, &keys);
  for (size_t i = 0; i < rows && !status; i++) {
    status = make_map(keys, (const float *)c->in[0]->data + i * labels->count, &maps[i]);
  }
  if (!status) status = ol_tensor_from_items(ORLOP_SEQUENCE, maps, rows, &c->out[0]);
  ol_tensors_release(maps, rows);
  ol_tensor_release(keys);
  return status;
}

const ol_op ol_op_zip_map = {
    .name = "ZipMap",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_F32_TYPE}),
    .params_size = sizeof(ol_array),
    .parse = zip_parse,
    .types = zip_types,
    .evaluate = zip_evaluate,
    .no_gradient = "its result holds maps, and the scores before it serve instead",
};

enum { KEYS, VALUES };

static ol_array part_of(const ol_tensor *map, int part) {
  const ol_tensor *tensor = ol_tensor_items(map)[part];
  return (ol_array){tensor->type.dtype, ol_type_count(&tensor->type), tensor->data};
}

static void dict_parse(ol_attr_reader *reader, void *params) {
  ol_array vocabulary = OL_ONE_ARRAY(reader, "int64_vocabulary", "string_vocabulary");
  *(ol_key_index *)params = ol_index_keys(reader, vocabulary);
}

static ol_status dict_evaluate(ol_call *c) {
  const ol_key_index *vocabulary = c->params;
  ol_array keys = part_of(c->in[0], KEYS);
  ol_array values = part_of(c->in[0], VALUES);
  if (keys.count) OL_TRY(ol_check_key_type(vocabulary, keys.dtype));
  if (!ol_dtype_in(values.dtype, OL_PLAIN_TYPES)) {
    return OL_BAD_INPUT("the map's values cannot be %s", ol_dtype_name(values.dtype));
  }
  size_t size = ol_dtype_size(values.dtype);
  char *row = ol_arena_alloc(c->scratch, vocabulary->keys.count, size);
  if (!row) return ol_out_of_memory();
  for (size_t i = 0; i < keys.count; i++) {
    size_t place = ol_find_key(vocabulary, keys.dtype, keys.data, i);
    if (place != OL_NOT_FOUND) memcpy(row + place * size, ol_array_at(values, i), size);
  }
  ol_type type = {values.dtype, 2, {1, (int64_t)vocabulary->keys.count}};
  return ol_tensor_from_data(&type, row, &c->out[0]);
}

const ol_op ol_op_dict_vectorizer = {
    .name = "DictVectorizer",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_MAP_TYPE}),
    .params_size = sizeof(ol_key_index),
    .parse = dict_parse,
    .types = ol_types_unknown,
    .evaluate = dict_evaluate,
};

typedef struct {
  orlop_dtype dtype;
  int64_t width; /* of a sparse map's row; OL_UNKNOWN for a dense one */
} cast_params;

static void cast_parse(ol_attr_reader *reader, void *params) {
  static const char *const targets[] = {"TO_FLOAT", "TO_STRING", "TO_INT64", NULL};
  static const orlop_dtype dtypes[] = {ORLOP_FLOAT32, ORLOP_STRING, ORLOP_INT64};
  static const char *const forms[] = {"DENSE", "SPARSE", NULL};
  cast_params *p = params;
  p->dtype = dtypes[ol_attr_choice(reader, "cast_to", targets)];
  bool sparse = ol_attr_choice(reader, "map_form", forms);
  p->width = sparse ? ol_attr_int(reader, "max_map", 1) : OL_UNKNOWN;
  if (sparse && p->width < 1) ol_attr_reject(reader, "attribute 'max_map' must be positive");
}

static ol_status cast_types(ol_infer *c) {
  const cast_params *p = c->params;
  c->out[0] = (ol_type){p->dtype, 2, {1, p->width}};
  return NULL;
}

/* A copy of `text` that strtof reads in the current locale as it would read `text` in "C". NULL if
 * memory runs out. */
static char *localized(ol_arena *arena, const char *text) {
  char half[MB_LEN_MAX + sizeof "05"];
  size_t point_size = (size_t)snprintf(half, sizeof half, "%.1f", 0.5) - strlen("05");
  const char *point = half + 1;
  char *copy = ol_arena_alloc(arena, strlen(text) + 1, point_size);
  for (char *to = copy; copy && *text; text++) {
    if (*text == '.') {
      for (size_t i = 0; i < point_size; i++) *to++ = point[i];
    } else if (*text == *point) {
      break;
    } else {
      *to++ = *text;
    }
  }
  return copy;
}

/* As in ONNX Runtime, whatever follows the number is ignored. */
static ol_status parse_number(ol_arena *arena, ol_string string, orlop_dtype dtype, void *number) {
  const char *given = ol_arena_substring(arena, string.size ? string.data : "", string.size);
  const char *text = given ? localized(arena, given) : NULL;
  if (!text) return ol_out_of_memory();
  char *end;
  if (dtype == ORLOP_FLOAT32) {
    *(float *)number = strtof(text, &end);
  } else {
    *(int64_t *)number = strtoll(text, &end, 10);
  }
  return end == text ? OL_BAD_INPUT("'%.40s' is not a number", given) : NULL;
}

/* As "%f" in the "C" locale. */
static ol_status print_number(ol_arena *arena, double number, ol_string *string) {
  enum { DECIMALS = 6 };
  char text[sizeof "-1" + DBL_MAX_10_EXP + MB_LEN_MAX + DECIMALS];
  size_t size = (size_t)snprintf(text, sizeof text, "%.*f", DECIMALS, number);
  if (isfinite(number)) {
    size_t whole = strspn(text, "-0123456789");
    text[whole] = '.';
    memmove(text + whole + 1, text + size - DECIMALS, DECIMALS);
    size = whole + 1 + DECIMALS;
  }
  *string = (ol_string){ol_arena_substring(arena, text, size), size};
  return string->data ? NULL : ol_out_of_memory();
}

static ol_status cast_value(ol_arena *arena, ol_array values, size_t at, orlop_dtype to, void *y) {
  const void *x = ol_array_at(values, at);
  if (values.dtype == to) {
    memcpy(y, x, ol_dtype_size(to));
  } else if (values.dtype == ORLOP_STRING) {
    return parse_number(arena, *(const ol_string *)x, to, y);
  } else if (to == ORLOP_STRING) {
    return print_number(arena, ol_array_number(values, at), y);
  } else {
    ol_convert(1, values.dtype, x, to, y);
  }
  return NULL;
}

typedef struct {
  int64_t key;
  size_t place;
} map_entry;

static int compare_entries(const void *left, const void *right) {
  const map_entry *a = left;
  const map_entry *b = right;
  return (a->key > b->key) - (a->key < b->key);
}

static ol_status cast_evaluate(ol_call *c) {
  const cast_params *p = c->params;
  ol_array keys = part_of(c->in[0], KEYS);
  ol_array values = part_of(c->in[0], VALUES);
  if (keys.dtype != ORLOP_INT64 || !ol_dtype_in(values.dtype, OL_NUMBER_TYPES | OL_STRING_TYPE)) {
    return OL_BAD_INPUT("the map must be from int64 to numbers or strings");
  }
  bool sparse = ol_known(p->width);
  size_t width = sparse ? (size_t)p->width : keys.count;
  size_t size = ol_dtype_size(p->dtype);
  map_entry *entries = OL_NEW(c->scratch, map_entry, keys.count);
  void *row = ol_arena_alloc(c->scratch, width, size);
  if (!entries || !row) return ol_out_of_memory();

  /* Gaps are zero, which ONNX Runtime spells like this. */
  for (size_t i = 0; p->dtype == ORLOP_STRING && i < width; i++) {
    ((ol_string *)row)[i] = (ol_string){"0.f", 3};
  }
  for (size_t i = 0; i < keys.count; i++) {
    entries[i] = (map_entry){ol_read_int(keys.dtype, keys.data, i), i};
  }
  qsort(entries, keys.count, sizeof *entries, compare_entries);
  for (size_t i = 0; i < keys.count; i++) {
    int64_t column = sparse ? entries[i].key : (int64_t)i;
    if (column < 0) return OL_BAD_INPUT("key %" PRId64 " is negative", column);
    if ((size_t)column >= width) break;
    void *y = (char *)row + (size_t)column * size;
    OL_TRY(cast_value(c->scratch, values, entries[i].place, p->dtype, y));
  }
  return ol_tensor_from_data(&(ol_type){p->dtype, 2, {1, (int64_t)width}}, row, &c->out[0]);
}

const ol_op ol_op_cast_map = {
    .name = "CastMap",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_MAP_TYPE}),
    .params_size = sizeof(cast_params),
    .parse = cast_parse,
    .types = cast_types,
    .evaluate = cast_evaluate,
};
