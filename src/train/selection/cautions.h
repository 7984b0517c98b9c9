/* Notes on models that would not train as their user expects. */
#ifndef OL_TRAIN_SELECTION_CAUTIONS_H
#define OL_TRAIN_SELECTION_CAUTIONS_H

#include "graph/model.h"
#include "train/notes.h"

/* Random numbers that no mode switches off, in a runnable model. */
ol_status ol_note_randomness(const ol_model *model, ol_notes *notes);

/* A BatchNorm with one value per channel, in a working graph that is in training mode. */
ol_status ol_note_lone_statistics(const ol_graph *graph, ol_notes *notes);

/* Adds a line to an error if the model keeps what it has learned in attributes. */
void ol_text_add_fitted_attributes(ol_text *text, const ol_model *model);

/* Adds to an error the name of a value that a loss could read, if the outputs suggest one. */
void ol_text_add_float_output(ol_text *text, const ol_model *model);

#endif
