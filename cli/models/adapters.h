/* Adapters as the command line gives them. */
#ifndef CLI_ADAPTERS_H
#define CLI_ADAPTERS_H

#include "arguments/options.h"
#include "orlop.h"

/* Follows --alpha, --part and --map. */
orlop_adapter *open_adapter(const options *given, const char *path);

/* Options with each --adapter. */
orlop_run_options *run_options(const options *given);

/* Each argument is FILE[:SCALE]. Releases `model`, unless there are none and it is the result. */
orlop_model *merge_adapters(orlop_model *model, const options *given, string_list arguments);

#endif
