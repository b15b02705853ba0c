/* BatchNorm with the skip connection and the ReLU that follow it, on channels-last maps. */
#pragma once

#include "vector.h"

/* Every field has eight bytes, as residual.py writes them. */
typedef struct {
    long pixels, channels, relu, training;
    const float *gain, *bias;
    float *running_mean, *running_variance;
    float *used; /* by the forward pass: the means, then one over each standard deviation */
} Norm;

/* `skip` may be NULL, and `out` may be `y`. */
void batch_norm(const Norm *norm, const float *y, const float *skip, float *out);

/* Turns `gradient` from that of `out` into that of `y`. `dskip` may be NULL. */
void batch_norm_backward(const Norm *norm, const float *y, const float *out, float *gradient,
                         float *dskip, float *dgain, float *dbias);
