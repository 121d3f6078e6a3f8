// Work-item, work-group and sub-group functions, over the scheduler of work_items.c.

#include "overloads.h"

size_t current_item(void), current_group(void), group_size(void), sub_group_size(void);
void meet(ulong offer, int partial);
int has_met(size_t item);
ulong offer_of(size_t item);

BUILT_IN size_t get_local_id(uint dimension) { return current_item(); }
BUILT_IN size_t get_group_id(uint dimension) { return current_group(); }
BUILT_IN size_t get_local_size(uint dimension) { return group_size(); }
BUILT_IN size_t get_global_id(uint dimension) { return current_group() * group_size() + current_item(); }
BUILT_IN void barrier(cl_mem_fence_flags flags) { meet(0, false); }
BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags) { meet(0, false); }

// The first item of the caller's cluster, sub-group or work-group.
static size_t first_of(size_t size) { return current_item() / size * size; }

// Combines the offers `b` of the items from `first` to before `end` into `r`.
#define FOLD(T, partial, first, end, identity, combined) { \
    meet(a, partial); \
    T r = identity; \
    for (size_t item = first; item < end; item++) \
        if (has_met(item)) { T b = offer_of(item); r = combined; } \
    return r; }

#define SCANS(prefix, size, partial, T, f, ...) \
    BUILT_IN T prefix##_reduce_##f(T a) FOLD(T, partial, first_of(size), first_of(size) + size, __VA_ARGS__) \
    BUILT_IN T prefix##_scan_inclusive_##f(T a) FOLD(T, partial, first_of(size), current_item() + 1, __VA_ARGS__) \
    BUILT_IN T prefix##_scan_exclusive_##f(T a) FOLD(T, partial, first_of(size), current_item(), __VA_ARGS__)
#define OPERATION(T, f, ...) \
    SCANS(work_group, group_size(), false, T, f, __VA_ARGS__) \
    SCANS(sub_group, sub_group_size(), false, T, f, __VA_ARGS__) \
    SCANS(sub_group_non_uniform, sub_group_size(), true, T, f, __VA_ARGS__) \
    BUILT_IN T sub_group_clustered_reduce_##f(T a, uint size) \
        FOLD(T, false, first_of(size), first_of(size) + size, __VA_ARGS__)
#define OPERATIONS(T, U, LOW, HIGH) \
    OPERATION(T, add, 0, (U)r + (U)b) OPERATION(T, min, HIGH, MIN(r, b)) OPERATION(T, max, LOW, MAX(r, b)) \
    OPERATION(T, and, -1, r & b) OPERATION(T, or, 0, r | b) OPERATION(T, xor, 0, r ^ b)
INTEGERS(OPERATIONS)

BUILT_IN int work_group_any(int a) { return work_group_reduce_max(!!a); }
BUILT_IN int work_group_all(int a) { return work_group_reduce_min(!!a); }
BUILT_IN int sub_group_any(int a) { return sub_group_reduce_max(!!a); }
BUILT_IN int sub_group_all(int a) { return sub_group_reduce_min(!!a); }
BUILT_IN uint4 sub_group_ballot(int a) {
    return (uint4)(sub_group_reduce_add((uint)!!a << current_item() % sub_group_size()), 0, 0, 0);
}

static size_t first_to_meet(void) {
    size_t item = first_of(sub_group_size());
    while (!has_met(item)) item++;
    return item;
}

#define TAKE(T, U, partial, item) { meet(as_##U(a), partial); return as_##T((U)offer_of(item)); }
#define EXCHANGES(T, U, ...) \
    BUILT_IN T work_group_broadcast(T a, size_t item) TAKE(T, U, false, item) \
    BUILT_IN T sub_group_broadcast(T a, uint lane) TAKE(T, U, false, first_of(sub_group_size()) + lane) \
    BUILT_IN T sub_group_shuffle(T a, uint lane) TAKE(T, U, false, first_of(sub_group_size()) + lane) \
    BUILT_IN T sub_group_shuffle_xor(T a, uint mask) TAKE(T, U, false, current_item() ^ mask) \
    BUILT_IN T sub_group_broadcast_first(T a) TAKE(T, U, true, first_to_meet())
INTEGERS(EXCHANGES)
FLOATS(EXCHANGES)
