/* BatchNorm, down the columns, and LayerNorm, along the rows. */
#include "gpu/lower/commands.h"

/* So that one team can total the chunks. */
#define MOST_CHUNKS ((size_t)1024)

/* Its teams each take one column of one chunk of rows. */
static norm_params for_chunks(const ol_lowering *l, const ol_command *c) {
  const ol_rows_command *r = &c->rows;
  size_t chunk = OL_MAX(ol_team_chunk(l, /*across=*/true), ol_ceil_div(r->rows, MOST_CHUNKS));
  size_t chunks = ol_ceil_div(r->rows, chunk);
  return (norm_params){
      .teams = ol_teams(l, chunks * r->columns, OL_MIN(r->rows, chunk), /*across=*/true),
      .rows = (uint32_t)r->rows,
      .columns = (uint32_t)r->columns,
      .chunk = (uint32_t)chunk,
      .chunks = (uint32_t)chunks,
      .epsilon = r->epsilon,
      .finish = ol_finish_params(c)};
}

static norm_params for_rows(const ol_lowering *l, const ol_command *c) {
  norm_params params = for_chunks(l, c);
  params.teams = ol_teams(l, params.rows, params.columns, /*across=*/false);
  return params;
}

static void launch_teams(ol_lowering *l, const char *file, const char *name, norm_params params,
                         ol_refs buffers) {
  OL_LAUNCH(l, file, name, ol_threads_of(params.teams), params, buffers);
}

static ol_ref partial_pairs(ol_lowering *l, norm_params params) {
  return ol_scratch(l, 2 * sizeof(float) * params.teams.items);
}

/* Gives d_gamma and d_beta. */
static void total_pairs(ol_lowering *l, const ol_command *c, norm_params params, ol_ref partials) {
  params.teams = ol_teams(l, 2 * c->rows.columns, params.chunks, /*across=*/true);
  launch_teams(l, "columns.cl", "total_pairs", params,
               OL_REFS(ol_ref_to(c, 1), ol_ref_to(c, 2), partials));
}

void ol_lower_column_moments(ol_lowering *l, const ol_command *c) {
  norm_params params = for_chunks(l, c);
  ol_ref partials = partial_pairs(l, params);
  launch_teams(l, "columns.cl", "chunk_moments", params, OL_REFS(partials, ol_ref_to(c, 2)));
  params.teams = ol_teams(l, params.columns, params.chunks, /*across=*/true);
  launch_teams(l, "columns.cl", "total_moments", params,
               OL_REFS(ol_ref_to(c, 0), ol_ref_to(c, 1), partials));
}

void ol_lower_column_norm(ol_lowering *l, const ol_command *c) {
  norm_params params = for_chunks(l, c);
  OL_LAUNCH(l, "columns.cl", "column_norm", params.finish.count, params, ol_refs_of(c));
}

void ol_lower_column_norm_grad(ol_lowering *l, const ol_command *c) {
  norm_params params = for_chunks(l, c);
  ol_refs refs = ol_refs_of(c);
  refs.at[0] = partial_pairs(l, params);
  launch_teams(l, "columns.cl", "column_grad_sums", params, refs);
  total_pairs(l, c, params, refs.at[0]);
  OL_LAUNCH(l, "columns.cl", "column_grad", params.finish.count, params, ol_refs_of(c));
}

void ol_lower_row_norm(ol_lowering *l, const ol_command *c) {
  launch_teams(l, "rows.cl", "row_norm", for_rows(l, c), ol_refs_of(c));
}

/* dx may lie over dy, so it comes last. */
void ol_lower_row_norm_grad(ol_lowering *l, const ol_command *c) {
  ol_ref dy = ol_ref_to(c, 3);
  ol_ref x = ol_ref_to(c, 4);
  ol_ref moments = ol_scratch(l, 2 * sizeof(float) * c->rows.rows);
  launch_teams(l, "rows.cl", "row_moments", for_rows(l, c), OL_REFS(moments, x));
  norm_params params = for_chunks(l, c);
  ol_ref partials = partial_pairs(l, params);
  launch_teams(l, "rows.cl", "row_grad_sums", params, OL_REFS(partials, moments, dy, x));
  total_pairs(l, c, params, partials);
  launch_teams(l, "rows.cl", "row_grad", for_rows(l, c),
               OL_REFS(ol_ref_to(c, 0), moments, dy, x, ol_ref_to(c, 5)));
}
