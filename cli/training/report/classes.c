#include "training/report/classes.h"

#include <math.h>

#include "base/console.h"
#include "data/classes.h"
#include "training/report/html.h"

/* Of more, a page shows only the first that occur. */
#define MOST_CLASSES_LISTED 1000

static void write_confusion_row(FILE *page, const findings *found, size_t label) {
  for (size_t chosen = 0; chosen < found->classes; chosen++) {
    size_t count = found->confusion[label * found->classes + chosen];
    if (count == 0) {
      fputs("<td></td>", page);
      continue;
    }
    /* The root keeps rare confusions visible. */
    double strength = sqrt((double)count / (double)found->by_class[label].labelled);
    fprintf(page, "<td class=%s style='--strength:%.2f'>%zu</td>",
            chosen == label ? "right" : "wrong", strength, count);
  }
}

static void write_confusion(FILE *page, const findings *found, const string_list *names) {
  class_number room;
  fputs("<section><h2>Confusion matrix</h2><div class=wide><table class=confusion>\n<tr><td></td>",
        page);
  for (size_t c = 0; c < found->classes; c++) {
    fputs("<th scope=col>", page);
    html_element(page, "span", class_name(names, c, &room));
    fputs("</th>", page);
  }
  for (size_t label = 0; label < found->classes; label++) {
    fputs("</tr>\n<tr>", page);
    html_element(page, "th scope=row", class_name(names, label, &room));
    write_confusion_row(page, found, label);
  }
  fputs(
      "</tr></table></div>\n<p class=aside>Rows are the labels, and columns what the model "
      "said.</p></section>\n",
      page);
}

static void write_share(FILE *page, size_t part, size_t whole) {
  if (whole) {
    fprintf(page, "<td>%.1f%%</td>", 100 * (double)part / (double)whole);
  } else {
    fputs("<td>&ndash;</td>", page);
  }
}

static void write_figures(FILE *page, const findings *found, const string_list *names) {
  fputs(
      "<section><h2>By class</h2><div class=wide><table "
      "class=figures>\n<tr><th>class</th><th>labels</th>"
      "<th>recall</th><th>precision</th><th>F1</th></tr>\n",
      page);
  size_t listed = 0;
  for (size_t c = 0; c < found->classes && listed < MOST_CLASSES_LISTED; c++) {
    const class_counts *counts = &found->by_class[c];
    if (!found->confusion && counts->labelled + counts->predicted == 0) continue;
    class_number room;
    fputs("<tr>", page);
    html_element(page, "th scope=row", class_name(names, c, &room));
    fprintf(page, "<td>%zu</td>", counts->labelled);
    write_share(page, counts->correct, counts->labelled);
    write_share(page, counts->correct, counts->predicted);
    write_share(page, 2 * counts->correct, counts->labelled + counts->predicted);
    fputs("</tr>\n", page);
    listed++;
  }
  fprintf(page,
          "</table></div>\n<p class=aside>Recall is the share of a class that the model finds. "
          "Precision is how "
          "often it is right when it says that class.%s</p></section>\n",
          listed == MOST_CLASSES_LISTED ? " Later classes are left out." : "");
}

void write_classes(FILE *page, const findings *found, const string_list *names) {
  if (!found->classes) return;
  fputs("<div class=columns>\n", page);
  if (found->confusion) write_confusion(page, found, names);
  write_figures(page, found, names);
  fputs("</div>\n", page);
  if (found->confusion) return;
  fprintf(page, "<p class=aside>A confusion matrix is shown for up to %d classes.</p>\n",
          MOST_CONFUSED_CLASSES);
}
