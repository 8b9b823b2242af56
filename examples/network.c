/* A neural network of two layers. Each layer is one GEMM, with its bias and activation fused. Both are
 * recorded into a graph once, and the graph is replayed for every batch of inputs. */
#include "example.h"

enum { BATCH = 32, INPUTS = 100, HIDDEN = 64, OUTPUTS = 10, BATCH_COUNT = 3 };

/* A layer as the host holds it. The arrays have room for the larger of the two layers. */
typedef struct layer {
    twq_shape shape;
    twq_activation activation;
    float weights[INPUTS * HIDDEN];
    float bias[HIDDEN];
} layer;

/* Uploads a layer's weights and bias, and records the GEMM that computes `out` from `in`. */
static void record_layer(const gpu *on, twq_queue *recorder, const layer *dense, twq_buffer *in,
                         twq_buffer *out) {
    twq_buffer *weights = device_buffer(on, dense->weights, dense->shape.k * dense->shape.n * sizeof(float));
    twq_buffer *bias = device_buffer(on, dense->bias, dense->shape.n * sizeof(float));
    TRY(twq_gemm(recorder, dense->shape, 1, 0,
                 TWQ_DESC(twq_gemm_desc, .a = float_matrix(in), .b = float_matrix(weights),
                          .out = float_matrix(out), .bias = twq_whole(bias),
                          .activation = dense->activation)));

    /* The graph keeps both buffers alive. */
    twq_buffer_destroy(bias);
    twq_buffer_destroy(weights);
}

static void run_layer_on_host(const layer *dense, const float *in, float *out) {
    multiply_on_host(dense->shape, in, dense->weights, out);
    for (size_t i = 0; i < dense->shape.m * dense->shape.n; i++) {
        out[i] += dense->bias[i % dense->shape.n];
        if (dense->activation == TWQ_ACTIVATION_RELU && out[i] < 0) {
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

    /* A graph cannot hold twq_write or twq_read, so its input and output are mapped buffers. */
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
