/* Reading FlatBuffers without a compiled schema. Fields are known by their ids. Every access is
 * checked against the buffer's bounds, and none needs alignment.
 *
 * A buffer remembers where it was first found damaged. Such a read gives what an absent field
 * would, so a run of reads needs one check at its end. */
#ifndef OL_FORMATS_ORT_FLATBUFFER_H
#define OL_FORMATS_ORT_FLATBUFFER_H

#include "base/status.h"

typedef struct {
  ol_bytes bytes;
  bool is_damaged;
  uint64_t damage; /* the position that could not be read */
} ol_flatbuffer;

/* An absent table has no fields. */
typedef struct {
  ol_flatbuffer *buffer;
  uint64_t start, vtable;
  size_t field_count;
} ol_flat_table;

/* An absent vector is empty. `items` may be unaligned, and is never NULL. */
typedef struct {
  ol_flatbuffer *buffer;
  const void *items;
  size_t count;
} ol_flat_vector;

/* Whether a file carries this identifier of four characters. */
bool ol_flatbuffer_is(ol_bytes bytes, const char *identifier);

ol_flat_table ol_flatbuffer_root(ol_flatbuffer *buffer);

/* The table that a field refers to. */
ol_flat_table ol_flat_read_table(ol_flat_table table, size_t field);

/* An error if any read so far has met damage. */
ol_status ol_flatbuffer_check(const ol_flatbuffer *buffer);

/* Leaves *value as it is if the field is absent, so it should hold the default. */
void ol_flat_read_scalar(ol_flat_table table, size_t field, void *value, size_t size);

/* Points into the buffer; NULL if it is absent. One that holds a zero byte counts as damage. */
const char *ol_flat_read_string(ol_flat_table table, size_t field);

ol_flat_vector ol_flat_read_vector(ol_flat_table table, size_t field, size_t item_size);

/* A vector of tables, and the one at `index`, which must be below its count. */
ol_flat_vector ol_flat_read_tables(ol_flat_table table, size_t field);
ol_flat_table ol_flat_table_at(ol_flat_vector tables, size_t index);

#endif
