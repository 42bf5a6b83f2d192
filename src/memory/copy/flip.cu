// Copies a box between linear memory and 2D surfaces, with its rows reversed or not.

typedef unsigned long long u64;

// The source or the target, as in flip.rs. A pitch of zero marks a surface, whose origin is (x bytes, y).
struct FlipPlace {
    u64 base, row_pitch, slice_pitch, x, y;
};

// Several loads in flight for each thread keep the memory busy when the unit is small.
constexpr int ROWS_PER_THREAD = 4;

template <typename Unit>
__device__ void flip(FlipPlace to, FlipPlace from, u64 width, u64 height, u64 depth, bool reverses) {
    const u64 x = (blockIdx.x * (u64)blockDim.x + threadIdx.x) * sizeof(Unit);
    if (x >= width) return;
    const u64 first_row = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS_PER_THREAD;
    for (u64 z = blockIdx.z; z < depth; z += gridDim.z) {
        for (u64 top = first_row; top < height; top += gridDim.y * blockDim.y * ROWS_PER_THREAD) {
            Unit units[ROWS_PER_THREAD];
#pragma unroll
            for (int row = 0; row < ROWS_PER_THREAD; row++) {
                if (top + row >= height) break;
                const u64 y = reverses ? height - 1 - (top + row) : top + row;
                units[row] = from.row_pitch ? *(const Unit *)(from.base + z * from.slice_pitch + y * from.row_pitch + x)
                                        : surf2Dread<Unit>(from.base, from.x + x, from.y + y);
            }
#pragma unroll
            for (int row = 0; row < ROWS_PER_THREAD; row++) {
                const u64 y = top + row;
                if (y >= height) break;
                if (to.row_pitch) {
                    *(Unit *)(to.base + z * to.slice_pitch + y * to.row_pitch + x) = units[row];
                } else {
                    surf2Dwrite(units[row], to.base, to.x + x, to.y + y);
                }
            }
        }
    }
}

#define FLIP(bytes, Unit)                                                                                              \
    extern "C" __global__ void flip##bytes(FlipPlace to, FlipPlace from, u64 width, u64 height, u64 depth, int reverses) { \
        flip<Unit>(to, from, width, height, depth, reverses);                                                          \
    }

FLIP(1, unsigned char)
FLIP(2, unsigned short)
FLIP(4, unsigned)
FLIP(8, uint2)
FLIP(16, uint4)
