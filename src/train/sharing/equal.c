#include "train/sharing/equal.h"

#include <string.h>

#include "base/random.h"

/* A tensor of another rank than 2 counts as one row. */
typedef struct {
  const char *data;
  size_t rows, columns, element_size;
} matrix;

static matrix matrix_of(const ol_tensor *tensor) {
  const ol_type *type = &tensor->type;
  matrix m = {tensor->data, 1, ol_type_count(type), ol_dtype_size(type->dtype)};
  if (type->rank == 2) {
    m.rows = (size_t)type->dims[0];
    m.columns = (size_t)type->dims[1];
  }
  return m;
}

/* Each size is a case of its own, so that the copy is one load. */
static inline uint64_t bits_at(const matrix *m, size_t row, size_t column) {
  const char *element = m->data + (row * m->columns + column) * m->element_size;
  uint64_t bits = 0;
  if (m->element_size == 4) {
    memcpy(&bits, element, 4);
  } else if (m->element_size == 2) {
    memcpy(&bits, element, 2);
  } else {
    memcpy(&bits, element, 8);
  }
  return bits;
}

bool ol_types_match(const ol_type *a, const ol_type *b, bool transposed) {
  if (a->dtype != b->dtype) return false;
  if (!transposed) return ol_shapes_equal(a, b);
  return a->rank == 2 && b->rank == 2 && a->dims[0] == b->dims[1] && a->dims[1] == b->dims[0];
}

/* A band of rows at a time, so that both are read from whole cache lines. */
static bool is_transpose(matrix a, matrix b) {
  const size_t band = 16;
  for (size_t top = 0; top < a.rows; top += band) {
    size_t bottom = OL_MIN(top + band, a.rows);
    for (size_t j = 0; j < a.columns; j++) {
      for (size_t i = top; i < bottom; i++) {
        if (bits_at(&a, i, j) != bits_at(&b, j, i)) return false;
      }
    }
  }
  return true;
}

bool ol_elements_match(const ol_tensor *a, const ol_tensor *b, bool transposed) {
  if (!ol_types_match(&a->type, &b->type, transposed)) return false;
  size_t size = ol_type_size(&a->type);
  if (size == 0) return true;
  return transposed ? is_transpose(matrix_of(a), matrix_of(b)) : !memcmp(a->data, b->data, size);
}

static bool is_repeat(const ol_tensor *a, const ol_tensor *b) {
  return ol_elements_match(a, b, false) || ol_elements_match(a, b, true);
}

static bool is_uniform(const ol_tensor *tensor) {
  const char *data = tensor->data;
  size_t step = ol_dtype_size(tensor->type.dtype);
  return memcmp(data, data + step, ol_type_size(&tensor->type) - step) == 0;
}

/* ---- Hashes that a matrix shares with its transpose ---- */

static uint64_t hash_element(const matrix *m, size_t row, size_t column) {
  bool flips = m->rows == m->columns ? row > column : m->rows > m->columns;
  uint64_t place = flips ? column * m->rows + row : row * m->columns + column;
  return ol_random_bits(place, bits_at(m, row, column));
}

static uint64_t hash_samples(const ol_tensor *tensor) {
  const uint64_t samples = 4;
  matrix m = matrix_of(tensor);
  size_t shorter = OL_MIN(m.rows, m.columns);
  size_t longer = OL_MAX(m.rows, m.columns);
  uint64_t sum = ol_random_bits(shorter, longer);
  for (uint64_t k = 0; k < samples; k++) {
    size_t i = (size_t)(ol_random_bits(0, k) % shorter);
    size_t j = (size_t)(ol_random_bits(1, k) % longer);
    if (m.rows <= m.columns) sum += hash_element(&m, i, j);
    if (m.rows >= m.columns) sum += hash_element(&m, j, i);
  }
  return sum;
}

static uint64_t hash_all(const ol_tensor *tensor) {
  matrix m = matrix_of(tensor);
  uint64_t sum = 0;
  for (size_t i = 0; i < m.rows; i++) {
    for (size_t j = 0; j < m.columns; j++) sum += hash_element(&m, i, j);
  }
  return sum;
}

/* ---- The search ---- */

/* The weights with one hash. */
typedef struct {
  uint64_t hash;
  bool is_wanted;
  ol_value *first;
} bucket;

/* NULL if memory ran out. */
static bucket *bucket_for(ol_map *buckets, ol_arena *arena, uint64_t hash) {
  bucket *b = ol_map_get_bytes(buckets, (ol_bytes){(const void *)&hash, sizeof hash});
  if (b) return b;
  b = OL_NEW(arena, bucket, 1);
  if (!b) return NULL;
  b->hash = hash;
  ol_bytes key = {(const void *)&b->hash, sizeof hash};
  return ol_map_put_bytes(buckets, arena, key, b) ? b : NULL;
}

/* True if the weight is the bucket's first, or repeats that. */
static bool joins(bucket *b, ol_value *weight, ol_value **originals) {
  if (!b->first) b->first = weight;
  if (b->first->constant == weight->constant || is_uniform(weight->constant)) return true;
  if (is_repeat(weight->constant, b->first->constant)) originals[weight->id] = b->first;
  ol_tensor_evict(b->first->constant);
  ol_tensor_evict(weight->constant);
  return originals[weight->id] != NULL;
}

ol_status ol_find_repeats(const ol_value_list *weights, const bool *wanted, ol_arena *arena,
                          ol_value **originals) {
  ol_map by_samples = {0};
  bucket **sampled = OL_NEW(arena, bucket *, weights->count);
  if (!sampled) return ol_out_of_memory();
  for (size_t i = 0; i < weights->count; i++) {
    const ol_value *weight = weights->items[i];
    if (ol_type_count(&weight->constant->type) < 2) continue;
    sampled[i] = bucket_for(&by_samples, arena, hash_samples(weight->constant));
    if (!sampled[i]) return ol_out_of_memory();
    if (wanted[weight->id]) sampled[i]->is_wanted = true;
  }

  /* Many sparse weights can agree in their samples, and must not all be compared in pairs. */
  ol_map by_all = {0};
  for (size_t i = 0; i < weights->count; i++) {
    ol_value *weight = weights->items[i];
    if (!sampled[i] || !sampled[i]->is_wanted || joins(sampled[i], weight, originals)) continue;
    bucket *b = bucket_for(&by_all, arena, hash_all(weight->constant));
    if (!b) return ol_out_of_memory();
    joins(b, weight, originals);
  }
  return NULL;
}
