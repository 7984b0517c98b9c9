/* Operators that a user describes with an orlop_operator, as records. */
#ifndef OL_OPS_PLUGIN_PLUGIN_H
#define OL_OPS_PLUGIN_PLUGIN_H

#include "graph/plugin.h"

/* Adds a copy of `given`, whose fields are all this version's, to a plug-in that is not shared. */
ol_status ol_plugin_add_operator(orlop_plugin *plugin, const orlop_operator *given);

#endif
