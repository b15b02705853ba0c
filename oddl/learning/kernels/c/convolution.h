/* Maps are [image][row][column][channel], and weights [output][row][column][input].
 *
 * Each function returns false if it ran out of memory. A backward pass adds to `dx` and writes
 * `dw`, and leaves out either one that is NULL.
 */
#pragma once

#include "product.h"

typedef struct {
    long images, height, width, inputs, outputs, side, stride, padding, out_height, out_width;
} Shape;

typedef bool Forward(const Shape *s, const float *x, const float *w, float *y);
typedef bool Backward(const Shape *s, const float *x, const float *w, const float *dy, float *dx,
                      float *dw);

EXPORT Forward convolve;
EXPORT Backward convolve_backward;

/* The two methods that those choose from. */
Forward direct_forward, winograd_forward;
Backward direct_backward, winograd_backward;
bool winograd_pays(const Shape *s);
