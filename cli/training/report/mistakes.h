/* The samples that a model gets most wrong, with their pictures where they are such. */
#ifndef CLI_TRAINING_REPORT_MISTAKES_H
#define CLI_TRAINING_REPORT_MISTAKES_H

#include <stdio.h>

#include "data/dataset.h"
#include "training/findings.h"

void write_mistakes(FILE *page, const findings *found, const dataset *set,
                    const string_list *names);

#endif
