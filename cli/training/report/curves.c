#include "training/report/curves.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { WIDTH = 360, HEIGHT = 230, LEFT = 56, RIGHT = 14, TOP = 10, BOTTOM = 38, MOST_DOTS = 40 };

typedef struct {
  double x, y;
} point;

typedef struct {
  const char *name; /* also its class in the style sheet */
  point *points;
  size_t count;
} curve;

typedef struct {
  double low, high, tick;
} axis;

static void add_point(curve *c, double x, double y) {
  if (!isfinite(x) || !isfinite(y)) return;
  c->points = room_for_one_more(c->points, c->count, sizeof(point));
  c->points[c->count++] = (point){x, y};
}

/* About four ticks, at multiples of 1, 2 or 5. */
static axis axis_over(double low, double high) {
  if (high - low <= 1e-6 * fabs(high)) high = low + (low != 0 ? fabs(low) : 1);
  double rough = (high - low) / 5, power = pow(10, floor(log10(rough)));
  double tick = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  return (axis){floor(low / tick) * tick, ceil(high / tick - 1e-9) * tick, tick};
}

static double across(const axis *a, double x) {
  return LEFT + (x - a->low) / (a->high - a->low) * (WIDTH - LEFT - RIGHT);
}

static double down(const axis *a, double y) {
  return HEIGHT - BOTTOM - (y - a->low) / (a->high - a->low) * (HEIGHT - TOP - BOTTOM);
}

static void write_axes(FILE *page, const axis *x, const axis *y, const char *unit) {
  for (long i = 0; i <= lround((y->high - y->low) / y->tick); i++) {
    double value = y->low + (double)i * y->tick;
    fprintf(page,
            "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%.4g%s</text>",
            LEFT, down(y, value), WIDTH - RIGHT, LEFT - 6, down(y, value) + 4, value, unit);
  }
  for (long i = 0; (double)i * x->tick <= x->high; i++) {
    fprintf(page, "<text x=%.1f y=%d text-anchor=middle>%.6g</text>",
            across(x, (double)i * x->tick), HEIGHT - BOTTOM + 16, (double)i * x->tick);
  }
  fprintf(page, "<text x=%d y=%d text-anchor=middle>updates</text>", (LEFT + WIDTH - RIGHT) / 2,
          HEIGHT - 4);
}

static void write_curve(FILE *page, const curve *c, const axis *x, const axis *y) {
  fprintf(page, "<g class=%s><polyline points='", c->name);
  for (size_t i = 0; i < c->count; i++) {
    fprintf(page, "%.1f,%.1f ", across(x, c->points[i].x), down(y, c->points[i].y));
  }
  fputs("'/>", page);
  for (size_t i = 0; c->count <= MOST_DOTS && i < c->count; i++) {
    point p = c->points[i];
    fprintf(page, "<circle cx=%.1f cy=%.1f r=3><title>%.4g after %.0f updates</title></circle>",
            across(x, p.x), down(y, p.y), p.y, p.x);
  }
  fputs("</g>", page);
}

/* Frees the curves' points. With no `unit`, the chart includes 0. */
static void write_chart(FILE *page, const char *title, const char *unit, curve curves[2],
                        double last_step, const checkup *kept) {
  double low = *unit ? INFINITY : 0, high = -low;
  for (const curve *c = curves; c < curves + 2; c++) {
    for (size_t i = 0; i < c->count; i++) {
      low = fmin(low, c->points[i].y);
      high = fmax(high, c->points[i].y);
    }
  }
  if (curves[0].count + curves[1].count == 0) return;
  if (*unit) low = fmin(low, high - 1);
  axis x = axis_over(0, fmax(last_step, 5)), y = axis_over(low, high);
  x.high = fmax(last_step, 1);

  fprintf(page, "<figure><figcaption><b>%s</b>", title);
  for (const curve *c = curves; curves[1].name && c < curves + 2; c++) {
    if (c->count) fprintf(page, " <span class=%s>%s</span>", c->name, c->name);
  }
  fprintf(page, "</figcaption><svg viewBox='0 0 %d %d' role=img aria-label='%s'>", WIDTH, HEIGHT,
          title);
  write_axes(page, &x, &y, unit);
  if (kept)
    fprintf(page, "<path class=kept d='M%.1f %dV%d'/>", across(&x, kept->step), TOP,
            HEIGHT - BOTTOM);
  for (curve *c = curves; c < curves + 2; c++) {
    if (c->count) write_curve(page, c, &x, &y);
    free(c->points);
  }
  fputs("</svg></figure>\n", page);
}

void write_curves(FILE *page, const history *past, const checkup *kept) {
  curve losses[2] = {{"training"}, {"validation"}}, accuracies[2] = {{"training"}, {"validation"}};
  curve rates[2] = {{"training"}};
  double last_step = 0;
  for (size_t i = 0; i < past->stretch_count; i++) {
    const stretch *s = &past->stretches[i];
    add_point(&losses[0], s->step, s->loss_sum / s->samples);
    add_point(&rates[0], s->step, s->rate);
    last_step = fmax(last_step, s->step);
  }
  for (size_t i = 0; i < past->checkup_count; i++) {
    const checkup *c = &past->checkups[i];
    add_point(&losses[1], c->step, c->val_loss);
    add_point(&accuracies[0], c->step, 100 * c->accuracy);
    add_point(&accuracies[1], c->step, 100 * c->val_accuracy);
  }
  fputs("<h2>Training</h2><div class=curves>\n", page);
  write_chart(page, "Loss", "", losses, last_step, kept);
  write_chart(page, "Accuracy", "%", accuracies, last_step, kept);
  write_chart(page, "Learning rate", "", rates, last_step, NULL);
  fputs("</div>\n", page);
  if (kept) fputs("<p class=aside>The dashed line marks the weights that were kept.</p>\n", page);
}
