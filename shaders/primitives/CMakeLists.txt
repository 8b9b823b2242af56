# Each shader has a module that reaches memory through addresses, and one with bindings that needs nothing beyond
# Vulkan 1.2. Both emulate f64, so those that add also have a module with the device's own f64.
foreach(name reduce reduce_offsets scan select)
    twinq_embed_spirv(twinq_objects primitive_${name} ${name}.comp DEFINES EMULATED_F64)
    twinq_embed_spirv(twinq_objects primitive_${name}_bound ${name}.comp DEFINES EMULATED_F64 BOUND)
endforeach()
foreach(name reduce reduce_offsets scan)
    twinq_embed_spirv(twinq_objects primitive_${name}_f64 ${name}.comp)
endforeach()
