#include "tensor/meter.h"

#include "base/ceiling.h"
#include "base/memory.h"

static _Thread_local ol_meter *in_use;

ol_status ol_meter_create(ol_admit_fn *admit, void *context, ol_meter **meter) {
  *meter = ol_alloc(1, sizeof **meter);
  if (!*meter) return ol_out_of_memory();
  **meter = (ol_meter){.references = 1, .admit = admit, .context = context};
  return NULL;
}

void ol_meter_release(ol_meter *meter) {
  if (meter && atomic_fetch_sub(&meter->references, 1) == 1) ol_free(meter);
}

ol_meter *ol_meter_use(ol_meter *meter) {
  ol_meter *earlier = in_use;
  in_use = meter;
  return earlier;
}

ol_meter *ol_meter_in_use(void) {
  return in_use;
}

size_t ol_meter_bytes(const ol_meter *meter) {
  return meter ? atomic_load(&meter->bytes) : 0;
}

/* A flood of tiny tensors is mostly overhead. */
static size_t counted(size_t size) {
  return OL_MAX(size, OL_BLOCK_OVERHEAD);
}

ol_status ol_meter_admit(const ol_meter *meter, size_t size) {
  return meter ? meter->admit(meter, counted(size)) : NULL;
}

void ol_meter_add(ol_meter *meter, ol_buffer *buffer) {
  if (!meter) return;
  atomic_fetch_add(&meter->references, 1);
  atomic_fetch_add(&meter->bytes, counted(buffer->size));
  atomic_store(&buffer->meter, meter);
}

void ol_meter_remove(ol_buffer *buffer) {
  if (!atomic_load(&buffer->meter)) return;
  ol_meter *meter = atomic_exchange(&buffer->meter, NULL);
  if (meter) atomic_fetch_sub(&meter->bytes, counted(buffer->size));
  ol_meter_release(meter);
}
