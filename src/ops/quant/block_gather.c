/* GatherBlockQuantized dequantizes only the slices that it picks. If its data is uint8, each byte
 * of that and of the zero points holds one or more codes along the last axis. */
#include <inttypes.h>

#include "ops/contrib/contrib.h"
#include "ops/quant/coded.h"
#include "ops/shape/operands.h"

enum { DATA, INDICES, SCALES, ZEROS };

typedef struct {
  int64_t gather_axis, quantize_axis, block_size, bits;
} gather_params;

static void gather_parse(ol_attr_reader *reader, void *params) {
  gather_params *p = params;
  p->gather_axis = ol_attr_int(reader, "gather_axis", 0);
  p->quantize_axis = ol_attr_int(reader, "quantize_axis", 1);
  p->block_size = ol_attr_int(reader, "block_size", 128);
  p->bits = ol_attr_code_bits(reader);
  if (p->block_size < 1) ol_attr_reject(reader, "attribute 'block_size' must be at least 1");
}

typedef struct {
  ol_type codes; /* the data, with an element for each code */
  int gather_axis, quantize_axis;
  size_t bits, in_element;
} layout;

static void divide_axis(ol_type *type, int axis, size_t divisor) {
  int64_t *dim = &type->dims[axis];
  *dim = ol_known(*dim) ? (int64_t)ol_ceil_div((size_t)*dim, divisor) : OL_UNKNOWN;
}

static ol_status resolve(const gather_params *p, const ol_type *const *in, layout *l) {
  l->codes = *in[DATA];
  int last = l->codes.rank - 1;
  OL_TRY(ol_resolve_axis(p->gather_axis, l->codes.rank, &l->gather_axis));
  OL_TRY(ol_resolve_axis(p->quantize_axis, l->codes.rank, &l->quantize_axis));
  l->bits = l->codes.dtype == ORLOP_UINT8 ? (size_t)p->bits : ol_dtype_bits(l->codes.dtype);
  l->in_element = ol_dtype_bits(l->codes.dtype) / l->bits;
  int64_t *length = &l->codes.dims[last];
  *length = ol_known(*length) ? *length * (int64_t)l->in_element : OL_UNKNOWN;

  ol_type blocks = l->codes;
  divide_axis(&blocks, l->quantize_axis, (size_t)p->block_size);
  OL_TRY(ol_check_dims("scales", in[SCALES], (ol_int_list){blocks.dims, (size_t)blocks.rank}));
  divide_axis(&blocks, last, l->in_element);
  return ol_check_dims("zero_points", in[ZEROS], (ol_int_list){blocks.dims, (size_t)blocks.rank});
}

static ol_status gather_types(ol_infer *c) {
  c->out[0].dtype = ORLOP_FLOAT32;
  return NULL;
}

static ol_status gather_infer(ol_infer *c) {
  layout l;
  OL_TRY(resolve(c->params, c->in, &l));
  const ol_type *indices = c->in[INDICES];
  OL_TRY(ol_check_rank(l.codes.rank - 1 + indices->rank));
  ol_type *y = &c->out[0];
  y->rank = 0;
  for (int axis = 0; axis < l.codes.rank; axis++) {
    if (axis != l.gather_axis) {
      y->dims[y->rank++] = l.codes.dims[axis];
      continue;
    }
    for (int i = 0; i < indices->rank; i++) y->dims[y->rank++] = indices->dims[i];
  }
  return NULL;
}

typedef struct {
  size_t slices, index_count, axis_size, slice_size;
  orlop_dtype index_type;
  size_t length, inner, block_size, blocks; /* of the quantized axis */
  size_t scale_row, zero_row;               /* the last axes; that of the zeros ends on a byte */
  size_t bits;
  unsigned flip, zero;
} gather_args;

static ol_status gather_bind(ol_bind *c) {
  const gather_params *p = c->params;
  layout l;
  OL_TRY(resolve(p, c->in, &l));
  gather_args *a = c->args;
  a->index_count = ol_type_count(c->in[INDICES]);
  a->index_type = c->in[INDICES]->dtype;
  a->slices = ol_type_span(&l.codes, 0, l.gather_axis) * a->index_count;
  a->axis_size = (size_t)l.codes.dims[l.gather_axis];
  a->slice_size = ol_type_span(&l.codes, l.gather_axis + 1, l.codes.rank);
  a->length = (size_t)l.codes.dims[l.quantize_axis];
  a->inner = ol_type_span(&l.codes, l.quantize_axis + 1, l.codes.rank);
  a->block_size = (size_t)p->block_size;
  a->blocks = ol_ceil_div(a->length, a->block_size);
  a->scale_row = (size_t)c->in[SCALES]->dims[l.codes.rank - 1];
  a->zero_row = ol_round_up(a->scale_row, l.in_element);
  a->bits = l.bits;
  a->flip = ol_code_flip(l.codes.dtype);
  a->zero = l.codes.dtype == ORLOP_UINT8 ? 1U << (l.bits - 1) : a->flip;
  return NULL;
}

/* Dequantizes codes from `first` on, up to `most`, while they share a scale. Returns how many. */
static size_t decode_run(const ol_run *r, size_t first, size_t most, float *y) {
  const gather_args *a = r->args;
  size_t position = first / a->inner % a->length;
  size_t block = first / a->inner / a->length * a->blocks + position / a->block_size;
  size_t at = block * a->inner + first % a->inner;
  float scale = ((const float *)r->in[SCALES])[at];
  size_t zero_at = at / a->scale_row * a->zero_row + at % a->scale_row;
  unsigned zero = r->in[ZEROS] ? ol_code_at(r->in[ZEROS], zero_at, a->bits) ^ a->flip : a->zero;
  size_t shared = OL_MIN(a->block_size - position % a->block_size, a->length - position);
  size_t count = a->inner > 1 ? 1 : OL_MIN(shared, most);
  for (size_t i = 0; i < count; i++) {
    y[i] = ((float)(ol_code_at(r->in[DATA], first + i, a->bits) ^ a->flip) - (float)zero) * scale;
  }
  return count;
}

static void gather_slices(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const gather_args *a = r->args;
  for (size_t slice = begin; slice < end; slice++) {
    int64_t index = ol_read_int(a->index_type, r->in[INDICES], slice % a->index_count);
    if (index < 0) index += (int64_t)a->axis_size;
    size_t first = (slice / a->index_count * a->axis_size + (size_t)index) * a->slice_size;
    float *y = (float *)r->out[0] + slice * a->slice_size;
    for (size_t done = 0; done < a->slice_size;) {
      done += decode_run(r, first + done, a->slice_size - done, y + done);
    }
  }
}

static ol_status gather_run(const ol_run *r) {
  const gather_args *a = r->args;
  for (size_t i = 0; i < a->index_count; i++) {
    int64_t index = ol_read_int(a->index_type, r->in[INDICES], i);
    if (index >= -(int64_t)a->axis_size && index < (int64_t)a->axis_size) continue;
    return OL_BAD_INPUT("index %" PRId64 " is out of range for an axis of size %zu", index,
                        a->axis_size);
  }
  ol_parallel_ranges(r->pool, a->slices, ol_grain(a->slice_size), gather_slices, r);
  return NULL;
}

const ol_op ol_op_gather_block_quantized = {
    .name = "GatherBlockQuantized",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"data", OL_CODE_TYPES}, {"indices", OL_INDEX_TYPES},
                  {"scales", OL_F32_TYPE, OL_NOT_WEIGHT}, {"zero_points", OL_LIKE(0), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(gather_params),
    .parse = gather_parse,
    .types = gather_types,
    .infer = gather_infer,
    .args_size = sizeof(gather_args),
    .bind = gather_bind,
    .run = gather_run,
    .no_gradient = "its table is quantized, and so frozen",
};
