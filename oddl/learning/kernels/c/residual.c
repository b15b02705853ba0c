/* Several layers of a ResNet in one call. residual.py describes them, and owns their memory. */
#include "batch_norm.h"
#include "convolution.h"

enum { INPUT = -1, NONE = -2 };

/* Convolution, BatchNorm, skip and ReLU. */
typedef struct {
    Shape shape;
    long source, skip; /* the units whose maps it reads */
    const float *weight;
    float *convolved, *out;
    Norm norm;
} Unit;

typedef struct {
    float *out, *weight, *gain, *bias;
} Gradients;

EXPORT bool residual_forward(long count, const Unit *units, const float *x) {
    for (const Unit *u = units; u < units + count; u++) {
        const float *in = u->source == INPUT ? x : units[u->source].out;
        if (!convolve(&u->shape, in, u->weight, u->convolved)) return false;
        batch_norm(&u->norm, u->convolved, u->skip == NONE ? NULL : units[u->skip].out, u->out);
    }
    return true;
}

/* From the gradient of the last unit's maps. No later unit may read what one reads as its skip. */
EXPORT bool residual_backward(long count, const Unit *units, const Gradients *gradients,
                              const float *x, float *dx) {
    bool begun[count];
    memset(begun, 0, sizeof begun);
    for (long i = count - 1; i >= 0; i--) {
        const Unit *u = units + i;
        const Gradients *d = gradients + i;
        float *dskip = NULL;
        if (u->skip != NONE) dskip = gradients[u->skip].out, begun[u->skip] = true;
        batch_norm_backward(&u->norm, u->convolved, u->out, d->out, dskip, d->gain, d->bias);

        const float *in = x;
        float *din = dx;
        if (u->source != INPUT) {
            const Unit *source = units + u->source;
            in = source->out, din = gradients[u->source].out;
            if (!begun[u->source])
                memset(din, 0, source->norm.pixels * source->norm.channels * sizeof(float));
            begun[u->source] = true;
        }
        if (!convolve_backward(&u->shape, in, u->weight, d->out, din, d->weight)) return false;
    }
    return true;
}
