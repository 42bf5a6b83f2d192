// Reads and writes quads: four pixels that are neighbours in a row, which is what one thread converts.
//
// Each branch on a `Place` goes the same way in all threads, and so costs little. That lets one kernel serve every
// type and layout, where templates would make hundreds for the driver to compile.

typedef unsigned long long u64;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;

#define DEVICE __device__ __forceinline__
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// These have the order of the enums in element.rs and place.rs.
enum Element { U8, U16, F16, BF16, F32 };
enum Packing { SCATTERED, PLANAR, INTERLEAVED };

// Where the pixels of an image or a tensor are, as in place.rs.
struct Place {
    u64 base;
    i64 x_stride, y_stride, channel_stride;
    int left, top;
    Element element;
    Packing packing;
    int channels, is_surface, is_bgr, unused;
};

// The channels of each pixel, as numbers in the order RGBA.
struct Quad {
    float at[4][4];
};

// The channels of each pixel, in the order of the memory. Each is the low bits of its word.
struct QuadBits {
    unsigned at[4][4];
};

// A float from 2^23 to 2^24 holds an integer in its low bits. That converts either way at the full rate of the GPU,
// which the conversion instructions do not.
constexpr float TWO_TO_23 = 8388608.0f;

DEVICE float minus(unsigned small_integer, float whole_number) {
    return __uint_as_float(small_integer | 0x4B000000) - (TWO_TO_23 + whole_number);
}

template <typename Unit>
DEVICE Unit read(const Place &place, i64 offset, int y) {
    if (place.is_surface) return surf2Dread<Unit>(place.base, place.left + (int)offset, place.top + y * (int)place.y_stride);
    return *(const Unit *)(place.base + y * place.y_stride + offset);
}

template <typename Unit>
DEVICE void write(const Place &place, i64 offset, int y, Unit unit) {
    if (place.is_surface) {
        surf2Dwrite(unit, place.base, place.left + (int)offset, place.top + y * (int)place.y_stride);
    } else {
        *(Unit *)(place.base + y * place.y_stride + offset) = unit;
    }
}

DEVICE void split_bytes(unsigned word, unsigned *bytes) {
    EACH(index, 4) bytes[index] = __byte_perm(word, 0, 0x4440 + index);
}

DEVICE unsigned join_bytes(const unsigned *bytes) {
    return __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40), 0x5410);
}

DEVICE unsigned join_halves(unsigned low, unsigned high) { return __byte_perm(low, high, 0x5410); }

// A width that tells the functions below that every quad is whole.
constexpr int WHOLE_QUADS = -1;

// Reads a run: four elements that are adjacent in memory, and aligned to their size in all.
template <typename Bits>
DEVICE void read_run(const Place &place, i64 offset, int y, unsigned *run) {
    if constexpr (sizeof(Bits) == 1) {
        split_bytes(read<unsigned>(place, offset, y), run);
    } else if constexpr (sizeof(Bits) == 2) {
        const uint2 words = read<uint2>(place, offset, y);
        run[0] = words.x & 0xFFFF, run[1] = words.x >> 16, run[2] = words.y & 0xFFFF, run[3] = words.y >> 16;
    } else {
        const uint4 words = read<uint4>(place, offset, y);
        run[0] = words.x, run[1] = words.y, run[2] = words.z, run[3] = words.w;
    }
}

template <typename Bits>
DEVICE void write_run(const Place &place, i64 offset, int y, const unsigned *run) {
    if constexpr (sizeof(Bits) == 1) {
        write(place, offset, y, join_bytes(run));
    } else if constexpr (sizeof(Bits) == 2) {
        write(place, offset, y, make_uint2(join_halves(run[0], run[1]), join_halves(run[2], run[3])));
    } else {
        write(place, offset, y, make_uint4(run[0], run[1], run[2], run[3]));
    }
}

// Beyond the end of the row, the last pixel repeats. Channels that the place lacks are 0.
template <typename Bits>
DEVICE QuadBits read_bits(const Place &place, int x, int y, int width) {
    QuadBits bits = {};
    const i64 start = x * place.x_stride;
    const bool is_whole = width == WHOLE_QUADS || x + 4 <= width;
    unsigned elements[4 * 4] = {};
    if (is_whole && place.packing == PLANAR) {
        EACH(channel, 4) {
            if (channel < place.channels) read_run<Bits>(place, start + channel * place.channel_stride, y, elements + 4 * channel);
        }
        EACH(pixel, 4) EACH(channel, 4) bits.at[pixel][channel] = elements[4 * channel + pixel];
    } else if (is_whole && place.packing == INTERLEAVED && place.channels == 3) {
        EACH(run, 3) read_run<Bits>(place, start + run * 4 * sizeof(Bits), y, elements + 4 * run);
        EACH(pixel, 4) EACH(channel, 3) bits.at[pixel][channel] = elements[3 * pixel + channel];
    } else if (is_whole && place.packing == INTERLEAVED && sizeof(Bits) == 1) {
        read_run<unsigned>(place, start, y, elements);
        EACH(pixel, 4) split_bytes(elements[pixel], bits.at[pixel]);
    } else if (place.channels == 4 && (place.packing == INTERLEAVED || place.is_surface)) {
        EACH(pixel, 4) read_run<Bits>(place, min(x + pixel, width - 1) * place.x_stride, y, bits.at[pixel]);
    } else {
        EACH(pixel, 4) {
            const i64 offset = min(x + pixel, width - 1) * place.x_stride;
            bits.at[pixel][0] = read<Bits>(place, offset, y);
            const u64 address = place.base + y * place.y_stride + offset;
            EACH(channel, 4) {
                if (channel > 0 && channel < place.channels) bits.at[pixel][channel] = *(const Bits *)(address + channel * place.channel_stride);
            }
        }
    }
    return bits;
}

template <typename Bits>
DEVICE void write_bits(const Place &place, int x, int y, int width, const QuadBits &bits) {
    const i64 start = x * place.x_stride;
    const bool is_whole = width == WHOLE_QUADS || x + 4 <= width;
    unsigned elements[4 * 4];
    if (is_whole && place.packing == PLANAR) {
        EACH(pixel, 4) EACH(channel, 4) elements[4 * channel + pixel] = bits.at[pixel][channel];
        EACH(channel, 4) {
            if (channel < place.channels) write_run<Bits>(place, start + channel * place.channel_stride, y, elements + 4 * channel);
        }
    } else if (is_whole && place.packing == INTERLEAVED && place.channels == 3) {
        EACH(pixel, 4) EACH(channel, 3) elements[3 * pixel + channel] = bits.at[pixel][channel];
        EACH(run, 3) write_run<Bits>(place, start + run * 4 * sizeof(Bits), y, elements + 4 * run);
    } else if (is_whole && place.packing == INTERLEAVED && sizeof(Bits) == 1) {
        EACH(pixel, 4) elements[pixel] = join_bytes(bits.at[pixel]);
        write_run<unsigned>(place, start, y, elements);
    } else if (place.channels == 4 && (place.packing == INTERLEAVED || place.is_surface)) {
        EACH(pixel, 4) {
            if (x + pixel < width) write_run<Bits>(place, start + pixel * place.x_stride, y, bits.at[pixel]);
        }
    } else {
        EACH(pixel, 4) {
            if (x + pixel >= width) continue;
            const i64 offset = start + pixel * place.x_stride;
            write(place, offset, y, (Bits)bits.at[pixel][0]);
            const u64 address = place.base + y * place.y_stride + offset;
            EACH(channel, 4) {
                if (channel > 0 && channel < place.channels) *(Bits *)(address + channel * place.channel_stride) = bits.at[pixel][channel];
            }
        }
    }
}

DEVICE float from_f16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

DEVICE u16 to_f16(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// Rounds to the nearest, and a tie to the even one.
DEVICE unsigned to_bf16(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// Maps 0 to 1 onto 0 to `largest`, in the low bits. NaN becomes 0.
DEVICE unsigned to_integer(float value, float largest) { return __float_as_uint(fmaf(__saturatef(value), largest, TWO_TO_23)); }

DEVICE void swap_red_and_blue(Quad &quad) {
    EACH(pixel, 4) {
        const float red = quad.at[pixel][0];
        quad.at[pixel][0] = quad.at[pixel][2];
        quad.at[pixel][2] = red;
    }
}

// Gives the numbers as they are stored, so a u8 is 0 to 255. One channel becomes a grey, and a missing alpha is 0.
DEVICE Quad load(const Place &place, int x, int y, int width) {
    Quad quad;
#define DECODE(value)                                \
    EACH(pixel, 4) EACH(channel, 4) {                \
        const unsigned it = bits.at[pixel][channel]; \
        quad.at[pixel][channel] = value;             \
    }
    if (place.element == U8) {
        const QuadBits bits = read_bits<u8>(place, x, y, width);
        DECODE(minus(it, 0))
    } else if (place.element == F32) {
        const QuadBits bits = read_bits<unsigned>(place, x, y, width);
        DECODE(__uint_as_float(it))
    } else {
        const QuadBits bits = read_bits<u16>(place, x, y, width);
        if (place.element == U16) {
            DECODE(minus(it, 0))
        } else if (place.element == F16) {
            DECODE(from_f16(it))
        } else {
            DECODE(__uint_as_float(it << 16))
        }
    }
    if (place.channels == 1) {
        EACH(pixel, 4) quad.at[pixel][1] = quad.at[pixel][2] = quad.at[pixel][0];
    } else if (place.is_bgr) {
        swap_red_and_blue(quad);
    }
    return quad;
}

// An integer takes 0 to 1 for its whole range. Channels that the place lacks are dropped.
DEVICE void store(const Place &place, int x, int y, int width, Quad quad) {
    if (place.is_bgr) swap_red_and_blue(quad);
    QuadBits bits;
#define ENCODE(value)                             \
    EACH(pixel, 4) EACH(channel, 4) {             \
        const float it = quad.at[pixel][channel]; \
        bits.at[pixel][channel] = value;          \
    }
    if (place.element == U8) {
        ENCODE(to_integer(it, 255))
        write_bits<u8>(place, x, y, width, bits);
    } else if (place.element == F32) {
        ENCODE(__float_as_uint(it))
        write_bits<unsigned>(place, x, y, width, bits);
    } else {
        if (place.element == U16) {
            ENCODE(to_integer(it, 65535))
        } else if (place.element == F16) {
            ENCODE(to_f16(it))
        } else {
            ENCODE(to_bf16(it))
        }
        write_bits<u16>(place, x, y, width, bits);
    }
}

// Tells the compiler that a place holds whole, aligned quads of four bytes a pixel, so that it drops the other cases.
// With so few bytes to move, their branches would take longer than the memory.
DEVICE Place as_rgba8(Place place) {
    place.element = U8;
    place.packing = INTERLEAVED;
    place.channels = 4;
    place.x_stride = 4;
    return place;
}

// Runs the statement that follows for each quad of this thread. The grid may be smaller than the image.
#define EACH_QUAD(left, row, width, height)                                                                                 \
    _Pragma("unroll 1") for (int row = blockIdx.y * blockDim.y + threadIdx.y; row < (height); row += gridDim.y * blockDim.y) \
    _Pragma("unroll 1") for (int left = 4 * (blockIdx.x * blockDim.x + threadIdx.x); left < (width); left += 4 * gridDim.x * blockDim.x)
