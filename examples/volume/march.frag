#version 330 core
// Marches a ray through the 3D texture for each pixel, and adds up the light of the cloud.

const int STEPS = 160;
const float EXTINCTION = 30.0;

uniform sampler3D volume;
uniform float time;
uniform float aspect;

in vec2 uv;
out vec4 colour;

void main() {
    vec3 eye = vec3(2.3 * sin(0.15 * time), 1.55, 2.3 * cos(0.15 * time));
    vec3 forward = normalize(vec3(0.0, -0.1, 0.0) - eye),
         right = normalize(cross(forward, vec3(0, 1, 0)));
    vec2 at = (2.0 * uv - 1.0) * vec2(aspect, 1.0) / min(aspect / 1.3, 1.0);
    vec3 ray = normalize(3.3 * forward + at.x * right + at.y * cross(right, forward));

    // The star is at the origin, where the ray comes nearest to the middle of the volume.
    float to_star = -dot(eye, ray), miss = length(eye + to_star * ray);
    vec3 star = vec3(1.0, 0.55, 0.25) * 0.006 / (miss * miss + 0.0002);

    vec3 light = vec3(0.0);
    float clear = 1.0, clear_at_star = 1.0;
    if (miss < 1.0) {
        float half_chord = sqrt(1.0 - miss * miss), stride = 2.0 / float(STEPS);
        // A different start in each pixel turns bands into fine grain.
        float jitter = fract(dot(gl_FragCoord.xy, vec2(0.7549, 0.5698)));
        for (float t = jitter * stride - half_chord; t < half_chord && clear > 0.004; t += stride) {
            vec4 voxel = textureLod(volume, 0.5 + 0.5 * (eye + (to_star + t) * ray), 0.0);
            float absorbed = clear * (1.0 - exp(-EXTINCTION * stride * voxel.a));
            light += absorbed * voxel.rgb * voxel.rgb;
            clear -= absorbed;
            if (t < 0.0) clear_at_star = clear;
        }
    }
    light += clear_at_star * star + clear * vec3(0.001, 0.002, 0.008);
    colour = vec4(pow(1.0 - exp(-1.8 * light), vec3(1.0 / 2.2)), 1.0);
}
