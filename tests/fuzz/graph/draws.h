/* Random choices, and the numbers that most often break an operator. */
#ifndef FUZZ_GRAPH_DRAWS_H
#define FUZZ_GRAPH_DRAWS_H

#include "base/random.h"
#include "tensor/dtype.h"

typedef struct {
  uint64_t stream, drawn;
} draws;

static inline uint64_t draw_bits(draws *d) {
  return ol_random_bits(d->stream, d->drawn++);
}

/* 0 if `bound` is. */
static inline size_t draw_below(draws *d, size_t bound) {
  return bound ? (size_t)(draw_bits(d) % bound) : 0;
}

static inline bool one_in(draws *d, size_t chances) {
  return draw_below(d, chances) == 0;
}

#define DRAW_FROM(d, array) ((array)[draw_below(d, OL_COUNT(array))])

/* At the edge of some type. */
int64_t draw_edge(draws *d);

/* Each of these is close to `old`, or small, or at an edge. */
int64_t draw_int(draws *d, int64_t old);
double draw_real(draws *d, double old);

/* Of a tensor that is to be stored: small, and often empty or next to a vector's length. */
int64_t draw_dim(draws *d);

/* A dimension that no memory could hold, or whose products overflow. */
int64_t draw_huge_dim(draws *d);

/* One of the tensor types in `dtypes`, and most often a common one. */
orlop_dtype draw_dtype(draws *d, ol_dtypes dtypes);

/* Sets all of `items`, or a few, to `number` or to what is next to it. */
void spread(draws *d, int64_t *items, size_t count, int64_t number);

ol_string draw_word(draws *d);

#endif
