/* The device node. It is a sparse file in memory, in which each allocation has a part of its own, so mmap
 * works on it as it is. This file replaces the calls with which libdrm finds a node, and ioctl. */
#include <linux/dma-buf.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include "i915.h"

enum { VENDOR_INTEL = 0x8086, TIMESTAMP_HZ = 19200000, MMAP_OFFSET_VERSION = 4 };

/* Allocation number N begins at N times this offset. */
#define ALLOCATION_SPACING (UINT64_C(1) << 36)

static int node;
static drmDevice device;
static atomic_uint last_handle;

__attribute__((constructor)) static void create_node(void) {
    static char path[32];
    static char *paths[DRM_NODE_MAX];
    static drmPciBusInfo bus;
    static drmPciDeviceInfo pci;
    node = memfd_create("i915", MFD_CLOEXEC);
    if (node < 0 || ftruncate(node, INT64_MAX / 2) != 0) {
        perror("creating the device node");
        abort();
    }
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", node);
    paths[DRM_NODE_RENDER] = path;
    pci = (drmPciDeviceInfo){.vendor_id = VENDOR_INTEL, .device_id = chosen_gpu()->pci_id};
    device = (drmDevice){paths, 1 << DRM_NODE_RENDER, DRM_BUS_PCI, {.pci = &bus}, {.pci = &pci}};
}

int drmGetDevices2(uint32_t flags, drmDevicePtr devices[], int max_devices) {
    (void)flags;
    if (max_devices > 0) {
        devices[0] = &device;
    }
    return 1;
}

int drmGetDevice2(int fd, uint32_t flags, drmDevicePtr *found) { // NOLINT(readability-inconsistent-*)
    (void)fd;
    (void)flags;
    *found = &device;
    return 0;
}

void drmFreeDevice(drmDevicePtr *freed) { // NOLINT(readability-inconsistent-*)
    *freed = NULL;
}

void drmFreeDevices(drmDevicePtr devices[], int count) {
    (void)devices;
    (void)count;
}

/* The caller asks twice: first with no room, to learn the length. */
static void give_text(char *text, __kernel_size_t *length) {
    static const char name[] = "i915";
    if (text) {
        memcpy(text, name, sizeof name - 1);
    }
    *length = sizeof name - 1;
}

static int parameter_value(int parameter) {
    switch (parameter) {
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
        return TIMESTAMP_HZ;
    case I915_PARAM_MMAP_GTT_VERSION:
        return MMAP_OFFSET_VERSION;
    default:
        return 1; /* the others ask whether the kernel has some ability */
    }
}

/* Requests that are not listed succeed and do nothing. */
static void serve(unsigned request, void *argument) {
    switch (request) {
    case DRM_IOCTL_VERSION: {
        struct drm_version *version = argument;
        give_text(version->name, &version->name_len);
        give_text(version->date, &version->date_len);
        give_text(version->desc, &version->desc_len);
        break;
    }
    case DRM_IOCTL_GET_CAP:
        ((struct drm_get_cap *)argument)->value = 1;
        break;
    case DRM_IOCTL_I915_GETPARAM: {
        struct drm_i915_getparam *asked = argument;
        *asked->value = parameter_value(asked->param);
        break;
    }
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: {
        struct drm_i915_gem_context_param *asked = argument;
        asked->value = asked->param == I915_CONTEXT_PARAM_GTT_SIZE ? UINT64_C(1) << 48 : 0;
        break;
    }
    case DRM_IOCTL_I915_QUERY: /* Mesa asks for one item at a time */
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        answer_query((void *)(uintptr_t)((struct drm_i915_query *)argument)->items_ptr);
        break;
    case DRM_IOCTL_I915_GEM_CREATE:
        ((struct drm_i915_gem_create *)argument)->handle = ++last_handle;
        break;
    case DRM_IOCTL_I915_GEM_CREATE_EXT:
        ((struct drm_i915_gem_create_ext *)argument)->handle = ++last_handle;
        break;
    case DRM_IOCTL_I915_GEM_USERPTR:
        ((struct drm_i915_gem_userptr *)argument)->handle = ++last_handle;
        break;
    case DRM_IOCTL_SYNCOBJ_CREATE:
        ((struct drm_syncobj_create *)argument)->handle = ++last_handle;
        break;
    case DRM_IOCTL_I915_GEM_MMAP_OFFSET: {
        struct drm_i915_gem_mmap_offset *mapping = argument;
        mapping->offset = mapping->handle * ALLOCATION_SPACING;
        break;
    }
    case DRM_IOCTL_PRIME_HANDLE_TO_FD:
        ((struct drm_prime_handle *)argument)->fd = dup(node);
        break;
    default:
        break;
    }
}

int ioctl(int fd, unsigned long request, ...) { // NOLINT(readability-inconsistent-*)
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) != DRM_IOCTL_BASE && _IOC_TYPE(request) != DMA_BUF_BASE) {
        return (int)syscall(SYS_ioctl, fd, request, argument);
    }
    serve((unsigned)request, argument);
    return 0;
}
