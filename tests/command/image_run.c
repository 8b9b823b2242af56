/* twinq run, inspect and devices on images, as a user runs them. */
#include "command/npy_files.h"
#include "command/png_files.h"
#include "command/program.h"

COMMAND_SUITE(image_run);

#define INVERT "twinq run invert.comp --device vulkan:0 "
#define RESULT " --image 1=zeros:rgba8:19x11 "

static uint16_t picture[PNG_TEST_PIXELS * 3];

/* Writes a shader that inverts a picture's colours, and an RGB picture. */
static void write_inverter(void) {
    folder_write("invert.comp", "#version 450\n"
                                "layout(local_size_x = 8, local_size_y = 8) in;\n"
                                "layout(binding = 0) uniform sampler2D source;\n"
                                "layout(binding = 1, rgba8) writeonly uniform image2D result;\n"
                                "void main() {\n"
                                "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
                                "    vec4 colour = texture(source, (at + 0.5) / imageSize(result));\n"
                                "    imageStore(result, at, vec4(1 - colour.rgb, colour.a));\n"
                                "}\n");
    for (size_t i = 0; i < COUNT(picture); i++) {
        picture[i] = (uint16_t)(i * 7 % 256);
    }
    write_png("in.png", (png_kind){.colour_type = PNG_COLOR_TYPE_RGB, .depth = 8, .channels = 3, .gamma = 1},
              picture);
}

Test(image_run, filters_a_png_on_every_device) {
    write_inverter();
    uint16_t inverted[PNG_TEST_PIXELS * 4];
    uint8_t loaded[COUNT(inverted)];
    for (size_t i = 0; i < COUNT(inverted); i++) {
        loaded[i] = i % 4 == 3 ? 255 : (uint8_t)picture[i / 4 * 3 + i % 4];
        inverted[i] = i % 4 == 3 ? 255 : 255 - loaded[i];
    }
    const char *text = succeeds("twinq run invert.comp --image source=in.png" RESULT
                                "--save 0=in.npy --save result=out.png --json run.json");
    expect_png("out.png", 8, 4, inverted);
    expect_array("in.npy", HEADER("|u1", "False", "(11, 19, 4)"), loaded, sizeof loaded);
    EXPECT_IN(text, "a grid of 3x2");
    EXPECT_IN(text, "rgba8 19x11");
    EXPECT_IN(text, "nearest,clamp");
    cr_expect(json_is_true(at(get_json("run.json"), "agree")));

    /* Floats are saved with 8 bits, which gives the pixels that were loaded. */
    succeeds("cat out.png | " INVERT "--image 0=/dev/stdin --format 0=rgba16f" RESULT "--save 0=same.png");
    expect_png("same.png", 8, 4, inverted);
    refuses(INVERT "--image 0=in.png --groups 1" RESULT, 0,
            "corner of 8x8 in image 1 (result), which is 19x11; --groups 3,2");
}

Test(image_run, compares_a_port) {
    write_inverter();
    succeeds(
        "sed 's/colour.a))/at == ivec2(3, 4) ? 254 \\/ 255.0 : 1))/; s/= 8/= 4/g' invert.comp >port.comp");
#define AGAINST INVERT "--image 0=in.png --sampler 0=repeat" RESULT "--against port.comp --json run.json"
    refuses(AGAINST, 1, "image 1 (result) differs at texel (3, 4).a");
    const json_t *image = at(get_json("run.json"), "results.1.buffers.1");
    cr_expect_str_eq(string_at(image, "format"), "rgba8");
    cr_expect_eq(value_at(image, "differing"), 1);
    cr_expect_eq(value_at(image, "first_difference.texel.1"), 4);
    cr_expect_eq(value_at(image, "first_difference.value"), 254);
    cr_expect_null(strstr(succeeds(AGAINST " --atol 0.004"), "clamp"));
}

static void write_every_kind(void) {
    folder_write("kinds.comp",
                 "#version 450\n"
                 "layout(binding = 0) uniform texture1D line;\n"
                 "layout(binding = 1) uniform sampler how;\n"
                 "layout(binding = 2, r32i) readonly uniform iimage3D volume;\n"
                 "layout(binding = 3) uniform usamplerBuffer table;\n"
                 "layout(binding = 4, r32f) writeonly uniform imageBuffer list;\n"
                 "layout(binding = 5, r32ui) uniform uimage2DArray layers;\n"
                 "void main() {\n"
                 "    ivec3 at = ivec3(gl_WorkGroupID);\n"
                 "    imageAtomicAdd(layers, at, imageLoad(volume, at).r + texelFetch(table, at.z).g);\n"
                 "    imageStore(list, at.x, textureLod(sampler1D(line, how), at.x * 0.5, 0));\n"
                 "}\n");
}

Test(image_run, takes_every_kind_of_slot) {
    write_every_kind();
    write_array("line.npy", 1, HEADER("<f2", "False", "(2,)"), (uint16_t[]){0x4000, 0x4400}, 4); /* 2 and 4 */
    write_array("volume.npy", 1, HEADER(">i2", "True", "(2, 1, 3)"), "\0\1\0\4\0\2\0\5\0\3\0\6", 12);
    write_array("table.npy", 1, HEADER("|u1", "False", "(2, 2)"), (uint8_t[]){1, 10, 2, 20}, 4);
    succeeds(
        "twinq run kinds.comp --image line=line.npy --sampler how=linear,border --image volume=volume.npy "
        "--buffer table=table.npy --buffer list=zeros:12 --image layers=zeros:3x1x2 --checked "
        "--save layers=layers.npy --save list=list.npy");
    expect_array("layers.npy", HEADER("<u4", "False", "(2, 1, 3)"), (uint32_t[]){11, 12, 13, 24, 25, 26}, 24);
    expect_array("list.npy", HEADER("<f4", "False", "(3,)"), (float[]){1, 3, 2}, 12);
    refuses("twinq run kinds.comp --device vulkan:0 --buffer table=zeros:4", 2, "--format 3=r32ui");

    const char *text = succeeds("twinq inspect kinds.comp --device vulkan:0 --json kinds.json");
    const json_t *slots = at(get_json("kinds.json"), "kernels.0.bindings");
    static const char *const kinds[] = {"sampled_image",  "sampler",        "storage_image",
                                        "uniform_texels", "storage_texels", "storage_image"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        cr_expect_str_eq(string_at(json_array_get(slots, i), "kind"), kinds[i]);
    }
    cr_expect(value_at(slots, "2.dimensions") == 3 && json_is_true(at(slots, "5.layered")));
    cr_expect(json_is_null(at(slots, "0.format")));
    EXPECT_IN(text, "r32ui  read-write, 2-D layered storage image");
}

Test(image_run, refuses_wrong_images) {
    write_inverter();
    refuses(INVERT "--image 0=zeros:rgb8:4x4", 2, "\"rgb8\" is not a format");
    refuses(INVERT "--image 0=zeros:r8:4x0", 2, "\"4x0\" is not a size");
    refuses(INVERT "--image 0=in.png --save 0=./in.png", 2, "already an input");
    refuses(INVERT "--image 0=in.png", 2, "--image 1=FILE or 1=zeros:rgba8:WIDTHxHEIGHT");
    refuses(INVERT "--buffer 0=in.png", 2, "takes --image");
    refuses(INVERT "--image 0=in.png --sampler 0=cubic" RESULT, 2, "cannot have \"cubic\"");
    refuses(INVERT "--image 0=in.png --save 1=out.jpg" RESULT, 2, "not as .jpg");
    refuses(INVERT "--image 0=invert.comp", 1, "neither a PNG nor a .npy file");
    write_array("planes.npy", 1, HEADER("|u1", "False", "(3, 1, 5)"), "fifteen letters", 15);
    refuses(INVERT "--image 0=planes.npy", 1, "numpy.moveaxis");

    /* The file is all a hole, and is refused long before it could be read. */
    write_array("huge.npy", 1, HEADER("|u1", "False", "(1000000, 1000000)"), "", 0);
    refuses("truncate -s 64G huge.npy; " INVERT "--image 0=huge.npy", 1,
            "width of 1000000, but vulkan:0 allows");
}

Test(image_run, devices_lists_the_formats_and_limits) {
    const char *text = succeeds("twinq devices --device vulkan:0 --json devices.json");
    const json_t *images = at(get_json("devices.json"), "devices.0.images");
    twq_context *context = NULL;
    twq_device *device = NULL;
    OK(twq_context_create(NULL, &context));
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan:0"), &device));
    twq_image_limits limits = {.struct_size = sizeof limits};
    OK(twq_device_get_image_limits(device, &limits));
    cr_expect_eq(value_at(images, "max_size_2d"), limits.max_size_2d);
    cr_expect_eq(value_at(images, "max_layers"), limits.max_layers);
    for (twq_format format = 1; twq_format_name(format); format++) {
        twq_format_info info = {.struct_size = sizeof info};
        OK(twq_device_get_format(device, format, &info));
        cr_expect_eq(json_array_size(at(at(images, "formats"), twq_format_name(format))),
                     (size_t)__builtin_popcount(info.uses));
        EXPECT_IN(text, twq_format_name(format));
    }
    cr_expect_str_eq(string_at(images, "formats.rgba8.1"), "filter");
    cr_expect_str_eq(string_at(images, "formats.rgba8.2"), "store");
    twq_device_destroy(device);
    twq_context_destroy(context);
}
