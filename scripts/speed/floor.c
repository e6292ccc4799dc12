/* floor MODEL OFFSETS PASSES: what no kernel can beat on this processor.
 * For each pass, it prints the nanoseconds that it takes just to load the model's byte at each uint32 offset,
 * and then the nanoseconds of one clock cycle. */
#include <stdint.h>

#include "timing.h"

enum { CYCLES = 1 << 21, STEPS = 8 };

/* Each step waits for the one before, and takes a cycle. */
static double time_a_cycle(void) {
    const double start = nanoseconds();
    uintptr_t value = (uintptr_t)start;
    for (int cycle = 0; cycle < CYCLES; cycle += STEPS) {
#pragma GCC unroll 8
        for (int step = 0; step < STEPS; step++) {
            value += value;
            __asm__ volatile("" : "+r"(value));
        }
    }
    return (nanoseconds() - start) / CYCLES;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    size_t model_size, size;
    const volatile uint8_t *model = read_file(argv[1], &model_size);
    const uint32_t *offsets = read_file(argv[2], &size);
    for (int passes = atoi(argv[3]); passes > 0; passes--) {
        const double start = nanoseconds();
#pragma GCC unroll 8
        for (size_t at = 0; at < size / sizeof *offsets; at++)
            (void)model[offsets[at]];
        const double loading = nanoseconds() - start;
        printf("%.1f %.4f\n", loading, time_a_cycle());
    }
    return 0;
}
