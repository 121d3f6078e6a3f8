// options: -cl-std=CL3.0
// group: 16
kernel void k(global const double *in2_double, global double *out0_double) { size_t i = get_global_id(0); out0_double[i] = in2_double[i] * 3.0; }
