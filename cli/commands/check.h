/* The two forms of the check command. Each fails if it finds a difference. */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include "arguments/options.h"

/* The standard's. */
#define DEFAULT_RTOL 1e-3
#define DEFAULT_ATOL 1e-7

void check_cases(const options *given);
void check_rewrites(const options *given);

#endif
