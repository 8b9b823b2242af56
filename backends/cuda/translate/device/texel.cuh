// The slots of images and texel buffers, the conversion of texels, and the accesses to an `imageBuffer`.
//
// The hardware converts what a texture reads and what a surface stores. The functions here serve the accesses
// that it cannot convert, and give the same bits as it does.

struct texel_format {
    u32 channels;
    u32 channel_bytes;
    enum : u32 { unorm, snorm, floating, unsigned_integer, signed_integer } encoding;
};

template <typename T> constexpr bool is_float = T(0.5) != 0;

// What the kernel's argument holds for one slot. translated_image (image_plan.h) explains the fields.
struct image_slot {
    u64 texture;
    union {
        u64 storage;
        char *texels; // NVRTC 13.0 never finishes compiling some atomics on a pointer that raw() made of
                      // `storage`
    };
    u32 size[3];
    u32 missing_alpha;
    u32 levels;
    u32 stores_integers;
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

// Reads channel i of a stored texel as a normalised number, with one rounding. A product with the reciprocal
// alone would be off by a bit for some.
template <u32 Bits, bool Signed> DEVICE float normalize_channel(texel stored, int i) {
    constexpr u32 most = (1 << (Bits - Signed)) - 1;
    constexpr float high = 1.0 / most, low = 1.0 / most - high;
    // Putting the channel in the low bits of 2^23 is faster than a conversion. A signed one gets a bias.
    const u32 word = stored.e[i * Bits / 32] ^ (!Signed ? 0 : Bits == 8 ? 0x80808080 : 0x80008000);
    const float biased =
        __uint_as_float(__byte_perm(0x4b000000, word, Bits == 8 ? 0x3004 + i : 0x3054 + i % 2 * 0x22));
    if constexpr (most == 255) {
        // This saves an instruction, and happens to round all 256 values in the same way.
        return __fmul_rn(__fmaf_rn(biased, 3, -3 * 0x1p23f), 1.0f / (3 * most));
    }
    const float x = __fsub_rn(biased, 0x1p23f + (Signed ? most + 1 : 0));
    const float normalized = __fmaf_rn(x, high, __fmul_rn(x, low));
    return Signed ? fmaxf(normalized, -1) : normalized;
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

// T is float or u32 in what follows, as the shader sees the image. These two take channels of 8 or 16 bits.
template <typename T, u32 Bits> DEVICE texel decode_narrow(texel stored, texel_format format) {
    const auto bits_of = [&](int i) INLINED { return stored.e[i * Bits / 32] >> i * Bits % 32; };
    texel read;
    if (!is_float<T> && format.encoding == format.signed_integer) {
        FOR_EACH(i, 4) read.e[i] = Bits == 8 ? (i8)bits_of(i) : (i16)bits_of(i);
    } else if (!is_float<T>) {
        FOR_EACH(i, 4) read.e[i] = bits_of(i) % (1 << Bits);
    } else if (Bits == 16 && format.encoding == format.floating) {
        FOR_EACH(i, 4) read.e[i] = decode_half(bits_of(i));
    } else if (__builtin_expect(format.encoding == format.unorm, true)) {
        FOR_EACH(i, 4) read.e[i] = __float_as_uint(normalize_channel<Bits, false>(stored, i));
    } else {
        FOR_EACH(i, 4) read.e[i] = __float_as_uint(normalize_channel<Bits, true>(stored, i));
    }
    return read;
}

template <typename T, u32 Bits> DEVICE u32 encode_channel(u32 bits, texel_format format) {
    constexpr i32 most = (1 << Bits) - 1;
    if (!is_float<T>) {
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

template <typename One, typename Two, typename Four, typename Memory>
DEVICE texel load_channels(Memory memory, u32 channels) {
    if (__builtin_expect(channels == 4, true)) {
        return memory.template load<Four>();
    }
    return channels == 2 ? memory.template load<Two>() : memory.template load<One>();
}

// Loads a texel and converts it. `memory` has a member template `load<Word>`. The channels that the format
// lacks load as zero bits. If the format is not a constant, each class of formats gets a branch of its own.
template <typename T, typename Memory> DEVICE texel load_and_decode(Memory memory, texel_format format) {
    texel read;
    if (format.channel_bytes == 1) {
        read = decode_narrow<T, 8>(load_channels<u8, u16, u32>(memory, format.channels), format);
    } else if (format.channel_bytes == 2) {
        read = decode_narrow<T, 16>(load_channels<u16, u32, u64>(memory, format.channels), format);
    } else {
        read = load_channels<u32, u64, uint4>(memory, format.channels);
    }
    read.e[3] = format.channels == 4 ? read.e[3] : bit_cast<u32>(T(1));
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

// A texel of an `imageBuffer`. No surface can lie over a buffer, so it is plain memory.
struct buffer_memory {
    image_value buffer;
    u32 index;

    template <typename Word> DEVICE texel load() const {
        const Word *from = (const Word *)buffer.slot->texels + index;
        array<Word, sizeof(texel) / sizeof(Word)> words = {};
        if (index < buffer.slot->size[0]) {
            words.e[0] = buffer.how == coherent ? __ldcv(from) : *from;
        }
        return bit_cast<texel>(words);
    }

    template <typename Word> DEVICE void store(texel stored) const {
        Word *to = (Word *)buffer.slot->texels + index;
        const Word word = bit_cast<array<Word, sizeof(texel) / sizeof(Word)>>(stored).e[0];
        if (index < buffer.slot->size[0]) {
            buffer.how == coherent ? __stcg(to, word) : void(*to = word);
        }
    }
};

template <typename T> DEVICE texel load_buffer_texel(image_value buffer, position at, texel_format format) {
    return load_and_decode<T>(buffer_memory{buffer, at.e[0]}, format);
}

template <typename T>
DEVICE void store_buffer_texel(image_value buffer, position at, texel written, texel_format format) {
    const buffer_memory memory = {buffer, at.e[0]};
    const texel stored = pack_channels(encode<T>(written, format), format);
    switch (format.channels * format.channel_bytes) {
    case 1:
        return memory.store<u8>(stored);
    case 2:
        return memory.store<u16>(stored);
    case 4:
        return memory.store<u32>(stored);
    case 8:
        return memory.store<u64>(stored);
    default:
        return memory.store<uint4>(stored);
    }
}

// The texel as a pointer, for the atomics of buffers.
DEVICE buffer_pointer buffer_texel(texel_place place) {
    const image_slot *slot = place.image.slot;
    return {slot->texels, sizeof(u32) * (u64)slot->size[0], sizeof(u32) * (u64)place.at.e[0], false};
}
