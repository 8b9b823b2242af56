/* Tests of ranking devices and of matching them against selectors, on devices that are only described. */
#include "runtime/device/rank.h"

#include "base/numbers.h"
#include "runtime/device/selector.h"
#include "support/fixture.h"

/* Describes a device that can compile shaders. The id's first letter gives its backend. */
static adapter described(const char *id, twq_device_type type, uint64_t memory, const char *uuid) {
    bool cuda = id[0] == 'c';
    return (adapter){.info = {.id = id,
                              .name = "NVIDIA GeForce RTX 4090",
                              .uuid = uuid,
                              .type = type,
                              .backend = cuda ? TWQ_BACKEND_CUDA : TWQ_BACKEND_VULKAN,
                              .features = TWQ_FEATURE_SHADERS,
                              .device_local_bytes = memory}};
}

/* Checks that the winner ranks first whichever of the two the driver lists first, and that the explanation
 * contains the words `because`. */
static void expect_winner(adapter winner, adapter loser, const char *because) {
    for (int first = 0; first < 2; first++) {
        winner.ordinal = first;
        loser.ordinal = !first;
        candidate both[2];
        both[first].entry = &winner;
        both[!first].entry = &loser;
        rank_candidates(both, 2);
        cr_assert_eq(both[0].entry, &winner);
        char reason[256];
        rank_explain(both, 2, reason, sizeof reason);
        cr_assert_not_null(strstr(reason, because), "%s", reason);
    }
}

Test(rank, type_comes_before_memory) {
    expect_winner(described("vulkan:0", TWQ_DEVICE_INTEGRATED, 512 * MIB, "a"),
                  described("vulkan:1", TWQ_DEVICE_CPU, 64 * GIB, "b"), "integrated");
    expect_winner(described("vulkan:0", TWQ_DEVICE_DISCRETE, 16 * GIB, "a"),
                  described("vulkan:1", TWQ_DEVICE_INTEGRATED, 24 * GIB, "b"), "discrete");
    expect_winner(described("vulkan:0", TWQ_DEVICE_VIRTUAL, GIB, "a"),
                  described("vulkan:1", TWQ_DEVICE_CPU, 2 * GIB, "b"), "virtual");
    expect_winner(described("vulkan:0", TWQ_DEVICE_CPU, GIB, "a"),
                  described("vulkan:1", TWQ_DEVICE_OTHER, 2 * GIB, "b"), "other");
}

Test(rank, memory_decides_within_a_type) {
    expect_winner(described("vulkan:0", TWQ_DEVICE_DISCRETE, 24 * GIB, "a"),
                  described("cuda:0", TWQ_DEVICE_DISCRETE, 8 * GIB, "b"), "24576 MiB against 8192 MiB");
}

Test(rank, one_gpu_prefers_cuda_only_if_it_compiles_shaders) {
    adapter cuda = described("cuda:0", TWQ_DEVICE_DISCRETE, 79 * GIB, "a");
    adapter vulkan = described("vulkan:0", TWQ_DEVICE_DISCRETE, 80 * GIB, "a");
    expect_winner(cuda, vulkan, "the same GPU, and CUDA comes first because it can compile shaders");
    cuda.info.features = 0;
    cuda.info.device_local_bytes = 81 * GIB;
    expect_winner(vulkan, cuda, "Vulkan comes first because CUDA cannot compile shaders");
}

Test(rank, equal_devices_keep_the_drivers_order) {
    adapter three[] = {described("vulkan", TWQ_DEVICE_CPU, GIB, "a"),
                       described("vulkan", TWQ_DEVICE_DISCRETE, GIB, "b"),
                       described("vulkan", TWQ_DEVICE_DISCRETE, GIB, "c")};
    for (int i = 0; i < 3; i++) {
        three[i].ordinal = i;
    }
    rank_within_backend(three, 3);
    cr_assert(three[0].ordinal == 1 && three[1].ordinal == 2 && three[2].ordinal == 0);
}

Test(selector, matches_by_backend_index_name_or_uuid) {
    adapter device = described("vulkan:1", TWQ_DEVICE_DISCRETE, GIB, "0a1b2c3d-0000-1111-2222-333344445555");
    const char *matching[] = {"all",
                              "ALL",
                              "vulkan",
                              "Vulkan:1",
                              "vulkan:4090",
                              "geforce",
                              "vulkan:RTX 4",
                              "0A1B2C3D-0000-1111-2222-333344445555",
                              "GPU-0a1b2c3d-0000-1111-2222-333344445555",
                              "vulkan:0a1b2c3d000011112222333344445555"};
    const char *others[] = {"cuda",   "cuda:1",   "vulkan:0", "vulkan:10", "vulkan:40",
                            "radeon", "0a1b2c3d", "vulkanic", "-"};
    for (size_t i = 0; i < COUNT(matching); i++) {
        selector wanted = selector_parse(matching[i]);
        cr_expect(selector_matches(&wanted, &device), "%s", matching[i]);
    }
    for (size_t i = 0; i < COUNT(others); i++) {
        selector wanted = selector_parse(others[i]);
        cr_expect_not(selector_matches(&wanted, &device), "%s", others[i]);
    }
}
