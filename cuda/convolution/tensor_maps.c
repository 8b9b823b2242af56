#include "cuda/convolution/tensor_maps.h"

#include "cuda/common/launches.h"

enum { MAP_RANK = 4, IM2COL_MAX_STRIDE = 8, IM2COL_MAX_REACH = UINT8_MAX };

convolution_cuda_steps convolution_cuda_cut_channels(const convolution_problem *problem) {
    uint64_t length = convolution_channels(problem) * problem->a.element_bytes;
    uint64_t count = divide_up(length, CUDA_PANEL_ROW_BYTES);
    uint64_t each = round_up(divide_up(length, count),
                             problem->a.type == TWQ_TYPE_F32 ? CUDA_PANEL_ROW_BYTES : CUDA_SLICE_BYTES);
    return (convolution_cuda_steps){(uint32_t)count, (uint32_t)each, count * each != length};
}

bool convolution_cuda_suits_tma(const convolution_problem *problem) {
    const gemm_window *window = &problem->window;
    uint64_t most = TMA_MAX_STRIDE_BYTES / problem->a.element_bytes;
    /* A step that is cut short must end in zeros, and not in the channels of the next group. */
    bool has_whole_steps = !convolution_cuda_cut_channels(problem).ends_in_zeros;
    return convolution_alignment(problem) == GEMM_VECTOR_BYTES &&
           (convolution_groups(problem) == 1 || has_whole_steps) &&
           problem->a.leading < most / ((uint64_t)window->height * window->width) &&
           problem->n * problem->k < most;
}

/* The convolution along one axis. */
typedef struct axis {
    int64_t size, out_size, taps, stride, dilation, padding;
} axis;

static axis axis_of(const gemm_window *window, bool is_y) {
    return is_y ? (axis){window->height,   window->out_height, window->filter_height,
                         window->stride_y, window->dilation_y, window->padding_top}
                : (axis){window->width,    window->out_width,  window->filter_width,
                         window->stride_x, window->dilation_x, window->padding_left};
}

/* Where the last window begins, counted from the image's last pixel. */
static int64_t last_corner(axis along) {
    return (along.out_size - 1) * along.stride - along.padding - (along.size - 1);
}

static bool axis_suits_im2col(axis along) {
    return along.stride <= IM2COL_MAX_STRIDE && (along.taps - 1) * along.dilation <= IM2COL_MAX_REACH &&
           -along.padding >= INT8_MIN && last_corner(along) >= INT8_MIN && last_corner(along) <= INT8_MAX;
}

bool convolution_cuda_suits_im2col(const convolution_problem *problem) {
    return axis_suits_im2col(axis_of(&problem->window, false)) &&
           axis_suits_im2col(axis_of(&problem->window, true));
}

static tensor_im2col im2col_walk(const gemm_window *window, uint32_t pixels) {
    tensor_im2col walk = {.pixels = (uint16_t)pixels};
    for (int is_y = 0; is_y < 2; is_y++) {
        axis along = axis_of(window, is_y);
        walk.strides[is_y] = (uint8_t)along.stride;
        walk.first[is_y] = (int8_t)-along.padding;
        walk.last[is_y] = (int8_t)last_corner(along);
    }
    return walk;
}

/* A view whose box is one step of one row. The caller gives the sizes and the strides. */
static tensor_view step_of(const convolution_problem *problem, const gemm_matrix *matrix) {
    return (tensor_view){
        .address = range_address(matrix->range),
        .type = matrix->type,
        .rank = MAP_RANK,
        .box = {convolution_cuda_cut_channels(problem).bytes / matrix->element_bytes, 1, 1, 1},
        .swizzle_bytes = CUDA_PANEL_ROW_BYTES,
    };
}

/* The dimensions are the channel over all groups, x, y and the image. */
static tensor_view view_of_input(const convolution_problem *problem) {
    const gemm_window *window = &problem->window;
    tensor_view view = step_of(problem, &problem->a);
    view.sizes[0] = convolution_groups(problem) * convolution_channels(problem);
    view.sizes[1] = window->width;
    view.sizes[2] = window->height;
    view.sizes[3] = window->images;
    view.strides[1] = problem->a.leading * problem->a.element_bytes;
    view.strides[2] = view.strides[1] * window->width;
    view.strides[3] = view.strides[2] * window->height;
    return view;
}

/* Writes the map for tiles of so many outputs, unless that is 0. The dimensions are the channel, the tap, the
 * output and the group. */
static twq_status encode_filter(const twq_device *device, const convolution_problem *problem,
                                uint32_t outputs, void *map) {
    tensor_view view = step_of(problem, &problem->b);
    view.sizes[0] = convolution_channels(problem);
    view.sizes[1] = convolution_taps(problem);
    view.sizes[2] = problem->n;
    view.sizes[3] = convolution_groups(problem);
    view.strides[1] = view.sizes[0] * problem->b.element_bytes;
    view.strides[2] = view.strides[1] * view.sizes[1];
    view.strides[3] = view.strides[2] * view.sizes[2];
    view.box[2] = outputs;
    return outputs ? device->backend->tensor_map_encode(device->backend_object, &view, map) : TWQ_OK;
}

twq_status convolution_cuda_encode_maps(const twq_device *device, const convolution_problem *problem,
                                        const convolution_cuda_variant *variant,
                                        cuda_convolution_launch *params) {
    tensor_view input = view_of_input(problem);
    if (variant->loader == CUDA_LOAD_PATCHES) {
        input.box[1] = params->patches.run_bytes / CUDA_PANEL_ROW_BYTES;
    } else {
        input.im2col = im2col_walk(&problem->window, variant->gemm.height);
    }
    TRY(device->backend->tensor_map_encode(device->backend_object, &input, params->input_map));
    uint32_t width = variant->gemm.width;
    TRY(encode_filter(device, problem, problem->n >= width ? width : 0, params->filter_map));
    return encode_filter(device, problem, problem->n % width, params->last_filter_map);
}
