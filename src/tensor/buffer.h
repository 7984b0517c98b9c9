/* Counted blocks of bytes: allocated here, borrowed from a caller, or mapped from a file. */
#ifndef OL_TENSOR_BUFFER_H
#define OL_TENSOR_BUFFER_H

#include <stdatomic.h>

#include "base/hash.h"
#include "base/status.h"

typedef enum { OL_BUFFER_OWNED, OL_BUFFER_BORROWED, OL_BUFFER_MAPPED } ol_buffer_kind;

typedef struct {
  atomic_size_t references;
  ol_buffer_kind kind;
  void *data;
  size_t size;
  orlop_release_fn *release;
  void *release_context;
  ol_hash identity; /* of a mapped file, as ol_file_map gives it; otherwise zero */
  bool is_open;     /* a mapped file that can also be read through `descriptor` */
  int descriptor;
  struct ol_mirror *mirror;         /* NULL, unless a device has a copy; see mirror.h */
  _Atomic(struct ol_meter *) meter; /* NULL, or a reference; see meter.h */
} ol_buffer;

/* Uninitialized. */
ol_status ol_buffer_create(size_t size, ol_buffer **buffer);

/* A large one takes no memory until it is written. */
ol_status ol_buffer_create_zeroed(size_t size, ol_buffer **buffer);

ol_status ol_buffer_copy_of(const void *data, size_t size, ol_buffer **buffer);

/* On failure `release` is not called. */
ol_status ol_buffer_borrow(const void *data, size_t size, orlop_release_fn *release, void *context,
                           ol_buffer **buffer);

ol_status ol_buffer_map(const char *path, ol_buffer **buffer);

/* Takes over a file that is open and mapped, even if this fails. */
ol_status ol_buffer_of_open_file(int descriptor, ol_bytes mapping, ol_buffer **buffer);

/* Both accept NULL. */
ol_buffer *ol_buffer_retain(ol_buffer *buffer);
void ol_buffer_release(ol_buffer *buffer);

#endif
