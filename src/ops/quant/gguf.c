/* DequantizePacked, for GGUF's block formats. Each block is read as small integers, in groups that
 * share a scale and an offset. */
#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/dtype_attribute.h"

enum { MAX_CODES = 256, MAX_GROUPS = 16 };

typedef struct {
  int16_t codes[MAX_CODES];
  float scales[MAX_GROUPS], offsets[MAX_GROUPS];
} block;

static float half_at(const uint8_t *bytes) {
  uint16_t bits;
  float value;
  memcpy(&bits, bytes, sizeof bits);
  ol_convert(1, ORLOP_FLOAT16, &bits, ORLOP_FLOAT32, &value);
  return value;
}

/* Fields of `bits` bits. Each run of `width` bytes gives its lowest fields first. */
typedef struct {
  const uint8_t *bytes;
  size_t bits, width;
} fields;

static void add_fields(int16_t *codes, size_t count, fields f, int weight) {
  for (size_t done = 0; done < count; f.bytes += f.width) {
    for (size_t shift = 0; shift < 8; shift += f.bits, done += f.width) {
      for (size_t i = 0; i < f.width; i++) {
        int field = f.bytes[i] >> shift & ((1 << f.bits) - 1);
        codes[done + i] = (int16_t)(codes[done + i] + field * weight);
      }
    }
  }
}

static void look_up(int16_t *codes, size_t count, const int16_t *levels) {
  for (size_t i = 0; i < count; i++) codes[i] = levels[codes[i]];
}

static const int16_t iq4_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                     1,    13,   25,  38,  53,  69,  89,  113};

/* Twice the values of float4_e2m1fn. */
static const int16_t fp4_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static void read_q1_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  add_fields(b->codes, 128, (fields){x + 2, 1, 1}, 2);
}

static void read_q2_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  add_fields(b->codes, 64, (fields){x + 2, 2, 1}, 1);
}

static void read_q4_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  add_fields(b->codes, 32, (fields){x + 2, 4, 16}, 1);
}

static void read_q4_1(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  b->offsets[0] = half_at(x + 2);
  add_fields(b->codes, 32, (fields){x + 4, 4, 16}, 1);
}

static void add_five_bits(const uint8_t *x, block *b) {
  add_fields(b->codes, 32, (fields){x, 1, 1}, 16);
  add_fields(b->codes, 32, (fields){x + 4, 4, 16}, 1);
}

static void read_q5_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  add_five_bits(x + 2, b);
}

static void read_q5_1(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  b->offsets[0] = half_at(x + 2);
  add_five_bits(x + 4, b);
}

static void read_q8_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  ol_convert(32, ORLOP_INT8, x + 2, ORLOP_INT16, b->codes);
}

static void read_q8_1(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x);
  ol_convert(32, ORLOP_INT8, x + 4, ORLOP_INT16, b->codes);
}

static void read_q8_k(const uint8_t *x, block *b) {
  memcpy(b->scales, x, sizeof(float));
  ol_convert(256, ORLOP_INT8, x + 4, ORLOP_INT16, b->codes);
}

static void read_q2_k(const uint8_t *x, block *b) {
  float scale = half_at(x + 80), least = half_at(x + 82);
  for (size_t i = 0; i < 16; i++) {
    b->scales[i] = scale * (float)(x[i] & 15);
    b->offsets[i] = -least * (float)(x[i] >> 4);
  }
  add_fields(b->codes, 256, (fields){x + 16, 2, 32}, 1);
}

/* Each group's scale is the block's, times a signed number of 6 bits. */
static void scale_groups(block *b, size_t count, float scale, fields low, fields high) {
  int16_t factors[MAX_GROUPS] = {0};
  add_fields(factors, count, low, 1);
  add_fields(factors, count, high, 16);
  for (size_t i = 0; i < count; i++) b->scales[i] = scale * (float)(factors[i] - 32);
}

static void read_q3_k(const uint8_t *x, block *b) {
  scale_groups(b, 16, half_at(x + 108), (fields){x + 96, 4, 8}, (fields){x + 104, 2, 4});
  add_fields(b->codes, 256, (fields){x, 1, 32}, 4);
  add_fields(b->codes, 256, (fields){x + 32, 2, 32}, 1);
}

/* The last four groups keep their high bits above those of the first four. */
static void scale_and_offset_groups(const uint8_t *x, block *b) {
  float scale = half_at(x), least = half_at(x + 2);
  for (size_t i = 0; i < 4; i++) {
    int factor = x[4 + i], shift = x[8 + i], later = x[12 + i];
    b->scales[i] = scale * (float)(factor & 63);
    b->offsets[i] = -least * (float)(shift & 63);
    b->scales[4 + i] = scale * (float)((later & 15) | factor >> 6 << 4);
    b->offsets[4 + i] = -least * (float)(later >> 4 | shift >> 6 << 4);
  }
}

static void read_q4_k(const uint8_t *x, block *b) {
  scale_and_offset_groups(x, b);
  add_fields(b->codes, 256, (fields){x + 16, 4, 32}, 1);
}

static void read_q5_k(const uint8_t *x, block *b) {
  scale_and_offset_groups(x, b);
  add_fields(b->codes, 256, (fields){x + 16, 1, 32}, 16);
  add_fields(b->codes, 256, (fields){x + 48, 4, 32}, 1);
}

static void read_q6_k(const uint8_t *x, block *b) {
  float scale = half_at(x + 208);
  for (size_t i = 0; i < 16; i++) b->scales[i] = scale * (float)(int8_t)x[192 + i];
  add_fields(b->codes, 256, (fields){x, 4, 64}, 1);
  add_fields(b->codes, 256, (fields){x + 128, 2, 32}, 16);
}

static void read_iq4_nl(const uint8_t *x, block *b) {
  read_q4_0(x, b);
  look_up(b->codes, 32, iq4_levels);
}

static void read_iq4_xs(const uint8_t *x, block *b) {
  scale_groups(b, 8, half_at(x), (fields){x + 4, 4, 1}, (fields){x + 2, 2, 1});
  add_fields(b->codes, 256, (fields){x + 8, 4, 16}, 1);
  look_up(b->codes, 256, iq4_levels);
}

/* A byte is a fraction of 256, whose digits in base 3 are the codes. */
static void read_trits(const uint8_t *x, size_t width, size_t digits, int16_t *codes) {
  for (size_t i = 0; i < width; i++) {
    int rest = x[i];
    for (size_t digit = 0; digit < digits; digit++, rest = rest * 3 % 256) {
      codes[digit * width + i] = (int16_t)(rest * 3 / 256);
    }
  }
}

static void read_tq1_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x + 52);
  read_trits(x, 32, 5, b->codes);
  read_trits(x + 32, 16, 5, b->codes + 160);
  read_trits(x + 48, 4, 4, b->codes + 240);
}

static void read_tq2_0(const uint8_t *x, block *b) {
  b->scales[0] = half_at(x + 64);
  add_fields(b->codes, 256, (fields){x, 2, 32}, 1);
}

static void read_mxfp4(const uint8_t *x, block *b) {
  b->scales[0] = ldexpf(0.5f, x[0] - 127);
  add_fields(b->codes, 32, (fields){x + 1, 4, 16}, 1);
  look_up(b->codes, 32, fp4_levels);
}

/* The scales are float8_e4m3fn without a sign, and the code of NaN is zero. */
static void read_nvfp4(const uint8_t *x, block *b) {
  for (size_t i = 0; i < 4; i++) {
    int exponent = x[i] >> 3 & 15, significand = (x[i] & 7) + (exponent ? 8 : 0);
    b->scales[i] = x[i] == 0x7f ? 0 : ldexpf((float)significand, OL_MAX(exponent, 1) - 11);
  }
  add_fields(b->codes, 64, (fields){x + 4, 4, 8}, 1);
  look_up(b->codes, 64, fp4_levels);
}

typedef struct {
  const char *name;
  size_t codes, bytes, group;
  int zero; /* the code that stands for 0 */
  void (*read)(const uint8_t *x, block *b);
} format;

static const format formats[] = {
    {"gguf:q1_0", 128, 18, 128, 1, read_q1_0},   {"gguf:q2_0", 64, 18, 64, 1, read_q2_0},
    {"gguf:q4_0", 32, 18, 32, 8, read_q4_0},     {"gguf:q4_1", 32, 20, 32, 0, read_q4_1},
    {"gguf:q5_0", 32, 22, 32, 16, read_q5_0},    {"gguf:q5_1", 32, 24, 32, 0, read_q5_1},
    {"gguf:q8_0", 32, 34, 32, 0, read_q8_0},     {"gguf:q8_1", 32, 36, 32, 0, read_q8_1},
    {"gguf:q2_k", 256, 84, 16, 0, read_q2_k},    {"gguf:q3_k", 256, 110, 16, 4, read_q3_k},
    {"gguf:q4_k", 256, 144, 32, 0, read_q4_k},   {"gguf:q5_k", 256, 176, 32, 0, read_q5_k},
    {"gguf:q6_k", 256, 210, 16, 32, read_q6_k},  {"gguf:q8_k", 256, 292, 256, 0, read_q8_k},
    {"gguf:iq4_nl", 32, 18, 32, 0, read_iq4_nl}, {"gguf:iq4_xs", 256, 136, 32, 0, read_iq4_xs},
    {"gguf:tq1_0", 256, 54, 256, 1, read_tq1_0}, {"gguf:tq2_0", 256, 66, 256, 1, read_tq2_0},
    {"gguf:mxfp4", 32, 17, 32, 0, read_mxfp4},   {"gguf:nvfp4", 64, 36, 16, 0, read_nvfp4},
};

typedef struct {
  const format *format;
  ol_type output;
} gguf_params;

static void gguf_parse(ol_attr_reader *reader, void *params) {
  gguf_params *p = params;
  ol_attr_require(reader, "format");
  ol_attr_require(reader, "shape");
  const ol_attr *name = ol_attr_get(reader, "format", OL_ATTR_STRING);
  ol_int_list shape = ol_attr_ints(reader, "shape");
  orlop_dtype dtype =
      ol_attr_output_dtype(reader, "output_dtype", OL_FLOAT_TYPES | OL_HALF_TYPES, ORLOP_FLOAT32);
  if (reader->status) return;
  for (size_t i = 0; i < OL_COUNT(formats); i++) {
    if (strcmp(name->string, formats[i].name) == 0) p->format = &formats[i];
  }
  reader->status =
      p->format ? ol_type_make(dtype, shape.items, shape.count, &p->output)
                : ol_error(ORLOP_UNSUPPORTED, "the format '%s' is not supported", name->string);
}

static ol_status gguf_types(ol_infer *c) {
  const gguf_params *p = c->params;
  const ol_type *y = &p->output;
  c->out[0] = *y;
  if (y->rank == 0 || y->dims[y->rank - 1] % (int64_t)p->format->codes != 0) {
    return OL_BAD_INPUT("the last dimension of %s is no multiple of %zu", ol_describe(y).text,
                        p->format->codes);
  }
  size_t size = ol_type_count(y) / p->format->codes * p->format->bytes;
  return ol_check_vector("x", c->in[0], (int64_t)size);
}

typedef struct {
  const format *format;
  size_t blocks;
  ol_conversion store;
} gguf_args;

static ol_status gguf_bind(ol_bind *c) {
  const format *f = ((const gguf_params *)c->params)->format;
  ol_conversion store = {ORLOP_FLOAT32, c->out->dtype, c->kernels->convert};
  *(gguf_args *)c->args = (gguf_args){f, ol_type_count(c->out) / f->codes, store};
  return NULL;
}

static void decode_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const gguf_args *a = r->args;
  const format *f = a->format;
  for (size_t index = begin; index < end; index++) {
    block b = {0};
    float values[MAX_CODES];
    f->read((const uint8_t *)r->in[0] + index * f->bytes, &b);
    for (size_t group = 0; group < f->codes / f->group; group++) {
      for (size_t i = group * f->group; i < (group + 1) * f->group; i++) {
        values[i] = b.scales[group] * (float)(b.codes[i] - f->zero) + b.offsets[group];
      }
    }
    char *y = (char *)r->out[0] + ol_element_offset(a->store.to, index * f->codes);
    ol_convert_with(&a->store, f->codes, values, y);
  }
}

static ol_status gguf_run(const ol_run *r) {
  const gguf_args *a = r->args;
  ol_parallel_ranges(r->pool, a->blocks, ol_grain(a->format->codes), decode_blocks, r);
  return NULL;
}

const ol_op ol_op_dequantize_packed = {
    .name = "DequantizePacked",
    .since = 29,
    .inputs = OL_INPUTS({"x", OL_BIT(ORLOP_UINT8)}),
    .params_size = sizeof(gguf_params),
    .parse = gguf_parse,
    .types = gguf_types,
    .args_size = sizeof(gguf_args),
    .bind = gguf_bind,
    .run = gguf_run,
};
