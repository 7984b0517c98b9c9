/* OrtModelMetadata, which is a reference to the model. */
#include "compat/environment/allocator.h"
#include "compat/sessions/session.h"
#include "graph/model.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

static ol_status SessionGetModelMetadata(const OrtSession *session, orlop_model **metadata) {
  OL_REQUIRE_RESULT(metadata);
  OL_REQUIRE(session);
  *metadata = ol_model_retain(session->model);
  return NULL;
}

static ol_status give_text(const orlop_model *metadata, const char *(*get)(const orlop_model *),
                           OrtAllocator *allocator, char **text) {
  OL_REQUIRE_RESULT(text);
  OL_REQUIRE(metadata);
  return ol_ort_give_string(allocator, get(metadata), text);
}

static ol_status ModelMetadataGetProducerName(const orlop_model *metadata, OrtAllocator *allocator,
                                              char **text) {
  return give_text(metadata, orlop_model_producer, allocator, text);
}

static ol_status ModelMetadataGetGraphName(const orlop_model *metadata, OrtAllocator *allocator,
                                           char **text) {
  return give_text(metadata, orlop_model_graph_name, allocator, text);
}

static ol_status ModelMetadataGetDomain(const orlop_model *metadata, OrtAllocator *allocator,
                                        char **text) {
  return give_text(metadata, orlop_model_domain, allocator, text);
}

static ol_status ModelMetadataGetDescription(const orlop_model *metadata, OrtAllocator *allocator,
                                             char **text) {
  return give_text(metadata, orlop_model_description, allocator, text);
}

static ol_status ModelMetadataGetGraphDescription(const orlop_model *metadata,
                                                  OrtAllocator *allocator, char **text) {
  return give_text(metadata, orlop_model_graph_description, allocator, text);
}

/* The API tells a version that is absent from one that is zero. */
static ol_status ModelMetadataGetVersion(const orlop_model *metadata, int64_t *version) {
  OL_REQUIRE_RESULT(version);
  OL_REQUIRE(metadata);
  ol_fields fields = ol_fields_of(metadata->extra);
  *version = ol_next_numbered(&fields, MODEL_VERSION) ? orlop_model_version(metadata) : INT64_MAX;
  return NULL;
}

/* Of entries with one key, the last counts. NULL if there is none. */
static const ol_metadata *find_entry(const orlop_model *model, const char *key) {
  for (size_t i = model->metadata.count; i-- > 0;) {
    if (strcmp(model->metadata.items[i].key, key) == 0) return &model->metadata.items[i];
  }
  return NULL;
}

static ol_status ModelMetadataLookupCustomMetadataMap(const orlop_model *metadata,
                                                      OrtAllocator *allocator, const char *key,
                                                      char **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(metadata);
  OL_REQUIRE(key);
  const ol_metadata *entry = find_entry(metadata, key);
  return entry ? ol_ort_give_string(allocator, entry->value, value) : NULL;
}

static ol_status ModelMetadataGetCustomMetadataMapKeys(const orlop_model *metadata,
                                                       OrtAllocator *allocator, char ***keys,
                                                       int64_t *count) {
  OL_REQUIRE_RESULT(keys);
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(metadata);
  void *block;
  OL_TRY(ol_ort_allocate(allocator, metadata->metadata.count * sizeof(char *), &block));
  char **given = (char **)block;
  size_t done = 0;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < metadata->metadata.count; i++) {
    const ol_metadata *entry = &metadata->metadata.items[i];
    if (find_entry(metadata, entry->key) != entry) continue;
    status = ol_ort_give_string(allocator, entry->key, &given[done]);
    if (!status) done++;
  }
  if (status) {
    while (done) allocator->Free(allocator, given[--done]);
    allocator->Free(allocator, block);
    return status;
  }
  *keys = given;
  *count = (int64_t)done;
  return NULL;
}

const ol_ort_entry ol_ort_metadata_slots[] = {
    OL_SLOT(SessionGetModelMetadata),
    OL_SLOT_WITH(ReleaseModelMetadata, orlop_model_release),
    OL_SLOT(ModelMetadataGetProducerName),
    OL_SLOT(ModelMetadataGetGraphName),
    OL_SLOT(ModelMetadataGetDomain),
    OL_SLOT(ModelMetadataGetDescription),
    OL_SLOT(ModelMetadataGetGraphDescription),
    OL_SLOT(ModelMetadataGetVersion),
    OL_SLOT(ModelMetadataLookupCustomMetadataMap),
    OL_SLOT(ModelMetadataGetCustomMetadataMapKeys),
    {0},
};
