/* OrtKernelContext: one call of a kernel. */
#ifndef OL_COMPAT_KERNEL_CONTEXT_H
#define OL_COMPAT_KERNEL_CONTEXT_H

#include "compat/operators/kernels.h"

struct OrtKernelContext {
  const OrtKernelInfo *info;
  const ol_call *call;
  OrtValue **in;  /* NULL where one is left out */
  OrtValue **out; /* NULL until the kernel asks for one */
};

/* Runs the kernel, and sets the call's outputs. */
ol_status ol_ort_run_kernel(const OrtKernelInfo *info, ol_call *call);

#endif
