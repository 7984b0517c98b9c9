/* Passes over a trainer's whole stores. */

/* As on the CPU, so that a checkpoint is the same whoever wrote it. */
FUNCTION float without_denormals(float x) {
  return fabs(x) < FLT_MIN ? 0.0f : x;
}

/* weights, gradients, means, squares */
KERNEL(adam, adam_params) {
  FOR_EACH_ELEMENT(i, p.count) {
    float weight = BUFFER(float, 0)[i];
    float gradient = BUFFER(float, 1)[i] * p.gradient_scale + weight * p.decay;
    float mean = BUFFER(float, 2)[i];
    mean += (gradient - mean) * p.mean_step;
    float square = BUFFER(float, 3)[i] * p.square_keep + gradient * p.square_step * gradient;
    float spread = sqrt(square) * p.square_correction + p.eps;
    BUFFER(float, 0)[i] = weight * p.keep - mean * p.step_size / spread;
    BUFFER(float, 2)[i] = without_denormals(mean);
    BUFFER(float, 3)[i] = without_denormals(square);
  }
}

/* weights, gradients, velocities? */
KERNEL(sgd, sgd_params) {
  GLOBAL float *velocities = BUFFER(float, 2);
  FOR_EACH_ELEMENT(i, p.count) {
    float weight = BUFFER(float, 0)[i];
    float direction = BUFFER(float, 1)[i] * p.gradient_scale + weight * p.decay;
    if (velocities) {
      float velocity = velocities[i] * p.momentum + direction;
      velocities[i] = without_denormals(velocity);
      direction = p.nesterov ? velocity * p.momentum + direction : velocity;
    }
    BUFFER(float, 0)[i] = weight - direction * p.rate;
  }
}

/* y, x? */
KERNEL(blend, flat_params) {
  const GLOBAL float *x = BUFFER(float, 1);
  FOR_EACH_ELEMENT(i, p.count) {
    float kept = BUFFER(float, 0)[i] * p.keep;
    BUFFER(float, 0)[i] = x ? kept + x[i] : kept;
  }
}

/* A sum for each group of threads, x */
KERNEL(sum_squares, flat_params) {
  SHARED float room[GROUP_SIZE];
  const team_params whole_groups = {GROUP_COUNT, GROUP_SIZE, 0};
  team t = join_team(whole_groups);
  float sum = 0.0f;
  FOR_EACH_ELEMENT(i, p.count) sum += BUFFER(float, 1)[i] * BUFFER(float, 1)[i];
  sum = team_sum(room, t, sum);
  if (t.lane == 0) BUFFER(float, 0)[t.item] = sum;
}
