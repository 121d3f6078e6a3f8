/* Another vendor's driver, as far as a loader looks: one platform with one GPU. */
#include <stdlib.h>
#include <string.h>

static int get_info(void *platform, unsigned name, size_t room, char *text, size_t *size) {
    const char *answer = name == 0x0904 /* CL_PLATFORM_EXTENSIONS */ ? "cl_khr_icd" : "Other";
    if (size) *size = strlen(answer) + 1;
    if (text) strncpy(text, answer, room);
    return 0;
}

static int get_devices(void *platform, unsigned long type, unsigned room, void **devices, unsigned *count) {
    int is_wanted = (type & 4 /* CL_DEVICE_TYPE_GPU */) != 0;
    if (count) *count = is_wanted;
    if (devices) *devices = platform;
    return is_wanted ? 0 : -1;
}

static void *dispatch[256] = {NULL, get_info, get_devices};
static void *platform = dispatch;

static int get_platforms(unsigned room, void **platforms, unsigned *count) {
    if (getenv("OTHER_VENDOR_HAS_NO_PLATFORM")) return -1001;
    if (count) *count = 1;
    if (platforms) *platforms = &platform;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return get_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : get_info;
}
