/* Every operator record, by the file that defines it. OL_OP(x) stands for the record ol_op_x. */

/* nn/softmax.c */
OL_OP(softmax)
OL_OP(log_softmax)
OL_OP(row_softmax)
OL_OP(row_softmax_grad)

/* shape/transpose.c */
OL_OP(transpose)

/* shape/reshape.c */
OL_OP(reshape)
OL_OP(reshape_like)
OL_OP(flatten)
OL_OP(squeeze)
OL_OP(squeeze_1)
OL_OP(unsqueeze)
OL_OP(unsqueeze_1)
OL_OP(identity)

/* shape/expand.c */
OL_OP(expand)
OL_OP(expand_like)
OL_OP(tile)
OL_OP(tile_grad)

/* shape/shape.c */
OL_OP(shape)
OL_OP(size)

/* shape/concat.c */
OL_OP(concat)
OL_OP(split)
OL_OP(split_2)
OL_OP(split_like)

/* shape/constant.c */
OL_OP(constant)
OL_OP(constant_of_shape)

/* math/arithmetic.c */
OL_OP(add)
OL_OP(sub)
OL_OP(mul)
OL_OP(div)
OL_OP(pow)

/* math/unary.c */
OL_OP(exp)
OL_OP(log)
OL_OP(sqrt)
OL_OP(erf)

/* math/activation.c */
OL_OP(clamp)
OL_OP(clamp_grad)
OL_OP(gelu)

/* math/cast.c */
OL_OP(cast)

/* reduce/reduce.c */
OL_OP(reduce_sum)
OL_OP(reduce_mean)
OL_OP(reduce_max)
OL_OP(sum_like)
