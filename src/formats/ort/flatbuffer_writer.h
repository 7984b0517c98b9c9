/* Writing FlatBuffers as a stream, each part before those that it refers to.
 *
 * A reference comes before its target, so the same calls are made twice: the first pass finds where
 * each part lies, and the second writes. Nothing is buffered.
 *
 *   ol_flat_writer w = {0};
 *   while (ol_flat_next_pass(&w, sink)) put_everything(&w); */
#ifndef OL_FORMATS_ORT_FLATBUFFER_WRITER_H
#define OL_FORMATS_ORT_FLATBUFFER_WRITER_H

#include "base/arena.h"
#include "base/sink.h"

/* Readers refuse a buffer of this size or more. */
#define OL_FLATBUFFER_LIMIT ((uint64_t)INT32_MAX)

/* A zeroed writer measures. */
typedef struct {
  ol_sink *sink; /* NULL while measuring */
  uint64_t size;
  int passes;
  bool out_of_memory;
  ol_arena arena;
  OL_LIST(uint64_t) targets; /* of the references, in the order in which they are written */
  size_t next_reference;
} ol_flat_writer;

/* A reference that has been written. Hand it to the call that writes its target. */
typedef size_t ol_flat_reference;

/* A zeroed field is absent. */
typedef struct {
  size_t size;
  const void *scalar;          /* NULL for a reference */
  ol_flat_reference reference; /* set by ol_flat_put_table */
} ol_flat_field;

#define OL_FLAT_SCALAR(variable) ((ol_flat_field){sizeof(variable), &(variable)})
#define OL_FLAT_REFERENCE ((ol_flat_field){sizeof(uint32_t)})

/* After the last pass it releases the writer and returns false. Errors go to the sink. */
bool ol_flat_next_pass(ol_flat_writer *w, ol_sink *sink);

/* For a writer that was used only to measure. */
void ol_flat_writer_release(ol_flat_writer *w);

/* Starts the buffer, whose identifier has four characters. Returns the reference to the root. */
ol_flat_reference ol_flat_put_head(ol_flat_writer *w, const char *identifier);

/* A field's id is its place in `fields`. */
void ol_flat_put_table(ol_flat_writer *w, ol_flat_reference from, ol_flat_field *fields,
                       size_t count);

/* A vector of tables. The reference to item i is the result plus i. */
ol_flat_reference ol_flat_put_tables(ol_flat_writer *w, ol_flat_reference from, size_t count);

void ol_flat_put_string(ol_flat_writer *w, ol_flat_reference from, ol_bytes text);
void ol_flat_put_vector(ol_flat_writer *w, ol_flat_reference from, const void *items, size_t count,
                        size_t item_size);

/* A vector of bytes, aligned for any type. The caller then writes them to `sink`, if that is set.
 */
void ol_flat_begin_bytes(ol_flat_writer *w, ol_flat_reference from, size_t size);

#endif
