/* Resize and its gradient, as one pass for each axis that changes. */
#include <string.h>

#include "kernels/convert.h"
#include "ops/image/resize.h"

/* From [outer, input, inner] to [outer, output, inner]. */
typedef struct {
  size_t outer, input, output, inner;
  ol_blend_table table;
} resize_pass;

/* The passes before the last write to the two halves of the scratch in turn. */
typedef struct {
  resize_pass passes[OL_MAX_RANK];
  size_t pass_count, element_size, second_half;
  const ol_blender *blender; /* NULL for the nearest pixel */
  bool crops;
  _Alignas(double) char fill[16]; /* one element, for what lies outside a crop */
} resize_args;

static bool changes(const ol_resize_axis *axis) {
  return axis->input != axis->output || axis->scale != 1 || axis->start != 0 || axis->end != 1;
}

static ol_status add_pass(ol_bind *c, const ol_resize_axis *axis, int index, ol_type *shape) {
  resize_args *a = c->args;
  resize_pass *pass = &a->passes[a->pass_count++];
  *pass = (resize_pass){ol_type_span(shape, 0, index), (size_t)axis->input, (size_t)axis->output,
                        ol_type_span(shape, index + 1, shape->rank)};
  shape->dims[index] = axis->output;
  return ol_resize_table(c->params, axis, c->arena, &pass->table) ? NULL : ol_out_of_memory();
}

/* Axes shrink from the first and then grow from the last, so that the passes with the shortest
 * contiguous runs see the fewest elements. */
static ol_status add_passes(ol_bind *c, const ol_resize_axis *axes, ol_type shape) {
  for (int i = 0; i < shape.rank; i++) {
    if (axes[i].output < axes[i].input) OL_TRY(add_pass(c, &axes[i], i, &shape));
  }
  for (int i = shape.rank - 1; i >= 0; i--) {
    if (axes[i].output >= axes[i].input && changes(&axes[i]))
      OL_TRY(add_pass(c, &axes[i], i, &shape));
  }
  return NULL;
}

typedef struct {
  const resize_args *args;
  const resize_pass *pass;
  const char *from;
  char *to;
} pass_job;

static inline void pick_rows(const pass_job *job, size_t first, size_t n, size_t row_size,
                             const char *x, char *y) {
  const ol_term *terms = job->pass->table.terms + first;
  for (size_t i = 0; i < n; i++) memcpy(y + i * row_size, x + terms[i].index * row_size, row_size);
}

static void copy_nearest(const pass_job *job, size_t first, size_t n, const char *x, char *y) {
  size_t element_size = job->args->element_size;
  size_t row_size = job->pass->inner * element_size;
  switch (row_size) { /* a constant size makes each copy one move */
    case 1:
      pick_rows(job, first, n, 1, x, y);
      break;
    case 4:
      pick_rows(job, first, n, 4, x, y);
      break;
    default:
      pick_rows(job, first, n, row_size, x, y);
  }
  for (size_t i = 0; job->args->crops && i < n; i++) {
    if (job->pass->table.counts[first + i]) continue;
    for (size_t at = 0; at < row_size; at += element_size) {
      memcpy(y + i * row_size + at, job->args->fill, element_size);
    }
  }
}

static void interpolate(const pass_job *job, size_t first, size_t n, const char *x, char *y) {
  const ol_blender *blender = job->args->blender;
  const ol_blend_table *table = &job->pass->table;
  size_t inner = job->pass->inner;
  if (inner == 1) {
    blender->points(table, first, n, x, y);
    return;
  }
  for (size_t i = first; i < first + n; i++, y += inner * blender->element_size) {
    if (table->counts[i]) {
      blender->set_rows(ol_terms_of(table, i), table->counts[i], x, inner, inner, y);
    } else {
      blender->fill(table->fill, inner, y);
    }
  }
}

static void resize_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const pass_job *job = context;
  const resize_pass *pass = job->pass;
  size_t row_size = pass->inner * job->args->element_size;
  const char *x = job->from + begin / pass->output * pass->input * row_size;
  for (size_t first = begin % pass->output; begin < end; first = 0) {
    size_t n = OL_MIN(pass->output - first, end - begin);
    (job->args->blender ? interpolate : copy_nearest)(job, first, n, x, job->to + begin * row_size);
    x += pass->input * row_size;
    begin += n;
  }
}

static ol_status resize_run(const ol_run *r) {
  const resize_args *a = r->args;
  pass_job job = {a, .from = r->in[0]};
  for (size_t i = 0; i < a->pass_count; i++) {
    job.pass = &a->passes[i];
    job.to = i + 1 == a->pass_count ? r->out[0] : (char *)r->scratch + i % 2 * a->second_half;
    ol_parallel_ranges(r->pool, job.pass->outer * job.pass->output,
                       ol_grain(job.pass->inner * job.pass->table.width), resize_rows, &job);
    job.from = job.to;
  }
  return NULL;
}

static void finish_binding(ol_bind *c) {
  resize_args *a = c->args;
  a->element_size = ol_dtype_size(c->out[0].dtype);
  size_t halves[2] = {0};
  for (size_t i = 0; i + 1 < a->pass_count; i++) {
    const resize_pass *pass = &a->passes[i];
    halves[i % 2] =
        OL_MAX(halves[i % 2], pass->outer * pass->output * pass->inner * a->element_size);
  }
  a->second_half = ol_round_up(halves[0], OL_ALIGNMENT);
  c->scratch_size = a->second_half + halves[1];
  c->aliases = a->pass_count == 0;
  c->run = resize_run;
}

ol_status ol_bind_resize(ol_bind *c, const ol_resize_axis *axes) {
  const ol_resize_params *p = c->params;
  orlop_dtype dtype = c->out[0].dtype;
  resize_args *a = c->args = OL_NEW(c->arena, resize_args, 1);
  if (!a) return ol_out_of_memory();
  OL_TRY(add_passes(c, axes, *c->in[0]));
  a->crops = p->coordinates == OL_TF_CROP_AND_RESIZE;
  a->blender = p->mode == OL_RESIZE_NEAREST ? NULL : ol_blender_for(dtype);
  if (ol_dtype_in(dtype, OL_CONVERTIBLE_TYPES)) {
    ol_convert(1, ORLOP_FLOAT32, &p->extrapolation, dtype, a->fill);
  }
  finish_binding(c);
  return NULL;
}

static ol_status clear_run(const ol_run *r) {
  memset(r->out[0], 0, *(const size_t *)r->args);
  return NULL;
}

/* With no outputs, no pixel matters. */
static ol_status bind_zeros(ol_bind *c) {
  size_t *size = c->args = OL_NEW(c->arena, size_t, 1);
  if (!size) return ol_out_of_memory();
  *size = ol_type_size(&c->out[0]);
  c->run = clear_run;
  return NULL;
}

static ol_status add_reversed_passes(ol_bind *c, const ol_resize_axis *axes) {
  resize_args *a = c->args;
  OL_TRY(add_passes(c, axes, c->out[0]));
  resize_args forward = *a;
  for (size_t i = 0; i < a->pass_count; i++) {
    resize_pass pass = forward.passes[a->pass_count - 1 - i];
    if (!ol_transpose_table(&pass.table, pass.output, pass.input, c->arena))
      return ol_out_of_memory();
    a->passes[i] = (resize_pass){pass.outer, pass.output, pass.input, pass.inner, pass.table};
  }
  return NULL;
}

ol_status ol_bind_resize_grad(ol_bind *c, const ol_resize_axis *axes) {
  if (ol_type_count(c->in[0]) == 0) return bind_zeros(c);
  resize_args *a = c->args = OL_NEW(c->arena, resize_args, 1);
  if (!a) return ol_out_of_memory();
  OL_TRY(add_reversed_passes(c, axes));
  a->blender = ol_blender_for(c->out[0].dtype);
  finish_binding(c);
  return NULL;
}
