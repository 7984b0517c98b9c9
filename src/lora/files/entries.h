/* Making an adapter's entries of the tensors of a file. */
#ifndef OL_LORA_FILES_ENTRIES_H
#define OL_LORA_FILES_ENTRIES_H

#include "formats/tensor_set.h"
#include "lora/files/config.h"
#include "lora/files/files.h"

/* The tensors of one network, and what is known about them. */
typedef struct {
  const ol_tensor_set *set;
  const char *part;             /* how its keys start; NULL if they name no network */
  bool has_own_config;          /* one that did not come from the file's metadata */
  const ol_peft_config *config; /* or NULL */
  const ol_adapter_options *options;
} ol_adapter_source;

/* Each copies the tensors that it adds. */
ol_status ol_add_lora_entries(const ol_adapter_source *source, ol_arena *scratch,
                              ol_adapter *adapter);
ol_status ol_add_feed_entries(const ol_tensor_set *set, ol_adapter *adapter);

#endif
