/* MelWeightMatrix: a column for each triangular filter. The corners are evenly spaced in mels, and
 * are rounded down to bins of the spectrum, as the standard's reference does. */
#include <math.h>

#include "kernels/convert.h"
#include "ops/dtype_attribute.h"
#include "ops/shape/strided.h"
#include "ops/signal/sizes.h"

enum { FILTERS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

#define MEL_KNEE_HERTZ 700.0

static void mel_parse(ol_attr_reader *reader, void *params) {
  *(orlop_dtype *)params = ol_attr_output_dtype(reader, "output_datatype",
                                                OL_NUMBER_TYPES | OL_HALF_TYPES, ORLOP_FLOAT32);
}

static ol_status mel_types(ol_infer *c) {
  c->out[0] = (ol_type){*(const orlop_dtype *)c->params, 2, {OL_UNKNOWN, OL_UNKNOWN}};
  return NULL;
}

static ol_status mel_infer(ol_infer *c) {
  int64_t length = OL_UNKNOWN;
  OL_TRY(ol_read_size(OL_OPERANDS(c, 0), FILTERS, "num_mel_bins", 0, &c->out->dims[1]));
  OL_TRY(ol_read_size(OL_OPERANDS(c, 0), DFT_LENGTH, "dft_length", 1, &length));
  if (ol_known(length)) c->out->dims[0] = length / 2 + 1;
  OL_TRY(ol_check_single("sample_rate", c->in[SAMPLE_RATE]));
  OL_TRY(ol_check_single("lower_edge_hertz", c->in[LOWER_EDGE]));
  return ol_check_single("upper_edge_hertz", c->in[UPPER_EDGE]);
}

typedef struct {
  orlop_dtype dtype, size_dtype, edge_dtype;
  size_t bins, filters;
} mel_args;

static ol_status mel_bind(ol_bind *c) {
  *(mel_args *)c->args = (mel_args){c->out->dtype, c->in[FILTERS]->dtype, c->in[LOWER_EDGE]->dtype,
                                    (size_t)c->out->dims[0], (size_t)c->out->dims[1]};
  return NULL;
}

/* `lowest` and `step` are in units of log1p(hertz / MEL_KNEE_HERTZ), which mels are a multiple of.
 */
typedef struct {
  double lowest, step, length, rate;
} mel_scale;

static double corner_bin(const mel_scale *scale, size_t corner) {
  double hertz = MEL_KNEE_HERTZ * expm1(scale->lowest + (double)corner * scale->step);
  return floor((scale->length + 1) * hertz / scale->rate);
}

static void write_filter(const mel_args *a, const mel_scale *scale, size_t filter, char *matrix) {
  double low = corner_bin(scale, filter), peak = corner_bin(scale, filter + 1);
  double high = corner_bin(scale, filter + 2);
  for (size_t bin = (size_t)low; bin < a->bins && (double)bin <= high; bin++) {
    double at = (double)bin, weight = 1;
    if (at < peak) weight = (at - low) / (peak - low);
    if (at > peak) weight = (high - at) / (high - peak);
    ol_convert(1, ORLOP_FLOAT64, &weight, a->dtype,
               matrix + (bin * a->filters + filter) * ol_dtype_size(a->dtype));
  }
}

static ol_status mel_run(const ol_run *r) {
  const mel_args *a = r->args;
  double lower, upper;
  ol_convert(1, a->edge_dtype, r->in[LOWER_EDGE], ORLOP_FLOAT64, &lower);
  ol_convert(1, a->edge_dtype, r->in[UPPER_EDGE], ORLOP_FLOAT64, &upper);
  mel_scale scale = {.lowest = log1p(lower / MEL_KNEE_HERTZ),
                     .length = ol_read_number(a->size_dtype, r->in[DFT_LENGTH], 0),
                     .rate = ol_read_number(a->size_dtype, r->in[SAMPLE_RATE], 0)};
  scale.step = (log1p(upper / MEL_KNEE_HERTZ) - scale.lowest) / (double)(a->filters + 2);
  if (!(lower >= 0 && lower <= upper && scale.rate > 0 &&
        corner_bin(&scale, a->filters + 1) <= (double)a->bins)) {
    return OL_BAD_INPUT("%g to %g Hz is not a band of a signal sampled at %g Hz", lower, upper,
                        scale.rate);
  }
  ol_zero_bytes(r->out[0], a->bins * a->filters * ol_dtype_size(a->dtype), r->pool);
  for (size_t filter = 0; filter < a->filters; filter++) write_filter(a, &scale, filter, r->out[0]);
  return NULL;
}

const ol_op ol_op_mel_weight_matrix = {
    .name = "MelWeightMatrix",
    .since = 17,
    .inputs =
        OL_INPUTS({"num_mel_bins", OL_INDEX_TYPES, OL_SHAPES},
                  {"dft_length", OL_LIKE(FILTERS), OL_SHAPES}, {"sample_rate", OL_LIKE(FILTERS)},
                  {"lower_edge_hertz", OL_FLOAT_TYPES | OL_HALF_TYPES, OL_NOT_WEIGHT},
                  {"upper_edge_hertz", OL_LIKE(LOWER_EDGE), OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(orlop_dtype),
    .parse = mel_parse,
    .types = mel_types,
    .infer = mel_infer,
    .args_size = sizeof(mel_args),
    .bind = mel_bind,
    .run = mel_run,
    .no_gradient = "its filters' corners are rounded to whole bins",
};
