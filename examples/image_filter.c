/* Doubles the size of a picture and inverts its colours. The shader reads one image through a linear sampler,
 * and stores to another. Neither image has a layout to manage, and nothing needs a barrier. */
#include "example.h"

#include <math.h>

enum { WIDTH = 100, HEIGHT = 60, SCALE = 2, CHANNELS = 4 };

/* The grid may be larger than the result, because a store outside an image is dropped. */
static const char *source = "#version 450\n"
                            "layout(local_size_x = 8, local_size_y = 8) in;\n"
                            "layout(binding = 0) uniform sampler2D picture;\n"
                            "layout(binding = 1, rgba8) writeonly uniform image2D result;\n"
                            "void main() {\n"
                            "    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);\n"
                            "    vec4 colour = texture(picture, (texel + 0.5) / imageSize(result));\n"
                            "    imageStore(result, texel, 1 - colour);\n"
                            "}\n";

static uint8_t picture[HEIGHT][WIDTH][CHANNELS];
static uint8_t result[HEIGHT * SCALE][WIDTH * SCALE][CHANNELS];

/* Samples the picture on the host, at the centre of one of the result's texels. */
static double sample(int x, int y, int channel) {
    double u = fmin(fmax((x + 0.5) / SCALE - 0.5, 0), WIDTH - 1);
    double v = fmin(fmax((y + 0.5) / SCALE - 0.5, 0), HEIGHT - 1);
    double sum = 0;
    for (int row = (int)v; row <= (int)ceil(v); row++) {
        for (int column = (int)u; column <= (int)ceil(u); column++) {
            sum += (1 - fabs(u - column)) * (1 - fabs(v - row)) * picture[row][column][channel];
        }
    }
    return sum;
}

static double largest_error(void) {
    double largest = 0;
    for (int y = 0; y < HEIGHT * SCALE; y++) {
        for (int x = 0; x < WIDTH * SCALE; x++) {
            for (int channel = 0; channel < CHANNELS; channel++) {
                largest = fmax(largest, fabs(255 - sample(x, y, channel) - result[y][x][channel]));
            }
        }
    }
    return largest;
}

static twq_image *create_image(const gpu *on, uint32_t width, uint32_t height) {
    twq_image *image;
    TRY(twq_image_create(
        on->device, TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA8, .width = width, .height = height),
        &image));
    return image;
}

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof picture; i++) {
        ((uint8_t *)picture)[i] = (uint8_t)(i * i / 7);
    }

    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);
    twq_kernel *filter;
    TRY(twq_kernel_create(on.device, TWQ_DESC(twq_kernel_desc, .glsl = source), &filter));
    twq_image *input = create_image(&on, WIDTH, HEIGHT);
    twq_image *output = create_image(&on, WIDTH * SCALE, HEIGHT * SCALE);

    /* A sampler is a plain value. This one keeps the default at the edges, which is to clamp. */
    twq_image_binding images[] = {
        {.slot = 0, .image = input, .sampler = {.filter = TWQ_FILTER_LINEAR}},
        {.slot = 1, .image = output},
    };
    TRY(twq_image_write(on.queue, twq_level(input, 0), picture, sizeof picture));
    TRY(twq_launch(on.queue, filter, twq_grid(filter, (uint64_t)WIDTH * SCALE, (uint64_t)HEIGHT * SCALE, 1),
                   TWQ_DESC(twq_launch_desc, .images = images, .image_count = 2)));
    TRY(twq_image_read(on.queue, result, twq_level(output, 0), sizeof result));

    /* The filter may round by one step of the 255, and so may the store. */
    double error = largest_error();
    printf("%s: the result is within %.2f of the host's, of 255\n", on.info.id, error);

    twq_image_destroy(output);
    twq_image_destroy(input);
    twq_kernel_destroy(filter);
    gpu_close(&on);
    return error <= 2 ? 0 : 1;
}
