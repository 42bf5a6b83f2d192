// Converts between tensors and images, in either direction.

#include "quad.cuh"

// What happens to a pixel between its load and its store, as in steps.rs.
struct Steps {
    const unsigned *found_range;
    const float4 *color_map;
    float offset[4], scale[4], bias[4];
    float non_finite_color[4];
    float range[2];
    float inverse_distances[2];
    float largest_depth;
    int color_map_len;
    int marks_non_finite, takes_luma, linearizes_depth, uses_range, encodes_srgb, unused;
};

// An integer that is ordered as the float is, so that an atomic maximum can compare floats.
DEVICE unsigned sort_key(float value) {
    const unsigned bits = __float_as_uint(value);
    return bits >> 31 ? ~bits : bits | 0x80000000;
}

DEVICE float from_sort_key(unsigned key) { return __uint_as_float(key >> 31 ? key & 0x7FFFFFFF : ~key); }

// Finds the least and the greatest finite colour value. It keeps the inverted key of the least, so that both words of
// `range` start as 0 and only grow.
extern "C" __global__ void find_range(unsigned *range, Place from, int width, int height) {
    unsigned keys[2] = {};
    EACH_QUAD(x, y, width, height) {
        const Quad quad = load(from, x, y, width);
        EACH(pixel, 4) EACH(channel, 3) {
            const float value = quad.at[pixel][channel];
            if (!isfinite(value)) continue;
            keys[0] = max(keys[0], ~sort_key(value));
            keys[1] = max(keys[1], sort_key(value));
        }
    }
    EACH(end, 2) {
        for (int lanes = 16; lanes > 0; lanes /= 2) keys[end] = max(keys[end], __shfl_xor_sync(~0u, keys[end], lanes));
        if (keys[end] > ((volatile unsigned *)range)[end]) atomicMax(range + end, keys[end]);
    }
}

DEVICE void stretch(Quad &quad, float low, float high) {
    // The distance between two finite floats may be too large for one.
    const float shrink = isfinite(high - low) ? 1.0f : 0.5f;
    const float span = high * shrink - low * shrink;
    EACH(pixel, 4) EACH(channel, 3) {
        float &value = quad.at[pixel][channel];
        value = span == 0 ? 0 : (value * shrink - low * shrink) / span;
    }
}

DEVICE float encode_srgb(float linear) { return linear <= 0.0031308f ? 12.92f * linear : 1.055f * __powf(linear, 1 / 2.4f) - 0.055f; }

DEVICE void look_up(float *color, const float4 *map, int len) {
    const float position = __saturatef(color[0]) * (len - 1);
    const int index = min((int)position, len - 1);
    const float4 low = map[index], high = map[min(index + 1, len - 1)];
    const float part = position - index;
    color[0] = fmaf(part, high.x - low.x, low.x);
    color[1] = fmaf(part, high.y - low.y, low.y);
    color[2] = fmaf(part, high.z - low.z, low.z);
    color[3] = fmaf(part, high.w - low.w, low.w);
}

DEVICE void apply_affine(Quad &quad, const Steps &steps) {
    EACH(pixel, 4) EACH(channel, 4) {
        float &value = quad.at[pixel][channel];
        value = fmaf(value - steps.offset[channel], steps.scale[channel], steps.bias[channel]);
    }
}

extern "C" __global__ void convert_pixels(Place to, Place from, Steps steps, int width, int height) {
    EACH_QUAD(x, y, width, height) {
        Quad quad = load(from, x, y, width);
        // Zero times a value is NaN unless the value is finite.
        float poison[4] = {};
        if (steps.marks_non_finite) {
            EACH(pixel, 4) EACH(channel, 4) poison[pixel] = fmaf(0, quad.at[pixel][channel], poison[pixel]);
        }
        if (steps.takes_luma) {
            EACH(pixel, 4) quad.at[pixel][0] = 0.299f * quad.at[pixel][0] + 0.587f * quad.at[pixel][1] + 0.114f * quad.at[pixel][2];
        }
        if (steps.linearizes_depth) {
            EACH(pixel, 4) {
                float *color = quad.at[pixel];
                const float inverse = (steps.largest_depth - color[0]) * steps.inverse_distances[0] + color[0] * steps.inverse_distances[1];
                color[0] = color[1] = color[2] = steps.largest_depth / inverse;
            }
        }
        if (steps.uses_range) {
            const unsigned *found = steps.found_range;
            stretch(quad, found ? from_sort_key(~found[0]) : steps.range[0], found ? from_sort_key(found[1]) : steps.range[1]);
        }
        apply_affine(quad, steps);
        if (steps.encodes_srgb) {
            EACH(pixel, 4) EACH(channel, 3) quad.at[pixel][channel] = encode_srgb(quad.at[pixel][channel]);
        }
        if (steps.color_map) {
            EACH(pixel, 4) look_up(quad.at[pixel], steps.color_map, steps.color_map_len);
        }
        if (steps.marks_non_finite) {
            EACH(pixel, 4) EACH(channel, 4) {
                if (poison[pixel] != 0) quad.at[pixel][channel] = steps.non_finite_color[channel];
            }
        }
        store(to, x, y, width, quad);
    }
}

// The usual input of a network: three aligned planes, and no step but the affine one.
extern "C" __global__ void rgba8_to_planes(Place to, Place from, Steps steps, int width, int height) {
    to.packing = PLANAR;
    to.channels = 3;
    to.is_surface = false;
    EACH_QUAD(x, y, width, height) {
        Quad quad = load(as_rgba8(from), x, y, WHOLE_QUADS);
        apply_affine(quad, steps);
        store(to, x, y, WHOLE_QUADS, quad);
    }
}
