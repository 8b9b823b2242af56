# One module for each thing that a specialization constant cannot change: component types, extensions and bindings.
foreach(name tiled combine)
    twinq_embed_spirv(twinq_objects attention_${name} ${name}.comp)
    twinq_embed_spirv(twinq_objects attention_${name}_bound ${name}.comp DEFINES BOUND)
endforeach()
twinq_embed_spirv(twinq_objects attention_decode decode.comp)
twinq_embed_spirv(twinq_objects attention_khr_f16 matrix.comp DEFINES ELEMENT_F16)
twinq_embed_bfloat16_spirv(twinq_objects attention_khr_bf16 matrix.comp DEFINES ELEMENT_BF16)
twinq_embed_spirv(twinq_objects attention_nv2_f16 matrix.comp DEFINES ELEMENT_F16 CONVERTS TARGET_ENV vulkan1.3)
twinq_embed_bfloat16_spirv(twinq_objects attention_nv2_bf16 matrix.comp DEFINES ELEMENT_BF16 CONVERTS
    TARGET_ENV vulkan1.3)
