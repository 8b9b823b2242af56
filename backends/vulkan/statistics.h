/* Reading a kernel's resource usage from the driver. Vulkan leaves the names and units of the statistics to
 * each driver, so there is a table of those that twinq knows. */
#ifndef TWINQ_VULKAN_STATISTICS_H
#define TWINQ_VULKAN_STATISTICS_H

#include "backends/vulkan/kernel.h"

/* VK_DRIVER_ID_MESA_HONEYKRISP, which older headers know by another name. */
#define DRIVER_ASAHI ((VkDriverId)26)

/* The registers of one subgroup on Intel's GPUs. Each has a lane for every invocation of the smallest
 * subgroup. Xe3 can give a subgroup more, at the price of fewer subgroups. */
enum { INTEL_SUBGROUP_REGISTERS = 128 };

/* A compute unit has this many SIMDs on AMD's RDNA, and four on its older GPUs. */
enum { RDNA_SIMDS = 2 };

/* Whether vulkan_kernel_statistics gives each kernel's spills. */
bool vulkan_reports_spills(const vulkan_physical *physical);

/* Fills in the resource figures that the driver provides. The report's subgroup size must be set already. */
twq_status vulkan_kernel_statistics(const backend_kernel *kernel, kernel_report *report);

#endif
