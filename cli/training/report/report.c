#include "training/report/report.h"

#include <math.h>
#include <stdlib.h>

#include "arguments/flags.h"
#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/outputs.h"
#include "base/results.h"
#include "training/report/classes.h"
#include "training/report/curves.h"
#include "training/report/html.h"
#include "training/report/mistakes.h"

static const char head[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy\n"
    " content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --line: #d8dee4;\n"
    "  --paper: #fff; --blue: 0,114,178; --orange: 213,94,0 }\n"
    "@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9aa4af; --line: "
    "#30363d;\n"
    "  --paper: #0d1117; --blue: 86,180,233; --orange: 230,140,40 } }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);\n"
    "  max-width: 1140px; margin: 0 auto; padding: 20px 24px 48px; overflow-wrap: anywhere }\n"
    "h1 { font-size: 24px; margin: 0 } h2 { font-size: 18px; margin: 28px 0 10px }\n"
    "figure { margin: 0 } small, .aside { color: var(--faint); font-size: 13px }\n"
    "p { margin: 6px 0 } b, th, span { unicode-bidi: isolate }\n"
    ".headline { display: flex; flex-wrap: wrap; gap: 8px 44px; margin-top: 16px }\n"
    ".headline b { display: block; font-size: 28px; line-height: 1.2 }\n"
    ".curves { display: grid; gap: 20px; grid-template-columns: repeat(auto-fill, minmax(290px, "
    "1fr)) }\n"
    "svg text { fill: var(--faint); font-size: 12px } .grid { stroke: var(--line) }\n"
    ".kept { stroke: var(--faint); stroke-dasharray: 4 4 }\n"
    "polyline { fill: none; stroke: currentColor; stroke-width: 1.6 } circle { fill: currentColor "
    "}\n"
    ".training { color: rgb(var(--blue)) } .validation, .said { color: rgb(var(--orange)) }\n"
    "figcaption span { margin-left: 8px; font-size: 13px }\n"
    ".columns { display: flex; flex-wrap: wrap; gap: 0 48px } .columns section { max-width: 100% "
    "}\n"
    ".columns .aside { max-width: 420px } .wide { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th { font-weight: 500; text-align: left }\n"
    ".wide th, .wide td { white-space: nowrap; max-width: 200px; overflow: hidden; text-overflow: "
    "ellipsis }\n"
    ".confusion { font-size: 13px }\n"
    ".confusion tr + tr td { min-width: 36px; height: 26px; text-align: center; border: 1px solid "
    "var(--line) }\n"
    ".confusion th[scope=row] { text-align: right; padding-right: 8px }\n"
    ".confusion th[scope=col] { text-align: center; vertical-align: bottom; padding-bottom: 4px }\n"
    ".confusion span { display: inline-block; writing-mode: vertical-rl; rotate: 180deg; "
    "max-height: 140px }\n"
    ".right { background: rgba(var(--blue), calc(var(--strength) * .5)) }\n"
    ".wrong { background: rgba(var(--orange), calc(var(--strength) * .8)) }\n"
    ".figures td, .figures th + th { text-align: right; padding-left: 22px }\n"
    ".figures tr, .settings tr { border-bottom: 1px solid var(--line); height: 28px }\n"
    ".mistakes { display: grid; gap: 16px; grid-template-columns: repeat(auto-fill, minmax(124px, "
    "1fr));\n"
    "  font-size: 13px }\n"
    ".mistakes img { width: 112px; height: 112px; object-fit: contain; image-rendering: pixelated "
    "}\n"
    ".settings th { padding-right: 24px; white-space: nowrap }\n"
    "</style>\n";

static void write_figure(FILE *page, const char *number, const char *label, const char *value) {
  fprintf(page, "<div><b>%s</b>%s", number, label);
  if (value) {
    fputs(" of ", page);
    html_text(page, value);
  }
  fputs("</div>\n", page);
}

static void write_headline(FILE *page, const report *r) {
  html_element(page, "title", r->model);
  html_element(page, "h1", r->model);
  fprintf(page, "\n<p class=aside>On %zu %s sample%s.%s</p>\n<div class=headline>\n", r->set->count,
          r->set_title, plural(r->set->count),
          is_same_text(r->set_title, "training") ? " The model has seen these, so expect less of "
                                                   "it on new ones; --val-split holds some out."
                                                 : "");
  char number[64];
  for (size_t i = 0; i < r->goals->count; i++) {
    const tally *t = &r->totals->terms[i];
    const char *value = r->goals->count > 1 ? r->goals->terms[i].value : NULL;
    snprintf(number, sizeof number, t->cases > 0 ? "%.2f%%" : "%.4g",
             t->cases > 0 ? 100 * tally_accuracy(t) : tally_error(t));
    if (t->cases > 0 || t->numbers > 0)
      write_figure(page, number, t->cases > 0 ? "accuracy" : "mean absolute error", value);
  }
  snprintf(number, sizeof number, "%#.4g", r->totals->loss);
  write_figure(page, number, "loss", NULL);
  const checkup *written = r->kept ? r->kept : r->past ? history_last(r->past) : NULL;
  if (written) {
    snprintf(number, sizeof number, "%.4g", written->epochs);
    write_figure(page, number, written->epochs == 1 ? "epoch" : "epochs", NULL);
  }
  fputs("</div>\n", page);
}

static void write_setting(FILE *page, const char *name, char *value) {
  fprintf(page, "<tr><th scope=row>%s</th>", name);
  html_element(page, "td", value);
  fputs("</tr>\n", page);
  free(value);
}

static char *command_line(const options *given, command_id id) {
  char *line = format_text("orlop %s %s", given->command, given->model);
  for (const flag *f = flags; f->name; f++) {
    if (!(f->commands & id) || !flag_is_given(f, given)) continue;
    char *words = flag_as_given(f, given);
    append_text(&line, " %s", words);
    free(words);
  }
  return line;
}

static void write_settings(FILE *page, const report *r) {
  const options *given = r->given;
  fputs("<h2>Settings</h2><table class=settings>\n", page);
  write_setting(page, "command", command_line(given, r->past ? TRAIN : EVAL));
  for (size_t i = 0; i < orlop_model_input_count(r->set->model); i++) {
    shape sample = shape_of_sample(r->set->inputs[i].fed);
    write_setting(
        page, "input",
        format_text("%s: %s from %s", orlop_value_name(orlop_model_input(r->set->model, i)),
                    describe(sample).text, r->set->inputs[i].path));
  }
  for (const objective *goal = r->goals->terms; goal < r->goals->terms + r->goals->count; goal++) {
    write_setting(page, "loss", format_text("%s of '%s'", goal->loss, goal->value));
  }
  if (r->past) {
    write_setting(page, "optimizer",
                  format_text("%s at %g, %s", given->optimizer, given->lr, given->schedule));
    write_setting(page, "seed", format_text("%llu", (unsigned long long)given->seed));
  }
  write_setting(page, "batch size", format_text("%zu", r->batch_size));
  write_setting(page, "version", format_text("Orlop %s", orlop_version()));
  fputs("</table>\n", page);
}

void report_write(const report *r) {
  const char *path = r->given->report;
  const string_list unnamed = {0}, no_or_yes = {(const char *[]){"no", "yes"}, 2};
  const string_list *names = &r->prepared->classes;
  if (names->count != r->found->classes)
    names = r->goals->terms[r->found->term].kind == YES_OR_NO ? &no_or_yes : &unnamed;

  FILE *page = output_open(path);
  fputs(head, page);
  write_headline(page, r);
  if (r->past) write_curves(page, r->past, r->kept);
  write_classes(page, r->found, names);
  write_mistakes(page, r->found, r->set, names);
  write_settings(page, r);
  fputs("</html>\n", page);
  output_close(page, path);
  say("wrote %s\n", path);
  put_text("report", path);
}

void report_check_path(const options *given) {
  if (is_same_place(given->report, given->model) ||
      (given->output && is_same_place(given->report, given->output))) {
    fail("--report would overwrite the model");
  }
  check_writable(given->report);
}
