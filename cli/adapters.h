/* Adapters as the command line gives them. */
#ifndef CLI_ADAPTERS_H
#define CLI_ADAPTERS_H

#include "options.h"
#include "orlop.h"

/* Follows --alpha, --part and --map. */
orlop_adapter *open_adapter(const options *given, const char *path);

#endif
