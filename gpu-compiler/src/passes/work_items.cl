// What `work_items.rs` calls. Here the work-item functions give what the code generator makes of them.

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

#define EACH_AXIS(function) ((ulong3)(function(0), function(1), function(2)))

// `Variant::WideRange` describes it.
static global const ulong *range_table(void) {
    return (global const ulong *)(get_global_offset(0) | get_global_offset(1) << 32);
}

ulong3 __ferrule_global_offset(void) {
    return vload3(0, range_table());
}

ulong3 __ferrule_global_size(void) {
    return vload3(1, range_table());
}

static ulong3 place_in_range(void) {
    return EACH_AXIS(get_group_id) * EACH_AXIS(get_enqueued_local_size) + EACH_AXIS(get_local_id);
}

ulong3 __ferrule_global_id(void) {
    return __ferrule_global_offset() + place_in_range();
}

static ulong linear(ulong3 place, ulong3 size) {
    return (place.z * size.y + place.y) * size.x + place.x;
}

ulong __ferrule_global_linear_id(void) {
    return linear(place_in_range(), __ferrule_global_size());
}

// The last group has what the others leave, and the low 32 bits of the global size tell how much that is.
static ulong side(uint axis) {
    uint group = get_group_id(axis), full = get_enqueued_local_size(axis);
    return group + 1 < (uint)get_num_groups(axis) ? full : (uint)get_global_size(axis) - group * full;
}

ulong3 __ferrule_local_size(void) {
    return EACH_AXIS(side);
}

ulong __ferrule_local_linear_id(void) {
    return linear(EACH_AXIS(get_local_id), __ferrule_local_size());
}

static uint items_in_group(void) {
    return side(0) * side(1) * side(2);
}

uint __ferrule_sub_groups_in_group(void) {
    return (items_in_group() + get_max_sub_group_size() - 1) / get_max_sub_group_size();
}

uint __ferrule_own_sub_group(void) {
    return (uint)__ferrule_local_linear_id() / get_max_sub_group_size();
}

uint __ferrule_items_in_sub_group(void) {
    return min(get_max_sub_group_size(), items_in_group() - __ferrule_own_sub_group() * get_max_sub_group_size());
}

#pragma clang attribute pop
