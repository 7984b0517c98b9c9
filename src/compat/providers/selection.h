/* Choosing a session's devices, by a policy or by a client's function. */
#ifndef OL_COMPAT_PROVIDERS_SELECTION_H
#define OL_COMPAT_PROVIDERS_SELECTION_H

#include "compat/environment/pairs.h"
#include "compat/providers/devices.h"

typedef ol_status EpSelectionDelegate(const OrtEpDevice **devices, size_t count,
                                      const OrtKeyValuePairs *model,
                                      const OrtKeyValuePairs *runtime, const OrtEpDevice **chosen,
                                      size_t room, size_t *chosen_count, void *state);

typedef struct {
  EpSelectionDelegate *delegate; /* NULL for a policy, each of which falls back to the CPU */
  void *state;
} ol_ort_selection;

/* Fails if the client's function does, or if it chooses nothing that can run the model. */
ol_status ol_ort_select_devices(const ol_ort_selection *selection, const orlop_model *model);

#endif
