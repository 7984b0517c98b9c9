#include "ops/ml/trees/attributes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"

typedef struct {
  char text[48];
} attr_name;

static attr_name joined(const char *start, const char *end) {
  attr_name name;
  snprintf(name.text, sizeof name.text, "%.32s%s", start, end);
  return name;
}

ol_array ol_attr_reals(ol_attr_reader *reader, const char *name) {
  ol_array array = ol_attr_array_of(reader, name, OL_FLOAT_TYPES);
  if (array.count) return array;
  return ol_attr_array_of(reader, joined(name, "_as_tensor").text, OL_FLOAT_TYPES);
}

static const int64_t *read_ints(ol_attr_reader *reader, const char *name, size_t count) {
  ol_int_list list = ol_attr_ints(reader, name);
  ol_attr_check_count(reader, name, list.count, count);
  return list.items;
}

/* NULL if no node sends missing values to its true side. */
static const int64_t *read_missing_tracks(ol_attr_reader *reader, size_t count) {
  const char *name = "nodes_missing_value_tracks_true";
  return ol_attr_ints(reader, name).count ? read_ints(reader, name, count) : NULL;
}

static void fail_for_memory(ol_attr_reader *reader) {
  if (!reader->status) reader->status = ol_out_of_memory();
}

static bool allocate(ol_attr_reader *reader, ol_arena *scratch, ol_trees *trees) {
  trees->branches = OL_NEW(scratch, ol_branch, trees->branch_count);
  trees->roots = OL_NEW(scratch, ol_tree_link, trees->tree_count);
  trees->weights = OL_NEW(scratch, ol_leaf_weight, trees->weight_count);
  if (!trees->branches || !trees->roots || !trees->weights) fail_for_memory(reader);
  return !reader->status;
}

static ol_tree_link link_by_place(ol_attr_reader *reader, const ol_trees *trees, int64_t place,
                                  bool is_leaf) {
  if ((uint64_t)place >= (is_leaf ? trees->leaf_count : trees->branch_count)) {
    ol_attr_reject(reader, "there is no %s %" PRId64, is_leaf ? "leaf" : "node", place);
  }
  return is_leaf ? ~place : place;
}

/* Takes the next set from `rest`, where a NaN ends each. */
static ol_array take_set(ol_attr_reader *reader, ol_array *rest) {
  ol_array set = {rest->dtype, 0, rest->data};
  if (!rest->count) {
    ol_attr_reject(reader, "attribute 'membership_values' has too few sets");
    return set;
  }
  while (set.count < rest->count && !isnan(ol_array_number(set, set.count))) set.count++;
  size_t taken = OL_MIN(set.count + 1, rest->count);
  *rest = (ol_array){rest->dtype, rest->count - taken, ol_array_at(*rest, taken)};
  return set;
}

ol_trees ol_read_trees(ol_attr_reader *reader, ol_arena *scratch) {
  ol_array splits = ol_attr_array_of(reader, "nodes_splits", OL_FLOAT_TYPES);
  size_t count = splits.count;
  ol_array modes = ol_attr_array_of(reader, "nodes_modes", OL_INTEGER_TYPES);
  ol_attr_check_count(reader, "nodes_modes", modes.count, count);
  const int64_t *features = read_ints(reader, "nodes_featureids", count);
  const int64_t *if_true = read_ints(reader, "nodes_truenodeids", count);
  const int64_t *if_false = read_ints(reader, "nodes_falsenodeids", count);
  const int64_t *true_is_leaf = read_ints(reader, "nodes_trueleafs", count);
  const int64_t *false_is_leaf = read_ints(reader, "nodes_falseleafs", count);
  const int64_t *missing = read_missing_tracks(reader, count);
  ol_array sets = ol_attr_array_of(reader, "membership_values", OL_FLOAT_TYPES);
  ol_array weights = ol_attr_array_of(reader, "leaf_weights", OL_FLOAT_TYPES);
  const int64_t *targets = read_ints(reader, "leaf_targetids", weights.count);
  ol_int_list roots = ol_attr_ints(reader, "tree_roots");

  ol_trees trees = {.branch_count = count,
                    .leaf_count = weights.count,
                    .tree_count = roots.count,
                    .weight_count = weights.count};
  if (!allocate(reader, scratch, &trees)) return trees;
  for (size_t i = 0; i < count; i++) {
    int64_t mode = ol_read_int(modes.dtype, modes.data, i);
    if ((uint64_t)mode > OL_MEMBER) ol_attr_reject(reader, "%" PRId64 " is no node's mode", mode);
    trees.branches[i] =
        (ol_branch){.feature = features[i],
                    .threshold = ol_array_number(splits, i),
                    .next = {link_by_place(reader, &trees, if_false[i], false_is_leaf[i]),
                             link_by_place(reader, &trees, if_true[i], true_is_leaf[i])},
                    .mode = (ol_branch_mode)mode,
                    .missing_is_true = missing && missing[i]};
    if (mode == OL_MEMBER) trees.branches[i].members = take_set(reader, &sets);
  }
  for (size_t i = 0; i < roots.count; i++) {
    trees.roots[i] = link_by_place(reader, &trees, roots.items[i], false);
  }
  for (size_t i = 0; i < weights.count; i++) {
    trees.weights[i] = (ol_leaf_weight){i, targets[i], ol_array_number(weights, i)};
  }
  return trees;
}

typedef struct {
  int64_t id[2];     /* of its tree, and its own */
  ol_tree_link link; /* to it */
} named_node;

typedef struct {
  ol_attr_reader *reader;
  ol_arena *scratch;
  named_node *nodes;
  size_t count;
  ol_map roots;           /* by the tree's id; a tree's first node is its root */
  const named_node *root; /* the latest that was looked up */
  ol_map by_id;           /* made only if a node is not where its id suggests */
} directory;

static const named_node *find_root(directory *d, int64_t tree) {
  if (!d->root || d->root->id[0] != tree) {
    d->root = ol_map_get_bytes(&d->roots, (ol_bytes){&tree, sizeof tree});
  }
  return d->root;
}

static void index_by_id(directory *d) {
  for (size_t i = 0; i < d->count && !d->reader->status; i++) {
    ol_bytes key = {d->nodes[i].id, sizeof d->nodes[i].id};
    if (!ol_map_put_bytes(&d->by_id, d->scratch, key, &d->nodes[i])) fail_for_memory(d->reader);
  }
  if (d->by_id.count < d->count) ol_attr_reject(d->reader, "two nodes of a tree have the same id");
}

/* Converters number each tree's nodes from 0 in order, which spares the hashing. */
static ol_tree_link link_by_id(directory *d, int64_t tree, int64_t node) {
  const int64_t id[2] = {tree, node};
  const named_node *root = find_root(d, tree);
  if (root && (uint64_t)node < d->count - (size_t)(root - d->nodes) &&
      memcmp(root[node].id, id, sizeof id) == 0) {
    return root[node].link;
  }
  if (!d->by_id.count) index_by_id(d);
  const named_node *found = ol_map_get_bytes(&d->by_id, (ol_bytes){id, sizeof id});
  if (found) return found->link;
  ol_attr_reject(d->reader, "tree %" PRId64 " has no node %" PRId64, tree, node);
  return 0;
}

static bool is_text(ol_string string, const char *text) {
  return string.size == strlen(text) && memcmp(string.data, text, string.size) == 0;
}

static ol_branch_mode mode_by_name(ol_attr_reader *reader, ol_string name) {
  static const char *const names[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                      "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  for (size_t mode = 0; mode < OL_COUNT(names); mode++) {
    if (is_text(name, names[mode])) return (ol_branch_mode)mode;
  }
  ol_attr_reject(reader, "'%.*s' is no node's mode", (int)OL_MIN(name.size, 40),
                 (const char *)name.data);
  return OL_LEQ;
}

/* Tells branches from leaves, and counts them and the trees. */
static void list_nodes(directory *d, const ol_string *modes, ol_trees *trees) {
  const int64_t *tree_ids = read_ints(d->reader, "nodes_treeids", d->count);
  const int64_t *node_ids = read_ints(d->reader, "nodes_nodeids", d->count);
  d->nodes = OL_NEW(d->scratch, named_node, d->count);
  if (!d->nodes) fail_for_memory(d->reader);
  for (size_t i = 0; i < d->count && !d->reader->status; i++) {
    bool is_leaf = is_text(modes[i], "LEAF");
    size_t place = is_leaf ? ~trees->leaf_count++ : trees->branch_count++;
    d->nodes[i] = (named_node){{tree_ids[i], node_ids[i]}, (ol_tree_link)place};
    if (find_root(d, tree_ids[i])) continue;
    ol_bytes key = {d->nodes[i].id, sizeof(int64_t)};
    if (!ol_map_put_bytes(&d->roots, d->scratch, key, &d->nodes[i])) fail_for_memory(d->reader);
    trees->tree_count++;
  }
}

static void link_nodes(directory *d, const ol_string *modes, ol_trees *trees) {
  ol_attr_reader *reader = d->reader;
  ol_array thresholds = ol_attr_reals(reader, "nodes_values");
  ol_attr_check_count(reader, "nodes_values", thresholds.count, d->count);
  const int64_t *features = read_ints(reader, "nodes_featureids", d->count);
  const int64_t *if_true = read_ints(reader, "nodes_truenodeids", d->count);
  const int64_t *if_false = read_ints(reader, "nodes_falsenodeids", d->count);
  const int64_t *missing = read_missing_tracks(reader, d->count);
  for (size_t i = 0, roots = 0; i < d->count && !reader->status; i++) {
    const named_node *node = &d->nodes[i];
    int64_t tree = node->id[0];
    if (find_root(d, tree) == node) trees->roots[roots++] = node->link;
    if (node->link < 0) continue;
    trees->branches[node->link] =
        (ol_branch){.feature = features[i],
                    .threshold = ol_array_number(thresholds, i),
                    .next = {link_by_id(d, tree, if_false[i]), link_by_id(d, tree, if_true[i])},
                    .mode = mode_by_name(reader, modes[i]),
                    .missing_is_true = missing && missing[i]};
  }
}

ol_trees ol_read_trees_by_id(ol_attr_reader *reader, const char *prefix, ol_arena *scratch) {
  ol_array modes = ol_attr_array_of(reader, "nodes_modes", OL_STRING_TYPE);
  ol_array weights = ol_attr_reals(reader, joined(prefix, "_weights").text);
  const int64_t *tree_ids = read_ints(reader, joined(prefix, "_treeids").text, weights.count);
  const int64_t *node_ids = read_ints(reader, joined(prefix, "_nodeids").text, weights.count);
  const int64_t *targets = read_ints(reader, joined(prefix, "_ids").text, weights.count);

  directory d = {.reader = reader, .scratch = scratch, .count = modes.count};
  ol_trees trees = {.weight_count = weights.count};
  list_nodes(&d, modes.data, &trees);
  if (!allocate(reader, scratch, &trees)) return trees;
  link_nodes(&d, modes.data, &trees);

  /* Old converters wrote weights for branches too, which count for nothing. */
  trees.weight_count = 0;
  for (size_t i = 0; i < weights.count && !reader->status; i++) {
    ol_tree_link link = link_by_id(&d, tree_ids[i], node_ids[i]);
    if (link >= 0) continue;
    trees.weights[trees.weight_count++] =
        (ol_leaf_weight){(size_t)~link, targets[i], ol_array_number(weights, i)};
  }
  return trees;
}
