/* BatchNorm. Sums down the columns are taken over chunks of rows first, and the partial results
 * are [2, chunks, columns]. Variances come from distances to a mean. */

FUNCTION uint32_t rows_in_chunk(const norm_params p, uint32_t chunk) {
  return lesser(p.chunk, p.rows - chunk * p.chunk);
}

/* Each chunk's means and squared distances, x */
KERNEL(chunk_moments, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  const GLOBAL float *x = BUFFER(float, 1) + t.item % p.columns;
  uint32_t first = t.item / p.columns * p.chunk;
  uint32_t rows = rows_in_chunk(p, t.item / p.columns);
  float sum = 0.0f;
  FOR_OWN(row, t, first, first + rows) sum += x[row * p.columns];
  float mean = team_sum(room, t, sum) / (float)rows;
  float squares = 0.0f;
  FOR_OWN(row, t, first, first + rows) {
    float distance = x[row * p.columns] - mean;
    squares += distance * distance;
  }
  squares = team_sum(room, t, squares);
  if (!t.works || t.lane != 0) return;
  BUFFER(float, 0)[t.item] = mean;
  BUFFER(float, 0)[p.teams.items + t.item] = squares;
}

/* mean, variance, the chunks' moments. The first chunk's mean is near enough to measure from. */
KERNEL(total_moments, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  const GLOBAL float *means = BUFFER(float, 2) + t.item % p.columns;
  const GLOBAL float *chunk_squares = means + p.chunks * p.columns;
  float sum = 0.0f;
  FOR_OWN(chunk, t, 0, p.chunks) {
    sum += (float)rows_in_chunk(p, chunk) * (means[chunk * p.columns] - means[0]);
  }
  float mean = means[0] + team_sum(room, t, sum) / (float)p.rows;
  float squares = 0.0f;
  FOR_OWN(chunk, t, 0, p.chunks) {
    float distance = means[chunk * p.columns] - mean;
    squares +=
        chunk_squares[chunk * p.columns] + (float)rows_in_chunk(p, chunk) * distance * distance;
  }
  squares = team_sum(room, t, squares);
  if (!t.works || t.lane != 0) return;
  BUFFER(float, 0)[t.item] = mean;
  BUFFER(float, 1)[t.item] = squares / (float)p.rows;
}

/* The gradient finds the gate by computing this again, so it must round alike in both. */
FUNCTION float normalized(float x, float mean, float inverse, float gamma, float beta) {
  return fma(x - mean, gamma * inverse, beta);
}

/* y, x, mean, beta, addend, gate, inverse deviation, gamma */
KERNEL(column_norm, norm_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.finish.count) return;
  uint32_t column = i % p.columns;
  const GLOBAL float *beta = BUFFER(float, 3);
  float y = normalized(BUFFER(float, 1)[i], BUFFER(float, 2)[column], BUFFER(float, 6)[column],
                       BUFFER(float, 7)[column], beta ? beta[column] : 0.0f);
  BUFFER(float, 0)[i] = finished(p.finish, y, i, 0, BUFFER(float, 4), BUFFER(float, 5));
}

/* What the gradient's kernels know of one column. */
typedef struct {
  float mean, inverse, gamma, beta;
} column;

/* For kernels whose buffers from 3 on are dy, x, mean, inverse deviation, gamma and beta. */
#define COLUMN_AT(index)                                                      \
  {BUFFER(float, 5)[index], BUFFER(float, 6)[index], BUFFER(float, 7)[index], \
   BUFFER(float, 8) ? BUFFER(float, 8)[index] : 0.0f}

FUNCTION float gated_gradient(const finish_params f, const column c, float x, float dy) {
  if (f.low == -INFINITY && f.high == INFINITY) return dy;
  return gated(dy, normalized(x, c.mean, c.inverse, c.gamma, c.beta), f.low, f.high);
}

/* Each chunk's d_gamma and d_beta, -, -, ... */
KERNEL(column_grad_sums, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t index = t.item % p.columns;
  const column c = COLUMN_AT(index);
  uint32_t first = t.item / p.columns * p.chunk;
  float products = 0.0f;
  float sum = 0.0f;
  FOR_OWN(row, t, first, lesser(first + p.chunk, p.rows)) {
    float x = BUFFER(float, 4)[row * p.columns + index];
    float dy = gated_gradient(p.finish, c, x, BUFFER(float, 3)[row * p.columns + index]);
    products += dy * (x - c.mean);
    sum += dy;
  }
  products = team_sum(room, t, products);
  sum = team_sum(room, t, sum);
  if (!t.works || t.lane != 0) return;
  BUFFER(float, 0)[t.item] = products * c.inverse;
  BUFFER(float, 0)[p.teams.items + t.item] = sum;
}

/* Two vectors, the partial results that they are the sums of */
KERNEL(total_pairs, norm_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t index = t.item % p.columns;
  uint32_t which = t.item / p.columns;
  float sum = 0.0f;
  FOR_OWN(chunk, t, 0, p.chunks)
  sum += BUFFER(float, 2)[(which * p.chunks + chunk) * p.columns + index];
  sum = team_sum(room, t, sum);
  if (t.works && t.lane == 0) (which ? BUFFER(float, 1) : BUFFER(float, 0))[index] = sum;
}

/* dx, d_gamma, d_beta, ... */
KERNEL(column_grad, norm_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.finish.count) return;
  uint32_t index = i % p.columns;
  const column c = COLUMN_AT(index);
  float x = BUFFER(float, 4)[i];
  float dy = gated_gradient(p.finish, c, x, BUFFER(float, 3)[i]);
  float drift = BUFFER(float, 2)[index] + (x - c.mean) * c.inverse * BUFFER(float, 1)[index];
  BUFFER(float, 0)[i] = (dy - drift / (float)p.rows) * c.gamma * c.inverse;
}
