// What replaces the sub-group functions that the code generator gets wrong for doubles.

// As in `spirv/groups.rs`.
enum { ADD, MULTIPLY, MIN, MAX };
// SPIR-V's group operations.
enum { REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE };

bool __ferrule_all_equal(double x) {
    return sub_group_non_uniform_all(x == as_double(sub_group_broadcast_first(as_ulong(x))));
}

double __ferrule_combine(double x, uint arithmetic, uint operation, uint cluster_size) {
    uint own = get_sub_group_local_id();
    double result = arithmetic == ADD ? 0 : arithmetic == MULTIPLY ? 1
                  : arithmetic == MIN ? INFINITY : -INFINITY;
    bool is_first = true;
    for (uint lanes = sub_group_ballot(1).x; lanes != 0; lanes &= lanes - 1) {
        uint lane = ctz(lanes);
        double other = as_double(sub_group_shuffle(as_ulong(x), lane));
        bool counts = operation == INCLUSIVE_SCAN ? lane <= own
                    : operation == EXCLUSIVE_SCAN ? lane < own
                    : operation == REDUCE || (lane ^ own) < cluster_size;
        double combined = arithmetic == ADD ? result + other : arithmetic == MULTIPLY ? result * other
                        : arithmetic == MIN ? fmin(result, other) : fmax(result, other);
        result = !counts ? result : is_first ? other : combined;
        is_first &= !counts;
    }
    return result;
}
