/* Walks a forest: many rows down one tree at a time, or for a few rows, each down many trees. */
#include <math.h>

#include "ops/ml/trees/forest.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
  LANES = 16,       /* the walks that advance together */
  FEW_ROWS = 12,    /* fewer than this would leave too many lanes idle */
  MAX_GROUPS = 32,  /* of LANES rows, that use a tree while it is in the cache */
  CHUNK_TREES = 64, /* the least that is worth a task */
  MAX_CHUNKS = 16,
  BLOCK_BYTES = 128 << 10 /* of staged rows and scores, which must stay in the cache too */
};

ol_forest_plan ol_forest_plan_make(const ol_forest *forest, const ol_type *x, size_t threads) {
  ol_forest_plan plan = {.forest = forest,
                         .dtype = x->dtype,
                         .rows = ol_type_span(x, 0, x->rank - 1),
                         .width = (size_t)x->dims[x->rank - 1],
                         .wide = x->dtype != ORLOP_FLOAT32 || forest->sets.count};
  size_t staged_row = forest->columns.count * (plan.wide ? sizeof(double) : sizeof(float));
  size_t scores_row = (forest->targets + 1) * sizeof(double);
  if (plan.rows < FEW_ROWS) {
    size_t share = ol_round_up(ol_ceil_div(forest->tree_count, MAX_CHUNKS), LANES);
    plan.chunk_trees = OL_MAX(share, CHUNK_TREES);
    plan.chunks = OL_MAX(ol_ceil_div(forest->tree_count, plan.chunk_trees), 1);
    plan.staged_size = ol_round_up(plan.rows * staged_row, OL_ALIGNMENT);
    plan.scores_size = ol_round_up(plan.rows * scores_row, OL_ALIGNMENT);
    plan.scratch_size = plan.staged_size + plan.chunks * plan.scores_size;
    return plan;
  }
  /* Each row sums its trees in order, so the size of a block may depend on the threads. */
  size_t fitting = BLOCK_BYTES / (LANES * (staged_row + scores_row));
  size_t most_rows = LANES * OL_MAX(OL_MIN(fitting, MAX_GROUPS), 1);
  size_t blocks = ol_round_up(ol_ceil_div(plan.rows, most_rows), threads);
  plan.block_rows = ol_round_up(ol_ceil_div(plan.rows, blocks), LANES);
  plan.staged_size = plan.block_rows * staged_row;
  plan.scores_size = plan.block_rows * scores_row;
  plan.scratch_size = threads * (plan.staged_size + plan.scores_size);
  return plan;
}

/* Writes a row's columns `stride` apart, from element `at` of `staged` on. */
static void stage_row(const ol_forest_plan *plan, const void *x, size_t row, void *staged,
                      size_t at, size_t stride) {
  const ol_tree_column *columns = plan->forest->columns.items;
  size_t first = row * plan->width;
  for (size_t i = 0; i < plan->forest->columns.count; i++, at += stride) {
    if (plan->wide) {
      double value = ol_read_number(plan->dtype, x, first + columns[i].feature);
      ((double *)staged)[at] = columns[i].negated ? -value : value;
    } else {
      float value = ((const float *)x)[first + columns[i].feature];
      ((float *)staged)[at] = columns[i].negated ? -value : value;
    }
  }
}

static bool is_member(const ol_tree_set *set, double value) {
  if (isnan(value)) return set->has_nan;
  const double *first = set->members;
  for (size_t count = set->count; count > 1; count -= count / 2) {
    first += first[count / 2] <= value ? count / 2 : 0;
  }
  return set->count && *first == value;
}

typedef enum { FLOATS, DOUBLES, SETS } walk_kind;

/* Moves each lane to its leaf. With `row_per_lane` the rows are interleaved in `staged`; otherwise
 * all lanes read one. It is compiled for each value of that and of `kind`. */
ALWAYS_INLINE void advance(const ol_forest *forest, const void *staged, uint32_t depth,
                           uint32_t *restrict at, bool row_per_lane, walk_kind kind) {
  const ol_tree_node *nodes = forest->nodes;
  const double *wide_limits = forest->wide_limits;
  for (uint32_t moved = 1; depth && moved; depth--) {
    moved = 0;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < LANES; lane++) {
      const ol_tree_node *node = &nodes[at[lane]];
      size_t element = row_per_lane ? (size_t)node->column * LANES + lane : node->column;
      bool holds;
      if (kind == FLOATS) {
        holds = ((const float *)staged)[element] <= node->limit;
      } else if (kind == SETS && node->extra != OL_NO_SET && node->next != at[lane]) {
        holds = is_member(&forest->sets.items[node->extra], ((const double *)staged)[element]);
      } else {
        holds = ((const double *)staged)[element] <= wide_limits[at[lane]];
      }
      uint32_t next = node->next + holds;
      moved |= next ^ at[lane];
      at[lane] = next;
    }
  }
}

ALWAYS_INLINE void walk(const ol_forest_plan *plan, const void *staged, uint32_t depth,
                        uint32_t *at, bool row_per_lane) {
  if (!plan->wide) {
    advance(plan->forest, staged, depth, at, row_per_lane, FLOATS);
  } else if (!plan->forest->sets.count) {
    advance(plan->forest, staged, depth, at, row_per_lane, DOUBLES);
  } else {
    advance(plan->forest, staged, depth, at, row_per_lane, SETS);
  }
}

static bool adds(const ol_forest *forest) {
  return forest->aggregate == OL_SUM || forest->aggregate == OL_AVERAGE;
}

/* For a least or a greatest, NaN stands for no vote yet. */
static void clear_scores(const ol_forest *forest, double *scores, size_t rows) {
  double none = adds(forest) ? 0 : NAN;
  for (size_t i = 0; i < rows * (forest->targets + 1); i++) scores[i] = none;
}

ALWAYS_INLINE double combine(ol_aggregate aggregate, double score, double weight) {
  if (aggregate == OL_LEAST) return fmin(score, weight);
  return aggregate == OL_GREATEST ? fmax(score, weight) : score + weight;
}

ALWAYS_INLINE void count_votes_by(ol_aggregate aggregate, const ol_forest *forest,
                                  const uint32_t *at, size_t lanes, double *scores, size_t stride) {
  for (size_t lane = 0; lane < lanes; lane++, scores += stride) {
    const ol_tree_vote *vote = &forest->votes[forest->nodes[at[lane]].extra];
    do {
      scores[vote->target] = combine(aggregate, scores[vote->target], vote->weight);
    } while (!(vote++)->is_last);
  }
}

/* The lanes' scores are `stride` apart. */
static void count_votes(const ol_forest *forest, const uint32_t *at, size_t lanes, double *scores,
                        size_t stride) {
  if (adds(forest)) {
    count_votes_by(OL_SUM, forest, at, lanes, scores, stride);
  } else {
    count_votes_by(forest->aggregate, forest, at, lanes, scores, stride);
  }
}

typedef struct {
  const ol_forest_plan *plan;
  const ol_run *run;
  ol_scores_fn *finish;
} forest_job;

static void finish_row(const forest_job *job, size_t row, double *scores) {
  const ol_forest *forest = job->plan->forest;
  for (size_t i = 0; i < forest->targets; i++) {
    if (forest->aggregate == OL_AVERAGE) scores[i] /= (double)OL_MAX(forest->tree_count, 1);
    if (!adds(forest) && isnan(scores[i])) scores[i] = 0;
  }
  job->finish(job->run, row, scores);
}

static void run_block(const void *context, size_t begin, size_t end, size_t thread) {
  const forest_job *job = context;
  const ol_forest_plan *plan = job->plan;
  const ol_forest *forest = plan->forest;
  char *staged = (char *)job->run->scratch + thread * (plan->staged_size + plan->scores_size);
  double *scores = (void *)(staged + plan->staged_size);
  size_t rows = end - begin;
  size_t stride = forest->targets + 1;
  size_t staged_row = plan->staged_size / plan->block_rows;

  /* Spare lanes repeat the last row. */
  for (size_t i = 0; i < ol_round_up(rows, LANES); i++) {
    stage_row(plan, job->run->in[0], begin + OL_MIN(i, rows - 1),
              staged + (i - i % LANES) * staged_row, i % LANES, LANES);
  }
  clear_scores(forest, scores, rows);
  for (uint32_t tree = 0; tree < forest->tree_count; tree++) {
    for (size_t first = 0; first < rows; first += LANES) {
      uint32_t at[LANES];
      for (size_t lane = 0; lane < LANES; lane++) at[lane] = tree;
      walk(plan, staged + first * staged_row, forest->depths[tree], at, true);
      count_votes(forest, at, OL_MIN(rows - first, LANES), scores + first * stride, stride);
    }
  }
  for (size_t i = 0; i < rows; i++) finish_row(job, begin + i, scores + i * stride);
}

static double *chunk_scores(const forest_job *job, size_t chunk, size_t row) {
  const ol_forest_plan *plan = job->plan;
  void *scores = (char *)job->run->scratch + plan->staged_size + chunk * plan->scores_size;
  return (double *)scores + row * (plan->forest->targets + 1);
}

static void run_chunk(const void *context, size_t chunk, size_t thread) {
  const forest_job *job = context;
  const ol_forest_plan *plan = job->plan;
  const ol_forest *forest = plan->forest;
  size_t staged_row = forest->columns.count * (plan->wide ? sizeof(double) : sizeof(float));
  size_t end = OL_MIN((chunk + 1) * plan->chunk_trees, forest->tree_count);
  clear_scores(forest, chunk_scores(job, chunk, 0), plan->rows);
  for (size_t first = chunk * plan->chunk_trees; first < end; first += LANES) {
    for (size_t row = 0; row < plan->rows; row++) {
      uint32_t at[LANES];
      uint32_t depth = 0;
      for (size_t lane = 0; lane < LANES; lane++) {
        at[lane] = (uint32_t)OL_MIN(first + lane, end - 1);
        depth = OL_MAX(depth, forest->depths[at[lane]]);
      }
      walk(plan, (const char *)job->run->scratch + row * staged_row, depth, at, false);
      count_votes(forest, at, OL_MIN(end - first, LANES), chunk_scores(job, chunk, row), 0);
    }
  }
}

static void run_few_rows(const forest_job *job) {
  const ol_forest_plan *plan = job->plan;
  const ol_forest *forest = plan->forest;
  for (size_t row = 0; row < plan->rows; row++) {
    stage_row(plan, job->run->in[0], row, job->run->scratch, row * forest->columns.count, 1);
  }
  ol_parallel_tasks(job->run->pool, plan->chunks, run_chunk, job);
  for (size_t row = 0; row < plan->rows; row++) {
    double *scores = chunk_scores(job, 0, row);
    for (size_t chunk = 1; chunk < plan->chunks; chunk++) {
      const double *more = chunk_scores(job, chunk, row);
      for (size_t i = 0; i < forest->targets; i++) {
        scores[i] = combine(forest->aggregate, scores[i], more[i]);
      }
    }
    finish_row(job, row, scores);
  }
}

void ol_forest_run(const ol_forest_plan *plan, const ol_run *r, ol_scores_fn *finish) {
  forest_job job = {plan, r, finish};
  if (plan->block_rows) {
    ol_parallel_ranges(r->pool, plan->rows, plan->block_rows, run_block, &job);
  } else {
    run_few_rows(&job);
  }
}
