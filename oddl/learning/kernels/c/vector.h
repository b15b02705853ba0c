/* The few operations that differ between instruction sets.
 *
 * No sum runs across the lanes of a vector, and only `multiply_add` fuses two roundings into one.
 * So every instruction set gives the same bits.
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* `load` and `store` touch only the first `count` floats, if that is less than LANES. */
#if defined(__AVX512F__)

#include <immintrin.h>
enum { LANES = 16, REGISTERS = 32 };
typedef __m512 Vector;

INLINE Vector broadcast(float value) { return _mm512_set1_ps(value); }
INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
INLINE __mmask16 first_lanes(long count) { return count < LANES ? (1 << count) - 1 : 0xffff; }
INLINE Vector load(const float *from, long count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
INLINE void store(float *to, Vector values, long count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), values);
}
INLINE void interleave(Vector a, Vector b, Vector out[2]) {
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    out[0] = _mm512_permutex2var_ps(a, low, b);
    out[1] = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8)), b);
}

#elif defined(__AVX2__)

#include <immintrin.h>
enum { LANES = 8, REGISTERS = 16 };
typedef __m256 Vector;

INLINE Vector broadcast(float value) { return _mm256_set1_ps(value); }
INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
INLINE __m256i first_lanes(long count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE Vector load(const float *from, long count) {
    return count >= LANES ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_lanes(count));
}
INLINE void store(float *to, Vector values, long count) {
    if (count >= LANES)
        _mm256_storeu_ps(to, values);
    else if (count == 4) /* as with 20 channels; a masked store is slow on AMD before Zen 4 */
        _mm_storeu_ps(to, _mm256_castps256_ps128(values));
    else
        _mm256_maskstore_ps(to, first_lanes(count), values);
}
INLINE void interleave(Vector a, Vector b, Vector out[2]) {
    Vector low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    out[0] = _mm256_permute2f128_ps(low, high, 0x20);
    out[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

#else

#include <arm_neon.h>
enum { LANES = 4, REGISTERS = 32 };
typedef float32x4_t Vector;

INLINE Vector broadcast(float value) { return vdupq_n_f32(value); }
INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f32(c, a, b); }
INLINE Vector load(const float *from, long count) {
    if (count >= LANES) return vld1q_f32(from);
    return (Vector){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
INLINE void store(float *to, Vector values, long count) {
    if (count >= LANES)
        vst1q_f32(to, values);
    else
        for (long lane = 0; lane < count; lane++) to[lane] = values[lane];
}
INLINE void interleave(Vector a, Vector b, Vector out[2]) {
    out[0] = vzip1q_f32(a, b);
    out[1] = vzip2q_f32(a, b);
}

#endif

enum { CACHE_LINE = 16 }; /* floats */

INLINE long smaller(long a, long b) { return a < b ? a : b; }
INLINE long ceiling(long count, long group) { return (count + group - 1) / group; }
INLINE long padded(long count) { return ceiling(count, LANES) * LANES; }

/* Asks for floats that will soon be needed. Left alone, the processor mostly waits for them. */
INLINE void prefetch(const float *floats, long from, long to) {
    for (long i = from; floats && i < to; i += CACHE_LINE) __builtin_prefetch(floats + i, 0, 2);
}

INLINE float *new_floats(long count) {
    return aligned_alloc(sizeof(float[CACHE_LINE]),
                         sizeof(float[CACHE_LINE]) * ceiling(count + 1, CACHE_LINE));
}
