// Converts between YUV frames and images.
//
// In 4:2:0, a chroma sample lies on an even column, and halfway between two rows.

#include "quad.cuh"

// These have the order of the enum in frame.rs.
enum Format { NV12, P010, YUV420, YUV444 };

// The planes of a frame, all in linear memory. Where U and V are interleaved, `u` holds both.
struct Frame {
    Place y, u, v;
};

// Turns three channels into three others, as in video.rs. Each row ends with a constant.
struct Matrix {
    float rows[3][4];
};

// P010 keeps its 10 bits at the top of 16.
constexpr int P010_SHIFT = 6;

DEVICE float apply(const float *row, float first, float second, float third) {
    return fmaf(row[0], first, fmaf(row[1], second, fmaf(row[2], third, row[3])));
}

// Tells the compiler what holds for every plane, so that it drops the other cases of quad.cuh.
DEVICE Place as_plane(Place place, int sample_size) {
    place.is_surface = false;
    place.channels = 1;
    place.x_stride = sample_size;
    if (place.packing != PLANAR) place.packing = SCATTERED;
    return place;
}

template <typename Bits>
DEVICE void read_samples(const Place &plane, int x, int y, int width, unsigned *samples) {
    const QuadBits bits = read_bits<Bits>(as_plane(plane, sizeof(Bits)), x, y, width);
    EACH(pixel, 4) samples[pixel] = bits.at[pixel][0] >> (sizeof(Bits) == 2 ? P010_SHIFT : 0);
}

template <typename Bits>
DEVICE void write_samples(const Place &plane, int x, int y, int width, const unsigned *samples) {
    QuadBits bits = {};
    EACH(pixel, 4) bits.at[pixel][0] = samples[pixel] << (sizeof(Bits) == 2 ? P010_SHIFT : 0);
    write_bits<Bits>(as_plane(plane, sizeof(Bits)), x, y, width, bits);
}

template <typename Sample>
DEVICE Sample &sample(const Place &plane, int column, int row) {
    return ((Sample *)(plane.base + row * plane.y_stride))[column];
}

// U in the low half of a word and V in the high half, so that one addition serves both.
template <Format FORMAT>
DEVICE unsigned read_chroma(const Frame &frame, int column, int row) {
    if (FORMAT == NV12) return __byte_perm(sample<u16>(frame.u, column, row), 0, 0x4140);
    if (FORMAT == P010) return sample<unsigned>(frame.u, column, row) >> P010_SHIFT & 0x03FF03FF;
    return join_halves(sample<u8>(frame.u, column, row), sample<u8>(frame.v, column, row));
}

// Interpolates the chroma of a quad between the four nearest samples. The results are 8 times too large.
template <Format FORMAT>
DEVICE void interpolate_chroma(const Frame &frame, int x, int y, int width, int height, unsigned *chroma) {
    const int near_row = y >> 1;
    const int far_row = y & 1 ? min(near_row + 1, (height - 1) >> 1) : max(near_row - 1, 0);
    unsigned columns[3];
    EACH(index, 3) {
        const int column = index == 0 ? x >> 1 : min((x >> 1) + index, (width - 1) >> 1);
        columns[index] = 3 * read_chroma<FORMAT>(frame, column, near_row) + read_chroma<FORMAT>(frame, column, far_row);
    }
    EACH(pixel, 4) chroma[pixel] = columns[pixel / 2] + columns[(pixel + 1) / 2];
}

// `black` and `neutral` are the luma and the chroma that the matrix takes as 0.
DEVICE Quad decode(const unsigned *luma, const unsigned *chroma, const Matrix &matrix, float black, float neutral) {
    Quad quad;
    EACH(pixel, 4) {
        const float grey = minus(luma[pixel], black) * matrix.rows[0][0];
        const float u = minus(chroma[pixel] & 0xFFFF, 8 * neutral), v = minus(chroma[pixel] >> 16, 8 * neutral);
        // Red owes nothing to U, nor blue to V.
        quad.at[pixel][0] = __saturatef(fmaf(v, matrix.rows[0][2] / 8, grey));
        quad.at[pixel][1] = __saturatef(fmaf(u, matrix.rows[1][1] / 8, fmaf(v, matrix.rows[1][2] / 8, grey)));
        quad.at[pixel][2] = __saturatef(fmaf(u, matrix.rows[2][1] / 8, grey));
        quad.at[pixel][3] = 1;
    }
    return quad;
}

extern "C" __global__ void yuv_to_image(Place to, Frame from, Format format, Matrix matrix, float black, float neutral, int width, int height) {
    EACH_QUAD(x, y, width, height) {
        unsigned luma[4], chroma[4];
        if (format == NV12) {
            read_samples<u8>(from.y, x, y, width, luma);
            interpolate_chroma<NV12>(from, x, y, width, height, chroma);
        } else if (format == P010) {
            read_samples<u16>(from.y, x, y, width, luma);
            interpolate_chroma<P010>(from, x, y, width, height, chroma);
        } else if (format == YUV420) {
            read_samples<u8>(from.y, x, y, width, luma);
            interpolate_chroma<YUV420>(from, x, y, width, height, chroma);
        } else {
            unsigned u[4], v[4];
            read_samples<u8>(from.y, x, y, width, luma);
            read_samples<u8>(from.u, x, y, width, u);
            read_samples<u8>(from.v, x, y, width, v);
            EACH(pixel, 4) chroma[pixel] = 8 * join_halves(u[pixel], v[pixel]);
        }
        store(to, x, y, width, decode(luma, chroma, matrix, black, neutral));
    }
}

// The usual frame on its way to the screen. Its luma is aligned for quads.
extern "C" __global__ void nv12_to_rgba8(Place to, Frame from, Format, Matrix matrix, float black, float neutral, int width, int height) {
    from.y.packing = PLANAR;
    EACH_QUAD(x, y, width, height) {
        unsigned luma[4], chroma[4];
        read_samples<u8>(from.y, x, y, WHOLE_QUADS, luma);
        interpolate_chroma<NV12>(from, x, y, width, height, chroma);
        store(as_rgba8(to), x, y, WHOLE_QUADS, decode(luma, chroma, matrix, black, neutral));
    }
}

DEVICE unsigned to_sample(float value, Format format) { return min(__float2uint_rn(value), format == P010 ? 1023 : 255); }

DEVICE void write_chroma(const Frame &frame, Format format, int column, int row, unsigned u, unsigned v) {
    if (format == NV12) {
        sample<u16>(frame.u, column, row) = u | v << 8;
    } else if (format == P010) {
        sample<unsigned>(frame.u, column, row) = join_halves(u, v) << P010_SHIFT;
    } else {
        sample<u8>(frame.u, column, row) = u;
        sample<u8>(frame.v, column, row) = v;
    }
}

// `unit` is the factor that takes the image's white to 1. In 4:2:0, a thread converts a quad and the one below it.
extern "C" __global__ void image_to_yuv(Frame to, Place from, Format format, Matrix matrix, float unit, int width, int height) {
    const bool is_subsampled = format != YUV444;
    EACH_QUAD(x, row, width, is_subsampled ? (height + 1) / 2 : height) {
        // A chroma sample is the mean of two rows, of the columns around it with the weights 1, 2 and 1.
        float sums[2][2] = {};
        // One loop for the quad and its left neighbour in both rows keeps the long code of `load` from repeating.
#pragma unroll 1
        for (int step = 0; step < (is_subsampled ? 4 : 1); step++) {
            const int y = is_subsampled ? min(2 * row + step / 2, height - 1) : row;
            const bool is_neighbour = step % 2;
            Quad quad = load(from, is_neighbour ? max(x - 4, 0) : x, y, width);
            float yuv[3][4];
            EACH(pixel, 4) {
                float *color = quad.at[pixel];
                EACH(channel, 3) color[channel] = __saturatef(color[channel] * unit);
                EACH(plane, 3) yuv[plane][pixel] = apply(matrix.rows[plane], color[0], color[1], color[2]);
            }
            if (is_neighbour) {
                EACH(plane, 2) sums[plane][0] += x == 0 ? yuv[plane + 1][0] : yuv[plane + 1][3];
                continue;
            }
            EACH(plane, 2) {
                const float *chroma = yuv[plane + 1];
                sums[plane][0] += 2 * chroma[0] + chroma[1];
                sums[plane][1] += chroma[1] + 2 * chroma[2] + chroma[3];
            }
            unsigned samples[3][4];
            EACH(plane, 3) EACH(pixel, 4) samples[plane][pixel] = to_sample(yuv[plane][pixel], format);
            if (format == P010) {
                write_samples<u16>(to.y, x, y, width, samples[0]);
            } else {
                write_samples<u8>(to.y, x, y, width, samples[0]);
            }
            if (!is_subsampled) {
                write_samples<u8>(to.u, x, y, width, samples[1]);
                write_samples<u8>(to.v, x, y, width, samples[2]);
            }
        }
        EACH(index, 2) {
            if (is_subsampled && x + 2 * index < width) {
                write_chroma(to, format, x / 2 + index, row, to_sample(sums[0][index] / 8, format), to_sample(sums[1][index] / 8, format));
            }
        }
    }
}
