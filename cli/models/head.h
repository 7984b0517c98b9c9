/* Fitting a pretrained classifier to other classes. */
#ifndef CLI_MODELS_HEAD_H
#define CLI_MODELS_HEAD_H

#include "data/feed.h"

/* Matches the new layer's weights. */
#define HEAD_WEIGHTS "new_head.*"

/* Replaces the last linear layer before the first output, which becomes the only one. `example` is
 * a batch that the model takes. Releases `model`. The caller frees *summary. */
orlop_model *with_new_head(orlop_model *model, const options *given, const feed *example,
                           size_t outputs, char **summary);

#endif
