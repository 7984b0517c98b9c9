/* Text in a page. Whatever came from a user's files or flags goes through here. */
#ifndef CLI_TRAINING_REPORT_HTML_H
#define CLI_TRAINING_REPORT_HTML_H

#include <stdio.h>

void html_text(FILE *page, const char *text);

/* <tag>text</tag>, where the tag may have attributes after a space. */
void html_element(FILE *page, const char *tag, const char *text);

#endif
