#include "compat/providers/selection.h"

#include <stdio.h>

#include "base/memory.h"

#define MOST_CHOSEN 8

static ol_status describe(const orlop_model *model, OrtKeyValuePairs *pairs) {
  char version[24];
  snprintf(version, sizeof(version), "%lld", (long long)orlop_model_version(model));
  const char *const standard[][2] = {
      {"producer_name", orlop_model_producer(model)},
      {"domain", orlop_model_domain(model)},
      {"model_version", version},
      {"doc_string", orlop_model_description(model)},
      {"graph_name", orlop_model_graph_name(model)},
      {"graph_description", orlop_model_graph_description(model)},
  };
  for (size_t i = 0; i < OL_COUNT(standard); i++)
    OL_TRY(ol_ort_pairs_set(pairs, standard[i][0], standard[i][1]));
  for (size_t i = 0; i < orlop_model_metadata_count(model); i++) {
    const char *value, *key = orlop_model_metadata(model, i, &value);
    OL_TRY(ol_ort_pairs_set(pairs, key, value));
  }
  return NULL;
}

static ol_status ask(const ol_ort_selection *selection, const OrtKeyValuePairs *description) {
  size_t count, chosen_count = 0;
  const OrtEpDevice *const *devices = ol_ort_devices(&count);
  const OrtEpDevice **offered = ol_alloc(count, sizeof(void *)); /* the client may reorder them */
  if (!offered) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) offered[i] = devices[i];

  const OrtEpDevice *chosen[MOST_CHOSEN] = {0};
  ol_status status = selection->delegate(offered, count, description, &(OrtKeyValuePairs){0},
                                         chosen, MOST_CHOSEN, &chosen_count, selection->state);
  ol_free(offered);
  if (!status && chosen_count > MOST_CHOSEN)
    status = ol_ort_error(ORT_FAIL, "it chose %zu, with room for %d", chosen_count, MOST_CHOSEN);
  if (!status) status = ol_ort_check_devices(chosen, chosen_count);
  if (!status) return NULL;
  ol_status failure =
      ol_ort_error(ORT_FAIL, "the delegate that selects devices: %s", status->message);
  ol_status_free(status);
  return failure;
}

ol_status ol_ort_select_devices(const ol_ort_selection *selection, const orlop_model *model) {
  if (!selection->delegate) return NULL;
  OrtKeyValuePairs *description;
  OL_TRY(ol_ort_pairs_create(&description));
  ol_status status = describe(model, description);
  if (!status) status = ask(selection, description);
  ol_ort_pairs_release(description);
  return status;
}
