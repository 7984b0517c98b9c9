/* Charts of how training went, as SVG. */
#ifndef CLI_TRAINING_REPORT_CURVES_H
#define CLI_TRAINING_REPORT_CURVES_H

#include <stdio.h>

#include "training/history.h"

/* `kept` is the checkup whose weights were written, or NULL for the last. */
void write_curves(FILE *page, const history *past, const checkup *kept);

#endif
