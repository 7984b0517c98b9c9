#include "ops/random/seed.h"

#include <stdatomic.h>

#include "base/system.h"

static _Atomic uint64_t default_seed;
static atomic_bool has_default_seed;

void ol_set_default_seed(uint64_t seed) {
  atomic_store(&default_seed, seed);
  atomic_store(&has_default_seed, true);
}

ol_attr ol_salt_attr(ol_builder *b, const ol_node *node) {
  ol_attr_reader reader = {.attrs = node->attrs};
  const ol_attr *seed = ol_attr_get(&reader, "seed", OL_ATTR_FLOAT);
  ol_builder_fail(b, reader.status);
  ol_hash hash = {0};
  if (seed) {
    ol_hash_bytes(&hash, &seed->f, sizeof seed->f);
  } else if (b->graph->modes.dropout == OL_MODE_AS_WRITTEN) {
    ol_hash_word(&hash, atomic_load(&has_default_seed) ? atomic_load(&default_seed) : ol_entropy());
  }
  return OL_INT("salt", (int64_t)hash.low);
}
