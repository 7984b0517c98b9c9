/* What a trained model remembers of its data, for an adapter, which leaves the model as it was.
 * Each entry of the metadata is a file of its key's name in the adapter's folder. */
#ifndef CLI_MODELS_ADAPTER_METADATA_H
#define CLI_MODELS_ADAPTER_METADATA_H

#include "base/text.h"
#include "orlop.h"

/* For outputs_publish, which also deletes what an earlier adapter had and this one lacks. */
void output_adapter_metadata(const orlop_model *model, const char *folder);

/* Each argument is FILE[:SCALE]. Releases `model`, unless they add nothing and it is the result. */
orlop_model *with_metadata_of_adapters(orlop_model *model, string_list arguments);

#endif
