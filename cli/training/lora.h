/* What `orlop train` does differently for an adapter. */
#ifndef CLI_TRAINING_LORA_H
#define CLI_TRAINING_LORA_H

#include "arguments/options.h"
#include "orlop.h"

bool trains_adapter(const options *given);
void choose_lora(orlop_trainer_options *training, const options *given);
void print_lora(const options *given);

/* The folder that -o names, which can be written, or NULL if -o names a model. The caller frees it.
 */
char *adapter_folder(const options *given);

void check_adapter_can_be_saved(const orlop_trainer *trainer);

/* With the metadata of `model`. After a failure, the folder is as it was. */
void write_adapter(const orlop_trainer *trainer, const orlop_model *model, const char *folder);

#endif
