/* What a value's declaration says beyond its own type: the types inside it, and denotations. */
#ifndef OL_ONNX_CONTENTS_H
#define OL_ONNX_CONTENTS_H

#include "graph/graph.h"

/* Appends the items of a sequence, or the keys and the values of a map, and nothing for any other
 * value. They lie wholly in `arena`, and are undefined where the declaration is silent. */
ol_status ol_read_contents(ol_arena *arena, const ol_value *value, ol_value_list *contents);

/* Such as "IMAGE", or empty. The first describes an optional value as if it were present, and the
 * second the optional itself. */
ol_bytes ol_denotation(const ol_value *value);
ol_bytes ol_outer_denotation(const ol_value *value);

/* For whatever recurses into a type, since a file may nest it without end. */
ol_status ol_check_type_depth(int depth);

#endif
