#include "backends/vulkan/duplicates.h"

#include <string.h>

static bool has_pci_address(const vulkan_physical *physical) {
    return vulkan_has_extension(&physical->features, EXTENSION_PCI_BUS);
}

static bool same_pci_address(const VkPhysicalDevicePCIBusInfoPropertiesEXT *a,
                             const VkPhysicalDevicePCIBusInfoPropertiesEXT *b) {
    return a->pciDomain == b->pciDomain && a->pciBus == b->pciBus && a->pciDevice == b->pciDevice &&
           a->pciFunction == b->pciFunction;
}

static bool same_driver(const vulkan_physical *a, const vulkan_physical *b) {
    return a->v12.driverID == b->v12.driverID && a->v10.driverVersion == b->v10.driverVersion;
}

/* The PCI address is better evidence than the UUID. Two drivers need not agree on a GPU's UUID, and some
 * leave it zero or derive it from the model alone. But a single driver may list several parts of one card at
 * the same address, so its entries must have the same UUID too. */
static bool is_same_gpu(const vulkan_physical *a, const vulkan_physical *b) {
    static const uint8_t no_uuid[VK_UUID_SIZE];
    bool same_uuid = memcmp(a->v11.deviceUUID, b->v11.deviceUUID, VK_UUID_SIZE) == 0;
    if (a->v10.vendorID != b->v10.vendorID || a->v10.deviceID != b->v10.deviceID) {
        return false;
    }
    if (has_pci_address(a) && has_pci_address(b)) {
        return same_pci_address(&a->pci_bus, &b->pci_bus) && (same_uuid || !same_driver(a, b));
    }
    return same_uuid && memcmp(a->v11.deviceUUID, no_uuid, VK_UUID_SIZE) != 0;
}

static int count_features(const vulkan_physical *physical) {
    return __builtin_popcountll(physical->described.info.features);
}

static const vulkan_physical *choose_driver(const vulkan_physical *first, const vulkan_physical *second,
                                            text *diagnosis) {
    const vulkan_physical *kept = count_features(second) > count_features(first) ? second : first;
    const vulkan_physical *dropped = kept == first ? second : first;
    if (!same_driver(first, second)) {
        text_format(diagnosis,
                    "two drivers offer %s: twinq uses %s %s and not %s %s, unless VK_DRIVER_FILES names only "
                    "that one's manifest\n",
                    kept->v10.deviceName, kept->v12.driverName, kept->v12.driverInfo, dropped->v12.driverName,
                    dropped->v12.driverInfo);
    }
    return kept;
}

size_t vulkan_drop_duplicates(const vulkan_physical **listed, size_t count, text *diagnosis) {
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t match = 0;
        while (match < kept_count && !is_same_gpu(listed[match], listed[i])) {
            match++;
        }
        if (match < kept_count) {
            listed[match] = choose_driver(listed[match], listed[i], diagnosis);
        } else {
            listed[kept_count++] = listed[i];
        }
    }
    return kept_count;
}
