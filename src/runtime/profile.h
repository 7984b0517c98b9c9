/* A record of how long runs and their steps took. Thread-safe. It copies what it needs of a model,
 * and never makes a run fail: what it has no room for is only counted. */
#ifndef OL_RUNTIME_PROFILE_H
#define OL_RUNTIME_PROFILE_H

#include "base/system.h"
#include "graph/graph.h"
#include "runtime/device/device.h"

#define OL_MOST_EVENTS ((size_t)1 << 20)

/* An ol_type with no room to spare. */
typedef struct {
  orlop_dtype dtype;
  int rank;
  const int64_t *dims;
} ol_operand_type;

/* What an event spent its time on. Events of one node at the same shapes share it. */
typedef struct {
  const char *name;
  size_t index; /* among the profile's totals */

  /* Of a node; otherwise NULL and empty. */
  const char *op_type;             /* as the user wrote it */
  const char *kernel;              /* the operator that ran for it */
  const ol_operand_type *operands; /* the inputs that it has, and then the outputs */
  size_t input_count, output_count;
  double operations, bytes;
  const char *device, *provider; /* NULL on the CPU */
} ol_activity;

extern const ol_activity ol_whole_run;

typedef struct {
  const ol_activity *activity;
  uint64_t start, end; /* in nanoseconds since the profile's start */
  uint32_t thread;
} ol_event;

typedef struct {
  const ol_activity *activity;
  uint64_t calls, nanoseconds, shortest;
} ol_total;

struct orlop_profile {
  atomic_size_t references;
  uint64_t start, start_since_1970;
  atomic_bool is_stopped;

  /* ol_lock_object guards the rest. */
  ol_event *events;
  size_t count, capacity;
  uint64_t dropped;
  ol_arena arena;
  OL_LIST(ol_total) totals; /* which go on when there is no room for events */
  ol_map activities;        /* by the hash of their contents */
};

typedef orlop_profile ol_profile;

ol_status ol_profile_create(ol_profile **profile);

/* No event is added once this has returned. */
void ol_profile_stop(ol_profile *profile);

void ol_profile_clear(ol_profile *profile);

void ol_profile_add_event(ol_profile *profile, const ol_activity *activity, uint64_t start);

/* The update of the weights; `device` is NULL for the CPU. NULL if there is no room. */
const ol_activity *ol_profile_update(ol_profile *profile, const ol_device *device);

/* All below accept a NULL profile. */
ol_profile *ol_profile_retain(ol_profile *profile);
void ol_profile_release(ol_profile *profile);

/* Describes a working node; it lives as long as the profile. Absent inputs are NULL. The result is
 * NULL if nothing is being recorded or there is no room. `device` is NULL for the CPU. */
const ol_activity *ol_profile_activity(ol_profile *profile, const ol_node *node,
                                       const ol_type *const *in, const ol_type *out,
                                       double multiplications, const ol_device *device);

typedef struct {
  const ol_value *value; /* of a working graph */
  size_t size;
  bool is_upload;
  const ol_device *device;
} ol_transfer;

/* The same for a copy between the host and a device. */
const ol_activity *ol_profile_transfer(ol_profile *profile, const ol_transfer *transfer);

/* The start of an event; 0 if nothing is being recorded. */
static inline uint64_t ol_profile_clock(const ol_profile *profile) {
  return profile && !atomic_load(&profile->is_stopped) ? ol_monotonic_nanoseconds() : 0;
}

/* Adds an event that ends now. */
static inline void ol_profile_record(ol_profile *profile, const ol_activity *activity,
                                     uint64_t start) {
  if (start) ol_profile_add_event(profile, activity, start);
}

#endif
