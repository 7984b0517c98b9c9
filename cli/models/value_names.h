/* Finding a model's values by name or pattern, and listing them. */
#ifndef CLI_VALUE_NAMES_H
#define CLI_VALUE_NAMES_H

#include "arguments/options.h"
#include "orlop.h"

/* The values of --value, or else the model's outputs, each once. The list owns them. */
string_list requested_values(const orlop_model *model, const options *given);

/* Prints a line for each value that --values matches, for the input shapes of --shape. */
void print_values(const orlop_model *model, const options *given);

#endif
