/* The library's objects, set up as the flags ask. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "objective.h"
#include "options.h"

orlop_model *open_model(const options *given);
orlop_session_options *session_options(const options *given);
orlop_session *open_session(const orlop_model *model, const options *given);
orlop_trainer *open_trainer(const orlop_model *model, const options *given, const objective *goal);

/* Prints the optimizer, and how much it trains. */
void print_trainer(const orlop_trainer *trainer, const options *given);

/* Prints the number of threads and the instruction set. */
orlop_batch *trainer_batch(const feed *inputs, orlop_tensor *labels);

void print_threads(int threads);

#endif
