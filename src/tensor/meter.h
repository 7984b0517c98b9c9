/* Bounds the buffers that some work creates, wherever in it that happens. A buffer counts until it
 * is freed or removed, which may be long after the work. */
#ifndef OL_TENSOR_METER_H
#define OL_TENSOR_METER_H

#include "tensor/buffer.h"

typedef struct ol_meter ol_meter;

/* Fails if the meter may not count `size` bytes more. */
typedef ol_status ol_admit_fn(const ol_meter *meter, size_t size);

struct ol_meter {
  atomic_size_t references, bytes;
  ol_admit_fn *admit;
  void *context; /* need last only while the meter is in use */
};

ol_status ol_meter_create(ol_admit_fn *admit, void *context, ol_meter **meter);

/* The functions below accept a NULL meter, which admits everything and counts nothing. */

void ol_meter_release(ol_meter *meter);

/* Has ol_buffer_create go through `meter` on this thread. Returns the one to use afterwards. */
ol_meter *ol_meter_use(ol_meter *meter);
ol_meter *ol_meter_in_use(void);

size_t ol_meter_bytes(const ol_meter *meter);
ol_status ol_meter_admit(const ol_meter *meter, size_t size);

/* For a buffer that no meter counts. */
void ol_meter_add(ol_meter *meter, ol_buffer *buffer);

/* From the meter that counts it, if any. */
void ol_meter_remove(ol_buffer *buffer);

#endif
