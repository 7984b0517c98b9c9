/* What Orlop needs of PEFT's adapter_config.json. */
#ifndef OL_LORA_FILES_CONFIG_H
#define OL_LORA_FILES_CONFIG_H

#include "lora/files/patterns.h"

typedef struct {
  ol_module_pattern *modules;
  double value;
} ol_peft_exception;

/* A number for each module: that of the first exception that matches, or else the usual one. */
typedef struct {
  double usual;
  OL_LIST(ol_peft_exception) exceptions;
} ol_peft_setting;

typedef struct {
  ol_peft_setting rank; /* 0 if the config does not say */
  ol_peft_setting alpha;
  bool has_alpha; /* if not, the usual alpha is PEFT's default */
  bool use_rslora, fan_in_fan_out;
  OL_LIST(const char *) modules_to_save;
} ol_peft_config;

/* Fails on any setting that would change the result in a way that Orlop lacks. diffusers puts the
 * configs of several networks in one object, under keys such as "unet.r"; `network` is NULL or
 * picks one. *config lies in `arena`, and is NULL if that network has none. */
ol_status ol_peft_config_parse(ol_arena *arena, ol_bytes json, const char *network,
                               ol_peft_config **config);

ol_status ol_peft_setting_for(const ol_peft_setting *setting, const char *module, double *value);

#endif
