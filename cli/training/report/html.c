#include "training/report/html.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void html_text(FILE *page, const char *text) {
  char *valid = valid_text(text);
  for (const char *c = valid; *c;) {
    if (strchr("<>&\"'", *c)) {
      fprintf(page, "&#%d;", *c++);
    } else {
      c = write_visibly(page, c);
    }
  }
  free(valid);
}

void html_element(FILE *page, const char *tag, const char *text) {
  fprintf(page, "<%s>", tag);
  html_text(page, text);
  fprintf(page, "</%.*s>", (int)strcspn(tag, " "), tag);
}
