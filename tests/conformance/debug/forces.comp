#version 450
// One step of a particle simulation: the pull of all other particles, tiled through shared memory, plus the
// gradient of a field on a grid. Each workgroup also sums its particles' energy. planted_test.c puts bugs in it.
#extension GL_EXT_buffer_reference : require

const uint GROUP = 64;
const int SIDE = 12;
layout(local_size_x = GROUP) in;

struct Particle {
    vec3 position;
    float mass;
};

layout(binding = 0) readonly buffer Particles { Particle particles[]; };
layout(binding = 1) readonly buffer Field { float cell[]; };
layout(binding = 2) buffer Forces { vec4 force[]; };
layout(binding = 3) buffer Energies { float energy[]; };
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Charges { float charge[]; };

layout(push_constant) uniform Params {
    Charges charges;
    uint count;
    float weight[3];
};

shared vec4 tile[GROUP];
shared float partial[GROUP];

float field_at(ivec3 at) {
    at = clamp(at, 0, SIDE - 1);
    return cell[(at.z * SIDE + at.y) * SIDE + at.x];
}

vec3 gradient(vec3 position) {
    float slope[3];
    for (int axis = 0; axis < 3; axis++) {
        ivec3 along = ivec3(equal(ivec3(0, 1, 2), ivec3(axis)));
        float rise = field_at(ivec3(position) + along) - field_at(ivec3(position) - along);
        slope[axis] = rise * weight[axis];
    }
    return vec3(slope[0], slope[1], slope[2]);
}

void main() {
    uint own = gl_LocalInvocationIndex;
    uint i = gl_GlobalInvocationID.x;
    bool is_real = i < count;
    vec3 position = is_real ? particles[i].position : vec3(0);

    vec3 pull = vec3(0);
    for (uint first = 0; first < count; first += GROUP) {
        uint other = min(first + own, count - 1);
        float mass = first + own < count ? particles[other].mass : 0;
        tile[own] = vec4(particles[other].position, mass);
        barrier(); // the tile is full
        for (uint j = 0; j < GROUP; j++) {
            vec4 body = tile[j];
            vec3 apart = body.xyz - position;
            pull += body.w * apart / (dot(apart, apart) + 1);
        }
        barrier(); // the tile is free
    }

    partial[own] = 0;
    if (is_real) {
        pull += charges.charge[i] * gradient(position);
        force[i] = vec4(pull, 0);
        partial[own] = dot(pull, pull);
    }
    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        barrier(); // the sums of the last round are there
        if (own < half_size) {
            partial[own] += partial[own + half_size];
        }
    }
    if (own == 0) {
        energy[gl_WorkGroupID.x] = partial[0];
    }
}
