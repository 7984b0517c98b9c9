/* The loops of blend.h. It takes T and FN, and undefines both. */

static inline T FN(pair)(const ol_term *terms, const T *x) {
  return (T)terms[0].weight * x[terms[0].index] + (T)terms[1].weight * x[terms[1].index];
}

static void FN(points)(const ol_blend_table *table, size_t first, size_t n, const void *from,
                       void *to) {
  const T *x = from;
  T *y = to;
  const size_t *counts = table->counts + first;
  for (size_t i = 0; i < n; i++) {
    const ol_term *terms = ol_terms_of(table, first + i);
    if (counts[i] == 2) {
      y[i] = FN(pair)(terms, x);
    } else if (counts[i] == 4) {
      y[i] = FN(pair)(terms, x) + FN(pair)(terms + 2, x);
    } else {
      T sum = counts[i] ? 0 : (T)table->fill;
      for (size_t k = 0; k < counts[i]; k++) sum += (T)terms[k].weight * x[terms[k].index];
      y[i] = sum;
    }
  }
}

static void FN(add_rows)(const ol_term *terms, size_t count, const void *from, size_t stride,
                         size_t n, void *to) {
  T *restrict y = to;
  for (size_t k = 0; k < count; k++) {
    const T *x = (const T *)from + terms[k].index * stride;
    T weight = (T)terms[k].weight;
    for (size_t i = 0; i < n; i++) y[i] += weight * x[i];
  }
}

static void FN(set_rows)(const ol_term *terms, size_t count, const void *from, size_t stride,
                         size_t n, void *to) {
  T *restrict y = to;
  const T *first = (const T *)from + terms[0].index * stride;
  T first_weight = (T)terms[0].weight;
  if (count == 1) {
    for (size_t i = 0; i < n; i++) y[i] = first_weight * first[i];
    return;
  }
  const T *second = (const T *)from + terms[1].index * stride;
  T second_weight = (T)terms[1].weight;
  for (size_t i = 0; i < n; i++) y[i] = first_weight * first[i] + second_weight * second[i];
  FN(add_rows)(terms + 2, count - 2, from, stride, n, y);
}

static void FN(max_row)(ol_term term, const void *from, size_t n, void *to) {
  const T *x = (const T *)from + term.index * n;
  T *restrict y = to;
  for (size_t i = 0; i < n; i++) y[i] = OL_MAX((T)term.weight * x[i], y[i]);
}

static void FN(fill)(double value, size_t n, void *to) {
  for (size_t i = 0; i < n; i++) ((T *)to)[i] = (T)value;
}

static void FN(scatter_points)(const ol_blend_table *table, size_t n, const void *from, void *to) {
  const T *dy = from;
  T *restrict dx = to;
  for (size_t i = 0; i < n; i++) {
    const ol_term *terms = ol_terms_of(table, i);
    for (size_t k = 0; k < table->counts[i]; k++) dx[terms[k].index] += (T)terms[k].weight * dy[i];
  }
}

static void FN(scatter_rows)(const ol_term *terms, size_t count, const void *from, size_t stride,
                             size_t n, void *to) {
  for (size_t k = 0; k < count; k++) {
    FN(add_rows)(&(ol_term){0, terms[k].weight}, 1, from, 0, n, (T *)to + terms[k].index * stride);
  }
}

static void FN(claim_row)(ol_term term, const void *inputs, const void *maxima, void *unclaimed,
                          size_t stride, size_t n, void *to) {
  const T *x = (const T *)inputs + term.index * stride;
  const T *y = maxima;
  T *restrict dy = unclaimed;
  T *restrict dx = (T *)to + term.index * stride;
  T weight = (T)term.weight;
  for (size_t i = 0; i < n; i++) {
    bool wins = weight * x[i] == y[i];
    dx[i] += weight * (wins ? dy[i] : 0);
    dy[i] = wins ? 0 : dy[i];
  }
}

static void FN(add_products)(size_t n, const void *a, const void *b, double *sums) {
  for (size_t i = 0; i < n; i++) sums[i] += ((const T *)a)[i] * ((const T *)b)[i];
}

/* Several running sums let the compiler use vectors without reordering any of them. */
static double FN(dot)(size_t n, const void *lhs, const void *rhs) {
  const T *a = lhs, *b = rhs;
  T sums[8] = {0};
  size_t i = 0;
  for (; i + OL_COUNT(sums) <= n; i += OL_COUNT(sums)) {
    for (size_t k = 0; k < OL_COUNT(sums); k++) sums[k] += a[i + k] * b[i + k];
  }
  double total = 0;
  for (; i < n; i++) total += a[i] * b[i];
  for (size_t k = 0; k < OL_COUNT(sums); k++) total += sums[k];
  return total;
}

static const ol_blender FN(blender) = {
    .element_size = sizeof(T),
    .points = FN(points),
    .add_rows = FN(add_rows),
    .set_rows = FN(set_rows),
    .max_row = FN(max_row),
    .fill = FN(fill),
    .scatter_points = FN(scatter_points),
    .scatter_rows = FN(scatter_rows),
    .claim_row = FN(claim_row),
    .add_products = FN(add_products),
    .dot = FN(dot),
};

#undef T
#undef FN
