/* An open device: its back end behind a lock, with its memory and its counts. Thread-safe. */
#ifndef OL_RUNTIME_DEVICE_DEVICE_H
#define OL_RUNTIME_DEVICE_DEVICE_H

#include <stdatomic.h>

#include "base/system.h"
#include "runtime/device/heap.h"
#include "runtime/device/kinds.h"

#define OL_RESIDENT_BUCKETS 256

struct orlop_device {
  atomic_size_t references;
  const ol_device_kind *kind;
  const ol_backend *backend;
  char name[24]; /* such as "cuda:0" */
  ol_device_description description;
  unsigned fork_count; /* no driver works in the child of a fork */

  /* The mutex guards the rest, and each call of the back end. */
  ol_mutex mutex;
  ol_context *context;
  ol_heap heap;
  orlop_device_usage usage; /* its counts of transfers */

  struct ol_resident *residents[OL_RESIDENT_BUCKETS]; /* ol_lock_object guards these */
};

typedef orlop_device ol_device;

ol_status ol_device_open(const char *name, const orlop_device_options *options, ol_device **device);

/* These three accept NULL. */
ol_device *ol_device_retain(ol_device *device);
void ol_device_release(ol_device *device);
void ol_device_trim(ol_device *device);

ol_status ol_device_read_usage(ol_device *device, orlop_device_usage *usage);

/* See ol_heap_take. */
ol_status ol_device_allocate(ol_device *device, size_t size, bool is_lasting,
                             ol_allocation **allocation);

/* Accepts a NULL allocation. */
void ol_device_free(ol_device *device, ol_allocation *allocation);

/* The rest are as in ol_backend. */
ol_status ol_device_upload(ol_device *device, ol_address to, const void *from, size_t size);
ol_status ol_device_download(ol_device *device, void *to, ol_address from, size_t size);
ol_status ol_device_prepare(ol_device *device, const ol_command *commands, size_t count,
                            ol_routine **routine, size_t *scratch_size);
void ol_device_discard(ol_device *device, ol_routine *routine); /* accepts a NULL routine */
ol_status ol_device_run(ol_device *device, ol_routine *routine, const ol_address *regions);
ol_status ol_device_wait(ol_device *device);

/* Starts one command, and provides the scratch region itself. */
ol_status ol_device_run_once(ol_device *device, const ol_command *command, ol_address *regions);

#endif
