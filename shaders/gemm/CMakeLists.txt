# One module for each thing that a specialization constant cannot change: component types and bindings.
# All but the bf16 ones must compile with glslang 15.1. It lacks GL_EXT_integer_dot_product, so a shader reaches those
# instructions through GL_EXT_spirv_intrinsics.
foreach(name khr lean_khr)
    twinq_embed_spirv(twinq_objects gemm_${name}_f16 ${name}.comp DEFINES ELEMENT_F16)
    twinq_embed_spirv(twinq_objects gemm_${name}_i8 ${name}.comp DEFINES ELEMENT_I8)
    twinq_embed_bfloat16_spirv(twinq_objects gemm_${name}_bf16 ${name}.comp DEFINES ELEMENT_BF16)
endforeach()
twinq_embed_spirv(twinq_objects gemm_nv2_f16 nv2.comp DEFINES ELEMENT_F16 TARGET_ENV vulkan1.3)
twinq_embed_bfloat16_spirv(twinq_objects gemm_nv2_bf16 nv2.comp DEFINES ELEMENT_BF16 TARGET_ENV vulkan1.3)
twinq_embed_spirv(twinq_objects gemm_dot_i8 lean_tiled.comp DEFINES DOT ELEMENT_I8)
twinq_embed_spirv(twinq_objects gemm_dot_f16 lean_tiled.comp DEFINES DOT ELEMENT_F16)
foreach(name tiled lean_tiled sum)
    twinq_embed_spirv(twinq_objects gemm_${name} ${name}.comp)
    twinq_embed_spirv(twinq_objects gemm_${name}_bound ${name}.comp DEFINES BOUND)
endforeach()
twinq_embed_spirv(twinq_objects gemm_repack repack.comp)
