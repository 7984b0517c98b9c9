/* Decision trees: as a model describes them, and laid out for walking.
 *
 * A walk does one thing at every node: it goes to `next + (row[column] <= limit)`.
 *  - The two children of a node are neighbours, and swapping them negates its test.
 *  - A column is a feature or its negative, and a limit can move to the next number below. That
 *    makes <, > and >= out of <=, and sends a missing value either way.
 *  - A leaf's limit is NaN and its `next` is itself, so a walk that has arrived stays.
 * So many walks can advance together without a branch, each hiding the others' waits for memory.
 * Only tests of equality and membership need more. */
#ifndef OL_OPS_ML_TREES_FOREST_H
#define OL_OPS_ML_TREES_FOREST_H

#include "ops/ml/ml.h"

/* These two are numbered as TreeEnsemble does. */
typedef enum { OL_LEQ, OL_LT, OL_GTE, OL_GT, OL_EQ, OL_NEQ, OL_MEMBER } ol_branch_mode;
typedef enum { OL_AVERAGE, OL_SUM, OL_LEAST, OL_GREATEST } ol_aggregate;

/* The place of a branch or, with the bits flipped, of a leaf. */
typedef int64_t ol_tree_link;

typedef struct {
  int64_t feature;
  double threshold;
  ol_array members;
  ol_tree_link next[2]; /* if the test fails, and if it holds */
  ol_branch_mode mode;
  bool missing_is_true;
} ol_branch;

/* What a leaf gives to one target. */
typedef struct {
  size_t leaf;
  int64_t target;
  double weight;
} ol_leaf_weight;

/* Links and leaves are in range. Nothing else has been checked. */
typedef struct {
  ol_branch *branches;
  ol_tree_link *roots;
  ol_leaf_weight *weights;
  size_t branch_count, leaf_count, tree_count, weight_count;
} ol_trees;

typedef struct {
  float limit;
  uint32_t column, next;
  uint32_t extra; /* a leaf's first vote, or a branch's set */
} ol_tree_node;

/* The `extra` of a branch without a set. */
#define OL_NO_SET UINT32_MAX

typedef struct {
  const double *members; /* ascending */
  size_t count;
  bool has_nan;
} ol_tree_set;

/* A leaf has at least one. If it has nothing to give, that goes to a spare target past the last. */
typedef struct {
  double weight;
  uint32_t target;
  bool is_last;
} ol_tree_vote;

typedef struct {
  size_t feature;
  bool negated;
} ol_tree_column;

typedef struct {
  ol_aggregate aggregate;
  size_t targets;

  size_t tree_count;
  ol_tree_node *nodes; /* the roots come first */
  double *wide_limits; /* of each node, for inputs that float32 cannot hold */
  uint32_t *depths;    /* of each tree */
  ol_tree_vote *votes;
  OL_LIST(ol_tree_set) sets;
  OL_LIST(ol_tree_column) columns;
  size_t features; /* that a row must have */
} ol_forest;

/* Completes a forest whose `aggregate` and `targets` are set. Trees may share nodes. */
ol_status ol_forest_build(const ol_trees *trees, ol_arena *arena, ol_arena *scratch,
                          ol_forest *forest);

/* How a forest is run on inputs of one type and shape. */
typedef struct {
  const ol_forest *forest;
  orlop_dtype dtype;
  size_t rows, width;
  bool wide;         /* rows and limits are doubles */
  size_t block_rows; /* in each task, or 0 if the tasks share the trees instead */
  size_t chunk_trees, chunks;
  size_t staged_size, scores_size; /* the bytes of scratch for one task */
  size_t scratch_size;
} ol_forest_plan;

ol_forest_plan ol_forest_plan_make(const ol_forest *forest, const ol_type *x, size_t threads);

/* Receives one row's aggregated scores, which it may change. */
typedef void ol_scores_fn(const ol_run *r, size_t row, double *scores);

void ol_forest_run(const ol_forest_plan *plan, const ol_run *r, ol_scores_fn *finish);

#endif
