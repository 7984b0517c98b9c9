/* OrtCustomOp, which a library fills in to describe one operator. */
#ifndef OL_COMPAT_CUSTOM_OP_H
#define OL_COMPAT_CUSTOM_OP_H

#include "compat/ort.h"

typedef struct OrtCustomOp OrtCustomOp;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtShapeInferContext OrtShapeInferContext;

typedef enum { ORT_REQUIRED, ORT_OPTIONAL, ORT_VARIADIC } OrtCharacteristic;

/* The versions that added fields. An older operator's struct ends before them. */
enum {
  OL_ORT_WITH_OPTIONALS = 8,
  OL_ORT_WITH_VARIADICS = 14,
  OL_ORT_WITH_STATUSES = 16,
  OL_ORT_WITH_INFERENCE = 17,
  OL_ORT_WITH_ALIASES = 18
};

struct OrtCustomOp {
  uint32_t version;
  void *(*CreateKernel)(const OrtCustomOp *op, const void *api, const OrtKernelInfo *info);
  const char *(*GetName)(const OrtCustomOp *op);
  const char *(*GetExecutionProviderType)(const OrtCustomOp *op);
  int (*GetInputType)(const OrtCustomOp *op, size_t index);
  size_t (*GetInputTypeCount)(const OrtCustomOp *op);
  int (*GetOutputType)(const OrtCustomOp *op, size_t index);
  size_t (*GetOutputTypeCount)(const OrtCustomOp *op);
  void (*KernelCompute)(void *kernel, OrtKernelContext *context);
  void (*KernelDestroy)(void *kernel);

  /* OL_ORT_WITH_OPTIONALS */
  OrtCharacteristic (*GetInputCharacteristic)(const OrtCustomOp *op, size_t index);
  OrtCharacteristic (*GetOutputCharacteristic)(const OrtCustomOp *op, size_t index);

  /* OL_ORT_WITH_VARIADICS */
  ol_ort_fn *GetInputMemoryType;
  int (*GetVariadicInputMinArity)(const OrtCustomOp *op);
  int (*GetVariadicInputHomogeneity)(const OrtCustomOp *op);
  int (*GetVariadicOutputMinArity)(const OrtCustomOp *op);
  int (*GetVariadicOutputHomogeneity)(const OrtCustomOp *op);

  /* OL_ORT_WITH_STATUSES */
  ol_status (*CreateKernelV2)(const OrtCustomOp *op, const void *api, const OrtKernelInfo *info,
                              void **kernel);
  ol_status (*KernelComputeV2)(void *kernel, OrtKernelContext *context);

  /* OL_ORT_WITH_INFERENCE */
  ol_status (*InferOutputShapeFn)(const OrtCustomOp *op, OrtShapeInferContext *context);
  int (*GetStartVersion)(const OrtCustomOp *op);
  int (*GetEndVersion)(const OrtCustomOp *op);

  /* OL_ORT_WITH_ALIASES */
  ol_ort_fn *GetMayInplace, *ReleaseMayInplace;
  size_t (*GetAliasMap)(int **inputs, int **outputs);
  void (*ReleaseAliasMap)(int *inputs, int *outputs);
};

/* A function of an operator, or NULL if its version is older than the field. */
#define OL_ORT_FIELD(op, field, since) ((op)->version >= (since) ? (op)->field : NULL)

#endif
