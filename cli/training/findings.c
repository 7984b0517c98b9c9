#include "training/findings.h"

#include <stdlib.h>

#include "base/common.h"
#include "base/memory.h"

findings findings_create(size_t term, size_t classes) {
  findings f = {term, classes, allocate(classes, sizeof(class_counts))};
  if (classes && classes <= MOST_CONFUSED_CLASSES)
    f.confusion = allocate(classes * classes, sizeof(size_t));
  return f;
}

void findings_release(findings *f) {
  free(f->by_class);
  free(f->confusion);
}

void findings_count(findings *f, size_t expected, size_t predicted) {
  f->by_class[expected].labelled++;
  if (predicted == f->classes) return;
  f->by_class[predicted].predicted++;
  f->by_class[predicted].correct += predicted == expected;
  if (f->confusion) f->confusion[expected * f->classes + predicted]++;
}

void findings_offer(findings *f, mistake m) {
  size_t place = f->mistake_count;
  for (; place > 0 && f->worst[place - 1].badness < m.badness; place--) {
    if (place < MOST_MISTAKES) f->worst[place] = f->worst[place - 1];
  }
  if (place < MOST_MISTAKES) f->worst[place] = m;
  f->mistake_count = MIN(f->mistake_count + 1, MOST_MISTAKES);
}
