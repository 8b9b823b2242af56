/* The stages of adding a monitor: plan the sites, compile the library for this shader's sizes, and rewrite.
 */
#include "shader/spirv/monitor/monitor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "base/numbers.h"
#include "shader/spirv/monitor/instrument.h"

EMBEDDED(monitor_library_source);

/* What a driver may add to the shader's own shared variables to align them. */
enum { SHARED_PADDING = 1024 };

/* Most shaders do not print, and this finds that out without reading them. printf has the only set of
 * instructions beside GLSL's that a built shader may import. */
static bool may_print(const shader *module) {
    for (const uint32_t *in = module->words + SPIRV_HEADER_WORDS; (*in & SpvOpCodeMask) != SpvOpMemoryModel;
         in += *in >> SpvWordCountShift) {
        if ((*in & SpvOpCodeMask) == SpvOpExtInstImport &&
            strcmp((const char *)(in + 2), SPIRV_GLSL_SET) != 0) {
            return true;
        }
    }
    return false;
}

uint32_t monitor_tag(const shader *module, bool checks) {
    return checks || may_print(module) ? 2 * MONITOR_VERSION + checks : 0;
}

static uint32_t region_words(const monitor_plan *plan) {
    return monitor_watches_group(plan) ? 2 * plan->cell_count + 2 * plan->barrier_count + 1 : 0;
}

/* No variable may stand beside shared blocks, and the bounds checks of matrices need the spare room. */
static bool region_fits_shared(const monitor_plan *plan, const monitor_options *options) {
    uint64_t size = plan->interface->shared_bytes + SHARED_PADDING + region_words(plan) * sizeof(uint32_t);
    return !plan->has_shared_blocks && size <= options->max_shared_bytes / (plan->has_bound_matrices ? 2 : 1);
}

/* The monitor's slots take the bindings after the shader's last. */
static twq_binding_info state_binding(const shader_interface *interface) {
    twq_binding_info binding = {sizeof binding, .name = "", .access = TWQ_ACCESS_READ_WRITE};
    if (interface->slot_count > 0) {
        binding.set = interface->slots[interface->slot_count - 1].info.set;
        binding.binding = interface->slots[interface->slot_count - 1].info.binding + 1;
    }
    return binding;
}

static twq_status build_library(const monitor_plan *plan, const monitor_options *options, shader *library) {
    const monitored_shader *result = plan->result;
    const twq_size3 size = plan->interface->workgroup_size;
    const struct {
        const char *name;
        uint32_t value;
    } macros[] = {
        {"PRINTS", result->prints},
        {"CHECKS", result->checks},
        {"VULKAN_MODEL",
         spirv_has_capability(plan->module, SpvCapabilityVulkanMemoryModel, SpvCapabilityVulkanMemoryModel)},
        {"KEEPS_SHADOWS", result->keeps_shadows},
        {"FOLLOWS_ADDRESSES", result->follows_addresses},
        {"HAS_TEXELS", plan->has_texels},
        {"WATCHES_GROUP", monitor_watches_group(plan)},
        {"POOLED", result->region_words > 0},
        {"HAS_PHASES", plan->has_phases},
        {"SET", state_binding(plan->interface).set},
        {"BINDING", state_binding(plan->interface).binding},
        {"SLOT_COUNT", (uint32_t)plan->interface->slot_count},
        {"TABLE_AT", monitor_tally_words(result)},
        {"PRINTS_AT", monitor_detail_words(result)},
        {"INVOCATIONS", size.x * size.y * size.z},
        {"CELL_COUNT", plan->cell_count},
        {"BARRIER_COUNT", plan->barrier_count},
        {"REGION_WORDS", region_words(plan)},
    };
    char texts[COUNT_OF(macros)][32];
    const char *defines[COUNT_OF(macros)];
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        snprintf(texts[i], sizeof texts[i], "%s=%" PRIu32, macros[i].name, macros[i].value);
        defines[i] = texts[i];
    }
    const shader_source source = {
        .desc = {.defines = defines, .define_count = COUNT_OF(defines)},
        .kind = SOURCE_GLSL,
        .data = monitor_library_source,
        .size = monitor_library_source_size,
        .trusted = true,
    };
    return options->build_library(options->user, &source, library);
}

/* The interface is the shader's, which may list more than its code uses, with the monitor's needs added. */
static twq_status finish(const monitor_plan *plan, const shader *module, const shader *library, bytes words) {
    shader *monitored = &plan->result->module;
    shader_interface *interface = &monitored->interface;
    *interface = module->interface;
    interface->slots = ARENA_NEW(&monitored->memory, shader_slot, interface->slot_count + MONITOR_SLOTS);
    monitored->words = arena_copy(&monitored->memory, words.data, words.size);
    monitored->word_count = words.size / sizeof(uint32_t);
    monitored->entry = module->entry;
    if (!interface->slots || !monitored->words) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < interface->slot_count; i++) {
        interface->slots[i] = module->interface.slots[i];
    }
    twq_binding_info binding = state_binding(&module->interface);
    for (int i = 0; i < MONITOR_SLOTS; i++, binding.binding++) {
        interface->slots[interface->slot_count++] = (shader_slot){binding, .block_name = ""};
    }
    interface->features |= library->interface.features;
    interface->shared_bytes += library->interface.shared_bytes;
    return TWQ_OK;
}

static twq_status add(monitor_plan *plan, const shader *module, const monitor_options *options,
                      shader *library, bytes *words) {
    monitored_shader *result = plan->result;
    TRY(monitor_plan_sites(plan));
    if (plan->sites.count == 0 && !may_print(module)) {
        return TWQ_OK;
    }
    TRY(monitor_plan_loops(plan));
    TRY(monitor_describe_sites(plan));
    result->keeps_shadows = options->checks && options->has_addresses;
    result->region_words = region_fits_shared(plan, options) ? 0 : region_words(plan);
    TRY(build_library(plan, options, library));
    TRY(monitor_instrument(plan, library, words));
    return finish(plan, module, library, *words);
}

twq_status monitor_add(const shader *module, const monitor_options *options, monitored_shader *result) {
    *result = (monitored_shader){.checks = options->checks};
    if (!options->checks && !may_print(module)) {
        return TWQ_OK;
    }
    spirv_module parsed;
    monitor_plan plan = {.module = &parsed, .interface = &module->interface, .result = result};
    shader library = {0};
    bytes words = {0};
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = add(&plan, module, options, &library, &words);
    }
    free(words.data);
    shader_free(&library);
    free(plan.sites.items);
    arena_free(&plan.memory);
    spirv_free(&parsed);
    return status;
}
