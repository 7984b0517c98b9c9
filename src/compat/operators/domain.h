/* OrtCustomOpDomain, and how session options hold domains and libraries. */
#ifndef OL_COMPAT_DOMAIN_H
#define OL_COMPAT_DOMAIN_H

#include "base/library.h"
#include "compat/sessions/options.h"

/* Keeps `library` loaded for the options and their sessions. It is taken over even on failure. */
ol_status ol_ort_options_hold_library(OrtSessionOptions *options, ol_library *library);

/* One plug-in with the operators of all of the options' domains. `logger` may be NULL. */
ol_status ol_ort_plugin_of_options(const OrtSessionOptions *options, const OrtLogger *logger,
                                   orlop_plugin **plugin);

#endif
