/* BatchNormalization in training mode expands into three channels-last operators:
 *   ColumnMoments(x)                                              -> mean, variance
 *   ColumnNorm(x, mean, inverse deviation, gamma, epilogue...)    -> y, with beta as the bias
 *   ColumnNormGrad(dy, x, mean, inverse deviation, gamma, beta)   -> dx, dgamma, dbeta
 * The gradient accounts for the moments' dependence on x. With "min" and "max" it also does the
 * work of a ClampGrad on dy, and only then does it need beta. */
#ifndef OL_OPS_NN_COLUMN_NORM_H
#define OL_OPS_NN_COLUMN_NORM_H

enum { OL_NORM_X, OL_NORM_MEAN, OL_NORM_INVERSE_DEVIATION, OL_NORM_GAMMA, OL_NORM_BETA };

#endif
