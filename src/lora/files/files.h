/* Reading adapters in whichever format their content shows, and writing them in PEFT's. */
#ifndef OL_LORA_FILES_FILES_H
#define OL_LORA_FILES_FILES_H

#include "base/sink.h"
#include "lora/adapter.h"

#define OL_PEFT_CONFIG "adapter_config.json"
#define OL_PEFT_WEIGHTS "adapter_model.safetensors"

typedef struct {
  const char *module, *target;
} ol_mapping;

/* Zeroed options are the defaults. */
struct orlop_adapter_options {
  ol_arena arena;
  ol_bytes config; /* `data` is NULL if there is none */
  bool has_alpha;
  double alpha;
  const char *part;
  OL_LIST(ol_mapping) map;
};

typedef struct orlop_adapter_options ol_adapter_options;

/* Neither keeps a reference to the file. */
ol_status ol_adapter_load(const char *path, const ol_adapter_options *options,
                          ol_adapter **adapter);
ol_status ol_adapter_read(ol_bytes file, const ol_adapter_options *options, ol_adapter **adapter);

/* Fails if the adapter cannot be expressed. The sinks keep their own errors. */
ol_status ol_adapter_write(const ol_adapter *adapter, ol_sink *weights, ol_sink *config);
ol_status ol_adapter_save(const ol_adapter *adapter, const char *folder);

#endif
