/* What the tests of tuning files share. Each runs in a folder of its own, on the stand-in device. */
#ifndef TWINQ_TESTS_CHOICE_TUNING_FILES_H
#define TWINQ_TESTS_CHOICE_TUNING_FILES_H

#include "choice/stand_in.h"
#include "support/folder.h"

#define TUNING_SUITE(name) TestSuite(name, .init = folder_enter, .fini = tuning_test_end)

/* The start of a file for the stand-in device, and an entry for the problem that the device begins with. */
#define OWN_SECTION "device vulkan Stand-in\ndriver Driver 1.0\n"
#define HEAD "twinq tuning 1\n" OWN_SECTION
#define ENTRY "gemm f16 512x512x512 nn = "

static inline void tuning_test_end(void) {
    stand_in_close();
    folder_leave();
}

static inline twq_tuning_info load_file(const stand_in *on, const char *path) {
    twq_tuning_info info = {.struct_size = sizeof info};
    OK(twq_device_load_tuning(on->device, path, &info));
    return info;
}

/* Writes the text to the file "t", and loads that. */
static inline twq_tuning_info load_text(const stand_in *on, const char *contents) {
    folder_write("t", contents);
    return load_file(on, "t");
}

#endif
