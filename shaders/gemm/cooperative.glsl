// The component types of cooperative matrices. One of ELEMENT_F16, ELEMENT_BF16 and ELEMENT_I8 is defined, and
// the constant INPUT_TYPE agrees with it.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require

#if defined(ELEMENT_I8)
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define Element int8_t
#define Sum int
#elif defined(ELEMENT_BF16)
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#define Sum float
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Element float16_t
#define Sum float
#endif
