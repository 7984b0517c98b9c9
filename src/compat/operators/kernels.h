/* The kernels of one session's custom operators. Each node has its own, which may keep state from
 * run to run, and which all of the session's programs share. */
#ifndef OL_COMPAT_KERNELS_H
#define OL_COMPAT_KERNELS_H

#include "compat/operators/plugin.h"
#include "compat/values/value.h"

/* A kernel, and what it may ask about its node. It is immutable, and lives as long as the session.
 */
struct OrtKernelInfo {
  const ol_ort_host *host;
  const ol_ort_overload *overload;
  const ol_model *model;
  const ol_node *node;          /* the model's */
  ol_value *in, *out;           /* with the types that are known; the name of one left out is "" */
  OrtValue *_Atomic *constants; /* for each input: NULL until it is asked for */
  size_t input_count;
  void *kernel;
  bool is_created;
};

typedef struct ol_ort_kernels ol_ort_kernels;

/* A plug-in's `start`. Creates the kernel of each node whose element types are known by then. */
ol_status ol_ort_kernels_create(const orlop_plugin *plugin, const ol_model *model,
                                ol_cleanup *state);

/* Finds a node's kernel, or else creates it. Any thread may call this. */
ol_status ol_ort_kernel_for(ol_ort_kernels *kernels, const ol_ort_record *record,
                            const ol_ort_use *use, const OrtKernelInfo **kernel);

#endif
