/* Align copies a constant that lies unaligned in its file to where its reader can use it. */
#include "ops/common.h"
#include "ops/shape/strided.h"

static ol_status align_bind(ol_bind *c) {
  *(size_t *)c->args = ol_type_size(c->in[0]);
  return NULL;
}

static ol_status align_run(const ol_run *r) {
  ol_copy_bytes(r->out[0], r->in[0], *(const size_t *)r->args, r->pool);
  return NULL;
}

const ol_op ol_op_align = {
    .name = "Align",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES, OL_UNALIGNED_OK}),
    .infer = ol_infer_same_shape,
    .args_size = sizeof(size_t),
    .bind = align_bind,
    .run = align_run,
};
