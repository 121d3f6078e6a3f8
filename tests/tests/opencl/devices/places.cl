// `places.fat` is this, built by release 26.27 of `ocloc`. Release 22.43 cannot build it.
//
//   ocloc compile -file places.cl -device tgllp,dg2-g10 -exclude_ir -options -cl-std=CL2.0 \
//       -internal_options -cl-ext=+__cl_clang_function_pointers -stateful_address_mode bindful \
//       -output places.fat -output_no_suffix

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

int place(void) {
    return get_global_id(0) + 1000 * get_local_id(0) + 100000 * get_num_groups(0);
}

kernel void k(global int *places) {
    int (*volatile function)(void) = place;
    places[get_global_id(0)] = function();
}
