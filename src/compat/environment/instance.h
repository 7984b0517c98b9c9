/* The inside of the one OrtEnv. */
#ifndef OL_COMPAT_INSTANCE_H
#define OL_COMPAT_INSTANCE_H

#include "compat/environment/allocator.h"
#include "compat/environment/env.h"

/* Read and changed only between ol_ort_env_lock and ol_ort_env_unlock. */
struct OrtEnv {
  size_t references;
  OrtLogger *logger;
  orlop_thread_pool *threads;
  OrtAllocator *shared_allocator; /* for the CPU's memory; NULL, ours, or a client's */
};

/* Fails, and takes no lock, if `env` is NULL or has been released. */
ol_status ol_ort_env_lock(const OrtEnv *env);
void ol_ort_env_unlock(void);

#endif
