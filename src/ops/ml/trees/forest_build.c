/* Checks trees, and lays them out as forest.h describes. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "ops/ml/trees/forest.h"

#define BAD_TREES(...) ol_error(ORLOP_INVALID_MODEL, __VA_ARGS__)

/* Keeps the places of nodes and votes within 32 bits. */
#define MAX_ITEMS ((size_t)1 << 29)

typedef enum { UNSEEN, ON_PATH, DONE } visit_state;

typedef struct {
  ol_tree_node node;
  double wide_limit;
  bool swapped; /* its node tests the opposite */
  visit_state state;
  uint32_t depth;
} branch_layout;

typedef struct {
  const ol_trees *trees;
  ol_forest *forest;
  ol_arena *arena, *scratch;
  branch_layout *branches;
  uint32_t *first_votes; /* of each leaf */
  size_t *path;
  size_t node_count;
  ol_map columns;
} layout;

static bool matters(const ol_forest *forest, const ol_leaf_weight *weight) {
  return weight->weight != 0 || forest->aggregate == OL_LEAST || forest->aggregate == OL_GREATEST;
}

static ol_status group_votes(layout *l) {
  const ol_trees *trees = l->trees;
  ol_forest *forest = l->forest;
  uint32_t *counts = OL_NEW(l->scratch, uint32_t, trees->leaf_count);
  if (!counts) return ol_out_of_memory();
  for (size_t i = 0; i < trees->weight_count; i++) {
    const ol_leaf_weight *weight = &trees->weights[i];
    if ((uint64_t)weight->target >= forest->targets) {
      return BAD_TREES("a leaf names target %" PRId64 ", but there are %zu", weight->target,
                       forest->targets);
    }
    counts[weight->leaf] += matters(forest, weight);
  }

  /* Vote 0 serves the leaves without any. The others' are filled in from their ends. */
  uint32_t total = 1;
  for (size_t leaf = 0; leaf < trees->leaf_count; leaf++) {
    total += counts[leaf];
    if (counts[leaf]) l->first_votes[leaf] = total;
  }
  forest->votes = OL_NEW(l->arena, ol_tree_vote, total);
  if (!forest->votes) return ol_out_of_memory();
  forest->votes[0] = (ol_tree_vote){0, (uint32_t)forest->targets, true};
  for (size_t i = trees->weight_count; i-- > 0;) {
    const ol_leaf_weight *weight = &trees->weights[i];
    if (!matters(forest, weight)) continue;
    forest->votes[--l->first_votes[weight->leaf]] =
        (ol_tree_vote){weight->weight, (uint32_t)weight->target, counts[weight->leaf] > 0};
    counts[weight->leaf] = 0;
  }
  return NULL;
}

static ol_status find_column(layout *l, int64_t feature, bool negated, uint32_t *column) {
  if (feature < 0 || feature >= OL_MAX_ELEMENTS) {
    return BAD_TREES("feature %" PRId64 " is out of range", feature);
  }
  typedef struct {
    int64_t key;
    uint32_t column;
  } entry;
  ol_forest *forest = l->forest;
  int64_t key = negated ? ~feature : feature;
  entry *found = ol_map_get_bytes(&l->columns, (ol_bytes){&key, sizeof key});
  if (!found) {
    found = OL_NEW(l->scratch, entry, 1);
    if (!found) return ol_out_of_memory();
    *found = (entry){key, (uint32_t)forest->columns.count};
    if (!ol_map_put_bytes(&l->columns, l->scratch, (ol_bytes){&found->key, sizeof key}, found) ||
        !OL_PUSH(l->arena, forest->columns, ((ol_tree_column){(size_t)feature, negated}))) {
      return ol_out_of_memory();
    }
    forest->features = OL_MAX(forest->features, (size_t)feature + 1);
  }
  *column = found->column;
  return NULL;
}

/* A float is at most the result just if it is at most `limit`. */
static float round_down(double limit) {
  float rounded = (float)limit;
  return rounded > limit ? nextafterf(rounded, -INFINITY) : rounded;
}

/* A missing value fails the walk's test. Where it should pass, the node tests the opposite. */
static ol_status lay_out_comparison(layout *l, const ol_branch *branch, branch_layout *made) {
  made->swapped = branch->missing_is_true;
  bool negated = (branch->mode == OL_GTE || branch->mode == OL_GT) != made->swapped;
  bool strict = (branch->mode == OL_LT || branch->mode == OL_GT) != made->swapped;
  double limit = negated ? -branch->threshold : branch->threshold;
  if (strict) limit = limit == -INFINITY ? NAN : nextafter(limit, -INFINITY);
  if (made->swapped && isnan(branch->threshold)) limit = INFINITY;
  made->wide_limit = limit;
  made->node.limit = round_down(limit);
  made->node.extra = OL_NO_SET;
  return find_column(l, branch->feature, negated, &made->node.column);
}

static int compare_numbers(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

static ol_status lay_out_set(layout *l, const ol_branch *branch, branch_layout *made) {
  ol_array given = branch->members;
  if (branch->mode != OL_MEMBER) given = (ol_array){ORLOP_FLOAT64, 1, &branch->threshold};
  double *members = OL_NEW(l->arena, double, given.count);
  if (!members) return ol_out_of_memory();
  made->swapped = branch->mode == OL_NEQ;
  ol_tree_set set = {members, 0, branch->missing_is_true && !made->swapped};
  for (size_t i = 0; i < given.count; i++) {
    double member = ol_array_number(given, i);
    if (!isnan(member)) members[set.count++] = member;
  }
  qsort(members, set.count, sizeof *members, compare_numbers);
  made->node.extra = (uint32_t)l->forest->sets.count;
  if (!OL_PUSH(l->arena, l->forest->sets, set)) return ol_out_of_memory();
  return find_column(l, branch->feature, false, &made->node.column);
}

/* Gives a branch its test, and the places of its children. */
static ol_status enter(layout *l, size_t index) {
  const ol_branch *branch = &l->trees->branches[index];
  branch_layout *made = &l->branches[index];
  made->state = ON_PATH;
  made->node.next = (uint32_t)l->node_count;
  l->node_count += 2;
  return branch->mode >= OL_EQ ? lay_out_set(l, branch, made) : lay_out_comparison(l, branch, made);
}

/* Copies a leaf or a finished branch to a place, and returns its depth. */
static uint32_t put(layout *l, ol_tree_link link, uint32_t place) {
  if (link < 0) {
    l->forest->nodes[place] = (ol_tree_node){NAN, 0, place, l->first_votes[~link]};
    l->forest->wide_limits[place] = NAN;
    return 0;
  }
  l->forest->nodes[place] = l->branches[link].node;
  l->forest->wide_limits[place] = l->branches[link].wide_limit;
  return l->branches[link].depth;
}

static bool is_finished(const layout *l, ol_tree_link link) {
  return link < 0 || l->branches[link].state == DONE;
}

/* Depth first, so that a subtree lies together, and without recursion, since it may be deep. */
static ol_status lay_out_tree(layout *l, ol_tree_link root) {
  if (is_finished(l, root)) return NULL;
  size_t length = 0;
  l->path[length++] = (size_t)root;
  OL_TRY(enter(l, (size_t)root));
  while (length) {
    const ol_tree_link *next = l->trees->branches[l->path[length - 1]].next;
    ol_tree_link child = is_finished(l, next[1]) ? next[0] : next[1];
    if (!is_finished(l, child)) {
      if (l->branches[child].state == ON_PATH) return BAD_TREES("a tree has a cycle");
      l->path[length++] = (size_t)child;
      OL_TRY(enter(l, (size_t)child));
      continue;
    }
    branch_layout *made = &l->branches[l->path[--length]];
    uint32_t if_false = put(l, next[made->swapped], made->node.next);
    uint32_t if_true = put(l, next[!made->swapped], made->node.next + 1);
    made->depth = 1 + OL_MAX(if_false, if_true);
    made->state = DONE;
  }
  return NULL;
}

/* Aligned so that two children never straddle a cache line. */
static ol_tree_node *new_nodes(ol_arena *arena, size_t count) {
  char *block = ol_arena_alloc(arena, count * sizeof(ol_tree_node) + OL_ALIGNMENT, 1);
  return block ? (void *)(block + -(uintptr_t)block % OL_ALIGNMENT) : NULL;
}

ol_status ol_forest_build(const ol_trees *trees, ol_arena *arena, ol_arena *scratch,
                          ol_forest *forest) {
  if (forest->targets == 0 || forest->targets > MAX_ITEMS) {
    return BAD_TREES("the number of targets is out of range");
  }
  if (trees->branch_count + trees->tree_count + trees->weight_count > MAX_ITEMS) {
    return ol_error(ORLOP_UNSUPPORTED, "the trees have too many nodes");
  }
  layout l = {.trees = trees,
              .forest = forest,
              .arena = arena,
              .scratch = scratch,
              .branches = OL_NEW(scratch, branch_layout, trees->branch_count),
              .first_votes = OL_NEW(scratch, uint32_t, trees->leaf_count),
              .path = OL_NEW(scratch, size_t, trees->branch_count),
              .node_count = ol_round_up(trees->tree_count, 2)};
  size_t most_nodes = l.node_count + 2 * trees->branch_count;
  forest->tree_count = trees->tree_count;
  forest->nodes = new_nodes(arena, most_nodes);
  forest->wide_limits = OL_NEW(arena, double, most_nodes);
  forest->depths = OL_NEW(arena, uint32_t, trees->tree_count);
  if (!l.branches || !l.first_votes || !l.path || !forest->nodes || !forest->wide_limits ||
      !forest->depths) {
    return ol_out_of_memory();
  }
  OL_TRY(group_votes(&l));
  for (uint32_t tree = 0; tree < trees->tree_count; tree++) {
    OL_TRY(lay_out_tree(&l, trees->roots[tree]));
    forest->depths[tree] = put(&l, trees->roots[tree], tree);
  }
  return NULL;
}
