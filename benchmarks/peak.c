/* As many multiply-adds as one core can do: they depend on little, and touch no memory. */
#include "../oddl/learning/kernels/c/vector.h"

enum { CHAINS = 12 };

/* Returns the operations that it did. */
EXPORT double multiply_adds(long rounds, float *result) {
    Vector sums[CHAINS], factor = broadcast(*result);
    UNROLL
    for (int i = 0; i < CHAINS; i++) sums[i] = broadcast(i);
    for (long round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++) sums[i] = multiply_add(factor, factor, sums[i]);
    }
    UNROLL
    for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    store(result, sums[0], 1);
    return 2.0 * rounds * CHAINS * LANES;
}
