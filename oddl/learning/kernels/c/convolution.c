#include "convolution.h"

bool convolve(const Shape *s, const float *x, const float *w, float *y) {
    return (winograd_pays(s) ? winograd_forward : direct_forward)(s, x, w, y);
}

bool convolve_backward(const Shape *s, const float *x, const float *w, const float *dy, float *dx,
                       float *dw) {
    return (winograd_pays(s) ? winograd_backward : direct_backward)(s, x, w, dy, dx, dw);
}
