/* Pictures as an array for a model's input. */
#ifndef CLI_DATA_PICTURES_PICTURES_H
#define CLI_DATA_PICTURES_PICTURES_H

#include "data/array.h"

/* Takes over the list. Where `p` has no format yet, it gets one from the input and the flags. */
array pictures_as_array(const char *title, picture_list list, const orlop_value_info *input,
                        const options *given, preparation *p);

/* For a folder with a subfolder for each class. `scores` is as score_count gives it. */
void pictures_load(const char *folder, const orlop_value_info *input, const options *given,
                   size_t scores, preparation *p, array *inputs, array *labels);

#endif
