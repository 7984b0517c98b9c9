/* Softmax along rows. */

/* y, x, bias? */
KERNEL(softmax, softmax_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  places row = walk_to(p.rows, t.works ? t.item : 0);
  GLOBAL float *y = BUFFER(float, 0) + row.at[0];
  const GLOBAL float *x = BUFFER(float, 1) + row.at[1];
  const GLOBAL float *bias = BUFFER(float, 2);

  float largest = -INFINITY;
  FOR_OWN(i, t, 0, p.length) {
    y[i] = bias ? x[i * p.x_step] + bias[row.at[2] + i * p.bias_step] : x[i];
    largest = maximum(largest, y[i]);
  }
  largest = team_total(room, t, REDUCE_MAX, largest);
  float sum = 0.0f;
  FOR_OWN(i, t, 0, p.length) {
    y[i] = exp(y[i] - largest);
    sum += y[i];
  }
  sum = team_sum(room, t, sum);
  FOR_OWN(i, t, 0, p.length) y[i] = p.clears_nan && sum != sum ? 0.0f : y[i] / sum;
}

/* y, x. The terms that are exactly 1 are counted apart, so that they do not swallow a tiny rest. */
KERNEL(log_softmax, softmax_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  const GLOBAL float *x = BUFFER(float, 1) + t.item * p.length;
  float largest = -INFINITY;
  FOR_OWN(i, t, 0, p.length) largest = maximum(largest, x[i]);
  largest = team_total(room, t, REDUCE_MAX, largest);
  float ones = 0.0f;
  float rest = 0.0f;
  FOR_OWN(i, t, 0, p.length) {
    float shifted = x[i] - largest;
    ones += shifted == 0.0f ? 1.0f : 0.0f;
    rest += shifted == 0.0f ? 0.0f : exp(shifted);
  }
  ones = team_sum(room, t, ones);
  float log_sum = log1p(ones - 1.0f + team_sum(room, t, rest));
  FOR_OWN(i, t, 0, p.length) BUFFER(float, 0)[t.item * p.length + i] = x[i] - largest - log_sum;
}

/* dx, dy, y */
KERNEL(softmax_grad, softmax_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  const GLOBAL float *dy = BUFFER(float, 1) + t.item * p.length;
  const GLOBAL float *y = BUFFER(float, 2) + t.item * p.length;
  float products = 0.0f;
  FOR_OWN(i, t, 0, p.length) products += dy[i] * y[i];
  products = team_sum(room, t, products);
  FOR_OWN(i, t, 0, p.length) BUFFER(float, 0)[t.item * p.length + i] = y[i] * (dy[i] - products);
}
