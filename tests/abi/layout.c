/* The size of every public struct and the offset of every field, on a 64-bit system. A field may be added at
 * the end of a struct that begins with struct_size; no other line here may ever change. */
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

/* Implicit padding at the end would be read as a later version's field. */
#pragma GCC diagnostic error "-Wpadded"
#include <twinq_cuda.h>
#include <twinq_vulkan.h>

#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " changed its size")
#define FIELD(type, field, offset) \
    _Static_assert(offsetof(type, field) == (offset), #type "." #field " moved")

SIZE(twq_figure, 16);
FIELD(twq_figure, value, 0);
FIELD(twq_figure, origin, 8);
FIELD(twq_figure, reserved, 12);

SIZE(twq_size3, 12);
FIELD(twq_size3, x, 0);
FIELD(twq_size3, y, 4);
FIELD(twq_size3, z, 8);

SIZE(twq_context_desc, 56);
FIELD(twq_context_desc, struct_size, 0);
FIELD(twq_context_desc, flags, 8);
FIELD(twq_context_desc, cache_directory, 16);
FIELD(twq_context_desc, cache_bytes, 24);
FIELD(twq_context_desc, on_message, 32);
FIELD(twq_context_desc, user, 40);
FIELD(twq_context_desc, on_report, 48);

SIZE(twq_backend_info, 40);
FIELD(twq_backend_info, struct_size, 0);
FIELD(twq_backend_info, name, 8);
FIELD(twq_backend_info, version, 16);
FIELD(twq_backend_info, diagnosis, 24);
FIELD(twq_backend_info, device_count, 32);

SIZE(twq_device_desc, 40);
FIELD(twq_device_desc, struct_size, 0);
FIELD(twq_device_desc, selector, 8);
FIELD(twq_device_desc, features, 16);
FIELD(twq_device_desc, device_local_bytes, 24);
FIELD(twq_device_desc, flags, 32);

SIZE(twq_heap, 16);
FIELD(twq_heap, bytes, 0);
FIELD(twq_heap, device_local, 8);
FIELD(twq_heap, host_visible, 12);

SIZE(twq_queue_family, 16);
FIELD(twq_queue_family, queue_count, 0);
FIELD(twq_queue_family, compute, 4);
FIELD(twq_queue_family, graphics, 8);
FIELD(twq_queue_family, timestamp_bits, 12);

SIZE(twq_matrix_shape, 20);
FIELD(twq_matrix_shape, m, 0);
FIELD(twq_matrix_shape, n, 4);
FIELD(twq_matrix_shape, k, 8);
FIELD(twq_matrix_shape, input_type, 12);
FIELD(twq_matrix_shape, sum_type, 16);

SIZE(twq_device_info, 352);
FIELD(twq_device_info, struct_size, 0);
FIELD(twq_device_info, id, 8);
FIELD(twq_device_info, name, 16);
FIELD(twq_device_info, driver, 24);
FIELD(twq_device_info, uuid, 32);
FIELD(twq_device_info, backend, 40);
FIELD(twq_device_info, type, 44);
FIELD(twq_device_info, vendor_id, 48);
FIELD(twq_device_info, compute_capability, 52);
FIELD(twq_device_info, features, 56);
FIELD(twq_device_info, device_local_bytes, 64);
FIELD(twq_device_info, max_buffer_bytes, 72);
FIELD(twq_device_info, max_binding_bytes, 80);
FIELD(twq_device_info, max_uniform_bytes, 88);
FIELD(twq_device_info, binding_alignment, 96);
FIELD(twq_device_info, uniform_alignment, 100);
FIELD(twq_device_info, host_memory_alignment, 104);
FIELD(twq_device_info, max_bindings, 108);
FIELD(twq_device_info, max_params_bytes, 112);
FIELD(twq_device_info, max_shared_bytes, 116);
FIELD(twq_device_info, max_groups, 120);
FIELD(twq_device_info, max_workgroup_size, 132);
FIELD(twq_device_info, max_invocations, 144);
FIELD(twq_device_info, subgroup_size, 148);
FIELD(twq_device_info, min_subgroup_size, 152);
FIELD(twq_device_info, max_subgroup_size, 156);
FIELD(twq_device_info, heaps, 160);
FIELD(twq_device_info, heap_count, 168);
FIELD(twq_device_info, queue_families, 176);
FIELD(twq_device_info, queue_family_count, 184);
FIELD(twq_device_info, matrix_shapes, 192);
FIELD(twq_device_info, matrix_shape_count, 200);
FIELD(twq_device_info, sm_count, 208);
FIELD(twq_device_info, sm_threads, 224);
FIELD(twq_device_info, sm_groups, 240);
FIELD(twq_device_info, sm_registers, 256);
FIELD(twq_device_info, sm_shared_bytes, 272);
FIELD(twq_device_info, l2_bytes, 288);
FIELD(twq_device_info, clock_hz, 304);
FIELD(twq_device_info, memory_clock_hz, 320);
FIELD(twq_device_info, memory_bus_bits, 336);

SIZE(twq_device_choice, 520);
FIELD(twq_device_choice, struct_size, 0);
FIELD(twq_device_choice, id, 8);
FIELD(twq_device_choice, reason, 40);

SIZE(twq_buffer_desc, 40);
FIELD(twq_buffer_desc, struct_size, 0);
FIELD(twq_buffer_desc, size, 8);
FIELD(twq_buffer_desc, memory, 16);
FIELD(twq_buffer_desc, flags, 20);
FIELD(twq_buffer_desc, label, 24);
FIELD(twq_buffer_desc, host_memory, 32);

SIZE(twq_buffer_info, 32);
FIELD(twq_buffer_info, struct_size, 0);
FIELD(twq_buffer_info, size, 8);
FIELD(twq_buffer_info, memory, 16);
FIELD(twq_buffer_info, flags, 20);
FIELD(twq_buffer_info, label, 24);

SIZE(twq_range, 24);
FIELD(twq_range, buffer, 0);
FIELD(twq_range, offset, 8);
FIELD(twq_range, size, 16);

SIZE(twq_constant, 16);
FIELD(twq_constant, id, 0);
FIELD(twq_constant, kind, 4);
FIELD(twq_constant, value, 8);

SIZE(twq_argument, 16);
FIELD(twq_argument, kind, 0);
FIELD(twq_argument, position, 4);
FIELD(twq_argument, size, 8);
FIELD(twq_argument, access, 12);

SIZE(twq_cuda_desc, 104);
FIELD(twq_cuda_desc, struct_size, 0);
FIELD(twq_cuda_desc, source, 8);
FIELD(twq_cuda_desc, ptx, 16);
FIELD(twq_cuda_desc, binary, 24);
FIELD(twq_cuda_desc, binary_size, 32);
FIELD(twq_cuda_desc, path, 40);
FIELD(twq_cuda_desc, entry, 48);
FIELD(twq_cuda_desc, workgroup_size, 56);
FIELD(twq_cuda_desc, shared_bytes, 68);
FIELD(twq_cuda_desc, arguments, 72);
FIELD(twq_cuda_desc, argument_count, 80);
FIELD(twq_cuda_desc, options, 88);
FIELD(twq_cuda_desc, option_count, 96);

SIZE(twq_array_length, 12);
FIELD(twq_array_length, set, 0);
FIELD(twq_array_length, binding, 4);
FIELD(twq_array_length, length, 8);

SIZE(twq_kernel_desc, 152);
FIELD(twq_kernel_desc, struct_size, 0);
FIELD(twq_kernel_desc, glsl, 8);
FIELD(twq_kernel_desc, spirv, 16);
FIELD(twq_kernel_desc, spirv_size, 24);
FIELD(twq_kernel_desc, package, 32);
FIELD(twq_kernel_desc, package_size, 40);
FIELD(twq_kernel_desc, path, 48);
FIELD(twq_kernel_desc, entry, 56);
FIELD(twq_kernel_desc, defines, 64);
FIELD(twq_kernel_desc, define_count, 72);
FIELD(twq_kernel_desc, include_directories, 80);
FIELD(twq_kernel_desc, include_directory_count, 88);
FIELD(twq_kernel_desc, constants, 96);
FIELD(twq_kernel_desc, constant_count, 104);
FIELD(twq_kernel_desc, cuda, 112);
FIELD(twq_kernel_desc, label, 120);
FIELD(twq_kernel_desc, subgroup_size, 128);
FIELD(twq_kernel_desc, flags, 132);
FIELD(twq_kernel_desc, array_lengths, 136);
FIELD(twq_kernel_desc, array_length_count, 144);

SIZE(twq_kernel_info, 160);
FIELD(twq_kernel_info, struct_size, 0);
FIELD(twq_kernel_info, label, 8);
FIELD(twq_kernel_info, features, 16);
FIELD(twq_kernel_info, workgroup_size, 24);
FIELD(twq_kernel_info, subgroup_size, 36);
FIELD(twq_kernel_info, binding_count, 40);
FIELD(twq_kernel_info, params_size, 48);
FIELD(twq_kernel_info, param_count, 56);
FIELD(twq_kernel_info, uses_addresses, 64);
FIELD(twq_kernel_info, cached, 68);
FIELD(twq_kernel_info, registers, 72);
FIELD(twq_kernel_info, shared_bytes, 88);
FIELD(twq_kernel_info, local_bytes, 104);
FIELD(twq_kernel_info, binary_bytes, 120);
FIELD(twq_kernel_info, spills, 136);
FIELD(twq_kernel_info, constant_count, 152);

SIZE(twq_binding_info, 72);
FIELD(twq_binding_info, struct_size, 0);
FIELD(twq_binding_info, name, 8);
FIELD(twq_binding_info, set, 16);
FIELD(twq_binding_info, binding, 20);
FIELD(twq_binding_info, element, 24);
FIELD(twq_binding_info, access, 28);
FIELD(twq_binding_info, uniform, 32);
FIELD(twq_binding_info, type, 36);
FIELD(twq_binding_info, min_size, 40);
FIELD(twq_binding_info, unsized, 48);
FIELD(twq_binding_info, kind, 56);
FIELD(twq_binding_info, dimensions, 60);
FIELD(twq_binding_info, layered, 64);
FIELD(twq_binding_info, format, 68);

SIZE(twq_constant_info, 56);
FIELD(twq_constant_info, struct_size, 0);
FIELD(twq_constant_info, name, 8);
FIELD(twq_constant_info, id, 16);
FIELD(twq_constant_info, type, 20);
FIELD(twq_constant_info, default_value, 24);
FIELD(twq_constant_info, value, 40);

SIZE(twq_param_info, 40);
FIELD(twq_param_info, struct_size, 0);
FIELD(twq_param_info, name, 8);
FIELD(twq_param_info, offset, 16);
FIELD(twq_param_info, size, 20);
FIELD(twq_param_info, type, 24);
FIELD(twq_param_info, count, 28);
FIELD(twq_param_info, stride, 32);
FIELD(twq_param_info, reserved, 36);

SIZE(twq_occupancy, 56);
FIELD(twq_occupancy, struct_size, 0);
FIELD(twq_occupancy, resident_groups, 8);
FIELD(twq_occupancy, occupancy, 24);
FIELD(twq_occupancy, waves, 32);
FIELD(twq_occupancy, limiter, 40);
FIELD(twq_occupancy, group_threads, 44);
FIELD(twq_occupancy, group_registers, 48);
FIELD(twq_occupancy, group_shared_bytes, 52);

SIZE(twq_constant_set, 16);
FIELD(twq_constant_set, constants, 0);
FIELD(twq_constant_set, constant_count, 8);

SIZE(twq_compile_desc, 48);
FIELD(twq_compile_desc, struct_size, 0);
FIELD(twq_compile_desc, architectures, 8);
FIELD(twq_compile_desc, architecture_count, 16);
FIELD(twq_compile_desc, constant_sets, 24);
FIELD(twq_compile_desc, constant_set_count, 32);
FIELD(twq_compile_desc, device_flags, 40);

SIZE(twq_queue_desc, 32);
FIELD(twq_queue_desc, struct_size, 0);
FIELD(twq_queue_desc, label, 8);
FIELD(twq_queue_desc, priority, 16);
FIELD(twq_queue_desc, sm_count, 20);
FIELD(twq_queue_desc, flags, 24);

SIZE(twq_queue_info, 64);
FIELD(twq_queue_info, struct_size, 0);
FIELD(twq_queue_info, label, 8);
FIELD(twq_queue_info, family, 16);
FIELD(twq_queue_info, priority, 20);
FIELD(twq_queue_info, hardware_queue, 24);
FIELD(twq_queue_info, sm_count, 40);
FIELD(twq_queue_info, scratch_bytes, 56);

SIZE(twq_reach, 32);
FIELD(twq_reach, range, 0);
FIELD(twq_reach, access, 24);
FIELD(twq_reach, reserved, 28);

SIZE(twq_launch_desc, 80);
FIELD(twq_launch_desc, struct_size, 0);
FIELD(twq_launch_desc, bindings, 8);
FIELD(twq_launch_desc, binding_count, 16);
FIELD(twq_launch_desc, params, 24);
FIELD(twq_launch_desc, params_size, 32);
FIELD(twq_launch_desc, reaches, 40);
FIELD(twq_launch_desc, reach_count, 48);
FIELD(twq_launch_desc, label, 56);
FIELD(twq_launch_desc, images, 64);
FIELD(twq_launch_desc, image_count, 72);

SIZE(twq_event_desc, 16);
FIELD(twq_event_desc, struct_size, 0);
FIELD(twq_event_desc, flags, 8);

SIZE(twq_graph_desc, 16);
FIELD(twq_graph_desc, struct_size, 0);
FIELD(twq_graph_desc, label, 8);

SIZE(twq_graph_info, 48);
FIELD(twq_graph_info, struct_size, 0);
FIELD(twq_graph_info, label, 8);
FIELD(twq_graph_info, command_count, 16);
FIELD(twq_graph_info, dependency_count, 24);
FIELD(twq_graph_info, depth, 32);
FIELD(twq_graph_info, scratch_bytes, 40);

SIZE(twq_shape, 24);
FIELD(twq_shape, m, 0);
FIELD(twq_shape, n, 8);
FIELD(twq_shape, k, 16);

SIZE(twq_matrix, 40);
FIELD(twq_matrix, range, 0);
FIELD(twq_matrix, type, 24);
FIELD(twq_matrix, transposed, 28);
FIELD(twq_matrix, leading_dimension, 32);

SIZE(twq_batch, 48);
FIELD(twq_batch, count, 0);
FIELD(twq_batch, a_stride, 8);
FIELD(twq_batch, b_stride, 16);
FIELD(twq_batch, c_stride, 24);
FIELD(twq_batch, out_stride, 32);
FIELD(twq_batch, bias_stride, 40);

SIZE(twq_gemm_desc, 312);
FIELD(twq_gemm_desc, struct_size, 0);
FIELD(twq_gemm_desc, a, 8);
FIELD(twq_gemm_desc, b, 48);
FIELD(twq_gemm_desc, c, 88);
FIELD(twq_gemm_desc, out, 128);
FIELD(twq_gemm_desc, batches, 168);
FIELD(twq_gemm_desc, batch_levels, 176);
FIELD(twq_gemm_desc, bias, 184);
FIELD(twq_gemm_desc, bias_type, 208);
FIELD(twq_gemm_desc, activation, 212);
FIELD(twq_gemm_desc, units, 216);
FIELD(twq_gemm_desc, flags, 220);
FIELD(twq_gemm_desc, kernel, 224);
FIELD(twq_gemm_desc, label, 232);
FIELD(twq_gemm_desc, scales, 240);
FIELD(twq_gemm_desc, group_size, 264);
FIELD(twq_gemm_desc, epilogue, 272);
FIELD(twq_gemm_desc, epilogue_bindings, 280);
FIELD(twq_gemm_desc, epilogue_binding_count, 288);
FIELD(twq_gemm_desc, epilogue_params, 296);
FIELD(twq_gemm_desc, epilogue_params_size, 304);

SIZE(twq_gemm_problem, 48);
FIELD(twq_gemm_problem, shape, 0);
FIELD(twq_gemm_problem, alpha, 24);
FIELD(twq_gemm_problem, beta, 32);
FIELD(twq_gemm_problem, desc, 40);

SIZE(twq_gemm_choice, 232);
FIELD(twq_gemm_choice, struct_size, 0);
FIELD(twq_gemm_choice, name, 8);
FIELD(twq_gemm_choice, choice_count, 72);
FIELD(twq_gemm_choice, units, 80);
FIELD(twq_gemm_choice, launch_count, 84);
FIELD(twq_gemm_choice, scratch_bytes, 88);
FIELD(twq_gemm_choice, tile, 96);
FIELD(twq_gemm_choice, split_k, 120);
FIELD(twq_gemm_choice, groups, 124);
FIELD(twq_gemm_choice, workgroup_size, 136);
FIELD(twq_gemm_choice, reserved, 148);
FIELD(twq_gemm_choice, registers, 152);
FIELD(twq_gemm_choice, shared_bytes, 168);
FIELD(twq_gemm_choice, local_bytes, 184);
FIELD(twq_gemm_choice, spills, 200);
FIELD(twq_gemm_choice, tuning, 216);
FIELD(twq_gemm_choice, kernel_set, 224);

SIZE(twq_tuning_info, 536);
FIELD(twq_tuning_info, struct_size, 0);
FIELD(twq_tuning_info, entry_count, 8);
FIELD(twq_tuning_info, skipped_count, 16);
FIELD(twq_tuning_info, skip_reason, 24);

SIZE(twq_choice, 160);
FIELD(twq_choice, struct_size, 0);
FIELD(twq_choice, name, 8);
FIELD(twq_choice, choice_count, 72);
FIELD(twq_choice, kernel_set, 80);
FIELD(twq_choice, scratch_bytes, 88);
FIELD(twq_choice, registers, 96);
FIELD(twq_choice, shared_bytes, 112);
FIELD(twq_choice, local_bytes, 128);
FIELD(twq_choice, spills, 144);

SIZE(twq_reduce_desc, 184);
FIELD(twq_reduce_desc, struct_size, 0);
FIELD(twq_reduce_desc, in, 8);
FIELD(twq_reduce_desc, factors, 32);
FIELD(twq_reduce_desc, out, 56);
FIELD(twq_reduce_desc, type, 80);
FIELD(twq_reduce_desc, out_type, 84);
FIELD(twq_reduce_desc, segment_length, 88);
FIELD(twq_reduce_desc, offsets, 96);
FIELD(twq_reduce_desc, segment_count, 120);
FIELD(twq_reduce_desc, offset_type, 128);
FIELD(twq_reduce_desc, reserved, 132);
FIELD(twq_reduce_desc, device_count, 136);
FIELD(twq_reduce_desc, kernel, 160);
FIELD(twq_reduce_desc, kernel_set, 168);
FIELD(twq_reduce_desc, label, 176);

SIZE(twq_scan_desc, 136);
FIELD(twq_scan_desc, struct_size, 0);
FIELD(twq_scan_desc, in, 8);
FIELD(twq_scan_desc, out, 32);
FIELD(twq_scan_desc, type, 56);
FIELD(twq_scan_desc, out_type, 60);
FIELD(twq_scan_desc, total, 64);
FIELD(twq_scan_desc, device_count, 88);
FIELD(twq_scan_desc, kernel, 112);
FIELD(twq_scan_desc, kernel_set, 120);
FIELD(twq_scan_desc, label, 128);

SIZE(twq_select_desc, 160);
FIELD(twq_select_desc, struct_size, 0);
FIELD(twq_select_desc, in, 8);
FIELD(twq_select_desc, flags, 32);
FIELD(twq_select_desc, out, 56);
FIELD(twq_select_desc, selected_count, 80);
FIELD(twq_select_desc, type, 104);
FIELD(twq_select_desc, flag_type, 108);
FIELD(twq_select_desc, device_count, 112);
FIELD(twq_select_desc, kernel, 136);
FIELD(twq_select_desc, kernel_set, 144);
FIELD(twq_select_desc, label, 152);

SIZE(twq_sort_desc, 176);
FIELD(twq_sort_desc, struct_size, 0);
FIELD(twq_sort_desc, keys, 8);
FIELD(twq_sort_desc, values, 32);
FIELD(twq_sort_desc, out_keys, 56);
FIELD(twq_sort_desc, out_values, 80);
FIELD(twq_sort_desc, key_type, 104);
FIELD(twq_sort_desc, value_type, 108);
FIELD(twq_sort_desc, order, 112);
FIELD(twq_sort_desc, first_bit, 116);
FIELD(twq_sort_desc, bit_count, 120);
FIELD(twq_sort_desc, reserved, 124);
FIELD(twq_sort_desc, device_count, 128);
FIELD(twq_sort_desc, kernel, 152);
FIELD(twq_sort_desc, kernel_set, 160);
FIELD(twq_sort_desc, label, 168);

SIZE(twq_attention_shape, 48);
FIELD(twq_attention_shape, batch, 0);
FIELD(twq_attention_shape, heads, 8);
FIELD(twq_attention_shape, key_heads, 16);
FIELD(twq_attention_shape, queries, 24);
FIELD(twq_attention_shape, keys, 32);
FIELD(twq_attention_shape, depth, 40);

SIZE(twq_attention_operand, 48);
FIELD(twq_attention_operand, range, 0);
FIELD(twq_attention_operand, batch_stride, 24);
FIELD(twq_attention_operand, head_stride, 32);
FIELD(twq_attention_operand, row_stride, 40);

SIZE(twq_attention_desc, 272);
FIELD(twq_attention_desc, struct_size, 0);
FIELD(twq_attention_desc, q, 8);
FIELD(twq_attention_desc, k, 56);
FIELD(twq_attention_desc, v, 104);
FIELD(twq_attention_desc, out, 152);
FIELD(twq_attention_desc, type, 200);
FIELD(twq_attention_desc, flags, 204);
FIELD(twq_attention_desc, window, 208);
FIELD(twq_attention_desc, scale, 216);
FIELD(twq_attention_desc, key_lengths, 224);
FIELD(twq_attention_desc, kernel_set, 248);
FIELD(twq_attention_desc, kernel, 256);
FIELD(twq_attention_desc, label, 264);

SIZE(twq_convolution_shape, 56);
FIELD(twq_convolution_shape, batch, 0);
FIELD(twq_convolution_shape, height, 8);
FIELD(twq_convolution_shape, width, 16);
FIELD(twq_convolution_shape, channels, 24);
FIELD(twq_convolution_shape, outputs, 32);
FIELD(twq_convolution_shape, filter_height, 40);
FIELD(twq_convolution_shape, filter_width, 48);

SIZE(twq_convolution_desc, 296);
FIELD(twq_convolution_desc, struct_size, 0);
FIELD(twq_convolution_desc, input, 8);
FIELD(twq_convolution_desc, filter, 48);
FIELD(twq_convolution_desc, c, 72);
FIELD(twq_convolution_desc, out, 112);
FIELD(twq_convolution_desc, stride_y, 152);
FIELD(twq_convolution_desc, stride_x, 156);
FIELD(twq_convolution_desc, dilation_y, 160);
FIELD(twq_convolution_desc, dilation_x, 164);
FIELD(twq_convolution_desc, padding_top, 168);
FIELD(twq_convolution_desc, padding_bottom, 172);
FIELD(twq_convolution_desc, padding_left, 176);
FIELD(twq_convolution_desc, padding_right, 180);
FIELD(twq_convolution_desc, groups, 184);
FIELD(twq_convolution_desc, bias, 192);
FIELD(twq_convolution_desc, bias_type, 216);
FIELD(twq_convolution_desc, activation, 220);
FIELD(twq_convolution_desc, units, 224);
FIELD(twq_convolution_desc, flags, 228);
FIELD(twq_convolution_desc, epilogue, 232);
FIELD(twq_convolution_desc, epilogue_bindings, 240);
FIELD(twq_convolution_desc, epilogue_binding_count, 248);
FIELD(twq_convolution_desc, epilogue_params, 256);
FIELD(twq_convolution_desc, epilogue_params_size, 264);
FIELD(twq_convolution_desc, kernel_set, 272);
FIELD(twq_convolution_desc, kernel, 280);
FIELD(twq_convolution_desc, label, 288);

SIZE(twq_format_info, 24);
FIELD(twq_format_info, struct_size, 0);
FIELD(twq_format_info, uses, 8);
FIELD(twq_format_info, channels, 12);
FIELD(twq_format_info, stored_type, 16);
FIELD(twq_format_info, shader_type, 20);

SIZE(twq_image_limits, 40);
FIELD(twq_image_limits, struct_size, 0);
FIELD(twq_image_limits, max_size_1d, 8);
FIELD(twq_image_limits, max_size_2d, 12);
FIELD(twq_image_limits, max_size_3d, 16);
FIELD(twq_image_limits, max_layers, 20);
FIELD(twq_image_limits, max_buffer_texels, 24);
FIELD(twq_image_limits, buffer_alignment, 32);

SIZE(twq_image_desc, 40);
FIELD(twq_image_desc, struct_size, 0);
FIELD(twq_image_desc, format, 8);
FIELD(twq_image_desc, width, 12);
FIELD(twq_image_desc, height, 16);
FIELD(twq_image_desc, depth, 20);
FIELD(twq_image_desc, layers, 24);
FIELD(twq_image_desc, levels, 28);
FIELD(twq_image_desc, label, 32);

SIZE(twq_image_info, 40);
FIELD(twq_image_info, struct_size, 0);
FIELD(twq_image_info, format, 8);
FIELD(twq_image_info, width, 12);
FIELD(twq_image_info, height, 16);
FIELD(twq_image_info, depth, 20);
FIELD(twq_image_info, layers, 24);
FIELD(twq_image_info, levels, 28);
FIELD(twq_image_info, label, 32);

SIZE(twq_region, 40);
FIELD(twq_region, image, 0);
FIELD(twq_region, level, 8);
FIELD(twq_region, offset, 12);
FIELD(twq_region, size, 24);
FIELD(twq_region, reserved, 36);

SIZE(twq_sampler, 24);
FIELD(twq_sampler, filter, 0);
FIELD(twq_sampler, level_filter, 4);
FIELD(twq_sampler, address, 8);
FIELD(twq_sampler, border, 20);

SIZE(twq_image_binding, 48);
FIELD(twq_image_binding, slot, 0);
FIELD(twq_image_binding, format, 4);
FIELD(twq_image_binding, image, 8);
FIELD(twq_image_binding, level, 16);
FIELD(twq_image_binding, level_count, 20);
FIELD(twq_image_binding, sampler, 24);

SIZE(twq_vulkan_device, 56);
FIELD(twq_vulkan_device, struct_size, 0);
FIELD(twq_vulkan_device, get_instance_proc_addr, 8);
FIELD(twq_vulkan_device, instance, 16);
FIELD(twq_vulkan_device, physical_device, 24);
FIELD(twq_vulkan_device, device, 32);
FIELD(twq_vulkan_device, create_info, 40);
FIELD(twq_vulkan_device, api_version, 48);
FIELD(twq_vulkan_device, reserved, 52);
