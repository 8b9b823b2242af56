/* Records the labels and the names of VK_EXT_debug_utils, as a tool would. */
#include <stdio.h>
#include <string.h>

#include "hooks.h"

static void append(char *to, const char *before, const char *text, const char *after) {
    size_t length = strlen(to);
    snprintf(to + length, MAX_SEEN_LABEL_BYTES - length, "%s%s%s", before, text, after);
}

void layer_note_labelled(command_kind kind) {
    append(seen.labelled, "", (char[]){(char)kind, 0}, "");
}

HOOK(void, vkCmdBeginDebugUtilsLabelEXT, VkCommandBuffer commands, const VkDebugUtilsLabelEXT *label) {
    (void)commands;
    append(seen.labelled, "(", label->pLabelName, ":");
}

HOOK(void, vkCmdEndDebugUtilsLabelEXT, VkCommandBuffer commands) {
    (void)commands;
    append(seen.labelled, "", "", ")");
}

HOOK(void, vkQueueBeginDebugUtilsLabelEXT, VkQueue queue, const VkDebugUtilsLabelEXT *label) {
    (void)queue;
    append(seen.labelled, "[", label->pLabelName, "");
}

HOOK(void, vkQueueEndDebugUtilsLabelEXT, VkQueue queue) {
    (void)queue;
    append(seen.labelled, "", "", "]");
}

HOOK(VkResult, vkSetDebugUtilsObjectNameEXT, VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info) {
    (void)device;
    const char *type = info->objectType == VK_OBJECT_TYPE_BUFFER ? "buffer " : "other ";
    type = info->objectType == VK_OBJECT_TYPE_PIPELINE ? "pipeline " : type;
    type = info->objectType == VK_OBJECT_TYPE_QUEUE ? "queue " : type;
    append(seen.names, type, info->pObjectName, ";");
    return VK_SUCCESS;
}

const hook label_hooks[] = {
    ENTRY(vkCmdBeginDebugUtilsLabelEXT),   ENTRY(vkCmdEndDebugUtilsLabelEXT),
    ENTRY(vkQueueBeginDebugUtilsLabelEXT), ENTRY(vkQueueEndDebugUtilsLabelEXT),
    ENTRY(vkSetDebugUtilsObjectNameEXT),   {0},
};
