#include "gpu/routine.h"

#include "base/memory.h"

/* Fewer launches than this cost no more than a replay. */
#define FEWEST_RECORDED ((size_t)3)

static ol_status start(ol_gpu *gpu, const ol_launch *launch, const ol_address *regions) {
  ol_address buffers[OL_KERNEL_BUFFERS] = {0};
  for (size_t i = 0; i < OL_KERNEL_BUFFERS; i++) {
    ol_ref ref = launch->buffers[i];
    if (ref.region == OL_NO_REGION) continue;
    buffers[i] = (ol_address){regions[ref.region].memory, regions[ref.region].offset + ref.offset};
  }
  if (launch->kind == OL_LAUNCH_PRODUCT) return ol_driver.multiply(gpu, &launch->product, buffers);
  if (launch->kind == OL_LAUNCH_CONV)
    return ol_driver.convolve(gpu, launch->convolver, launch->accumulates, buffers);
  return ol_driver.launch(gpu, launch->kernel, launch->groups, buffers, launch->params);
}

static ol_status start_all(ol_gpu *gpu, const ol_routine *routine, const ol_address *regions) {
  for (size_t i = 0; i < routine->launches.count; i++)
    OL_TRY(start(gpu, &routine->launches.items[i], regions));
  return NULL;
}

static void forget(ol_seen_run *seen) {
  if (seen->recording) ol_driver.discard_recording(seen->recording);
  *seen = (ol_seen_run){0};
}

/* Whether a recent run had these addresses. If none had, this one takes the oldest's place. */
static bool find_seen(ol_routine *routine, const ol_address *regions, ol_seen_run **found) {
  ol_hash addresses = {0};
  ol_hash_bytes(&addresses, regions, routine->region_count * sizeof *regions);
  ol_seen_run *oldest = routine->seen;
  for (*found = routine->seen; *found < routine->seen + OL_KEPT_RECORDINGS; ++*found) {
    if ((*found)->last_run && ol_hash_equal((*found)->addresses, addresses)) return true;
    if ((*found)->last_run < oldest->last_run) oldest = *found;
  }
  forget(oldest);
  oldest->addresses = addresses;
  *found = oldest;
  return false;
}

/* Nothing is done while recording, so after a failure the launches can simply be started. */
static void record(ol_gpu *gpu, ol_routine *routine, const ol_address *regions, ol_seen_run *seen) {
  ol_status status = ol_driver.begin_recording(gpu);
  if (!status) {
    status = start_all(gpu, routine, regions);
    ol_status_free(ol_driver.end_recording(gpu, &seen->recording));
  }
  if (status) forget(seen);
  ol_status_free(status);
  routine->cannot_record = !seen->recording;
}

/* A first run is never recorded, since libraries load and allocate in it. */
ol_status ol_routine_run(ol_gpu *gpu, ol_routine *routine, const ol_address *regions) {
  if (!ol_driver.replay || routine->cannot_record || routine->launches.count < FEWEST_RECORDED)
    return start_all(gpu, routine, regions);
  ol_seen_run *seen;
  if (find_seen(routine, regions, &seen) && !seen->recording) record(gpu, routine, regions, seen);
  seen->last_run = ++routine->runs;
  return seen->recording ? ol_driver.replay(gpu, seen->recording)
                         : start_all(gpu, routine, regions);
}

void ol_routine_destroy(ol_routine *routine) {
  for (size_t i = 0; i < OL_KEPT_RECORDINGS; i++) forget(&routine->seen[i]);
  for (size_t i = 0; i < routine->launches.count; i++) {
    const ol_launch *launch = &routine->launches.items[i];
    if (launch->kind == OL_LAUNCH_CONV) ol_driver.discard_conv(launch->convolver);
  }
  ol_arena_release(&routine->memory);
  ol_free(routine);
}
