#include "data/split.h"

#include "base/random.h"

static size_t stretch_start(const split *s, size_t stretch) {
  return s->total / s->held * stretch + s->total % s->held * stretch / s->held;
}

static size_t held_sample(const split *s, size_t stretch) {
  uint64_t state = random_state_for(s->seed, stretch);
  size_t start = stretch_start(s, stretch);
  return start + random_below(&state, stretch_start(s, stretch + 1) - start);
}

size_t split_sample(const split *s, size_t index) {
  if (s->held == 0) return index;
  if (s->takes_held) return held_sample(s, index);

  /* The last stretch before which at most `index` samples are kept. */
  size_t stretch = 0;
  for (size_t end = s->held; end - stretch > 1;) {
    size_t middle = stretch + (end - stretch) / 2;
    if (stretch_start(s, middle) - middle <= index) {
      stretch = middle;
    } else {
      end = middle;
    }
  }
  size_t sample = index + stretch;
  return sample + (sample >= held_sample(s, stretch));
}
