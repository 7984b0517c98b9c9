/* The losses that have kernels. */
#ifndef OL_KERNELS_LOSSES_H
#define OL_KERNELS_LOSSES_H

typedef enum { OL_CROSS_ENTROPY, OL_BCE_WITH_LOGITS, OL_MSE, OL_L1, OL_HUBER } ol_loss_kind;

#endif
