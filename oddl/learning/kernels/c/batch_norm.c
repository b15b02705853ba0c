/* The maps are read in lines of several pixels, so that any number of channels fills whole
 * vectors. What belongs to a channel is repeated along such a line. The compiler vectorises these
 * loops, and none of them sums across its iterations.
 */
#include "batch_norm.h"
#include <math.h>

#define VECTORISE _Pragma("omp simd")

static const float MOMENTUM = 0.1f, EPSILON = 1e-5f; /* PyTorch's defaults */
enum { SHORTEST_LINE = 256, LINES_PER_SUM = 32, AHEAD = 1024 };

static long line_length(long channels) {
    long length = channels;
    while (length % CACHE_LINE || length < SHORTEST_LINE) length += channels;
    return length;
}

static void repeat(float *line, long channels, long length) {
    for (long i = channels; i < length; i += channels)
        memcpy(line + i, line, channels * sizeof(float));
}

/* Short sums in float join totals in double, so that their error does not grow with the batch. */
static void move_to_totals(float *line, long channels, long length, double *totals) {
    for (long i = 0; i < length; i += channels) {
        VECTORISE for (long c = 0; c < channels; c++) totals[c] += line[i + c];
    }
    memset(line, 0, length * sizeof(float));
}

INLINE bool ends_a_sum(long start, long length, long size) {
    return start / length % LINES_PER_SUM == LINES_PER_SUM - 1 || start + length >= size;
}

static void measure(const float *y, long pixels, long channels, float *mean, float *variance) {
    long length = line_length(channels), size = pixels * channels;
    /* Distances from one of the pixels, so that a large mean does not cancel the variance. */
    float origin[length], sums[length], squares[length];
    double sum[channels], square[channels];
    memset(sums, 0, sizeof sums), memset(squares, 0, sizeof squares);
    memset(sum, 0, sizeof sum), memset(square, 0, sizeof square);
    memcpy(origin, y + pixels / 3 * channels, channels * sizeof(float));
    repeat(origin, channels, length);
    for (long start = 0; start < size; start += length) {
        long count = smaller(length, size - start);
        VECTORISE for (long i = 0; i < count; i++) {
            float distance = y[start + i] - origin[i];
            sums[i] += distance, squares[i] = fmaf(distance, distance, squares[i]);
        }
        if (ends_a_sum(start, length, size)) {
            move_to_totals(sums, channels, length, sum);
            move_to_totals(squares, channels, length, square);
        }
    }
    for (long c = 0; c < channels; c++) {
        double offset = sum[c] / pixels, spread = square[c] / pixels - offset * offset;
        mean[c] = origin[c] + offset, variance[c] = spread < 0 ? 0 : spread;
    }
}

void batch_norm(const Norm *norm, const float *y, const float *skip, float *out) {
    long pixels = norm->pixels, channels = norm->channels;
    long length = line_length(channels), size = pixels * channels;
    float mean[length], scale[length], shift[length], variance[channels], zeros[length];
    if (norm->training) measure(y, pixels, channels, mean, variance);
    for (long c = 0; c < channels; c++) {
        float *running_mean = norm->running_mean + c,
              *running_variance = norm->running_variance + c;
        if (norm->training) {
            *running_mean += MOMENTUM * (mean[c] - *running_mean);
            *running_variance +=
                MOMENTUM * (variance[c] * pixels / (pixels - 1) - *running_variance);
        } else
            mean[c] = *running_mean, variance[c] = *running_variance;
        float inverse = 1 / sqrtf(variance[c] + EPSILON);
        norm->used[c] = mean[c], norm->used[channels + c] = inverse;
        scale[c] = norm->gain[c] * inverse, shift[c] = norm->bias[c];
    }
    repeat(mean, channels, length), repeat(scale, channels, length),
        repeat(shift, channels, length);
    memset(zeros, 0, sizeof zeros);
    float least = norm->relu ? 0 : -INFINITY;
    for (long start = 0; start < size; start += length) {
        long count = smaller(length, size - start);
        const float *added = skip ? skip + start : zeros;
        prefetch(out, start + AHEAD, start + AHEAD + count),
            prefetch(skip, start + AHEAD, start + AHEAD + count);
        VECTORISE for (long i = 0; i < count; i++) {
            float value = fmaf(y[start + i] - mean[i], scale[i], shift[i]) + added[i];
            out[start + i] = value < least ? least : value;
        }
    }
}

void batch_norm_backward(const Norm *norm, const float *y, const float *out, float *gradient,
                         float *dskip, float *dgain, float *dbias) {
    long pixels = norm->pixels, channels = norm->channels;
    long length = line_length(channels), size = pixels * channels;
    float mean[length], sums[length], products[length], least = norm->relu ? 0 : -INFINITY;
    float *passed = dskip ? dskip : gradient; /* what gets through the ReLU */
    double sum[channels], product[channels];
    memset(sums, 0, sizeof sums), memset(products, 0, sizeof products);
    memset(sum, 0, sizeof sum), memset(product, 0, sizeof product);
    memcpy(mean, norm->used, channels * sizeof(float));
    repeat(mean, channels, length);
    for (long start = 0; start < size; start += length) {
        long count = smaller(length, size - start);
        prefetch(y, start + AHEAD, start + AHEAD + count),
            prefetch(out, start + AHEAD, start + AHEAD + count);
        VECTORISE for (long i = 0; i < count; i++) {
            float error = gradient[start + i];
            passed[start + i] = error = out[start + i] <= least ? 0 : error;
            sums[i] += error, products[i] = fmaf(error, y[start + i] - mean[i], products[i]);
        }
        if (ends_a_sum(start, length, size)) {
            move_to_totals(sums, channels, length, sum);
            move_to_totals(products, channels, length, product);
        }
    }
    /* In training, each pixel also moves the batch's mean and variance. */
    float scale[length], by_mean[length], by_variance[length];
    for (long c = 0; c < channels; c++) {
        float inverse = norm->used[channels + c];
        dbias[c] = sum[c], dgain[c] = product[c] * inverse, scale[c] = norm->gain[c] * inverse;
        by_mean[c] = norm->training ? -dbias[c] / pixels : 0;
        by_variance[c] = norm->training ? -dgain[c] * inverse / pixels : 0;
    }
    repeat(scale, channels, length), repeat(by_mean, channels, length);
    repeat(by_variance, channels, length);
    for (long start = 0; start < size; start += length) {
        long count = smaller(length, size - start);
        VECTORISE for (long i = 0; i < count; i++) {
            float through_batch = fmaf(y[start + i] - mean[i], by_variance[i], by_mean[i]);
            gradient[start + i] = scale[i] * (passed[start + i] + through_batch);
        }
    }
}
