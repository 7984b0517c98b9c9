/* The losses, with the formulas of ops/loss/. Their buffers are: a result, the gradient, the
 * predictions, the labels as floats, the class weights if any, and the fault. */

FUNCTION int is_class(const loss_params p, float label) {
  return label >= 0.0f && label < (float)p.classes && label == floor(label);
}

FUNCTION int is_probability(float label) {
  return label >= 0.0f && label <= 1.0f;
}

FUNCTION float weight_of(const GLOBAL float *weights, uint32_t index) {
  return weights ? weights[index] : 1.0f;
}

/* Gives the divisor of the mean over `count` class indices. One team does it all. */
KERNEL(weigh_labels, loss_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  float sum = 0.0f;
  FOR_OWN(row, t, 0, p.count) {
    float label = BUFFER(float, 3)[row];
    if (label == p.ignored) continue;
    if (is_class(p, label)) {
      sum += weight_of(BUFFER(float, 4), (uint32_t)label);
    } else {
      *BUFFER(uint32_t, 5) = 1;
    }
  }
  sum = team_sum(room, t, sum);
  if (t.works && t.lane == 0) *BUFFER(float, 0) = sum;
}

/* `label` is the class's own if they are soft, and otherwise the row's. */
FUNCTION float coefficient(const loss_params p, const GLOBAL float *weights, uint32_t index,
                           float label) {
  float target = p.soft ? label : (float)(label == (float)index);
  return weight_of(weights, index) *
         (target * (1.0f - p.smoothing) + p.smoothing / (float)p.classes);
}

/* Gives each row's part of the mean. Buffer 6 has the divisor, unless the labels are soft. */
KERNEL(cross_entropy, loss_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t row = t.works ? t.item : 0;
  uint32_t first = row / p.class_stride * p.class_stride * p.classes + row % p.class_stride;
  const GLOBAL float *logits = BUFFER(float, 2) + first;
  const GLOBAL float *labels = BUFFER(float, 3) + (p.soft ? first : row);
  const GLOBAL float *weights = BUFFER(float, 4);
  uint32_t label_stride = p.soft ? p.class_stride : 0;

  float largest = -INFINITY;
  FOR_OWN(i, t, 0, p.classes) largest = maximum(largest, logits[i * p.class_stride]);
  largest = team_total(room, t, REDUCE_MAX, largest);
  float powers = 0.0f;
  float coefficients = 0.0f;
  float distances = 0.0f;
  FOR_OWN(i, t, 0, p.classes) {
    float label = labels[i * label_stride];
    float c = coefficient(p, weights, i, label);
    float distance = largest - logits[i * p.class_stride];
    if (p.soft && !is_probability(label)) *BUFFER(uint32_t, 5) = 1;
    powers += exp(-distance);
    coefficients += c;
    distances += c == 0.0f ? 0.0f : c * distance;
  }
  powers = team_sum(room, t, powers);
  coefficients = team_sum(room, t, coefficients);
  distances = team_sum(room, t, distances);

  float divisor = p.soft ? (float)p.count : *BUFFER(float, 6);
  float share = divisor > 0.0f ? 1.0f / divisor : 0.0f;
  int is_ignored = !p.soft && labels[0] == p.ignored;
  FOR_OWN(i, t, 0, p.classes) {
    float probability = exp(logits[i * p.class_stride] - largest) / powers;
    float slope = probability * coefficients - coefficient(p, weights, i, labels[i * label_stride]);
    BUFFER(float, 1)[first + i * p.class_stride] = is_ignored ? 0.0f : slope * share;
  }
  if (t.works && t.lane == 0)
    BUFFER(float, 0)[row] = is_ignored ? 0.0f : (coefficients * log(powers) + distances) * share;
}

typedef struct {
  float loss, slope;
} scored;

FUNCTION scored binary_cross_entropy(float x, float target, float weight) {
  float odds = exp(-fabs(x));
  float yes = target * weight;
  float no = 1.0f - target;
  float agreeing = x > 0.0f ? yes : no;
  float opposing = x > 0.0f ? no : yes;
  float slope = (opposing - agreeing * odds) / (1.0f + odds);
  scored s = {(yes + no) * log1p(odds) + (opposing == 0.0f ? 0.0f : opposing * fabs(x)),
              x > 0.0f ? slope : -slope};
  return s;
}

FUNCTION scored regression_loss(const loss_params p, float error) {
  float size = fabs(error);
  float limited = size > p.delta ? p.delta : size;
  scored squared = {error * error, 2.0f * error};
  scored absolute = {size, (float)((error > 0.0f) - (error < 0.0f))};
  scored huber = {limited * (size - 0.5f * limited), copysign(limited, error)};
  if (p.kind == LOSS_MSE) return squared;
  return p.kind == LOSS_L1 ? absolute : huber;
}

/* Gives each element's loss. */
KERNEL(pointwise_loss, loss_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  float x = BUFFER(float, 2)[i];
  float target = BUFFER(float, 3)[i];
  int is_binary = p.kind == LOSS_BCE_WITH_LOGITS;
  if (is_binary ? !is_probability(target) : !(fabs(target) < INFINITY)) *BUFFER(uint32_t, 5) = 1;
  scored s = is_binary ? binary_cross_entropy(x, target, weight_of(BUFFER(float, 4), i % p.classes))
                       : regression_loss(p, x - target);
  BUFFER(float, 0)[i] = s.loss;
  BUFFER(float, 1)[i] = s.slope / (float)p.count;
}
