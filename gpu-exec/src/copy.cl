// Copies a box, an element per work-item. With a mask of few bits, the source is a pattern that repeats.
#define COPY(NAME, T)                                                                               \
    kernel void NAME(ulong to, ulong to_row, ulong to_slice, ulong from, ulong from_row,            \
                     ulong from_slice, ulong mask, ulong width, ulong height) {                     \
        ulong x = get_global_id(0) * sizeof(T), y = get_global_id(1), z = get_global_id(2);         \
        if (x < width && y < height)                                                                \
            *(global T *)(to + z * to_slice + y * to_row + x) =                                     \
                *(global const T *)(from + z * from_slice + y * from_row + (x & mask));             \
    }

COPY(copy_16, uint4)
COPY(copy_4, uint)
COPY(copy_1, uchar)
