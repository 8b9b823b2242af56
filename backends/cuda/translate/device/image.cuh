// Reading and writing images through texture and surface objects.
//
// The hardware reads zero outside an image and drops a store there, with the exceptions that are noted below.

// An image's dimensions. The plurals have layers.
enum shape { line, lines, plane, planes, volume };

template <shape S> constexpr int dimensions_of = S == volume ? 3 : S >= plane ? 2 : 1;
template <shape S> constexpr bool has_layers = S == lines || S == planes;

// A texture of one dimension is a plane with one row, and is read as that.
template <shape S> constexpr shape texture_shape = S == line ? plane : S;

// Expands INSTRUCTION with the PTX spelling of a shape, with its coordinates from the operands %5 to %7, and
// with a macro that spells an offset or a gradient. The operands %0 to %3 are the texel, and %4 the object.
#define VECTOR_1(x, y, z) "{" x "}"
#define VECTOR_2(x, y, z) "{" x ", " y "}"
#define VECTOR_3(x, y, z) "{" x ", " y ", " z ", " z "}"
#define FOR_SHAPE(S, INSTRUCTION)                               \
    if constexpr (S == line) {                                  \
        INSTRUCTION("1d", "[%4, {%5}]", VECTOR_1);              \
    } else if constexpr (S == lines) {                          \
        INSTRUCTION("a1d", "[%4, {%6, %5}]", VECTOR_1);         \
    } else if constexpr (S == plane) {                          \
        INSTRUCTION("2d", "[%4, {%5, %6}]", VECTOR_2);          \
    } else if constexpr (S == planes) {                         \
        INSTRUCTION("a2d", "[%4, {%7, %5, %6, %6}]", VECTOR_2); \
    } else {                                                    \
        INSTRUCTION("3d", "[%4, {%5, %6, %7, %7}]", VECTOR_3);  \
    }
#define TEXEL "{%0, %1, %2, %3}"
#define OUTPUTS(v) "=r"(v.e[0]), "=r"(v.e[1]), "=r"(v.e[2]), "=r"(v.e[3])
#define INPUTS(v) "r"(v.e[0]), "r"(v.e[1]), "r"(v.e[2])

// ---- Sizes ----

template <shape S> DEVICE position size_of(image_value image, u32 level = 0) {
    position size = {{image.slot->size[0], image.slot->size[1], image.slot->size[2]}};
    if (level != 0) {
        FOR_EACH(i, dimensions_of<S>) size.e[i] = max(size.e[i] >> (level & 31), 1u);
    }
    return size;
}

template <shape S> DEVICE bool is_inside(image_value image, position at, u32 level = 0) {
    const position size = size_of<S>(image, level);
    bool inside = true;
    FOR_EACH(i, dimensions_of<S> + has_layers<S>) inside &= at.e[i] < size.e[i];
    return inside;
}

// ---- Textures ----

// A texture reads 0 for an alpha that its format lacks, where a shader expects 1.
DEVICE texel with_alpha(image_value image, texel read) {
    read.e[3] |= image.slot->missing_alpha;
    return read;
}

template <shape S> DEVICE texel fetch(image_value image, position at) {
    texel read;
#define FETCH(geometry, place, VECTOR)                      \
    asm("tex." geometry ".v4.u32.s32 " TEXEL ", " place ";" \
        : OUTPUTS(read)                                     \
        : "l"(image.slot->texture), INPUTS(at))
    FOR_SHAPE(texture_shape<S>, FETCH)
    return with_alpha(image, read);
}

// With a level, the hardware clamps the coordinates.
template <shape S> DEVICE texel fetch(image_value image, position at, u32 level) {
    texel read = {};
#define FETCH_LEVEL(geometry, place, VECTOR)                          \
    asm("tex.level." geometry ".v4.u32.s32 " TEXEL ", " place ", %8;" \
        : OUTPUTS(read)                                               \
        : "l"(image.slot->texture), INPUTS(at), "r"(level))
    if ((level < image.slot->levels) & is_inside<S>(image, at, level)) {
        FOR_SHAPE(texture_shape<S>, FETCH_LEVEL)
    }
    return with_alpha(image, read);
}

// The texture of a `samplerBuffer` covers more than the bound range.
DEVICE texel fetch_buffer_texel(image_value buffer, position at) {
    const u32 index = at.e[0] + (u32)buffer.slot->storage;
    texel read = {};
    if (at.e[0] < buffer.slot->size[0]) {
        asm("tex.1d.v4.u32.s32 " TEXEL ", [%4, {%5}];"
            : OUTPUTS(read)
            : "l"(buffer.slot->texture), "r"(index));
    }
    return with_alpha(buffer, read);
}

// Turns the bits of a shader's coordinates into those that a sampling instruction takes.
template <shape S> DEVICE position sampling_position(image_value image, position at) {
    if constexpr (S == line) {
        at.e[1] = __float_as_uint(0.5f);
    } else if constexpr (has_layers<S>) {
        u32 &layer = at.e[dimensions_of<S>];
        layer = min(__float2uint_rn(__uint_as_float(layer)), image.slot->size[dimensions_of<S>] - 1);
    }
    return at;
}

DEVICE bool is_zero(position offset) {
    return (offset.e[0] | offset.e[1] | offset.e[2]) == 0;
}

// In these three, the offset is a constant, so only one instruction remains.
template <shape S> DEVICE texel sample(image_value image, position at, float level, position offset) {
    at = sampling_position<S>(image, at);
    texel read;
#define SAMPLE(geometry, place, rest)                                         \
    asm("tex.level." geometry ".v4.u32.f32 " TEXEL ", " place ", %8" rest ";" \
        : OUTPUTS(read)                                                       \
        : "l"(*image.sampled), INPUTS(at), "f"(level), INPUTS(offset))
#define SAMPLE_LEVEL(geometry, place, VECTOR)                     \
    if (is_zero(offset)) {                                        \
        SAMPLE(geometry, place, "");                              \
    } else {                                                      \
        SAMPLE(geometry, place, ", " VECTOR("%9", "%10", "%11")); \
    }
    FOR_SHAPE(texture_shape<S>, SAMPLE_LEVEL)
    return with_alpha(image, read);
}

template <shape S>
DEVICE texel sample(image_value image, position at, position along_x, position along_y, position offset) {
    at = sampling_position<S>(image, at);
    texel read;
#define SAMPLE_WITH(geometry, place, VECTOR, rest)                               \
    asm("tex.grad." geometry ".v4.u32.f32 " TEXEL ", " place                     \
        ", " VECTOR("%8", "%9", "%10") ", " VECTOR("%11", "%12", "%13") rest ";" \
        : OUTPUTS(read)                                                          \
        : "l"(*image.sampled), INPUTS(at), INPUTS(along_x), INPUTS(along_y), INPUTS(offset))
#define SAMPLE_GRADIENTS(geometry, place, VECTOR)                               \
    if (is_zero(offset)) {                                                      \
        SAMPLE_WITH(geometry, place, VECTOR, "");                               \
    } else {                                                                    \
        SAMPLE_WITH(geometry, place, VECTOR, ", " VECTOR("%14", "%15", "%16")); \
    }
    FOR_SHAPE(texture_shape<S>, SAMPLE_GRADIENTS)
    return with_alpha(image, read);
}

template <shape S, int Channel> DEVICE texel gather(image_value image, position at, position offset) {
    at = sampling_position<S>(image, at);
    texel read;
#define GATHER_FROM(channel, geometry, place, rest)                           \
    asm("tld4." channel "." geometry ".v4.u32.f32 " TEXEL ", " place rest ";" \
        : OUTPUTS(read)                                                       \
        : "l"(*image.sampled), INPUTS(at), INPUTS(offset))
#define GATHER_WITH(geometry, place, rest)       \
    if constexpr (Channel == 0) {                \
        GATHER_FROM("r", geometry, place, rest); \
    } else if constexpr (Channel == 1) {         \
        GATHER_FROM("g", geometry, place, rest); \
    } else if constexpr (Channel == 2) {         \
        GATHER_FROM("b", geometry, place, rest); \
    } else {                                     \
        GATHER_FROM("a", geometry, place, rest); \
    }
#define GATHER(geometry, place, VECTOR)                              \
    if (is_zero(offset)) {                                           \
        GATHER_WITH(geometry, place, "")                             \
    } else {                                                         \
        GATHER_WITH(geometry, place, ", " VECTOR("%8", "%9", "%10")) \
    }
    FOR_SHAPE(S, GATHER)
    FOR_EACH(i, 4) read.e[i] |= Channel == 3 ? image.slot->missing_alpha : 0;
    return read;
}

// ---- Surfaces ----

// A surface instruction takes only the low 16 bits of a layer or a slice.
template <shape S> DEVICE position surface_position(position at) {
    if constexpr (has_layers<S> || S == volume) {
        u32 &last = at.e[S == lines ? 1 : 2];
        last = min(last, 0xffffu);
    }
    return at;
}

// Loads the stored bits of a texel that has the size of a Word.
template <shape S, typename Word> DEVICE texel load_stored(image_value image, position at) {
    at = surface_position<S>(at);
    at.e[0] = min(at.e[0], 1u << 20) * sizeof(Word); // x counts bytes, and must not wrap
    texel read;
#define LOAD_AS(geometry, place, cache, type, registers)                             \
    asm volatile("suld.b." geometry cache "." type ".zero " registers ", " place ";" \
                 : OUTPUTS(read)                                                     \
                 : "l"(image.slot->storage), INPUTS(at))
#define LOAD_WITH(geometry, place, cache)                      \
    if constexpr (sizeof(Word) == 1) {                         \
        LOAD_AS(geometry, place, cache, "b8", "{%0}");         \
    } else if constexpr (sizeof(Word) == 2) {                  \
        LOAD_AS(geometry, place, cache, "b16", "{%0}");        \
    } else if constexpr (sizeof(Word) == 4) {                  \
        LOAD_AS(geometry, place, cache, "b32", "{%0}");        \
    } else if constexpr (sizeof(Word) == 8) {                  \
        LOAD_AS(geometry, place, cache, "v2.b32", "{%0, %1}"); \
    } else {                                                   \
        LOAD_AS(geometry, place, cache, "v4.b32", TEXEL);      \
    }
#define LOAD(geometry, place, VECTOR)     \
    if (image.how == coherent) {          \
        LOAD_WITH(geometry, place, ".cg") \
    } else {                              \
        LOAD_WITH(geometry, place, "")    \
    }
    FOR_SHAPE(S, LOAD)
    FOR_EACH(i, 4) read.e[i] = i * sizeof(u32) < sizeof(Word) ? read.e[i] : 0;
    return read;
}

template <shape S> struct surface_memory {
    image_value image;
    position at;

    template <typename Word> DEVICE texel load() const {
        return load_stored<S, Word>(image, at);
    }
};

// PTX has no surface load that converts. So an image that the shader only reads goes through its texture,
// which does.
template <shape S, typename T> DEVICE texel load_texel(image_value image, position at, texel_format format) {
    if (image.how == unchanging) {
        texel read;
#define LOAD_TEXTURE(geometry, place, VECTOR)                        \
    asm volatile("tex." geometry ".v4.u32.s32 " TEXEL ", " place ";" \
                 : OUTPUTS(read)                                     \
                 : "l"(image.slot->texture), INPUTS(at))
        FOR_SHAPE(texture_shape<S>, LOAD_TEXTURE)
        read.e[3] = format.channels == 4 ? read.e[3] : bit_cast<u32>(T(1));
        return read;
    }
    return load_and_decode<T>(surface_memory<S>{image, at}, format);
}

template <shape S, typename T>
DEVICE void store_texel(image_value image, position at, texel written, texel_format format) {
    at = surface_position<S>(at);
    if (is_float<T> && format.encoding != format.floating &&
        __builtin_expect(image.slot->stores_integers, false)) {
        written = encode<T>(written, format);
    }
#define STORE(geometry, place, VECTOR)                                                      \
    asm volatile("sust.p." geometry ".v4.b32.zero " place ", " TEXEL ";" ::INPUTS(written), \
                 "r"(written.e[3]), "l"(image.slot->storage), INPUTS(at))
    FOR_SHAPE(S, STORE)
}
