#include "ops/loss/record.h"

ol_status ol_loss_types(ol_infer *c) {
  c->out[0].rank = 0;
  c->out[1] = *c->in[0];
  return NULL;
}

void ol_loss_grad(ol_builder *b, ol_grad *g) {
  double factor;
  bool is_one = ol_constant_scalar(g->d_out[0], &factor) && factor == 1;
  g->d_in[0] = is_one ? g->out[1] : ol_mul(b, g->out[1], g->d_out[0]);
}

ol_conversion ol_label_conversion(const ol_bind *c) {
  return (ol_conversion){
      .from = c->in[1]->dtype, .to = ORLOP_FLOAT32, .kernels = c->kernels->convert};
}

const float *ol_float_labels(const ol_conversion *how, const void *labels, size_t first,
                             size_t count, float *buffer) {
  if (how->from == ORLOP_FLOAT32) return (const float *)labels + first;
  ol_convert_with(how, count, (const char *)labels + ol_element_offset(how->from, first), buffer);
  return buffer;
}

ol_status ol_check_probabilities(const char *what, orlop_dtype dtype, const void *labels,
                                 size_t count) {
  for (size_t i = 0; i < count; i++) {
    double label = ol_read_number(dtype, labels, i);
    if (label >= 0 && label <= 1) continue;
    return OL_BAD_INPUT("%s must lie between 0 and 1, but element %zu is %.9g", what, i, label);
  }
  return NULL;
}
