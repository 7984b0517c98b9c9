/* Adapters fitted to one model: matched, with their tensors in the forms that it needs. */
#ifndef OL_LORA_FIT_H
#define OL_LORA_FIT_H

#include "lora/match/match.h"
#include "runtime/cache.h"
#include "runtime/device/residents.h"

typedef struct {
  const ol_adapter *adapter;
  double scale;
} ol_scaled_adapter;

/* Fails unless the scale is finite, and 1 for an adapter that feeds inputs. */
ol_status ol_check_scale(ol_scaled_adapter scaled);

/* What one entry does at one place. */
typedef struct {
  const ol_adapter_entry *entry;
  const ol_site *site;    /* as in its pair */
  const ol_value *target; /* likewise; NULL for a low-rank entry */
  ol_tensor *whole;       /* a feed, or a replacement in its target's type and orientation */
  float scale;
  const ol_site *bias_site; /* as in its pair */
} ol_change;

typedef OL_LIST(ol_change) ol_changes;

/* Immutable. It holds the adapter and the changes' tensors, and borrows from the sites. */
typedef struct {
  ol_cached cached;
  ol_adapter *adapter;
  ol_arena arena;
  ol_changes changes;
  OL_LIST(ol_resident *) residents;
} ol_fitted;

/* Release *fitted with ol_cached_release. */
ol_status ol_fit_adapter(const ol_adapter *adapter, const ol_sites *sites, ol_fitted **fitted);

/* Uploads its tensors, which then stay on the device for as long as it lives. Not for one that is
 * shared yet. */
ol_status ol_keep_on_device(ol_fitted *fitted, ol_device *device);

/* Appends its changes at this scale, which borrow from it. */
ol_status ol_add_changes(const ol_fitted *fitted, double scale, ol_arena *arena, ol_changes *all);

/* Fails if two changes stand in for the same value at the same place. */
ol_status ol_check_changes(const ol_changes *all);

#endif
