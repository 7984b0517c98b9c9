#include "ops/text/tokens.h"

#include "ops/shape/operands.h"

ol_string ol_attr_text(ol_attr_reader *reader, const char *name) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_STRING);
  return attr ? (ol_string){attr->string, attr->count} : (ol_string){"", 0};
}

ol_status ol_infer_tokens(ol_infer *c) {
  OL_TRY(ol_check_rank(c->in[0]->rank + 1));
  OL_TRY(ol_infer_same_shape(c));
  c->out[0].dims[c->out[0].rank++] = OL_UNKNOWN;
  return NULL;
}

ol_status ol_pad_tokens(ol_call *c, const ol_string *tokens, const int64_t *counts,
                        ol_string padding) {
  ol_type type = c->in[0]->type;
  OL_TRY(ol_check_rank(type.rank + 1));
  size_t rows = ol_type_count(&type);
  int64_t width = 0;
  for (size_t row = 0; row < rows; row++) width = OL_MAX(width, counts[row]);
  type.dims[type.rank++] = width;
  OL_TRY(ol_type_check_size(&type));

  ol_string *padded = OL_NEW(c->scratch, ol_string, ol_type_count(&type));
  if (!padded) return ol_out_of_memory();
  for (size_t row = 0, at = 0; row < rows; row++) {
    for (int64_t i = 0; i < width; i++) padded[at++] = i < counts[row] ? *tokens++ : padding;
  }
  return ol_tensor_from_data(&type, padded, &c->out[0]);
}
