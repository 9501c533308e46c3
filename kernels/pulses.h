// The list that the pulse search reports to. The order of its entries is left to chance.

typedef struct {
    __global uint *count;    // goes on counting when the list is full
    __global uint4 *places;  // dispersion, period (0 for a single pulse), start, width
    __global float *powers;  // in units of the threshold
    uint capacity;
} Pulses;

static inline void report_if_crossing(const Pulses pulses, const uint4 place, const float power,
                                      const float threshold) {
    if (power > threshold) {
        const uint entry = atomic_inc(pulses.count);
        if (entry < pulses.capacity) {
            pulses.places[entry] = place;
            pulses.powers[entry] = power / threshold;
        }
    }
}
