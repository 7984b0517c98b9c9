/* For orlop_plugin_load, which lies above, since it also takes ONNX Runtime's libraries. */
#ifndef OL_API_PLUGIN_H
#define OL_API_PLUGIN_H

#include "base/library.h"

/* The name under which a library exports its orlop_plugin_fn. */
#define OL_PLUGIN_SYMBOL "orlop_plugin_operator"

/* Makes a plug-in of the operators that `list` gives. It takes over `library`, on failure too. */
ol_status ol_plugin_from_library(ol_library *library, orlop_plugin_fn *list, orlop_plugin **plugin);

#endif
