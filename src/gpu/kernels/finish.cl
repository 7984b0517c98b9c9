/* The epilogue of a product or convolution that a library has computed. */

/* y, -, -, epilogue */
KERNEL(finish, finish_params) {
  uint32_t i = THREAD_ID;
  if (i < p.count) BUFFER(float, 0)[i] = FINISHED(p, BUFFER(float, 0)[i], i);
}
