#include "compat/environment/pairs.h"

#include "base/memory.h"

ol_status ol_ort_pairs_create(OrtKeyValuePairs **pairs) {
  *pairs = ol_alloc(1, sizeof(**pairs));
  return *pairs ? NULL : ol_out_of_memory();
}

void ol_ort_pairs_release(OrtKeyValuePairs *pairs) {
  if (!pairs) return;
  for (size_t i = 0; i < pairs->count; i++) ol_free((void *)pairs->keys[i]);
  ol_free(pairs->keys);
  ol_free(pairs->values);
  ol_free(pairs);
}

/* Gives the place where the key is, or where it belongs. */
static bool find(const OrtKeyValuePairs *pairs, const char *key, size_t *place) {
  *place = 0;
  while (*place < pairs->count && strcmp(pairs->keys[*place], key) < 0) ++*place;
  return *place < pairs->count && strcmp(pairs->keys[*place], key) == 0;
}

static bool grow(const char ***list, size_t count) {
  const char **grown = ol_realloc(*list, count * sizeof(*grown));
  if (grown) *list = grown;
  return grown != NULL;
}

static void move_tail(OrtKeyValuePairs *pairs, size_t from, size_t to) {
  size_t size = (pairs->count - from) * sizeof(char *);
  memmove(pairs->keys + to, pairs->keys + from, size);
  memmove(pairs->values + to, pairs->values + from, size);
  pairs->count = pairs->count - from + to;
}

/* A key and its value share one block. */
ol_status ol_ort_pairs_set(OrtKeyValuePairs *pairs, const char *key, const char *value) {
  size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1, place;
  if (!grow(&pairs->keys, pairs->count + 1) || !grow(&pairs->values, pairs->count + 1))
    return ol_out_of_memory();
  char *block = ol_alloc(key_size + value_size, 1);
  if (!block) return ol_out_of_memory();
  memcpy(block, key, key_size);
  memcpy(block + key_size, value, value_size);

  if (find(pairs, key, &place)) {
    ol_free((void *)pairs->keys[place]);
  } else {
    move_tail(pairs, place, place + 1);
  }
  pairs->keys[place] = block;
  pairs->values[place] = block + key_size;
  return NULL;
}

ol_status ol_ort_pairs_set_each(OrtKeyValuePairs *pairs, const char *const *keys,
                                const char *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) OL_TRY(ol_ort_pairs_set(pairs, keys[i], values[i]));
  return NULL;
}

const char *ol_ort_pairs_get(const OrtKeyValuePairs *pairs, const char *key) {
  size_t place;
  return pairs && key && find(pairs, key, &place) ? pairs->values[place] : NULL;
}

/* These slots have no way to report an error. Without memory, the pairs are NULL, which reads as
 * empty, or lack the new pair. */

static void CreateKeyValuePairs(OrtKeyValuePairs **pairs) {
  if (pairs) ol_status_free(ol_ort_pairs_create(pairs));
}

static void AddKeyValuePair(OrtKeyValuePairs *pairs, const char *key, const char *value) {
  if (pairs && key && *key && value) ol_status_free(ol_ort_pairs_set(pairs, key, value));
}

static void GetKeyValuePairs(const OrtKeyValuePairs *pairs, const char *const **keys,
                             const char *const **values, size_t *count) {
  if (keys) *keys = pairs ? pairs->keys : NULL;
  if (values) *values = pairs ? pairs->values : NULL;
  if (count) *count = pairs ? pairs->count : 0;
}

static void RemoveKeyValuePair(OrtKeyValuePairs *pairs, const char *key) {
  size_t place;
  if (!pairs || !key || !find(pairs, key, &place)) return;
  ol_free((void *)pairs->keys[place]);
  move_tail(pairs, place + 1, place);
}

const ol_ort_entry ol_ort_pairs_slots[] = {
    OL_SLOT(CreateKeyValuePairs),
    OL_SLOT(AddKeyValuePair),
    OL_SLOT_WITH(GetKeyValue, ol_ort_pairs_get),
    OL_SLOT(GetKeyValuePairs),
    OL_SLOT(RemoveKeyValuePair),
    OL_SLOT_WITH(ReleaseKeyValuePairs, ol_ort_pairs_release),
    {0},
};
