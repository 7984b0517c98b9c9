/* Einsum, expanded into a chain of MatMuls.
 *
 * Each operand first loses its repeated labels to a diagonal, and the labels that nothing else
 * needs to a sum. Then the pair with the smallest product is multiplied, until one operand is left.
 * Sets of labels are bit masks. */
#include <math.h>

#include "ops/dimensions.h"
#include "ops/linear/equation.h"

/* Pairs are chosen among this many operands, which bounds the search. */
#define SEARCH_WIDTH ((size_t)16)

/* What an unknown dimension is taken for when pairs are compared. */
#define GUESSED_SIZE 64

typedef struct {
  ol_value *value;
  ol_labels labels;
} term;

static uint64_t set_of(const term *t) {
  return ol_label_set(&t->labels);
}

/* The first axis with that label, or -1. */
static int axis_of(const term *t, int label) {
  for (int i = 0; i < t->labels.count; i++) {
    if (t->labels.items[i] == label) return i;
  }
  return -1;
}

static int64_t dim_of(const term *t, int label) {
  int axis = axis_of(t, label);
  return axis < 0 || axis >= t->value->type.rank ? OL_UNKNOWN : t->value->type.dims[axis];
}

static ol_labels among(const ol_labels *labels, uint64_t set) {
  ol_labels chosen = {0};
  for (int i = 0; i < labels->count; i++) {
    if (set & OL_BIT(labels->items[i])) chosen.items[chosen.count++] = labels->items[i];
  }
  return chosen;
}

/* The caller knows that the result fits. */
static ol_labels joined(ol_labels first, ol_labels second) {
  for (int i = 0; i < second.count; i++) first.items[first.count++] = second.items[i];
  return first;
}

/* Sizes are int64 vectors of one element, which are constant where the dimension is known. */
static ol_value *number(ol_builder *b, int64_t n) {
  return ol_int_vector(b, &n, 1);
}

static ol_value *axis_size(ol_builder *b, ol_value *x, int axis) {
  if (axis >= 0 && axis < x->type.rank && ol_known(x->type.dims[axis]))
    return number(b, x->type.dims[axis]);
  return ol_axis_size(b, x, axis);
}

static ol_value *label_size(ol_builder *b, const term *t, int label) {
  return axis_size(b, t->value, axis_of(t, label));
}

static ol_value *shape_from(ol_builder *b, ol_value **sizes, size_t count) {
  return ol_concat(b, (ol_values){sizes, count}, 0);
}

/* Reshapes `removed` axes of x, from `at` on, to `sizes`. */
static ol_value *replace_axes(ol_builder *b, ol_value *x, int at, int removed, ol_values sizes) {
  if (!ol_need_rank(b, x)) return x;
  ol_value *all[2 * OL_MAX_RANK];
  size_t count = 0;
  for (int i = 0; i < at; i++) all[count++] = axis_size(b, x, i);
  for (size_t i = 0; i < sizes.count; i++) all[count++] = sizes.items[i];
  for (int i = at + removed; i < x->type.rank; i++) all[count++] = axis_size(b, x, i);
  return ol_emit(b, &ol_op_reshape, OL_IN(x, shape_from(b, all, count)),
                 OL_ATTRS(OL_INT("allowzero", 1)));
}

/* Makes one axis of those of x, from `at` on, that hold a group of the labels of `t`. */
static ol_value *merge_axes(ol_builder *b, ol_value *x, int at, const term *t, ol_labels group) {
  if (group.count == 1) return x;
  if (group.count == 0) return ol_unsqueeze(b, x, at);
  ol_value *size = label_size(b, t, group.items[0]);
  for (int i = 1; i < group.count; i++) size = ol_mul(b, size, label_size(b, t, group.items[i]));
  return replace_axes(b, x, at, group.count, OL_IN(size));
}

static ol_value *split_axis(ol_builder *b, ol_value *x, int at, const term *t, ol_labels group) {
  if (group.count == 1) return x;
  if (group.count == 0) return ol_squeeze(b, x, at);
  ol_value *sizes[OL_MAX_RANK];
  for (int i = 0; i < group.count; i++) sizes[i] = label_size(b, t, group.items[i]);
  return replace_axes(b, x, at, 1, (ol_values){sizes, (size_t)group.count});
}

static ol_value *arrange(ol_builder *b, const term *t, ol_labels order) {
  int64_t perm[OL_MAX_RANK];
  bool moves = false;
  for (int i = 0; i < order.count; i++) {
    perm[i] = axis_of(t, order.items[i]);
    moves = moves || perm[i] != i;
  }
  return moves ? ol_transpose(b, t->value, perm, order.count) : t->value;
}

/* The diagonal of a flattened square is every (side + 1)th element. */
static void take_diagonals(ol_builder *b, term *t) {
  for (int axis = t->labels.count - 1; axis > 0; axis--) {
    uint8_t label = t->labels.items[axis];
    int first = axis_of(t, label);
    if (first == axis) continue;
    ol_value *square = ol_move_axis(b, t->value, axis, first + 1);
    ol_value *flat = merge_axes(b, square, first, t, (ol_labels){2, {label, label}});
    ol_value *step = ol_plus(b, label_size(b, t, label), 1);
    t->value = ol_emit(b, &ol_op_slice,
                       OL_IN(flat, number(b, 0), number(b, INT64_MAX), number(b, first), step),
                       OL_NO_ATTRS);
    t->labels.count--;
    for (int i = axis; i < t->labels.count; i++) t->labels.items[i] = t->labels.items[i + 1];
  }
}

static void sum_out(ol_builder *b, term *t, uint64_t set) {
  ol_labels summed = among(&t->labels, set);
  if (summed.count == 0) return;
  int64_t axes[OL_MAX_RANK];
  for (int i = 0; i < summed.count; i++) axes[i] = axis_of(t, summed.items[i]);
  t->value =
      ol_emit(b, &ol_op_reduce_sum, OL_IN(t->value, ol_int_vector(b, axes, (size_t)summed.count)),
              OL_ATTRS(OL_INT("keepdims", 0)));
  t->labels = among(&t->labels, ~set);
}

/* The shared labels that `t` has with size 1, and `other` perhaps not. */
static uint64_t broadcast_labels(const term *t, const term *other) {
  ol_labels shared = among(&t->labels, set_of(other));
  uint64_t set = 0;
  for (int i = 0; i < shared.count; i++) {
    int label = shared.items[i];
    if (dim_of(t, label) == 1 && dim_of(other, label) != 1) set |= OL_BIT(label);
  }
  return set;
}

/* MatMul checks only the product of the inner sizes, so each that is in doubt is checked here. */
static void match_sizes(ol_builder *b, term *t, const term *other, uint64_t inner) {
  ol_value *sizes[OL_MAX_RANK];
  bool doubtful = false;
  for (int i = 0; i < t->labels.count; i++) {
    int label = t->labels.items[i];
    int64_t own = dim_of(t, label), wanted = dim_of(other, label);
    bool checks = (inner & OL_BIT(label)) &&
                  (ol_dims_differ(own, wanted) || (!ol_known(own) && !ol_dims_equal(own, wanted)));
    sizes[i] = checks ? label_size(b, other, label) : number(b, 1);
    doubtful = doubtful || checks;
  }
  if (doubtful)
    t->value = ol_binary(b, &ol_op_expand, t->value, shape_from(b, sizes, (size_t)t->labels.count));
}

/* [batch..., rows, columns] */
static ol_value *as_matrices(ol_builder *b, const term *t, ol_labels batch, ol_labels rows,
                             ol_labels columns) {
  ol_value *x = arrange(b, t, joined(joined(batch, rows), columns));
  return merge_axes(b, merge_axes(b, x, batch.count, t, rows), batch.count + 1, t, columns);
}

/* The product of two terms, summed over the labels that are not `needed`. */
static term multiply(ol_builder *b, term left, term right, uint64_t needed) {
  sum_out(b, &left, broadcast_labels(&left, &right));
  sum_out(b, &right, broadcast_labels(&right, &left));
  sum_out(b, &left, ~(needed | set_of(&right)));
  sum_out(b, &right, ~(needed | set_of(&left)));
  uint64_t shared = set_of(&left) & set_of(&right);
  ol_labels batch = among(&left.labels, shared & needed),
            inner = among(&left.labels, shared & ~needed);
  ol_labels rows = among(&left.labels, ~shared), columns = among(&right.labels, ~shared);
  if (batch.count + rows.count + columns.count > OL_MAX_RANK) {
    ol_builder_fail(
        b, ol_error(ORLOP_UNSUPPORTED, "a partial product has more than %d axes", OL_MAX_RANK));
    return left;
  }
  if (rows.count == 0 && columns.count == 0) {
    left.value = ol_mul(b, left.value, arrange(b, &right, left.labels));
    sum_out(b, &left, ~needed);
    return left;
  }
  if (inner.count > 1) {
    match_sizes(b, &left, &right, shared & ~needed);
    match_sizes(b, &right, &left, shared & ~needed);
  }
  ol_value *x = as_matrices(b, &left, batch, rows, inner);
  ol_value *y = as_matrices(b, &right, batch, inner, columns);
  ol_value *product = ol_binary(b, inner.count ? &ol_op_matmul : &ol_op_mul, x, y);
  product = split_axis(b, product, batch.count + 1, &right, columns);
  product = split_axis(b, product, batch.count, &left, rows);
  return (term){product, joined(joined(batch, rows), columns)};
}

/* The terms that are left, and how often each label occurs in them and in the output. */
typedef struct {
  term *terms;
  size_t count;
  ptrdiff_t uses[OL_LABEL_COUNT];
} chain;

static void count_uses(chain *c, const ol_labels *labels, int change) {
  for (int i = 0; i < labels->count; i++) c->uses[labels->items[i]] += change;
}

/* The labels that occur outside two of the terms. */
static uint64_t needed_beyond(const chain *c, const term *left, const term *right) {
  uint64_t in_left = set_of(left), in_right = set_of(right), needed = 0;
  for (int label = 0; label < OL_LABEL_COUNT; label++) {
    int own = (int)(in_left >> label & 1) + (int)(in_right >> label & 1);
    if (c->uses[label] > own) needed |= OL_BIT(label);
  }
  return needed;
}

static double guess_size(const term *t, uint64_t set) {
  ol_labels labels = among(&t->labels, set);
  double size = 1;
  for (int i = 0; i < labels.count; i++) {
    int64_t dim = dim_of(t, labels.items[i]);
    size *= ol_known(dim) ? (double)dim : GUESSED_SIZE;
  }
  return size;
}

static void multiply_best_pair(ol_builder *b, chain *c) {
  term *left = c->terms, *right = left + 1, *end = c->terms + OL_MIN(c->count, SEARCH_WIDTH);
  double smallest = INFINITY;
  for (term *x = c->terms; x < end; x++) {
    for (term *y = x + 1; y < end; y++) {
      uint64_t needed = needed_beyond(c, x, y);
      double size = guess_size(x, needed) * guess_size(y, needed & ~set_of(x));
      if (size >= smallest) continue;
      smallest = size;
      left = x;
      right = y;
    }
  }
  term product = multiply(b, *left, *right, needed_beyond(c, left, right));
  count_uses(c, &left->labels, -1);
  count_uses(c, &right->labels, -1);
  count_uses(c, &product.labels, 1);
  *left = product;
  *right = c->terms[--c->count];
}

static void einsum_parse(ol_attr_reader *reader, void *params) {
  ol_attr_require(reader, "equation");
  const ol_attr *equation = ol_attr_get(reader, "equation", OL_ATTR_STRING);
  *(const char **)params = equation && equation->count ? equation->string : "";
}

static void einsum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const char *equation = *(const char *const *)node->params;
  chain c = {ol_builder_alloc(b, node->input_count, sizeof(term)), node->input_count};
  ol_labels *labels = ol_builder_alloc(b, c.count, sizeof(ol_labels)), output = {0};
  for (size_t i = 0; i < c.count; i++) ol_need_rank(b, node->in[i]);
  if (b->status) return;
  ol_builder_fail(b, ol_parse_equation(equation, (ol_values){node->in, c.count}, labels, &output));
  if (b->status) return;

  /* MatMul lacks the short integers, which wrap alike in a longer one. */
  orlop_dtype dtype = node->in[0]->type.dtype;
  orlop_dtype working = ol_dtype_size(dtype) < sizeof(int32_t) ? ORLOP_INT32 : dtype;
  count_uses(&c, &output, 1);
  for (size_t i = 0; i < c.count; i++) {
    c.terms[i] = (term){ol_cast(b, node->in[i], working), labels[i]};
    take_diagonals(b, &c.terms[i]);
    count_uses(&c, &c.terms[i].labels, 1);
  }
  while (c.count > 1 && !b->status) multiply_best_pair(b, &c);
  sum_out(b, c.terms, ~ol_label_set(&output));
  out[0] = ol_cast(b, arrange(b, c.terms, output), dtype);
}

const ol_op ol_op_einsum = {
    .name = "Einsum",
    .since = 12,
    .inputs = OL_INPUTS({"Inputs", OL_NUMBER_TYPES, OL_VARIADIC}),
    .params_size = sizeof(const char *),
    .parse = einsum_parse,
    .expand = einsum_expand,
};
