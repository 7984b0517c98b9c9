#include "base/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"

#define SECONDS_BETWEEN_REDRAWS 0.1
#define SECONDS_BETWEEN_LINES 10.0

enum { NARROWEST_BAR = 5, WIDEST_BAR = 30 };

progress progress_start(const char *title, size_t first, size_t total, int later_passes) {
  progress p = {title,           total, first, first, .later = (double)total * later_passes,
                .started = now()};
  p.next_report = p.started + (terminal_width() ? 0 : SECONDS_BETWEEN_LINES);
  return p;
}

double progress_seconds(const progress *p) {
  return fmax(now() - p->started, 1e-9);
}

static void describe_figures(const progress *p, double loss, char *text, size_t size) {
  double rate = (double)(p->done - p->first) / progress_seconds(p);
  long left = lround(fmin(((double)(p->total - p->done) + p->later) / rate, 1e9));
  char hours[24] = "";
  if (left >= 3600) snprintf(hours, sizeof hours, "%ld:", left / 3600);
  snprintf(text, size, "%3zu%%  loss %#.4g  %.*f samples/s  %s%02ld:%02ld left",
           100 * p->done / p->total, loss, rate < 10, rate, hours, left / 60 % 60, left % 60);
}

/* The line stays clear of the last column: one that wraps cannot be redrawn. */
static void draw_bar(const progress *p, const char *figures, int columns) {
  int room = columns - 1 - (int)(strlen(p->title) + strlen(" [] ") + strlen(figures));
  char bar[WIDEST_BAR + sizeof "[] "] = "";
  if (room >= NARROWEST_BAR) {
    size_t width = room < WIDEST_BAR ? (size_t)room : WIDEST_BAR;
    char cells[WIDEST_BAR + 1] = "";
    memset(cells, '.', width);
    memset(cells, '#', width * p->done / p->total);
    snprintf(bar, sizeof bar, "[%s] ", cells);
  }
  char line[256];
  if (snprintf(line, sizeof line, "%s %s%s", p->title, bar, figures) >= columns &&
      (size_t)columns <= sizeof line) {
    line[columns - 1] = '\0';
  }
  show_transient(line);
}

void progress_advance(progress *p, size_t samples, double loss) {
  p->done += samples;
  if (now() < p->next_report) return;
  char figures[128];
  describe_figures(p, loss, figures, sizeof figures);
  int columns = terminal_width();
  if (columns) {
    draw_bar(p, figures, columns);
  } else if (p->done < p->total) {
    say("%s  %s\n", p->title, figures);
  }
  p->next_report = now() + (columns ? SECONDS_BETWEEN_REDRAWS : SECONDS_BETWEEN_LINES);
}
