/* Models and sessions, set up as the flags ask. */
#ifndef CLI_MODELS_OPEN_H
#define CLI_MODELS_OPEN_H

#include "arguments/options.h"

orlop_load_options *load_options(const options *given);
orlop_model *open_model(const options *given);
orlop_session_options *session_options(const options *given);
orlop_session *open_session(const orlop_model *model, const options *given);

#endif
