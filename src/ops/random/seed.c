#include "ops/random/seed.h"

#include "base/system.h"

ol_attr ol_salt_attr(ol_builder *b, const ol_node *node) {
  ol_attr_reader reader = {.attrs = node->attrs};
  const ol_attr *seed = ol_attr_get(&reader, "seed", OL_ATTR_FLOAT);
  ol_builder_fail(b, reader.status);
  ol_hash hash = {0};
  if (seed) {
    ol_hash_bytes(&hash, &seed->f, sizeof seed->f);
  } else if (b->graph->modes.dropout == OL_MODE_AS_WRITTEN) {
    ol_hash_word(&hash, ol_entropy());
  }
  return OL_INT("salt", (int64_t)hash.low);
}
