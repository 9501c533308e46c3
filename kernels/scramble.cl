// Steps a linear congruential generator from each seed. It stands for any work whose items are
// independent, and its integer results are the same on every device.
__kernel void scramble(__global uint *values, const uint count, const uint rounds,
                       const uint multiplier, const uint increment) {
    const uint i = get_global_id(0);
    if (i >= count) return;
    uint value = values[i];
    for (uint round = 0; round < rounds; round++) value = value * multiplier + increment;
    values[i] = value;
}
