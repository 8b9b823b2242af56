/* A two-layer network. Each layer is one GEMM with its bias and activation fused. Both are recorded into a
 * graph once, and replayed for every batch. */
#include "example.h"

enum { BATCH = 32, INPUTS = 100, HIDDEN = 64, OUTPUTS = 10, BATCH_COUNT = 3 };

typedef struct layer {
    twq_shape shape;
    twq_activation activation;
    float weights[INPUTS * HIDDEN];
    float bias[HIDDEN];
} layer;

static void record_layer(const gpu *on, twq_queue *recorder, const layer *l, twq_buffer *in,
                         twq_buffer *out) {
    twq_buffer *weights = device_buffer(on, l->weights, l->shape.k * l->shape.n * sizeof(float));
    twq_buffer *bias = device_buffer(on, l->bias, l->shape.n * sizeof(float));
    TRY(twq_gemm(recorder, l->shape, 1, 0,
                 TWQ_DESC(twq_gemm_desc, .a = float_matrix(in), .b = float_matrix(weights),
                          .out = float_matrix(out), .bias = twq_whole(bias), .activation = l->activation)));
    twq_buffer_destroy(bias); /* the graph keeps what it uses */
    twq_buffer_destroy(weights);
}

static void run_layer_on_host(const layer *l, const float *in, float *out) {
    multiply_on_host(l->shape, in, l->weights, out);
    for (size_t i = 0; i < l->shape.m * l->shape.n; i++) {
        out[i] += l->bias[i % l->shape.n];
        if (l->activation == TWQ_ACTIVATION_RELU && out[i] < 0) {
            out[i] = 0;
        }
    }
}

int main(int argc, char **argv) {
    static layer layers[] = {{.shape = {BATCH, HIDDEN, INPUTS}, .activation = TWQ_ACTIVATION_RELU},
                             {.shape = {BATCH, OUTPUTS, HIDDEN}, .activation = TWQ_ACTIVATION_NONE}};
    for (uint32_t i = 0; i < 2; i++) {
        fill_with_samples(layers[i].weights, INPUTS * HIDDEN, 10 + i);
        fill_with_samples(layers[i].bias, HIDDEN, 20 + i);
    }

    /* A graph takes its input and gives its output through mapped buffers. */
    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);
    twq_buffer *input, *output;
    float *samples = mapped_buffer(&on, TWQ_MEMORY_UPLOAD, sizeof(float[BATCH][INPUTS]), &input);
    float *scores = mapped_buffer(&on, TWQ_MEMORY_READBACK, sizeof(float[BATCH][OUTPUTS]), &output);
    twq_buffer *hidden = device_buffer(&on, NULL, sizeof(float[BATCH][HIDDEN]));

    twq_graph *graph;
    twq_queue *recorder;
    TRY(twq_graph_create(on.device, NULL, &graph, &recorder));
    record_layer(&on, recorder, &layers[0], input, hidden);
    record_layer(&on, recorder, &layers[1], hidden, output);
    TRY(twq_graph_seal(graph));

    for (uint32_t batch = 0; batch < BATCH_COUNT; batch++) {
        fill_with_samples(samples, BATCH * INPUTS, batch);
        TRY(twq_replay(on.queue, graph));
        TRY(twq_queue_finish(on.queue));

        float expected_hidden[BATCH * HIDDEN], expected[BATCH * OUTPUTS];
        run_layer_on_host(&layers[0], samples, expected_hidden);
        run_layer_on_host(&layers[1], expected_hidden, expected);
        expect_equal(scores, expected, BATCH * OUTPUTS);
    }
    printf("%s: %d replays match the host\n", on.info.id, BATCH_COUNT);

    twq_graph_destroy(graph);
    twq_buffer_destroy(hidden);
    twq_buffer_destroy(output);
    twq_buffer_destroy(input);
    gpu_close(&on);
}
