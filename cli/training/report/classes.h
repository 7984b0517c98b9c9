/* How each class fares, and what it is taken for. */
#ifndef CLI_TRAINING_REPORT_CLASSES_H
#define CLI_TRAINING_REPORT_CLASSES_H

#include <stdio.h>

#include "base/text.h"
#include "training/findings.h"

/* `names` may be empty. */
void write_classes(FILE *page, const findings *found, const string_list *names);

#endif
