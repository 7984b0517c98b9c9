/* LayerNorm. */

typedef struct {
  float mean, inverse;
} moments;

FUNCTION moments moments_of_row(LOCAL float *room, const team t, const norm_params p,
                                const GLOBAL float *x) {
  float sum = 0.0f;
  FOR_OWN(i, t, 0, p.columns) sum += x[i];
  moments m;
  m.mean = team_sum(room, t, sum) / (float)p.columns;
  float squares = 0.0f;
  FOR_OWN(i, t, 0, p.columns) squares += (x[i] - m.mean) * (x[i] - m.mean);
  m.inverse = 1.0f / sqrt(team_sum(room, t, squares) / (float)p.columns + p.epsilon);
  return m;
}

/* y, x, gamma?, beta? */
KERNEL(row_norm, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t start = t.item * p.columns;
  const GLOBAL float *gamma = BUFFER(float, 2);
  const GLOBAL float *beta = BUFFER(float, 3);
  moments m = moments_of_row(room, t, p, BUFFER(float, 1) + start);
  FOR_OWN(i, t, 0, p.columns) {
    float y = (BUFFER(float, 1)[start + i] - m.mean) * m.inverse;
    if (gamma) y *= gamma[i];
    BUFFER(float, 0)[start + i] = beta ? y + beta[i] : y;
  }
}

/* Each row's moments, x */
KERNEL(row_moments, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  moments m = moments_of_row(room, t, p, BUFFER(float, 1) + t.item * p.columns);
  if (t.works && t.lane == 0) BUFFER(moments, 0)[t.item] = m;
}

/* Each chunk's d_gamma and d_beta as in columns.cl, moments, dy, x */
KERNEL(row_grad_sums, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t first = t.item / p.columns * p.chunk;
  float products = 0.0f;
  float sum = 0.0f;
  FOR_OWN(row, t, first, lesser(first + p.chunk, p.rows)) {
    moments m = BUFFER(moments, 1)[row];
    uint32_t at = row * p.columns + t.item % p.columns;
    float dy = BUFFER(float, 2)[at];
    products += dy * (BUFFER(float, 3)[at] - m.mean) * m.inverse;
    sum += dy;
  }
  products = team_sum(room, t, products);
  sum = team_sum(room, t, sum);
  if (!t.works || t.lane != 0) return;
  BUFFER(float, 0)[t.item] = products;
  BUFFER(float, 0)[p.teams.items + t.item] = sum;
}

/* dx, moments, dy, x, gamma? */
KERNEL(row_grad, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t row = t.works ? t.item : 0;
  moments m = BUFFER(moments, 1)[row];
  const GLOBAL float *dy = BUFFER(float, 2) + row * p.columns;
  const GLOBAL float *x = BUFFER(float, 3) + row * p.columns;
  const GLOBAL float *gamma = BUFFER(float, 4);
  float products = 0.0f;
  float sum = 0.0f;
  FOR_OWN(i, t, 0, p.columns) {
    float scaled = gamma ? dy[i] * gamma[i] : dy[i];
    products += scaled * (x[i] - m.mean) * m.inverse;
    sum += scaled;
  }
  float slope = team_sum(room, t, products) / (float)p.columns;
  float offset = team_sum(room, t, sum) / (float)p.columns;
  FOR_OWN(i, t, 0, p.columns) {
    float scaled = gamma ? dy[i] * gamma[i] : dy[i];
    BUFFER(float, 0)
    [row * p.columns + i] = (scaled - offset - (x[i] - m.mean) * m.inverse * slope) * m.inverse;
  }
}
