/* What environments need of loggers, beyond env.h. */
#ifndef OL_COMPAT_LOGGER_H
#define OL_COMPAT_LOGGER_H

#include "compat/environment/env.h"

/* What `changes` leave open comes from `base`. Either may be NULL. */
ol_status ol_ort_logger_derive(const OrtLogger *base, const ol_ort_log_settings *changes,
                               OrtLogger **logger);

ol_status ol_ort_check_log_level(int level);

#endif
