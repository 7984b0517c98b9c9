#include "onnx/fix_dimensions.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "onnx/encoder.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

static const ol_schema dim_schema = {"a dimension", .varint = OL_BIT(DIM_VALUE),
                                     .bytes = OL_BIT(DIM_NAME) | OL_BIT(DIM_DENOTATION)};

/* The fields that lead from a declaration to its dimensions. Each list ends with 0. */
static const uint32_t paths[][7] = {
    {VALUE_TYPE, TYPE_TENSOR, TENSOR_TYPE_SHAPE, SHAPE_DIM},
    {VALUE_TYPE, TYPE_OPTIONAL, OPTIONAL_TYPE_ELEMENT, TYPE_TENSOR, TENSOR_TYPE_SHAPE, SHAPE_DIM}};

static int lower_case(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* The case of a denotation does not matter. */
static bool is_called(const ol_fixed_dimension *fixed, ol_bytes name) {
  const char *chars = name.data;
  if (name.size != strlen(fixed->name)) return false;
  for (size_t i = 0; i < name.size; i++) {
    if (chars[i] == fixed->name[i]) continue;
    if (!fixed->is_denotation || lower_case(chars[i]) != lower_case(fixed->name[i])) return false;
  }
  return true;
}

ol_status ol_add_fixed_dimension(orlop_load_options *options, ol_fixed_dimension dimension) {
  const char *name = dimension.name;
  if (!*name) return ol_error(ORLOP_INVALID_ARGUMENT, "the dimension's name is empty");
  if (dimension.size < 0) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the dimension '%s' cannot have the size %" PRId64,
                    name, dimension.size);
  }
  for (size_t i = 0; i < options->fixed_dimensions.count; i++) {
    const ol_fixed_dimension *earlier = &options->fixed_dimensions.items[i];
    if (earlier->is_denotation != dimension.is_denotation) continue;
    if (!is_called(earlier, (ol_bytes){name, strlen(name)})) continue;
    if (earlier->size == dimension.size) return NULL;
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "the dimension '%s' is given two sizes, %" PRId64 " and %" PRId64, name,
                    earlier->size, dimension.size);
  }
  dimension.name = ol_arena_string(&options->arena, name);
  bool added = dimension.name && OL_PUSH(&options->arena, options->fixed_dimensions, dimension);
  return added ? NULL : ol_out_of_memory();
}

typedef struct {
  const orlop_load_options *options;
  ol_encoder e;
  ol_sink sink;
} rewriter;

/* *size stays negative if the dimension stays free. */
static ol_status choose_size(const orlop_load_options *options, ol_bytes bytes, int64_t *size) {
  ol_message dim;
  OL_TRY(ol_message_open(bytes, &dim_schema, &dim));
  if (dim.field[DIM_VALUE].count) *size = (int64_t)dim.field[DIM_VALUE].value;
  for (size_t i = 0; i < options->fixed_dimensions.count; i++) {
    const ol_fixed_dimension *fixed = &options->fixed_dimensions.items[i];
    ol_bytes name = dim.field[fixed->is_denotation ? DIM_DENOTATION : DIM_NAME].payload;
    if (!is_called(fixed, name)) continue;
    if (ol_dims_differ(*size, fixed->size)) {
      return ol_error(ORLOP_INVALID_ARGUMENT,
                      "its dimension '%s' cannot be fixed at %" PRId64 ", since it is %" PRId64,
                      fixed->name, fixed->size, *size);
    }
    *size = fixed->size;
  }
  return NULL;
}

static void put_dimension(rewriter *r, ol_bytes bytes) {
  int64_t size = OL_UNKNOWN;
  ol_sink_fail(&r->sink, choose_size(r->options, bytes, &size));
  if (ol_known(size)) ol_put_int(&r->e, DIM_VALUE, size);
  for (ol_fields f = ol_fields_of(bytes); ol_next_field(&f);) {
    bool is_replaced = ol_known(size) && (f.number == DIM_VALUE || f.number == DIM_NAME);
    if (!is_replaced) ol_put_encoded(&r->e, f.whole);
  }
}

static void put_along(rewriter *r, ol_bytes message, const uint32_t *path) {
  ol_fields f = ol_fields_of(message);
  while (ol_next_field(&f)) {
    if (f.number != *path || f.type != OL_WIRE_BYTES) {
      ol_put_encoded(&r->e, f.whole);
      continue;
    }
    size_t inner = ol_begin_message(&r->e, f.number);
    if (path[1]) {
      put_along(r, f.payload, path + 1);
    } else {
      put_dimension(r, f.payload);
    }
    ol_end_message(&r->e, inner);
  }
  if (f.fault) ol_sink_fail(&r->sink, ol_error(ORLOP_INVALID_MODEL, "it is damaged"));
}

static ol_status rewrite(const orlop_load_options *options, const uint32_t *path, ol_arena *arena,
                         ol_bytes *declaration) {
  rewriter r = {options};
  while (ol_encoder_next_pass(&r.e, &r.sink)) put_along(&r, *declaration, path);
  void *bytes;
  size_t size;
  OL_TRY(ol_sink_finish_memory(&r.sink, &bytes, &size));
  *declaration = (ol_bytes){ol_arena_copy(arena, bytes, size, 1), size};
  ol_free(bytes);
  return declaration->data ? NULL : ol_out_of_memory();
}

ol_status ol_fix_dimensions(const orlop_load_options *options, const ol_graph *graph,
                            ol_arena *arena, ol_bytes *declaration) {
  if (!options || options->fixed_dimensions.count == 0) return NULL;
  const char *name;
  OL_TRY(ol_read_name(ol_last_payload(*declaration, VALUE_NAME), arena, &name));
  const ol_value *value = ol_graph_find(graph, name);
  if (!*name || (value && value->constant)) return NULL;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < OL_COUNT(paths); i++)
    status = rewrite(options, paths[i], arena, declaration);
  return OL_ANNOTATE(status, "the type of '%s'", name);
}
