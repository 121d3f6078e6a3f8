// Avoids faults of the front end in device-side enqueue. It adds nothing to a program without that.
#ifdef __opencl_c_device_enqueue

// The headers' null queue is a plain 0, which `enqueue_kernel` refuses.
#undef CLK_NULL_QUEUE
#define CLK_NULL_QUEUE ({ queue_t __none = 0; __none; })

// It takes the dimensions of a range from the length of the arrays that are passed, not from the function.
#define __OVERLOAD static inline __attribute__((overloadable)) ndrange_t
#define __RANGES(name, count) \
    __OVERLOAD __##name(const size_t *__offset, const size_t *__size, const size_t *__group) { \
        size_t __a[count], __b[count], __c[count]; \
        for (int __i = 0; __i < count; __i++) \
            __a[__i] = __offset[__i], __b[__i] = __size[__i], __c[__i] = __group[__i]; \
        return name(__a, __b, __c); \
    } \
    __OVERLOAD __##name(const size_t *__size, const size_t *__group) { \
        size_t __none[count] = {0}; \
        return __##name(__none, __size, __group); \
    } \
    __OVERLOAD __##name(const size_t *__size) { \
        size_t __none[count] = {0}; \
        return __##name(__none, __size, __none); \
    }
__RANGES(ndrange_2D, 2)
__RANGES(ndrange_3D, 3)
#undef __RANGES
#undef __OVERLOAD
#define ndrange_2D __ndrange_2D
#define ndrange_3D __ndrange_3D

#endif
