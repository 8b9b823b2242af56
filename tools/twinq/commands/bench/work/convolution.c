#include "commands/bench/work/convolution.h"

#include "commands/bench/requirements.h"
#include "common/elements.h"

#include <math.h>

/* The check reads this many pixels, and compares about this many outputs of each. */
enum { CHECKED_PIXELS = 48, CHECKED_OUTPUTS = 16 };

static void require_buffers(bench *b, const convolution *self) {
    const twq_convolution_shape *shape = &self->given.shape;
    double inputs = (double)(shape->batch * shape->channels) * (double)(shape->height * shape->width);
    double outputs = (double)(shape->batch * shape->outputs) * (double)(self->out_height * self->out_width);
    double weights = (double)(shape->outputs * shape->channels) / (double)self->given.groups *
                     (double)(shape->filter_height * shape->filter_width);
    double most = fmax(fmax(inputs, outputs), weights);
    bench_require(b, (requirements){.buffer_bytes = most * (double)twq_type_size(self->given.type)});
}

convolution *convolution_create(bench *b, const convolution_case *given) {
    const twq_convolution_shape *shape = &given->shape;
    uint64_t weights = shape->filter_height * shape->filter_width * shape->channels / given->groups;
    convolution *made = bench_allocate(b, 1, sizeof *made);
    *made = (convolution){
        .given = *given,
        .out_height = (shape->height - 1) / given->stride + 1,
        .out_width = (shape->width - 1) / given->stride + 1,
        .input = data_random(b, given->type, 1),
        .filter = data_random(b, given->type, 2),
    };
    require_buffers(b, made);
    uint64_t inputs = shape->batch * shape->height * shape->width * shape->channels;
    uint64_t outputs = shape->batch * made->out_height * made->out_width * shape->outputs;
    made->operations = 2 * (double)outputs * (double)weights;
    made->desc = (twq_convolution_desc){
        .struct_size = sizeof made->desc,
        .input = {.range = twq_whole(data_buffer(b, &made->input, inputs)), .type = given->type},
        .filter = twq_whole(data_buffer(b, &made->filter, shape->outputs * weights)),
        .out = {.range = twq_whole(bench_buffer(b, outputs * twq_type_size(given->type))),
                .type = given->type},
        .stride_y = given->stride,
        .stride_x = given->stride,
        .padding_top = (uint32_t)(shape->filter_height - 1) / 2,
        .padding_bottom = (uint32_t)shape->filter_height / 2,
        .padding_left = (uint32_t)(shape->filter_width - 1) / 2,
        .padding_right = (uint32_t)shape->filter_width / 2,
        .groups = given->groups,
    };
    return made;
}

static void enqueue_convolution(bench *b, const job *work, twq_queue *queue) {
    const convolution *self = work->state;
    twq_convolution_desc desc = self->desc;
    desc.label = work->label;
    bench_try(b, twq_convolve(queue, self->given.shape, 1, 0, &desc));
}

/* Returns an output's exact value. *magnitudes gets the sum of the sizes of its terms. */
static double exact_output(const convolution *self, uint64_t pixel, uint64_t output, double *magnitudes) {
    const twq_convolution_shape *shape = &self->given.shape;
    uint64_t channels = shape->channels / self->given.groups;
    uint64_t first_channel = output / (shape->outputs / self->given.groups) * channels;
    uint64_t taps = shape->filter_height * shape->filter_width;
    uint64_t line = pixel / self->out_width;
    double sum = 0;
    *magnitudes = 0;
    for (uint64_t tap = 0; tap < taps; tap++) {
        /* A coordinate in the padding before the image wraps around to a huge one. */
        uint64_t y =
            line % self->out_height * self->given.stride + tap / shape->filter_width - self->desc.padding_top;
        uint64_t x = pixel % self->out_width * self->given.stride + tap % shape->filter_width -
                     self->desc.padding_left;
        uint64_t source = (line / self->out_height * shape->height + y) * shape->width + x;
        for (uint64_t channel = 0; channel < channels && y < shape->height && x < shape->width; channel++) {
            double term = data_at(&self->input, source * shape->channels + first_channel + channel) *
                          data_at(&self->filter, (output * taps + tap) * channels + channel);
            sum += term;
            *magnitudes += fabs(term);
        }
    }
    return sum;
}

/* Checks that the whole pixel was written, and that its ends and a random sample are right. The error comes
 * from rounding the result, and from the additions, which are less exact on the matrix units. */
static void check_pixel(bench *b, const job *work, twq_queue *queue, uint64_t pixel) {
    const convolution *self = work->state;
    twq_type type = self->given.type;
    uint64_t outputs = self->given.shape.outputs;
    uint64_t pixel_bytes = outputs * twq_type_size(type);
    double rounding = ldexp(1, -element_type_of(type)->fraction_bits);
    double summing = type == TWQ_TYPE_F32 ? 0x1p-21 : 0x1p-18;
    const void *elements = job_read(b, work, queue, pixel * pixel_bytes, pixel_bytes);
    uint64_t random = pixel;
    for (uint64_t output = 0; output < outputs; output++) {
        double value = element_get(type, elements, output);
        if (isnan(value) || output == 0 || output + 1 == outputs ||
            random_bits(&random) % outputs < CHECKED_OUTPUTS) {
            double magnitudes;
            double exact = exact_output(self, pixel, output, &magnitudes);
            job_expect(b, work, pixel * outputs + output, value, exact,
                       rounding * fabs(exact) + summing * magnitudes);
        }
    }
}

/* Checks the first and the last pixel, which see the padding, and random ones from all over the batch. */
static void check_convolution(bench *b, const job *work, twq_queue *queue) {
    const convolution *self = work->state;
    uint64_t pixels = self->given.shape.batch * self->out_height * self->out_width;
    uint64_t random = 1;
    check_pixel(b, work, queue, 0);
    for (uint64_t index = 0; index < CHECKED_PIXELS; index++) {
        check_pixel(b, work, queue, (index * pixels + random_bits(&random) % pixels) / CHECKED_PIXELS);
    }
    check_pixel(b, work, queue, pixels - 1);
}

job convolution_job(bench *b, const convolution *operands, twq_kernel_set kernel_set) {
    convolution *self = bench_allocate(b, 1, sizeof *self);
    *self = *operands;
    self->desc.kernel_set = kernel_set;
    return (job){.label = "convolution",
                 .enqueue = enqueue_convolution,
                 .check = check_convolution,
                 .output = self->desc.out.range,
                 .state = self};
}

bool convolution_get_choice(bench *b, const job *work, twq_choice *choice, twq_occupancy *occupancy) {
    const convolution *self = work->state;
    *choice = (twq_choice){.struct_size = sizeof *choice};
    if (!bench_is_ok(b)) {
        return false;
    }
    twq_status status =
        twq_convolve_get_choice(b->device, self->given.shape, 1, 0, &self->desc, 0, choice, occupancy);
    if (status == TWQ_ERROR_UNSUPPORTED && self->desc.units == TWQ_UNITS_MATRIX) {
        bench_skip(b, "%s", twq_last_error());
    }
    return bench_try(b, status);
}

predict_job convolution_model(bench *b, const job *work) {
    /* A workgroup is built to keep its SM busy by itself, as a GEMM's is. */
    predict_job model = {.group_load = 1, .occupancy.struct_size = sizeof model.occupancy};
    twq_choice choice;
    if (convolution_get_choice(b, work, &choice, &model.occupancy) && isfinite(model.occupancy.waves)) {
        double wave = (double)model.occupancy.resident_groups.value * (double)b->info.sm_count.value;
        model.groups = (uint64_t)llround(model.occupancy.waves * wave);
    }
    return model;
}
