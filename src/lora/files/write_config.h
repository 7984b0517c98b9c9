/* Writing PEFT's adapter_config.json. */
#ifndef OL_LORA_FILES_WRITE_CONFIG_H
#define OL_LORA_FILES_WRITE_CONFIG_H

#include "base/sink.h"
#include "lora/adapter.h"

/* How the replacements are stored. */
typedef struct {
  OL_LIST(const char *) modules_to_save;
  bool has_biases;       /* outside those modules */
  bool has_other_biases; /* and also outside the adapted ones */
} ol_peft_extras;

/* The adapter must have a low-rank pair. */
ol_status ol_peft_config_write(const ol_adapter *adapter, const ol_peft_extras *extras,
                               ol_sink *sink);

#endif
