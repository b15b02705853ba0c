/* Matrix products, on which every layer is built. */
#pragma once

#include "vector.h"

/* Entry (i, j) is at[i * down + j * along]. */
typedef struct {
    const float *at;
    long down, along;
} Matrix;

/* c = scale · a b + addend, where a is rows × depth. The addend may be absent, or c itself. */
typedef struct {
    long rows, columns, depth;
    Matrix a, b, addend;
    float scale;
    float *c;
    long c_down;
    const float *upcoming; /* to prefetch meanwhile, if not NULL */
} Product;

INLINE Matrix by_rows(const float *at, long down) { return (Matrix){at, down, 1}; }
INLINE Matrix by_columns(const float *at, long along) { return (Matrix){at, 1, along}; }

/* The rows of b and of the addend are contiguous, and those of b are padded to whole vectors. */
void multiply(const Product *product);

/* Copies a matrix with contiguous rows or columns into rows of padded(columns) floats. */
void pack(Matrix from, long rows, long columns, float *to);
