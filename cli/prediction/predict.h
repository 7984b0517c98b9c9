/* `orlop run` on pictures or a table. */
#ifndef CLI_PREDICTION_PREDICT_H
#define CLI_PREDICTION_PREDICT_H

#include "arguments/options.h"

/* Whether the path is one of those, or a folder. */
bool is_for_prediction(const char *path);

/* Releases `model`. */
void predict(orlop_model *model, const options *given, const string_list *paths);

#endif
