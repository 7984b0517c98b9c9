/* LabelEncoder, CategoryMapper and OneHotEncoder: each element is looked up among keys. */
#include <string.h>

#include "kernels/convert.h"
#include "ops/ml/keys.h"
#include "ops/ml/ml.h"
#include "ops/shape/operands.h"

typedef struct {
  ol_key_index index;
  ol_array values;
  const void *fallback;
} lookup;

/* The older operators go both ways, and the type of their input picks one. */
typedef struct {
  lookup from_strings, from_numbers;
} encoder_params;

static const void *parse_fallback(ol_attr_reader *reader, orlop_dtype dtype) {
  static const ol_string unused = {"_Unused", sizeof "_Unused" - 1};
  bool is_string = dtype == ORLOP_STRING;
  bool is_float = ol_dtype_in(dtype, OL_FLOAT_TYPES);
  const char *name = is_string ? "default_string" : is_float ? "default_float" : "default_int64";
  if (ol_attr_find(reader->attrs, "default_tensor")) name = "default_tensor";
  ol_array given = ol_attr_array_of(reader, name, is_string ? OL_STRING_TYPE : OL_NUMBER_TYPES);
  if (given.count) ol_attr_check_count(reader, name, given.count, 1);
  if (is_string) return given.count ? given.data : &unused;

  double usual = is_float ? -0.0 : -1;
  if (!given.count) given = (ol_array){ORLOP_FLOAT64, 1, &usual};
  void *fallback = ol_attr_alloc(reader, 1, sizeof(double));
  if (!reader->status) ol_convert(1, given.dtype, given.data, dtype, fallback);
  return fallback;
}

static lookup make_lookup(ol_attr_reader *reader, ol_array keys, ol_array values) {
  if (keys.count != values.count) {
    ol_attr_reject(reader, "it has %zu keys, but %zu values", keys.count, values.count);
  }
  return (lookup){ol_index_keys(reader, keys), values, parse_fallback(reader, values.dtype)};
}

static void parse_both_ways(ol_attr_reader *reader, ol_array strings, ol_array numbers,
                            encoder_params *p) {
  strings.dtype = ORLOP_STRING; /* even if they are absent */
  numbers.dtype = ORLOP_INT64;
  p->from_strings = make_lookup(reader, strings, numbers);
  p->from_numbers = make_lookup(reader, numbers, strings);
}

static void category_mapper_parse(ol_attr_reader *reader, void *params) {
  ol_array strings = ol_attr_array_of(reader, "cats_strings", OL_STRING_TYPE);
  ol_array numbers = ol_attr_array_of(reader, "cats_int64s", OL_BIT(ORLOP_INT64));
  parse_both_ways(reader, strings, numbers, params);
}

static void label_encoder_parse(ol_attr_reader *reader, void *params) {
  encoder_params *p = params;
  if (reader->opset >= 2) {
    ol_array keys =
        OL_ONE_ARRAY(reader, "keys_strings", "keys_int64s", "keys_floats", "keys_tensor");
    ol_array values =
        OL_ONE_ARRAY(reader, "values_strings", "values_int64s", "values_floats", "values_tensor");
    p->from_strings = p->from_numbers = make_lookup(reader, keys, values);
    return;
  }
  ol_array classes = ol_attr_array_of(reader, "classes_strings", OL_STRING_TYPE);
  int64_t *places = ol_attr_alloc(reader, classes.count, sizeof *places);
  for (size_t i = 0; places && i < classes.count; i++) places[i] = (int64_t)i;
  parse_both_ways(reader, classes, (ol_array){ORLOP_INT64, classes.count, places}, p);
}

static const lookup *lookup_for(const encoder_params *p, const ol_type *x) {
  return x->dtype == ORLOP_STRING ? &p->from_strings : &p->from_numbers;
}

static ol_status encoder_types(ol_infer *c) {
  const lookup *table = lookup_for(c->params, c->in[0]);
  c->out[0].dtype = table->values.dtype;
  return ol_check_key_type(&table->index, c->in[0]->dtype);
}

typedef struct {
  const void *table;
  orlop_dtype dtype;
  size_t count;
} encoder_args;

static ol_status encoder_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  *(encoder_args *)c->args = (encoder_args){lookup_for(c->params, x), x->dtype, ol_type_count(x)};
  return NULL;
}

static void encode_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const encoder_args *a = r->args;
  const lookup *table = a->table;
  size_t size = ol_dtype_size(table->values.dtype);
  for (size_t i = begin; i < end; i++) {
    size_t place = ol_find_key(&table->index, a->dtype, r->in[0], i);
    const void *value = place == OL_NOT_FOUND ? table->fallback : ol_array_at(table->values, place);
    memcpy((char *)r->out[0] + i * size, value, size);
  }
}

static ol_status encoder_run(const ol_run *r) {
  const encoder_args *a = r->args;
  ol_parallel_ranges(r->pool, a->count, ol_grain(16), encode_range, r);
  return NULL;
}

const ol_op ol_op_label_encoder = {
    .name = "LabelEncoder",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES | OL_BIT(ORLOP_INT16) | OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(encoder_params),
    .parse = label_encoder_parse,
    .types = encoder_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(encoder_args),
    .bind = encoder_bind,
    .run = encoder_run,
    .no_gradient = "it looks its input up in a table",
};

const ol_op ol_op_category_mapper = {
    .name = "CategoryMapper",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_BIT(ORLOP_INT64) | OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(encoder_params),
    .parse = category_mapper_parse,
    .types = encoder_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(encoder_args),
    .bind = encoder_bind,
    .run = encoder_run,
};

typedef struct {
  ol_key_index categories;
  bool allows_unknown;
} one_hot_params;

static void one_hot_parse(ol_attr_reader *reader, void *params) {
  one_hot_params *p = params;
  p->categories = ol_index_keys(reader, OL_ONE_ARRAY(reader, "cats_int64s", "cats_strings"));
  p->allows_unknown = ol_attr_bool(reader, "zeros", true);
}

static ol_status one_hot_types(ol_infer *c) {
  const one_hot_params *p = c->params;
  c->out[0].dtype = ORLOP_FLOAT32;
  return ol_check_key_type(&p->categories, c->in[0]->dtype);
}

static ol_status one_hot_infer(ol_infer *c) {
  const one_hot_params *p = c->params;
  OL_TRY(ol_check_rank(c->in[0]->rank + 1));
  OL_TRY(ol_infer_same_shape(c));
  c->out[0].dims[c->out[0].rank++] = (int64_t)p->categories.keys.count;
  return NULL;
}

static ol_status one_hot_bind(ol_bind *c) {
  *(encoder_args *)c->args = (encoder_args){c->params, c->in[0]->dtype, ol_type_count(c->in[0])};
  return NULL;
}

static ol_status one_hot_run(const ol_run *r) {
  const encoder_args *a = r->args;
  const one_hot_params *p = a->table;
  size_t width = p->categories.keys.count;
  float *y = r->out[0];
  memset(y, 0, a->count * width * sizeof *y);
  for (size_t i = 0; i < a->count; i++) {
    size_t place = ol_find_key(&p->categories, a->dtype, r->in[0], i);
    if (place != OL_NOT_FOUND) {
      y[i * width + place] = 1;
    } else if (!p->allows_unknown) {
      return OL_BAD_INPUT("element %zu of the input is not among the categories", i);
    }
  }
  return NULL;
}

const ol_op ol_op_one_hot_encoder = {
    .name = "OneHotEncoder",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES | OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(one_hot_params),
    .parse = one_hot_parse,
    .types = one_hot_types,
    .infer = one_hot_infer,
    .args_size = sizeof(encoder_args),
    .bind = one_hot_bind,
    .run = one_hot_run,
    .no_gradient = "it looks its input up in a table",
};
