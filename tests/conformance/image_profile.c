/* Tests what twinq says about a shader's images: their slots, its refusals, and a checked device's reports.
 */
#include "conformance/debug/listener.h"

#define DESC(...) TWQ_DESC(twq_kernel_desc, __VA_ARGS__)

static const char every_kind[] =
    "#version 450\n#extension GL_EXT_samplerless_texture_functions : require\n"
    "layout(binding = 0, rg16f) uniform image2DArray written;\n"
    "layout(binding = 1, r32i) uniform iimage3D counted;\n"
    "layout(binding = 2) uniform usampler1D combined[2];\n"
    "layout(binding = 3) uniform texture2D measured;\n"
    "layout(binding = 4) uniform sampler spare;\n"
    "layout(binding = 6, rgba8) uniform imageBuffer loaded;\n"
    "layout(set = 1, binding = 0) uniform isamplerBuffer fetched;\n"
    "uint first(usampler1D of) { return texture(of, 0.0).x; }\n"
    "void main() {\n"
    "    imageStore(written, imageSize(written), imageLoad(loaded, textureSize(measured, 0).x));\n"
    "    imageAtomicAdd(counted, texelFetch(fetched, 0).xyz, int(first(combined[1])));\n"
    "}\n";

static void expect_slots(twq_kernel *kernel) {
#define SLOT(name_, kind_, access_, type_, ...) \
    { .name = (name_), .kind = TWQ_SLOT_##kind_, .access = (access_), .type = TWQ_TYPE_##type_, __VA_ARGS__ }
    const twq_binding_info slots[] = {
        SLOT("written", STORAGE_IMAGE, TWQ_ACCESS_WRITE, F32, .dimensions = 2, .layered = 1,
             .format = TWQ_FORMAT_RG16F),
        SLOT("counted", STORAGE_IMAGE, TWQ_ACCESS_READ_WRITE, I32, .dimensions = 3,
             .format = TWQ_FORMAT_R32I),
        SLOT("combined", COMBINED_IMAGE, TWQ_ACCESS_READ, U32, .dimensions = 1),
        SLOT("combined", COMBINED_IMAGE, TWQ_ACCESS_READ, U32, .dimensions = 1, .element = 1),
        SLOT("measured", SAMPLED_IMAGE, TWQ_ACCESS_READ, F32, .dimensions = 2),
        SLOT("spare", SAMPLER, 0, NONE, .dimensions = 0),
        SLOT("", BUFFER, 0, NONE, .dimensions = 0),
        SLOT("loaded", STORAGE_TEXELS, TWQ_ACCESS_READ, F32, .format = TWQ_FORMAT_RGBA8),
        SLOT("fetched", UNIFORM_TEXELS, TWQ_ACCESS_READ, I32, .dimensions = 0),
    };
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    cr_assert_eq(info.binding_count, COUNT(slots));
    for (size_t i = 0; i < COUNT(slots); i++) {
        twq_binding_info got = {.struct_size = sizeof got};
        const twq_binding_info *wanted = &slots[i];
        OK(twq_kernel_get_binding(kernel, i, &got));
        cr_expect(strcmp(got.name, wanted->name) == 0 && got.kind == wanted->kind &&
                      got.access == wanted->access && got.type == wanted->type &&
                      got.dimensions == wanted->dimensions && got.layered == wanted->layered &&
                      got.format == wanted->format && got.element == wanted->element && got.min_size == 0,
                  "slot %zu is \"%s\", of kind %u, access %u, type %u, %u dimensions and format %u", i,
                  got.name, got.kind, got.access, got.type, got.dimensions, got.format);
    }
    size_t slot = 0;
    OK(twq_kernel_find_named_slot(kernel, "loaded", &slot));
    cr_expect_eq(slot, 7);
}

static void expect_refusals(fixture *f) {
    static const struct {
        const char *declaration, *value, *words;
    } cases[] = {
        {") uniform samplerCube x", "texture(x, vec3(1))", "\"x\": cube images"},
        {", rgba8) uniform imageCubeArray x", "imageLoad(x, ivec3(1))", "\"x\": cube images"},
        {") uniform sampler2DMS x", "texelFetch(x, ivec2(0), 0)", "\"x\": multisampled images"},
        {") uniform sampler2DShadow x", "vec4(textureLod(x, vec3(0), 0))", "depth comparison"},
        {") uniform sampler2DShadow x", "textureGather(x, vec2(0), 0)", "depth comparison"},
        {", r11f_g11f_b10f) uniform image2D x", "imageLoad(x, ivec2(0))",
         "\"x\": the image format r11f_g11f_b10f"},
        {", rgb10_a2) uniform image2D x", "imageLoad(x, ivec2(0))", "\"x\": the image format rgb10_a2 "},
        {", r32f) uniform image2D x", "vec4(imageAtomicExchange(x, ivec2(0), 1.0))",
         "an atomic on an image of floats"},
        {") uniform sampler2D x", "textureGradClampARB(x, vec2(0), vec2(0), vec2(0), 1)",
         "sampling with a least level"},
        {") uniform sampler2D x", "vec4(sparseTextureLodARB(x, vec2(0), 0, y))",
         "OpImageSparseSampleExplicitLod"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char glsl[512];
        char words[128];
        twq_kernel *kernel = NULL;
        snprintf(glsl, sizeof glsl,
                 "#version 450\n#extension GL_ARB_sparse_texture2 : require\n#extension "
                 "GL_ARB_sparse_texture_clamp : require\n"
                 "layout(binding = 0) buffer Y { vec4 y; }; layout(binding = 1%s;\nvoid main() {\n y = %s; }",
                 cases[i].declaration, cases[i].value);
        snprintf(words, sizeof words, "a.comp:6: %s", cases[i].words);
        FAILS(twq_kernel_create(f->device, DESC(.glsl = glsl, .path = "a.comp"), &kernel),
              TWQ_ERROR_UNSUPPORTED, words);
    }
    twq_kernel *kernel = NULL;
    FAILS(twq_kernel_create(
              f->device,
              DESC(.glsl = "#version 450\nlayout(binding = 0) buffer Y { vec4 y; };"
                           "layout(binding = 0) uniform sampler2D x; void main() { y = texture(x, y.xy); }"),
              &kernel),
          TWQ_ERROR_COMPILE, "share set 0, binding 0");
    FAILS(twq_gemm_create_epilogue(
              f->device,
              DESC(.glsl = "#version 450\nlayout(binding = 0) uniform sampler1D curve;"
                           "float epilogue(float v, uint r, uint c, uint b) { return texture(curve, v).x; }"),
              &kernel),
          TWQ_ERROR_UNSUPPORTED, "(\"curve\") is an image");
    const twq_cuda_desc *native = TWQ_DESC(twq_cuda_desc, .source = "", .entry = "native");
    FAILS(twq_kernel_create(f->device, DESC(.glsl = every_kind, .cuda = native), &kernel),
          TWQ_ERROR_UNSUPPORTED, "cannot have a native kernel");
}

DEVICE_TEST(image_profile, lists_slots_and_refuses_the_rest_by_name) {
    NEED(f, TWQ_FEATURE_SHADERS);
    expect_slots(make_kernel(f, DESC(.glsl = every_kind)));
    void *package = NULL;
    size_t size = 0;
    OK(twq_compile(f->context, DESC(.glsl = every_kind), TWQ_OUTPUT_PACKAGE, NULL, &package, &size));
    expect_slots(make_kernel(f, DESC(.package = package, .package_size = size)));
    twq_free(package);
    expect_refusals(f);

    /* What is outside the profile may be declared beside an image that is used. */
    make_kernel(f, DESC(.glsl = "#version 450\nlayout(binding = 0, r32f) uniform image2D x;"
                                "layout(binding = 1) uniform samplerCube unused;"
                                "void main() { imageStore(x, ivec2(0), vec4(1)); }"));
}

static const char stray_accesses[] =
    "#version 450\n"
    "layout(push_constant) uniform P { ivec4 at; int which; };\n"
    "layout(binding = 0, r32ui) uniform uimage2D plain;\n"
    "layout(binding = 1) uniform usampler2DArray stacks[2];\n"
    "layout(binding = 2, r32ui) uniform uimageBuffer texels;\n"
    "uvec4 fetch(usampler2DArray of) { return texelFetch(of, at.xyz, at.w); }\n"
    "void main() {\n"
    "    if (which == -1) { imageStore(plain, at.xy, uvec4(1)); }\n"
    "    if (which == -2) { imageAtomicAdd(texels, at.x, 1u); }\n"
    "    if (which >= 0) { imageStore(texels, 0, fetch(stacks[INDEX])); }\n"
    "}\n";

static twq_image *make_cleared(listener *l, twq_image_desc desc) {
    twq_image *image = NULL;
    desc.struct_size = sizeof desc;
    desc.format = TWQ_FORMAT_R32UI;
    OK(twq_image_create(l->f.device, &desc, &image));
    for (uint32_t level = 0; level < desc.levels; level++) {
        OK(twq_image_clear(l->f.queue, twq_level(image, level), NULL, 0));
    }
    return image;
}

LISTENER_TEST(image_profile, reports_stray_texels_on_a_checked_device, TWQ_DEVICE_CHECKED) {
    static const struct {
        int32_t params[5];
        const char *reports;
    } cases[] = {
        {{4, 2, 0, 0, -1}, ""},
        {{5, -1, 0, 0, -1},
         "s.comp:8: write of texel (5,-1) of plain, which has 5 x 3 texels, by invocation (0,0,0) of group "
         "(0,0,0) in launch \"run\"; once\n"},
        {{6, 0, 0, 0, -2}, ""},
        {{7, 0, 0, 0, -2}, "s.comp:9: atomic update of texel (7) of texels, which has 7 texels, *\n"},
        {{3, 1, 2, 1, 1}, ""},
        {{4, 1, 2, 1, 1},
         "s.comp:6: read of texel (4,1,2) in level 1 of stacks[1], which has 4 x 2 x 3 texels there, *\n"},
        {{0, 0, 0, 2, 1}, "s.comp:6: read of texel (0,0,0) in level 2 of stacks[1], which has 2 levels, *\n"},
        {{0, 0, 0, 0, 2}, "s.comp:6: use of stacks[2], which has 2 elements, *\n"},
    };
    twq_image *plain = make_cleared(l, (twq_image_desc){.width = 5, .height = 3, .levels = 1});
    twq_image *stack = make_cleared(l, (twq_image_desc){.width = 8, .height = 4, .layers = 3, .levels = 2});
    const twq_image_binding images[] = {
        {.slot = 0, .image = plain}, {.slot = 1, .image = stack}, {.slot = 2, .image = stack}};
    const twq_range ranges[] = {[3] = twq_whole(make_zeros(l, 7 * sizeof(uint32_t)))};
    twq_kernel *kernel = NULL;
    const char *index = "INDEX=which";
    const twq_kernel_desc *desc =
        DESC(.glsl = stray_accesses, .path = "s.comp", .defines = &index, .define_count = 1);
    twq_status status = twq_kernel_create(l->f.device, desc, &kernel);
    /* Only the last case needs a variable index, which some Vulkan devices lack. */
    bool lacks_indexing = status == TWQ_ERROR_UNSUPPORTED && strstr(twq_last_error(), "ArrayDynamicIndexing");
    index = "INDEX=1";
    OK(lacks_indexing ? twq_kernel_create(l->f.device, desc, &kernel) : status);
    for (size_t i = 0; i < COUNT(cases) - lacks_indexing; i++) {
        /* A fault at one site is reported only once for each label. */
        char label[16];
        snprintf(label, sizeof label, "run%.*s", i > 1 ? (int)i : 0, "++++++++");
        OK(twq_launch(l->f.queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                               .images = images, .image_count = COUNT(images), .params = cases[i].params,
                               .params_size = sizeof cases[i].params, .label = label)));
        expect_reports(l, label, cases[i].reports);
    }
    twq_kernel_destroy(kernel);
    twq_image_destroy(plain);
    twq_image_destroy(stack);
}
