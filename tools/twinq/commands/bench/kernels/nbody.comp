#version 450
// Computes each body's acceleration from all the bodies. They pass through shared memory a tile at a time,
// and all invocations read the same body at once. The count is a multiple of the tile.
#extension GL_EXT_control_flow_attributes : require

const uint TILE = 256;
const uint UNROLLED = 16;

layout(local_size_x = TILE) in;
layout(binding = 0) readonly restrict buffer Bodies { vec4 bodies[]; }; // position and mass
layout(binding = 1) writeonly restrict buffer Result { vec4 accelerations[]; };
layout(push_constant) uniform Params {
    uint count;
    float softening; // added to each squared distance
};

shared vec4 tile[TILE];

vec3 attraction(vec3 position, vec4 other) {
    vec3 toward = other.xyz - position;
    float inverse_distance = inversesqrt(dot(toward, toward) + softening);
    return toward * (other.w * inverse_distance * inverse_distance * inverse_distance);
}

void main() {
    vec3 position = bodies[gl_GlobalInvocationID.x].xyz;
    vec3 acceleration = vec3(0);
    for (uint first = 0; first < count; first += TILE) {
        tile[gl_LocalInvocationID.x] = bodies[first + gl_LocalInvocationID.x];
        barrier();
        for (uint i = 0; i < TILE; i += UNROLLED) {
            [[unroll]] for (uint j = 0; j < UNROLLED; j++) {
                acceleration += attraction(position, tile[i + j]);
            }
        }
        barrier();
    }
    accelerations[gl_GlobalInvocationID.x] = vec4(acceleration, 0);
}
