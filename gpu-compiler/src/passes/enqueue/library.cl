// The built-in functions of device-side enqueue. `built_ins.rs` turns their instructions into
// calls of these. The runtime's `descendants/arena.rs` is the host's view of the same structures.

#define MARKER UINT_MAX
// The most work-items in a child's groups, where their size is left to the driver.
#define CHOSEN_GROUP_ITEMS 128
// Most arguments are constants, and little is left of a function that sees them.
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

typedef struct {
    uint id, size, used;
} Queue;

typedef struct {
    uint max_items, simd_size, local_memory, needs_uniform_groups;
} Block;

typedef struct {
    int status;
    global ulong *profile;
    ulong times[2];
} Event;

// What one launch from the host shares with all its descendants.
typedef struct {
    global Queue *queues;
    global const Block *blocks;
    global uint *records;
    uint queue_count, records_end, live_events, next_event;
    uint references[MAX_EVENTS];
    Event events[MAX_EVENTS];
} Arena;

// What one launch has to itself.
typedef struct {
    global Arena *arena;
    uint launch;
} Frame;

typedef struct {
    uint dimensions, offset[3], global_size[3], local_size[3];
} Range;

// A command. Its wait list, its arguments and its block's literal follow.
typedef struct {
    uint queue, parent, block, event, wait_count, argument_count, literal_size;
    Range range;
} Record;

// `frame` is the address of the launch's frame, which is passed down from the kernel.
#define FRAME ((global const Frame *)frame)

// Events count from 1, so that neither form of a null event is one.
uint __ferrule_is_valid_event(ulong frame, ulong event) {
    return event - 1 < MAX_EVENTS && atomic_or(&FRAME->arena->references[event - 1], 0) != 0;
}

void __ferrule_retain_event(ulong frame, ulong event) {
    if (__ferrule_is_valid_event(frame, event))
        atomic_inc(&FRAME->arena->references[event - 1]);
}

void __ferrule_release_event(ulong frame, ulong event) {
    global Arena *arena = FRAME->arena;
    if (__ferrule_is_valid_event(frame, event) && atomic_dec(&arena->references[event - 1]) == 1)
        atomic_dec(&arena->live_events);
}

// Returns 0 if all are in use.
static uint new_event(ulong frame, int status) {
    global Arena *arena = FRAME->arena;
    if (atomic_inc(&arena->live_events) >= MAX_EVENTS) {
        atomic_dec(&arena->live_events);
        return 0;
    }
    uint index;
    do
        index = atomic_inc(&arena->next_event) % MAX_EVENTS;
    while (atomic_cmpxchg(&arena->references[index], 0, 1) != 0);
    atomic_xchg(&arena->events[index].status, status);
    arena->events[index].profile = NULL;
    return index + 1;
}

ulong __ferrule_create_user_event(ulong frame) {
    uint event = new_event(frame, CL_SUBMITTED);
    return event ? event : ULONG_MAX;
}

// Only a user event is ever CL_SUBMITTED, and only until it is set.
void __ferrule_set_user_event_status(ulong frame, ulong event, int status) {
    if (__ferrule_is_valid_event(frame, event) && status <= CL_COMPLETE)
        atomic_cmpxchg(&FRAME->arena->events[event - 1].status, CL_SUBMITTED, status);
}

// Commands complete only while no kernel of their arena runs, so the status holds still.
void __ferrule_capture_profile(ulong frame, ulong event, ulong address) {
    if (!__ferrule_is_valid_event(frame, event))
        return;
    global Event *state = &FRAME->arena->events[event - 1];
    global ulong *profile = (global ulong *)address;
    if (state->status > CL_COMPLETE) {
        state->profile = profile;
    } else {
        profile[0] = state->times[0];
        profile[1] = state->times[1];
    }
}

// The default queue comes first. Without one, the id there is 0.
ulong __ferrule_default_queue(ulong frame) {
    return FRAME->arena->queues[0].id;
}

#define RANGE_PARAMETERS \
    uint dimensions, ulong o0, ulong o1, ulong o2, ulong g0, ulong g1, ulong g2, ulong l0, ulong l1, ulong l2
#define RANGE_ARGUMENTS dimensions, o0, o1, o2, g0, g1, g2, l0, l1, l2

// Fills in one axis. A local size of 0 is chosen by the driver, up to `room`.
static bool set_axis(private Range *range, uint axis, ulong offset, ulong size, ulong local_size,
                     bool is_given, uint room, bool is_uniform) {
    if (axis >= range->dimensions) {
        offset = 0;
        size = local_size = 1;
    } else if (!is_given) {
        uint side = clamp((uint)size, 1u, room);
        while (is_uniform && (uint)size % side != 0)
            side--;
        local_size = side;
    }
    range->offset[axis] = offset;
    range->global_size[axis] = size;
    range->local_size[axis] = local_size;
    return (offset | size) <= UINT_MAX && offset + size <= UINT_MAX + 1ul &&
           local_size - 1 < USHRT_MAX && !(is_uniform && (uint)size % (uint)local_size != 0);
}

static ulong group_items(private const Range *range) {
    return (ulong)range->local_size[0] * range->local_size[1] * range->local_size[2];
}

// Tells whether the block can run over the range, and chooses the local size if there is none.
static bool set_range(ulong frame, private Range *range, uint block, RANGE_PARAMETERS) {
    Block limits = FRAME->arena->blocks[block];
    bool is_given = l0 != 0, is_uniform = limits.needs_uniform_groups;
    uint room = min(limits.max_items, (uint)CHOSEN_GROUP_ITEMS);
    range->dimensions = dimensions;
    bool is_valid = set_axis(range, 0, o0, g0, l0, is_given, room, is_uniform);
    room /= max(range->local_size[0], 1u);
    is_valid &= set_axis(range, 1, o1, g1, l1, is_given, room, is_uniform);
    room /= max(range->local_size[1], 1u);
    is_valid &= set_axis(range, 2, o2, g2, l2, is_given, room, is_uniform);
    return is_valid && dimensions - 1 < 3 && group_items(range) <= limits.max_items;
}

uint __ferrule_work_group_size(ulong frame, uint block) {
    return FRAME->arena->blocks[block].max_items;
}

uint __ferrule_sub_group_size(ulong frame, uint block) {
    return FRAME->arena->blocks[block].simd_size;
}

uint __ferrule_sub_group_count(ulong frame, uint block, RANGE_PARAMETERS) {
    Range range;
    uint size = __ferrule_sub_group_size(frame, block);
    return set_range(frame, &range, block, RANGE_ARGUMENTS) ? ((uint)group_items(&range) + size - 1) / size : 0;
}

uint __ferrule_max_sub_groups(ulong frame, uint block) {
    return __ferrule_work_group_size(frame, block) / __ferrule_sub_group_size(frame, block);
}

uint __ferrule_size_for_sub_groups(ulong frame, uint block, uint count) {
    return count <= __ferrule_max_sub_groups(frame, block) ? count * __ferrule_sub_group_size(frame, block) : 0;
}

// Adds a record to a queue, and returns the index of the word after its wait list, or an error code.
static int append(ulong frame, private Record *record, ulong queue_id, const uchar *wait_list, uchar *event_out) {
    global Arena *arena = FRAME->arena;
    const ulong *events = (const ulong *)wait_list;
    uint slot = 0;
    while (slot < arena->queue_count && arena->queues[slot].id != queue_id)
        slot++;
    if (queue_id == 0 || slot == arena->queue_count)
        return CLK_INVALID_QUEUE;
    if ((events == NULL) != (record->wait_count == 0))
        return CLK_INVALID_EVENT_WAIT_LIST;
    for (uint i = 0; i < record->wait_count; i++)
        if (!__ferrule_is_valid_event(frame, events[i]))
            return CLK_INVALID_EVENT_WAIT_LIST;

    global Queue *queue = &arena->queues[slot];
    ulong words = sizeof(Record) / 4 + record->wait_count + record->argument_count + (record->literal_size + 3ul) / 4;
    if (4 * words > queue->size)
        return CLK_DEVICE_QUEUE_FULL;
    uint size = 4 * words;
    int error = atomic_add(&queue->used, size) > queue->size - size ? CLK_DEVICE_QUEUE_FULL : 0;
    record->event = event_out && !error ? new_event(frame, CL_QUEUED) : 0;
    if (error || (event_out && !record->event)) {
        atomic_sub(&queue->used, size);
        return error ? error : CLK_EVENT_ALLOCATION_FAILURE;
    }

    // A command has a reference to its own event, and to each that it waits for.
    uint at = atomic_add(&arena->records_end, size) / 4;
    record->queue = slot;
    record->parent = FRAME->launch;
    *(global Record *)(arena->records + at) = *record;
    at += sizeof(Record) / 4;
    for (uint i = 0; i < record->wait_count; i++) {
        atomic_inc(&arena->references[events[i] - 1]);
        arena->records[at++] = events[i];
    }
    if (event_out) {
        atomic_inc(&arena->references[record->event - 1]);
        *(ulong *)event_out = record->event;
    }
    return at;
}

// What an enqueue returns, from what `append` did.
int __ferrule_result(int position) {
    return position >= 0 ? CLK_SUCCESS : DETAILED_ERRORS ? position : CLK_ENQUEUE_FAILURE;
}

int __ferrule_enqueue_marker(ulong frame, ulong queue, uint wait_count, const uchar *wait_list,
                             uchar *event_out) {
    Record record = {.block = MARKER, .wait_count = wait_count};
    return wait_count ? append(frame, &record, queue, wait_list, event_out) : CLK_INVALID_EVENT_WAIT_LIST;
}

// Adds a local argument to those that take `total` bytes. An empty one spoils the sum for good.
ulong __ferrule_add_local(ulong total, ulong size) {
    ulong padded = (min(size, (ulong)UINT_MAX) + LOCAL_ALIGNMENT - 1) & -(ulong)LOCAL_ALIGNMENT;
    return size ? add_sat(total, padded) : ULONG_MAX;
}

// An argument is the size of some local memory, or the number of an image.
void __ferrule_set_argument(ulong frame, int position, uint index, ulong value) {
    if (position >= 0)
        FRAME->arena->records[position + index] = value;
}

// No child starts before its parent has ended, which satisfies each of the three flags.
int __ferrule_enqueue_kernel(ulong frame, ulong queue, uint wait_count, const uchar *wait_list,
                             uchar *event_out, const uchar *literal, uint literal_size,
                             uint literal_alignment, uint argument_count, ulong local_total, uint block,
                             RANGE_PARAMETERS) {
    Record record = {
        .block = block, .wait_count = wait_count, .argument_count = argument_count, .literal_size = literal_size};
    if (!set_range(frame, &record.range, block, RANGE_ARGUMENTS))
        return CLK_INVALID_NDRANGE;
    if (local_total > FRAME->arena->blocks[block].local_memory)
        return local_total == ULONG_MAX ? CLK_INVALID_ARG_SIZE : CLK_OUT_OF_RESOURCES;
    int position = append(frame, &record, queue, wait_list, event_out);
    if (position >= 0) {
        global uint *copy = FRAME->arena->records + position + argument_count;
        uint words = literal_alignment >= 4 ? literal_size / 4 : 0;
        for (uint i = 0; i < words; i++)
            copy[i] = ((const uint *)literal)[i];
        for (uint i = 4 * words; i < literal_size; i++)
            ((global uchar *)copy)[i] = literal[i];
    }
    return position;
}

#pragma clang attribute pop
