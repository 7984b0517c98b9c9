/* Pack and Unpack. Along an axis, each group of codes is the digits of one number, and the numbers
 * follow each other as a stream of bits, low bits first. */
#include <inttypes.h>

#include "ops/common.h"
#include "ops/dtype_attribute.h"

#define STORAGE_TYPES (OL_BIT(ORLOP_UINT8) | OL_BIT(ORLOP_UINT32))

typedef struct {
  int64_t axis;
  uint64_t radix;
  size_t group, width; /* the codes in a group, and the bits that they take */
  orlop_dtype storage; /* of Pack's output */
} packing_params;

static void packing_parse(ol_attr_reader *reader, void *params) {
  packing_params *p = params;
  p->axis = ol_attr_int(reader, "axis", -1);
  p->storage = ol_attr_output_dtype(reader, "output_type", STORAGE_TYPES, ORLOP_UINT8);
  int64_t radix = ol_attr_int(reader, "radix", 0), group = ol_attr_int(reader, "group_size", 0);
  int64_t bits = ol_attr_int(reader, "bits", 0);
  if (bits >= 1 && bits <= 8 && !radix && !group) {
    radix = INT64_C(1) << bits;
    group = 1;
  } else if (bits || radix < 2 || radix > 256 || group < 1) {
    ol_attr_reject(reader,
                   "it needs 'bits' in [1, 8], or else 'radix' in [2, 256] and 'group_size'");
    return;
  }
  int64_t combinations = 1;
  for (int64_t i = 0; i < group; i++) {
    if (OL_CHECKED_MUL(combinations, radix, &combinations)) continue;
    ol_attr_reject(reader, "a group of %" PRId64 " codes does not fit 63 bits", group);
    return;
  }
  p->radix = (uint64_t)radix;
  p->group = (size_t)group;
  while (OL_BIT(p->width) < (uint64_t)combinations) p->width++;
}

static int64_t words_for(const packing_params *p, int64_t codes, orlop_dtype storage) {
  if (!ol_known(codes)) return OL_UNKNOWN;
  size_t bits = ol_ceil_div((size_t)codes, p->group) * p->width;
  return (int64_t)ol_ceil_div(bits, ol_dtype_bits(storage));
}

typedef struct {
  packing_params p;
  size_t rows, inner, codes, words, word_size;
} packing_args;

static ol_status bind_rows(ol_bind *c, const ol_type *codes, const ol_type *words) {
  packing_args *a = c->args;
  a->p = *(const packing_params *)c->params;
  int axis;
  OL_TRY(ol_resolve_axis(a->p.axis, codes->rank, &axis));
  a->inner = ol_type_span(codes, axis + 1, codes->rank);
  a->rows = ol_type_span(codes, 0, axis) * a->inner;
  a->codes = (size_t)codes->dims[axis];
  a->words = (size_t)words->dims[axis];
  a->word_size = ol_dtype_size(words->dtype);
  return NULL;
}

/* Where a row starts, if rows have `length` elements. */
static size_t row_start(const packing_args *a, size_t row, size_t length) {
  return row / a->inner * length * a->inner + row % a->inner;
}

/* Where byte `index` of a row's stream lies, from the row's first byte. */
static size_t byte_offset(const packing_args *a, size_t index) {
  size_t within = index & (a->word_size - 1);
  return (index - within) * a->inner + within;
}

static void pack_row(const packing_args *a, const uint8_t *codes, uint8_t *stream) {
  for (size_t i = 0; i < a->words * a->word_size; i++) stream[byte_offset(a, i)] = 0;
  for (size_t first = 0, bit = 0; first < a->codes; first += a->p.group) {
    uint64_t number = 0;
    for (size_t i = OL_MIN(first + a->p.group, a->codes); i-- > first;) {
      number = number * a->p.radix + codes[i * a->inner] % a->p.radix;
    }
    for (size_t done = 0; done < a->p.width; done += 8 - (bit + done) % 8) {
      stream[byte_offset(a, (bit + done) / 8)] |= (uint8_t)(number >> done << (bit + done) % 8);
    }
    bit += a->p.width;
  }
}

static void unpack_row(const packing_args *a, const uint8_t *stream, uint8_t *codes) {
  for (size_t first = 0, bit = 0; first < a->codes; first += a->p.group) {
    uint64_t number = 0;
    for (size_t done = 0; done < a->p.width; done += 8 - (bit + done) % 8) {
      uint64_t byte = stream[byte_offset(a, (bit + done) / 8)];
      number |= byte >> (bit + done) % 8 << done;
    }
    number &= OL_BIT(a->p.width) - 1;
    for (size_t i = first; i < OL_MIN(first + a->p.group, a->codes); i++) {
      codes[i * a->inner] = (uint8_t)(number % a->p.radix);
      number /= a->p.radix;
    }
    bit += a->p.width;
  }
}

static ol_status pack_types(ol_infer *c) {
  c->out[0].dtype = ((const packing_params *)c->params)->storage;
  return NULL;
}

static ol_status pack_infer(ol_infer *c) {
  const packing_params *p = c->params;
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, c->in[0]->rank, &axis));
  OL_TRY(ol_infer_same_shape(c));
  c->out[0].dims[axis] = words_for(p, c->in[0]->dims[axis], p->storage);
  return NULL;
}

static ol_status pack_bind(ol_bind *c) {
  return bind_rows(c, c->in[0], c->out);
}

static void pack_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const packing_args *a = r->args;
  for (size_t row = begin; row < end; row++) {
    pack_row(a, (const uint8_t *)r->in[0] + row_start(a, row, a->codes),
             (uint8_t *)r->out[0] + row_start(a, row, a->words) * a->word_size);
  }
}

static ol_status pack_run(const ol_run *r) {
  const packing_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->codes), pack_rows, r);
  return NULL;
}

const ol_op ol_op_pack_codes = {
    .name = "Pack",
    .since = 29,
    .inputs = OL_INPUTS({"X", OL_BIT(ORLOP_UINT8)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(packing_params),
    .parse = packing_parse,
    .types = pack_types,
    .infer = pack_infer,
    .args_size = sizeof(packing_args),
    .bind = pack_bind,
    .run = pack_run,
};

static ol_status unpack_types(ol_infer *c) {
  c->out[0].dtype = ORLOP_UINT8;
  return NULL;
}

static ol_status unpack_infer(ol_infer *c) {
  const packing_params *p = c->params;
  const ol_type *x = c->in[0];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
  if (c->in[1]->rank != 0) return OL_BAD_INPUT("'count' must be a scalar");
  OL_TRY(ol_infer_same_shape(c));
  c->out[0].dims[axis] = OL_UNKNOWN;
  if (!c->values[1]) return NULL;
  int64_t count = *(const int64_t *)c->values[1];
  if (count < 0 || count > OL_MAX_ELEMENTS ||
      ol_dims_differ(x->dims[axis], words_for(p, count, x->dtype))) {
    return OL_BAD_INPUT("'count' is %" PRId64 ", which does not fit %s", count,
                        ol_describe(x).text);
  }
  c->out[0].dims[axis] = count;
  return NULL;
}

static ol_status unpack_bind(ol_bind *c) {
  return bind_rows(c, c->out, c->in[0]);
}

static void unpack_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const packing_args *a = r->args;
  for (size_t row = begin; row < end; row++) {
    unpack_row(a, (const uint8_t *)r->in[0] + row_start(a, row, a->words) * a->word_size,
               (uint8_t *)r->out[0] + row_start(a, row, a->codes));
  }
}

static ol_status unpack_run(const ol_run *r) {
  const packing_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->codes), unpack_rows, r);
  return NULL;
}

const ol_op ol_op_unpack_codes = {
    .name = "Unpack",
    .since = 29,
    .inputs = OL_INPUTS({"X", STORAGE_TYPES}, {"count", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(packing_params),
    .parse = packing_parse,
    .types = unpack_types,
    .infer = unpack_infer,
    .args_size = sizeof(packing_args),
    .bind = unpack_bind,
    .run = unpack_run,
};
