/* Parsing JSON, for the files that are built with Jansson. */
#ifndef OL_FORMATS_JSON_H
#define OL_FORMATS_JSON_H

#include <jansson.h>

#include "base/status.h"

/* `what` names the text in messages. Give *object to json_decref, even after an error. */
ol_status ol_json_parse_object(ol_bytes text, const char *what, json_t **object);

#endif
