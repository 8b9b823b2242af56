// The slots of images and texel buffers, the conversion of texels, and the accesses to an `imageBuffer`.
//
// The hardware converts what a texture reads and what a surface stores. The functions here serve the accesses
// that it cannot convert, and give the same bits as it does.

struct texel_format {
    u8 channels;
    u8 channel_bytes;
    enum : u8 { unorm, snorm, floating, unsigned_integer, signed_integer } encoding;
};

// What the kernel's argument holds for one slot. translated_image (image_plan.h) explains the fields.
struct image_slot {
    u64 texture;
    u64 storage;
    u32 size[3];
    u32 missing_alpha;
    u8 levels;
    bool stores_integers;
    texel_format format;
};

// An image, a sampler or the two together, or a pointer to one of those or to an array of them. The compiler
// knows all the fields but for the index into an array, so the struct takes no registers.
struct image_value {
    const image_slot *slot;
    const u64 *sampled; // the texture object that has the sampler
    u32 pair_row;
    u32 pair_column;
    access how;

    DEVICE image_value element(u32 index) const {
        return {slot + index, &slot[index].texture, pair_row + index, pair_column + index, how};
    }
};

DEVICE image_value bind(const image_slot &slot, u32 pair_row, u32 pair_column, access how) {
    return {&slot, &slot.texture, pair_row, pair_column, how};
}

// A texture object includes its sampler, so the argument has one for each pair of an image and a sampler.
template <int Rows, int Columns>
DEVICE image_value with_sampler(image_value image, image_value sampler, const u64 (&pairs)[Rows][Columns]) {
    image.sampled = &pairs[image.pair_row][sampler.pair_column];
    return image;
}

DEVICE image_value as_coherent(image_value image) {
    image.how = coherent;
    return image;
}

// The bits of four channels, or of a whole stored texel with zeros after it.
using texel = vec<u32, 4>;

// A texel's position. The layer is the last component that is used, and those after it are 0.
using position = vec<u32, 3>;

// What an atomic works on.
struct texel_place {
    image_value image;
    position at;
};

// The bits of a scalar, or of a vector's components, with zeros up to a count of N.
template <int N, typename T> DEVICE vec<u32, N> padded_bits(T value) {
    constexpr int count = sizeof(T) / sizeof(u32);
    const auto given = bit_cast<array<u32, count>>(value);
    vec<u32, N> padded = {};
    FOR_EACH(i, N < count ? N : count) padded.e[i] = given.e[i];
    return padded;
}

// The scalar or the vector that has the first of these bits.
template <typename T, int N> DEVICE T leading(vec<u32, N> bits) {
    return bit_cast<T>(padded_bits<sizeof(T) / sizeof(u32)>(bits));
}

// Divides an integer by `Most` with one rounding. The reciprocal alone would be off by a bit for some.
template <u32 Most> DEVICE float normalize_channel(i32 stored) {
    constexpr float high = 1.0 / Most, low = 1.0 / Most - high;
    return __fmaf_rn(stored, high, __fmul_rn(stored, low));
}

// The reverse, for a number from 0 to 1. The hardware keeps four more bits than the channel has, and rounds a
// tie down.
template <u32 Bits> DEVICE u32 quantize_channel(float x) {
    constexpr u32 kept = Bits + 4;
    const u64 fixed = __float2uint_rz(__saturatef(x) * (1 << kept));
    return (fixed * ((1 << Bits) - 1) + (1 << (kept - 1)) - 1) >> kept;
}

// `cvt` would replace a NaN's sign and payload, so these two move its bits themselves.
DEVICE u32 decode_half(i16 stored) {
    const float x = widen(half{(u16)stored});
    return x == x ? __float_as_uint(x) : (u32)stored << 13 | 0x7f800000;
}

DEVICE u32 encode_half(u32 bits) {
    const float x = __uint_as_float(bits);
    return x == x ? narrow<half, toward_zero>(x).bits : (bits >> 16 & 0xfc00) | max(bits >> 13 & 0x3ff, 1u);
}

// These two convert a channel of 8 or 16 bits. T is float or u32, as the shader sees the image.
template <typename T, u32 Bits> DEVICE u32 decode_channel(u32 stored, texel_format format) {
    constexpr u32 most = (1 << Bits) - 1;
    const i32 with_sign = Bits == 8 ? (i8)stored : (i16)stored;
    if (T(0.5) == 0) {
        return format.encoding == format.signed_integer ? with_sign : stored & most;
    }
    if (Bits == 16 && format.encoding == format.floating) {
        return decode_half(stored);
    }
    return __float_as_uint(format.encoding == format.unorm
                               ? normalize_channel<most>(stored & most)
                               : fmaxf(normalize_channel<most / 2>(with_sign), -1));
}

template <typename T, u32 Bits> DEVICE u32 encode_channel(u32 bits, texel_format format) {
    constexpr i32 most = (1 << Bits) - 1;
    if (T(0.5) == 0) {
        return format.encoding == format.signed_integer ? min(max((i32)bits, -most / 2 - 1), most / 2)
                                                        : min(bits, (u32)most);
    }
    if (Bits == 16 && format.encoding == format.floating) {
        return encode_half(bits);
    }
    const float x = __uint_as_float(bits);
    if (format.encoding == format.unorm) {
        return quantize_channel<Bits>(x);
    }
    return (x < 0 ? -1 : 1) * quantize_channel<Bits - 1>(fabsf(x));
}

template <typename T> DEVICE texel decode(texel stored, texel_format format) {
    texel read = stored;
    if (format.channel_bytes == 1) {
        FOR_EACH(i, 4) read.e[i] = decode_channel<T, 8>(stored.e[0] >> i * 8, format);
    } else if (format.channel_bytes == 2) {
        FOR_EACH(i, 4) read.e[i] = decode_channel<T, 16>(stored.e[i / 2] >> i % 2 * 16, format);
    }
    const texel absent = {{0, 0, 0, bit_cast<u32>(T(1))}};
    FOR_EACH(i, 4) read.e[i] = i < format.channels ? read.e[i] : absent.e[i];
    return read;
}

// Gives each channel's stored number, still in a word of its own.
template <typename T> DEVICE texel encode(texel written, texel_format format) {
    if (format.channel_bytes == 1) {
        FOR_EACH(i, 4) written.e[i] = encode_channel<T, 8>(written.e[i], format);
    } else if (format.channel_bytes == 2) {
        FOR_EACH(i, 4) written.e[i] = encode_channel<T, 16>(written.e[i], format);
    }
    return written;
}

DEVICE texel pack_channels(texel channels, texel_format format) {
    const u32 *c = channels.e;
    if (format.channel_bytes == 1) {
        return {{__byte_perm(__byte_perm(c[0], c[1], 0x40), __byte_perm(c[2], c[3], 0x40), 0x5410)}};
    }
    if (format.channel_bytes == 2) {
        return {{__byte_perm(c[0], c[1], 0x5410), __byte_perm(c[2], c[3], 0x5410)}};
    }
    return channels;
}

// Runs a statement in which `Word` is the unsigned type that has the size of the format's texels.
#define WITH_TEXEL_WORD(format, ...)                                            \
    if (const u32 bytes = format.channels * format.channel_bytes; bytes == 4) { \
        using Word = u32;                                                       \
        __VA_ARGS__;                                                            \
    } else if (bytes == 8) {                                                    \
        using Word = u64;                                                       \
        __VA_ARGS__;                                                            \
    } else if (bytes == 16) {                                                   \
        using Word = uint4;                                                     \
        __VA_ARGS__;                                                            \
    } else if (bytes == 2) {                                                    \
        using Word = u16;                                                       \
        __VA_ARGS__;                                                            \
    } else {                                                                    \
        using Word = u8;                                                        \
        __VA_ARGS__;                                                            \
    }

// A surface cannot lie over a buffer, so an `imageBuffer` is plain memory.
template <typename Word> DEVICE texel load_from_buffer(image_value buffer, u32 index) {
    const u64 from = buffer.slot->storage + (u64)index * sizeof(Word);
    array<Word, sizeof(texel) / sizeof(Word)> words = {};
    words.e[0] = buffer.how == coherent ? __ldcv((const Word *)raw(from)) : load<Word>(from);
    return bit_cast<texel>(words);
}

template <typename Word> DEVICE void store_to_buffer(image_value buffer, u32 index, texel stored) {
    const u64 to = buffer.slot->storage + (u64)index * sizeof(Word);
    const Word word = bit_cast<array<Word, sizeof(texel) / sizeof(Word)>>(stored).e[0];
    if (buffer.how == coherent) {
        __stcg((Word *)raw(to), word);
    } else {
        store<Word>(to, word);
    }
}

template <typename T> DEVICE texel load_buffer_texel(image_value buffer, position at, texel_format format) {
    texel stored = {};
    if (at.e[0] < buffer.slot->size[0]) {
        WITH_TEXEL_WORD(format, stored = load_from_buffer<Word>(buffer, at.e[0]))
    }
    return decode<T>(stored, format);
}

template <typename T>
DEVICE void store_buffer_texel(image_value buffer, position at, texel written, texel_format format) {
    const texel stored = pack_channels(encode<T>(written, format), format);
    if (at.e[0] < buffer.slot->size[0]) {
        WITH_TEXEL_WORD(format, store_to_buffer<Word>(buffer, at.e[0], stored))
    }
}

// The texel as a pointer, for the atomics of buffers.
DEVICE buffer_pointer buffer_texel(texel_place place) {
    const image_slot *slot = place.image.slot;
    return {raw(slot->storage), sizeof(u32) * (u64)slot->size[0], sizeof(u32) * (u64)place.at.e[0], false};
}
