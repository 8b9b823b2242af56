/* A block is a list of sequences. Each has a token, bytes to copy as they are, and a match: a distance back
 * into the output, from which more bytes are copied. The token's high half is the number of plain bytes, and
 * its low half is the length of the match. The last sequence has no match. */
#include "shader/cuda_binary/lz4.h"

#include <string.h>

#include "shader/cuda_binary/fields.h"

enum { LONGEST_IN_TOKEN = 15, SHORTEST_MATCH = 4, DISTANCE_BYTES = 2 };

/* Takes a number from the start of the block. If there is none, the block becomes empty. */
static size_t take_number(bytes *block, uint32_t size) {
    size_t value = field_read(*block, (field){0, size});
    *block = rest_of(*block, size);
    return value;
}

/* A length that fills its half of the token goes on in further bytes, up to the first that is not 255. */
static size_t take_length(bytes *block, size_t in_token) {
    size_t length = in_token;
    for (bool goes_on = in_token == LONGEST_IN_TOKEN; goes_on;) {
        size_t more = take_number(block, 1);
        length += more;
        goes_on = more == UINT8_MAX;
    }
    return length;
}

bool lz4_unpack(bytes block, bytes out) {
    char *output = out.data;
    size_t written = 0;
    while (block.size > 0) {
        size_t token = take_number(&block, 1);
        size_t plain = take_length(&block, token >> 4);
        if (plain > block.size || plain > out.size - written) {
            return false;
        }
        if (plain > 0) {
            memcpy(output + written, block.data, plain);
        }
        written += plain;
        block = rest_of(block, plain);
        if (block.size == 0) {
            break;
        }
        size_t distance = take_number(&block, DISTANCE_BYTES);
        size_t length = SHORTEST_MATCH + take_length(&block, token & LONGEST_IN_TOKEN);
        if (distance == 0 || distance > written || length > out.size - written) {
            return false;
        }
        /* A match may run on into the bytes that it writes. */
        for (size_t end = written + length; written < end; written++) {
            output[written] = output[written - distance];
        }
    }
    return written == out.size;
}
