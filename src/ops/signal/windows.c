/* The Hann, Hamming and Blackman windows, which are sums of cosines. As in NumPy, a symmetric
 * window of one sample is its peak. */
#include <math.h>

#include "kernels/convert.h"
#include "ops/dtype_attribute.h"
#include "ops/signal/sizes.h"

typedef struct {
  double terms[3]; /* the weights of cos(0), cos(angle) and cos(2 angle) */
  bool periodic;
  orlop_dtype dtype;
} window_params;

static window_params read_window(ol_attr_reader *reader, double first, double second,
                                 double third) {
  return (window_params){
      .terms = {first, -second, third},
      .periodic = ol_attr_bool(reader, "periodic", true),
      .dtype = ol_attr_output_dtype(reader, "output_datatype", OL_NUMBER_TYPES | OL_HALF_TYPES,
                                    ORLOP_FLOAT32)};
}

static void hann_parse(ol_attr_reader *reader, void *params) {
  *(window_params *)params = read_window(reader, 0.5, 0.5, 0);
}

static void hamming_parse(ol_attr_reader *reader, void *params) {
  bool fixed = reader->opset < 29;
  double alpha = fixed ? 25.0 / 46 : ol_attr_float(reader, "alpha", 0.54f);
  double beta = fixed ? 21.0 / 46 : ol_attr_float(reader, "beta", 0.46f);
  *(window_params *)params = read_window(reader, alpha, beta, 0);
}

static void blackman_parse(ol_attr_reader *reader, void *params) {
  *(window_params *)params = read_window(reader, 0.42, 0.5, 0.08);
}

static ol_status window_types(ol_infer *c) {
  c->out[0] = (ol_type){((const window_params *)c->params)->dtype, 1, {OL_UNKNOWN}};
  return NULL;
}

static ol_status window_infer(ol_infer *c) {
  return ol_read_size(OL_OPERANDS(c, 0), 0, "size", 0, &c->out->dims[0]);
}

typedef struct {
  window_params params;
  size_t size;
} window_args;

static ol_status window_bind(ol_bind *c) {
  *(window_args *)c->args = (window_args){*(const window_params *)c->params, ol_type_count(c->out)};
  return NULL;
}

static ol_status window_run(const ol_run *r) {
  const window_args *a = r->args;
  const window_params *p = &a->params;
  size_t period = p->periodic ? a->size : a->size - 1;
  for (size_t i = 0; i < a->size; i++) {
    double angle = period ? 2 * M_PI * (double)i / (double)period : M_PI;
    double y = p->terms[0] + p->terms[2] * cos(2 * angle) + p->terms[1] * cos(angle);
    ol_convert(1, ORLOP_FLOAT64, &y, p->dtype, (char *)r->out[0] + i * ol_dtype_size(p->dtype));
  }
  return NULL;
}

#define WINDOW_RECORD                                                                      \
  .since = 17, .inputs = OL_INPUTS({"size", OL_INDEX_TYPES, OL_SHAPES}),                   \
  .flags = OL_PARTIAL_SHAPES, .params_size = sizeof(window_params), .types = window_types, \
  .infer = window_infer, .args_size = sizeof(window_args), .bind = window_bind, .run = window_run

const ol_op ol_op_hann_window = {.name = "HannWindow", .parse = hann_parse, WINDOW_RECORD};
const ol_op ol_op_hamming_window = {.name = "HammingWindow", .parse = hamming_parse, WINDOW_RECORD};
const ol_op ol_op_blackman_window = {
    .name = "BlackmanWindow", .parse = blackman_parse, WINDOW_RECORD};
