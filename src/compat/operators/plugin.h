/* A plug-in whose records stand for OrtCustomOps. */
#ifndef OL_COMPAT_PLUGIN_H
#define OL_COMPAT_PLUGIN_H

#include "compat/operators/overload.h"
#include "compat/sessions/options.h"
#include "graph/plugin.h"

/* What the operators of one plug-in share. */
typedef struct {
  orlop_plugin *plugin;
  OrtSessionOptions *options; /* a copy, whose sources keep the libraries loaded */
  OrtLogger *logger;
} ol_ort_host;

/* All the operators of one name. */
typedef struct {
  ol_op op;
  const ol_ort_host *host;
  ol_ort_overloads overloads;
} ol_ort_record;

/* An empty one. `logger` may be NULL. */
ol_status ol_ort_plugin_create(const OrtSessionOptions *options, const OrtLogger *logger,
                               orlop_plugin **plugin);

ol_status ol_ort_plugin_add(orlop_plugin *plugin, const char *domain, const OrtCustomOp *op);

#endif
