/* OrtExternalInitializerInfo: the place of a weight in a file. */
#include "base/memory.h"
#include "compat/ort.h"

typedef struct {
  int64_t offset;
  size_t size;
  ORTCHAR_T path[];
} OrtExternalInitializerInfo;

static ol_status CreateExternalInitializerInfo(const ORTCHAR_T *path, int64_t offset, size_t size,
                                               OrtExternalInitializerInfo **info) {
  OL_REQUIRE_RESULT(info);
  OL_REQUIRE(path);
  size_t length = 0;
  while (path[length]) length++;
  size_t path_size = (length + 1) * sizeof *path;
  OrtExternalInitializerInfo *made = *info = ol_alloc(1, sizeof(*made) + path_size);
  if (!made) return ol_out_of_memory();
  made->offset = offset;
  made->size = size;
  memcpy(made->path, path, path_size);
  return NULL;
}

static const ORTCHAR_T *ExternalInitializerInfo_GetFilePath(
    const OrtExternalInitializerInfo *info) {
  return info ? info->path : OL_SYSTEM_TEXT("");
}

static int64_t ExternalInitializerInfo_GetFileOffset(const OrtExternalInitializerInfo *info) {
  return info ? info->offset : 0;
}

static size_t ExternalInitializerInfo_GetByteSize(const OrtExternalInitializerInfo *info) {
  return info ? info->size : 0;
}

const ol_ort_entry ol_ort_external_info_slots[] = {
    OL_SLOT(CreateExternalInitializerInfo),
    OL_SLOT(ExternalInitializerInfo_GetFilePath),
    OL_SLOT(ExternalInitializerInfo_GetFileOffset),
    OL_SLOT(ExternalInitializerInfo_GetByteSize),
    OL_SLOT_WITH(ReleaseExternalInitializerInfo, ol_free),
    {0},
};
