#define GROUP 128

void sort(global uint *keys, global uint *spare, uint count);

void sort_later(global uint *keys, global uint *spare, uint count) {
    if (count > 1)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(GROUP, GROUP),
                       ^{ sort(keys, spare, count); });
}

// One work-group partitions the keys, and leaves the two sides to its children.
void sort(global uint *keys, global uint *spare, uint count) {
    uint item = get_local_id(0);
    if (count <= GROUP) {
        uint key = keys[min(item, count - 1)], rank = 0;
        for (uint i = 0; i < count; i++)
            rank += keys[i] < key || (keys[i] == key && i < item);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (item < count)
            keys[rank] = key;
        return;
    }
    uint pivot = keys[count / 2], less = 0, more = 0;
    for (uint i = item; i < count; i += GROUP) {
        spare[i] = keys[i];
        less += keys[i] < pivot;
        more += keys[i] > pivot;
    }
    uint left = work_group_reduce_add(less), right = count - work_group_reduce_add(more);
    uint low = work_group_scan_exclusive_add(less), high = right + work_group_scan_exclusive_add(more);
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (uint i = item; i < count; i += GROUP) {
        if (spare[i] != pivot)
            keys[spare[i] < pivot ? low++ : high++] = spare[i];
        if (left <= i && i < right)
            keys[i] = pivot;
    }
    if (item == 0) {
        sort_later(keys, spare, left);
        sort_later(keys + right, spare + right, count - right);
    }
}

kernel void quicksort(global uint *keys, global uint *spare, uint count) {
    sort_later(keys, spare, count);
}
