// The built-in functions of pipes. `pipes.rs` turns their instructions into calls of these.
//
// A pipe is a ring. OpenCL makes its contents visible only between kernels, and a kernel either reads
// or writes it. So moving one cursor is all that work-items compete for, and a commit has nothing to do.

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

// The first words of a pipe.
enum { SLOTS, NEXT_TO_READ, NEXT_TO_WRITE };
// SPIR-V's scope of a work-group.
#define WORK_GROUP 2

// A reservation is its first slot, with 1 in the upper half. No front end's null reservation has that.
typedef global uint *Reservation;
#define RESERVED (1ul << 32)
#define NO_RESERVATION ((Reservation)ULONG_MAX)

bool __ferrule_is_valid_reservation(Reservation reservation) {
    return (ulong)reservation >> 32 == 1;
}

// How many slots lie from one to another.
static uint between(global uint *ring, uint from, uint to) {
    return to >= from ? to - from : ring[SLOTS] - (from - to);
}

static uint after(global uint *ring, uint slot, uint count) {
    uint to_end = ring[SLOTS] - slot;
    return count < to_end ? slot + count : count - to_end;
}

static uint cursor(global uint *ring, uint which) {
    return atomic_or(&ring[which], 0);
}

uint __ferrule_pipe_capacity(global uint *ring, uint size, uint alignment) {
    return ring[SLOTS] - 1;
}

uint __ferrule_packets_in_pipe(global uint *ring, uint size, uint alignment) {
    return between(ring, cursor(ring, NEXT_TO_READ), cursor(ring, NEXT_TO_WRITE));
}

// Moves a cursor over `count` slots, unless that takes it past `limit`.
static Reservation reserve(global uint *ring, uint which, uint limit, uint count) {
    uint seen = cursor(ring, which), first;
    do {
        first = seen;
        if (count == 0 || count > between(ring, first, limit))
            return NO_RESERVATION;
        seen = atomic_cmpxchg(&ring[which], first, after(ring, first, count));
    } while (seen != first);
    return (Reservation)(RESERVED | first);
}

Reservation __ferrule_reserve_to_read(global uint *ring, uint count, uint size, uint alignment) {
    return reserve(ring, NEXT_TO_READ, cursor(ring, NEXT_TO_WRITE), count);
}

Reservation __ferrule_reserve_to_write(global uint *ring, uint count, uint size, uint alignment) {
    uint before_oldest = after(ring, cursor(ring, NEXT_TO_READ), ring[SLOTS] - 1);
    return reserve(ring, NEXT_TO_WRITE, before_oldest, count);
}

static bool leads(uint scope) {
    return (scope == WORK_GROUP ? get_local_linear_id() : get_sub_group_local_id()) == 0;
}

static Reservation leaders(uint scope, Reservation own) {
    ulong bits = (ulong)own;
    return (Reservation)(scope == WORK_GROUP ? work_group_broadcast(bits, 0, 0, 0) : sub_group_broadcast(bits, 0));
}

Reservation __ferrule_group_reserve_to_read(uint scope, global uint *ring, uint count, uint size, uint alignment) {
    return leaders(scope, leads(scope) ? __ferrule_reserve_to_read(ring, count, size, alignment) : NO_RESERVATION);
}

Reservation __ferrule_group_reserve_to_write(uint scope, global uint *ring, uint count, uint size, uint alignment) {
    return leaders(scope, leads(scope) ? __ferrule_reserve_to_write(ring, count, size, alignment) : NO_RESERVATION);
}

static global uint *slot(global uint *ring, Reservation reservation, uint index, uint size) {
    ulong offset = PIPE_HEADER + (ulong)size * after(ring, (uint)(ulong)reservation, index);
    return (global uint *)((global uchar *)ring + offset);
}

static void copy(uint *to, const uint *from, uint size, uint alignment) {
    if (alignment >= 4) {
        for (uint i = 0; i < size / 4; i++)
            to[i] = from[i];
    } else {
        for (uint i = 0; i < size; i++)
            ((uchar *)to)[i] = ((const uchar *)from)[i];
    }
}

int __ferrule_read_reserved(global uint *ring, Reservation reservation, uint index, uint *packet, uint size, uint alignment) {
    if (!__ferrule_is_valid_reservation(reservation))
        return -1;
    copy(packet, slot(ring, reservation, index, size), size, alignment);
    return 0;
}

int __ferrule_write_reserved(global uint *ring, Reservation reservation, uint index, uint *packet, uint size, uint alignment) {
    if (!__ferrule_is_valid_reservation(reservation))
        return -1;
    copy(slot(ring, reservation, index, size), packet, size, alignment);
    return 0;
}

int __ferrule_read_pipe(global uint *ring, uint *packet, uint size, uint alignment) {
    return __ferrule_read_reserved(ring, __ferrule_reserve_to_read(ring, 1, size, alignment), 0, packet, size, alignment);
}

int __ferrule_write_pipe(global uint *ring, uint *packet, uint size, uint alignment) {
    return __ferrule_write_reserved(ring, __ferrule_reserve_to_write(ring, 1, size, alignment), 0, packet, size, alignment);
}

#pragma clang attribute pop
