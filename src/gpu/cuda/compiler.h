/* Compiling kernels with NVRTC, which needs no device. */
#ifndef OL_GPU_CUDA_COMPILER_H
#define OL_GPU_CUDA_COMPILER_H

#include "gpu/driver.h"

/* Sets *dialect for a device of this architecture, such as 90 for compute capability 9.0. This
 * comes before any compiling. */
ol_status ol_nvrtc_dialect(int architecture, ol_dialect *dialect);

/* Writes machine code, or for a device that is newer than NVRTC, PTX for its driver to finish. */
ol_status ol_nvrtc_compile(int architecture, const char *source, ol_sink *binary);

#endif
