/* Builds the kernel that attention would run on the Vulkan device, and prints its name and its spills.
 *
 * Each line of the input is a problem: f16 or bf16, and then the heads, the key heads, the queries, the keys
 * and the depth. Nothing is enqueued, so it works on a driver that only compiles. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twinq.h>

enum { BUFFER_BYTES = 64 << 20, LINE_BYTES = 128 };

static void require(twq_status status) {
    if (status != TWQ_OK) {
        (void)fprintf(stderr, "%s\n", twq_last_error());
        exit(1);
    }
}

static void describe(twq_device *device, twq_attention_desc desc, char *line) {
    desc.type = strncmp(line, "bf16", strlen("bf16")) == 0 ? TWQ_TYPE_BF16 : TWQ_TYPE_F16;
    twq_attention_shape shape = {.batch = 1};
    uint64_t *dimensions[] = {&shape.heads, &shape.key_heads, &shape.queries,
                              &shape.keys,  &shape.depth,     NULL};
    char *rest = line + strcspn(line, " ");
    for (uint64_t **dimension = dimensions; *dimension; dimension++) {
        **dimension = strtoull(rest, &rest, 10);
    }
    twq_choice choice = {.struct_size = sizeof choice};
    require(twq_attention_get_choice(device, shape, &desc, 0, &choice));
    printf("%s %" PRIu64 "\n", choice.name, choice.spills.value);
}

int main(void) {
    twq_context *context = NULL;
    twq_device *device = NULL;
    twq_buffer *input = NULL;
    twq_buffer *output = NULL;
    require(twq_context_create(NULL, &context));
    require(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan"), &device));
    require(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = BUFFER_BYTES), &input));
    require(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = BUFFER_BYTES), &output));
    twq_attention_desc desc = {.struct_size = sizeof desc, .out.range = twq_whole(output)};
    desc.q.range = desc.k.range = desc.v.range = twq_whole(input);
    for (char line[LINE_BYTES]; fgets(line, sizeof line, stdin);) {
        describe(device, desc, line);
    }
    twq_buffer_destroy(output);
    twq_buffer_destroy(input);
    twq_device_destroy(device);
    twq_context_destroy(context);
    return 0;
}
