// Motion estimation by exhaustive search. A work-group takes one macroblock, and its work-items share
// out the pairs of a block and a candidate vector.

// `cl_motion_estimation_desc_intel`.
typedef struct {
    uint block_type, subpixel_mode, sad_adjust_mode, search_path;
} accelerator_intel_t;

#define MACROBLOCK 16
// The widest search, and a pixel more for refining a vector at its edge.
#define MARGIN_X 17
#define MARGIN_Y 13
#define WINDOW_WIDTH (MACROBLOCK + 2 * MARGIN_X)
#define WINDOW_HEIGHT (MACROBLOCK + 2 * MARGIN_Y)
// A match is a distortion, which is below 2^18, above this many bits that hold a vector.
#define VECTOR_BITS 11

constant sampler_t CLAMPED = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// The least match has the least distortion, and of those the shortest vector.
static uint match_of(uint distortion, int2 vector) {
    uint2 size = abs(vector);
    return distortion << VECTOR_BITS | (size.x + size.y) << 6 | size.y << 2 | (vector.y > 0) << 1 | (vector.x > 0);
}

static int2 vector_of(uint match) {
    int y = match >> 2 & 15, x = (match >> 6 & 31) - y;
    return (int2)(match & 1 ? x : -x, match & 2 ? y : -y);
}

// Copies the pixels from `corner` to a rectangle of `size`.
static void fetch(local uchar *to, int pitch, read_only image2d_t image, int2 corner, int2 size) {
    for (int i = get_local_id(0); i < size.x * size.y; i += GROUP_ITEMS) {
        int2 at = (int2)(i % size.x, i / size.x);
        to[at.y * pitch + at.x] = convert_uchar_rte(255 * read_imagef(image, CLAMPED, corner + at).x);
    }
}

static int4 pixels(local const uchar *at) {
    return convert_int4(vload4(0, at));
}

// Four pixels of the window, moved on by a fraction in quarters.
static int4 interpolate(local const uchar *at, int2 fraction) {
    int2 rest = 4 - fraction;
    int4 upper = rest.x * pixels(at) + fraction.x * pixels(at + 1);
    int4 lower = rest.x * pixels(at + WINDOW_WIDTH) + fraction.x * pixels(at + WINDOW_WIDTH + 1);
    return (rest.y * upper + fraction.y * lower + 8) >> 4;
}

static int4 haar(int4 v) {
    return (int4)(v.x + v.y + v.z + v.w, v.x + v.y - v.z - v.w, v.x - v.y, v.z - v.w);
}

static uint distortion(local const uchar *source, local const uchar *reference, int side, bool is_haar,
                       bool is_between_pixels, int2 fraction) {
    uint4 sum = 0;
    for (int y = 0; y < side; y += 4) {
        for (int x = 0; x < side; x += 4) {
            int4 d[4];
#pragma unroll
            for (int row = 0; row < 4; row++) {
                local const uchar *at = reference + (y + row) * WINDOW_WIDTH + x;
                int4 predicted = is_between_pixels ? interpolate(at, fraction) : pixels(at);
                d[row] = pixels(source + (y + row) * MACROBLOCK + x) - predicted;
            }
            if (is_haar) {
                int4 upper = d[0] + d[1], lower = d[2] + d[3];
                sum += abs(haar(upper + lower)) + abs(haar(upper - lower));
                sum += abs(haar(d[0] - d[1])) + abs(haar(d[2] - d[3]));
            } else {
                sum += abs(d[0]) + abs(d[1]) + abs(d[2]) + abs(d[3]);
            }
        }
    }
    return sum.x + sum.y + sum.z + sum.w;
}

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1)))
void block_motion_estimate_intel(accelerator_intel_t accelerator, read_only image2d_t src_image,
                                 read_only image2d_t ref_image,
                                 global short2 *prediction_motion_vector_buffer,
                                 global short2 *motion_vector_buffer, global ushort *residuals) {
    local uchar source[MACROBLOCK * MACROBLOCK], window[WINDOW_WIDTH * WINDOW_HEIGHT];
    // For each block, the best match in whole pixels, and the best one around that in quarters.
    local uint whole[16], refined[16];

    int item = get_local_id(0), columns = get_num_groups(0);
    int2 macroblock = (int2)(get_group_id(0), get_group_id(1));
    int2 corner = (int2)(get_global_offset(0), get_global_offset(1)) + MACROBLOCK * macroblock;
    int2 centre = 0;
    if (prediction_motion_vector_buffer)
        centre = convert_int2(prediction_motion_vector_buffer[macroblock.y * columns + macroblock.x]) / 4;
    int2 radius = accelerator.search_path == 0 ? (int2)2 : accelerator.search_path == 1 ? (int2)4 : (int2)(16, 12);
    int across = 1 << accelerator.block_type, blocks = across * across, side = MACROBLOCK / across;
    bool is_haar = accelerator.sad_adjust_mode;

    local uchar *unmoved = window + MARGIN_Y * WINDOW_WIDTH + MARGIN_X;
    int2 margin = radius + 1;
    fetch(source, MACROBLOCK, src_image, corner, (int2)MACROBLOCK);
    fetch(unmoved - margin.y * WINDOW_WIDTH - margin.x, WINDOW_WIDTH, ref_image, corner + centre - margin,
          MACROBLOCK + 2 * margin);
    if (item < blocks)
        whole[item] = refined[item] = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    int2 span = 2 * radius + 1;
    for (int task = item; task < blocks * span.x * span.y; task += GROUP_ITEMS) {
        int block = task & (blocks - 1), candidate = task >> 2 * accelerator.block_type;
        int2 place = side * (int2)(block & (across - 1), block >> accelerator.block_type);
        int2 vector = (int2)(candidate % span.x, candidate / span.x) - radius, at = place + vector;
        uint cost = distortion(source + place.y * MACROBLOCK + place.x, unmoved + at.y * WINDOW_WIDTH + at.x,
                               side, is_haar, false, (int2)0);
        atomic_min(&whole[block], match_of(cost, vector));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Every position of the mode's precision that is less than a pixel from the best whole one.
    int step = 4 >> accelerator.subpixel_mode, reach = 4 - step, width = 2 * reach / step + 1;
    for (int task = item; task < blocks * width * width; task += GROUP_ITEMS) {
        int block = task & (blocks - 1), candidate = task >> 2 * accelerator.block_type;
        int2 place = side * (int2)(block & (across - 1), block >> accelerator.block_type);
        int2 nudge = step * (int2)(candidate % width, candidate / width) - reach;
        int2 at = place + vector_of(whole[block]) + (nudge >> 2);
        uint cost = distortion(source + place.y * MACROBLOCK + place.x, unmoved + at.y * WINDOW_WIDTH + at.x,
                               side, is_haar, true, nudge & 3);
        atomic_min(&refined[block], match_of(cost, nudge));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < blocks) {
        int2 at = across * macroblock + (int2)(item % across, item / across);
        int index = at.y * across * columns + at.x;
        int2 vector = 4 * (centre + vector_of(whole[item])) + vector_of(refined[item]);
        motion_vector_buffer[index] = convert_short2_sat(vector);
        if (residuals)
            residuals[index] = convert_ushort_sat(refined[item] >> VECTOR_BITS);
    }
}
