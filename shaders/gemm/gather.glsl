// Fetches the chunks of A for a convolution, straight from the images. fetch.glsl includes this file.
//
// A row of A is the window of one output pixel, and k runs through the window's taps and each tap's channels. An
// invocation's chunks all lie at the same k, so it keeps one position within the window, and a corner for each
// chunk. Their sum is the pixel to load. A pixel outside the image is not loaded, and gives zeros.
//
// A chunk is loaded in pieces of ALIGNMENT bytes, or else element by element. A tap's channels are a whole number of
// pieces, so a piece lies within one tap, while a chunk or a step may cross any number of them.
//
// Limits: the images span less than 4 GiB. Coordinates and offsets wrap in 32 bits where they are negative, so
// one unsigned comparison tests both edges.

const uint PIECE_BYTES = ALIGNMENT >= 8 ? ALIGNMENT : INPUT_BYTES;
const uint PIECE_ELEMENTS = PIECE_BYTES / INPUT_BYTES;

// A place within a window, or the distance between two.
struct Position {
    uvec2 pixels; // x and y, with the dilation
    uint channel;
};

Address images;                 // this group's first channel in the first pixel
uvec2 window_corners[CHUNKS_A]; // the x and y of the first tap, by slot
uint window_offsets[CHUNKS_A];  // the bytes from `images` to there
Position position;              // of this invocation's chunks in the step that was fetched last
Position step_distance;

Position position_at(uint depth) {
    uint tap = depth / params.channels;
    uint filter_width = both_axes(params.taps).x;
    return Position(uvec2(tap % filter_width, tap / filter_width) * both_axes(params.dilations),
                    depth % params.channels);
}

// Adds two positions as one adds digits, with a carry from the channel to x, and from x to y.
Position advance(Position from, Position distance) {
    uvec2 dilations = both_axes(params.dilations);
    uint row_pixels = both_axes(params.taps).x * dilations.x;
    Position to = Position(from.pixels + distance.pixels, from.channel + distance.channel);
    bool next_tap = to.channel >= params.channels;
    to.channel -= next_tap ? params.channels : 0;
    to.pixels.x += next_tap ? dilations.x : 0;
    bool next_row = to.pixels.x >= row_pixels;
    to.pixels.x -= next_row ? row_pixels : 0;
    to.pixels.y += next_row ? dilations.y : 0;
    return to;
}

uint pixel_offset(uvec2 pixel) {
    return (pixel.y * params.width + pixel.x) * row_bytes(A);
}

// The k of this invocation's chunks in the first step.
uint first_depth() {
    return split * task.split_depth + chunk_column(A) * CHUNK_ELEMENTS;
}

void begin_gathering() {
    images = address_of(A, 0, 0, INPUT_BYTES);
    [[unroll]] for (uint slot = 0; slot < CHUNKS_A; slot++) {
        uint pixel = corner.x + chunk_row(slot);
        uint line = pixel / params.out_width;
        uint image = line / params.out_height;
        uvec2 place = uvec2(pixel - line * params.out_width, line - image * params.out_height);
        uvec2 first = place * both_axes(params.strides) - both_axes(params.paddings);
        window_offsets[slot] = pixel_offset(uvec2(first.x, image * params.height + first.y));
        window_corners[slot] = uvec2(first.x, chunk_row(slot) < tile_size().x ? first.y : NOWHERE);
    }
    position = position_at(first_depth());
    step_distance = position_at(TILE_K);
}

// Loads piece number `piece` of a chunk into its place.
void gather_piece(uint slot, uint piece, Address address) {
    if (PIECE_BYTES == 16) {
        low_chunks[slot] = load16(A, address);
    } else if (PIECE_BYTES == 8) {
        uvec2 words = load8(A, address);
        low_chunks[slot][piece * 2 % 4] = words.x;
        low_chunks[slot][piece * 2 % 4 + 1] = words.y;
    } else {
        uint byte_number = piece * PIECE_BYTES;
        low_chunks[slot][byte_number / 4] |= load_element(A, address, PIECE_BYTES) << byte_number % 4 * 8;
    }
}

// Gathers this invocation's chunks at a position. Of each, only the first `elements` lie within k.
void gather_chunks(Position at, uint elements) {
    [[unroll]] for (uint slot = 0; slot < CHUNKS_A; slot++) {
        low_chunks[slot] = uvec4(0);
    }
    [[unroll]] for (uint piece = 0; piece < CHUNK_BYTES / PIECE_BYTES; piece++) {
        uint offset = pixel_offset(at.pixels) + at.channel * INPUT_BYTES;
        uvec2 size = uvec2(params.width, piece * PIECE_ELEMENTS < elements ? params.height : 0);
        [[unroll]] for (uint slot = 0; slot < CHUNKS_A; slot++) {
            if (all(lessThan(window_corners[slot] + at.pixels, size))) {
                gather_piece(slot, piece, images + (window_offsets[slot] + offset));
            }
        }
        at = advance(at, Position(uvec2(0), PIECE_ELEMENTS));
    }
}

void gather_last_step(uint steps) {
    uint elements = last_depth - min(last_depth, chunk_column(A) * CHUNK_ELEMENTS);
    gather_chunks(position_at(first_depth() + (steps - 1) * TILE_K), elements);
}

void gather_step(bool next) {
    if (next) {
        position = advance(position, step_distance);
    }
    gather_chunks(position, CHUNK_ELEMENTS);
}
