/* Tests of finding the CUDA Toolkit's headers, in imitations of the ways in which it is installed. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/file_identity.h"
#include "base/os/gpu_software.h"
#include "support/folder.h"

TestSuite(toolkit_layouts, .init = folder_enter, .fini = folder_leave);

/* Writes a library and a list of files, and expects a folder of headers for each, which holds `sign`. */
static void expect_folders(const char *library, const char *const *headers, const char *const *signs,
                           size_t count) {
    static toolkit_headers found;
    folder_write(library, "");
    for (size_t i = 0; i < count; i++) {
        folder_write(headers[i], "");
    }
    toolkit_find_headers(library, &found);
    cr_assert_eq(found.count, count);
    for (size_t i = 0; i < count; i++) {
        char path[2 * PATH_CAPACITY];
        file_identity wanted;
        file_identity got;
        (void)snprintf(path, sizeof path, "%s/%s", found.folders[i], signs[i]);
        cr_expect(file_identify(headers[i], &wanted) && file_identify(path, &got) &&
                      file_identities_equal(wanted, got),
                  "%s", path);
    }
}

static const char *const signs[] = {"cuda_fp16.h", "cub/cub.cuh", "crt/mma.h"};

Test(toolkit_layouts, nvidia_and_pip_from_cuda_13) {
    expect_folders("cu[13]/lib/nvrtc",
                   (const char *[]){"cu[13]/include/cuda_fp16.h", "cu[13]/include/cccl/cub/cub.cuh"}, signs,
                   2);
}

Test(toolkit_layouts, conda) {
    expect_folders("env/lib/nvrtc", (const char *[]){"env/targets/sbsa-linux/include/cuda_fp16.h"}, signs, 1);
}

Test(toolkit_layouts, pip_before_cuda_13) {
    expect_folders("nvidia/cuda_nvrtc/lib/nvrtc",
                   (const char *[]){"nvidia/cuda_runtime/include/cuda_fp16.h",
                                    "nvidia/cuda_cccl/include/cub/cub.cuh",
                                    "nvidia/cuda_nvcc/include/crt/mma.h"},
                   signs, 3);
}

Test(toolkit_layouts, a_link_into_the_toolkit) {
    folder_write("toolkit/lib/nvrtc", "");
    folder_write("links/lib/other", "");
    cr_assert_eq(symlink("../../toolkit/lib/nvrtc", "links/lib/nvrtc"), 0);
    expect_folders("links/lib/nvrtc", (const char *[]){"toolkit/include/cuda_fp16.h"}, signs, 1);
}

Test(toolkit_layouts, a_library_alone_takes_those_of_cuda_home) {
    setenv("CUDA_HOME", "home", 1);
    expect_folders("alone/lib/nvrtc", (const char *[]){"home/include/cuda_fp16.h"}, signs, 1);
}
