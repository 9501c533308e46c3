/* Multiplies two matrices with the configuration that dispatch.h picks, and checks every element.
 *
 *     dispatched DEVICE gemm.cl M N K
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"

/* OpenCL's few calls are declared here, so that its headers need not be installed. */
typedef void *handle;
enum { ALL_DEVICES = -1, DEVICE_NAME = 0x102B, COPY_HOST_PTR = 1 << 5 };
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, uint64_t, unsigned, handle *, unsigned *);
int clGetDeviceInfo(handle, unsigned, size_t, void *, size_t *);
handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, uint64_t, int *);
handle clCreateProgramWithSource(handle, unsigned, const char **, size_t *, int *);
int clBuildProgram(handle, unsigned, handle *, const char *, void *, void *);
handle clCreateKernel(handle, const char *, int *);
handle clCreateBuffer(handle, uint64_t, size_t, void *, int *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, size_t *, size_t *, size_t *, unsigned, void *,
                           void *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, void *, void *);

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

static handle find_device(const char *wanted) {
    handle platforms[16], devices[16];
    unsigned platform_count = 0;
    clGetPlatformIDs(16, platforms, &platform_count);
    for (unsigned p = 0; p < platform_count; p++) {
        unsigned count = 0;
        clGetDeviceIDs(platforms[p], (uint32_t)ALL_DEVICES, 16, devices, &count);
        for (unsigned d = 0; d < count; d++) {
            char name[256] = "";
            clGetDeviceInfo(devices[d], DEVICE_NAME, sizeof name, name, NULL);
            if (strstr(name, wanted)) return devices[d];
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    require(argc == 6, "usage: dispatched DEVICE gemm.cl M N K");
    const size_t m = atol(argv[3]), n = atol(argv[4]), k = atol(argv[5]);
    const autotune_config *config = autotune_choose(m, n, k);
    require(config != NULL, "choosing a configuration");

    static char text[1 << 16], options[1024];
    const char *source = text;
    FILE *file = fopen(argv[2], "r");
    require(file && fread(text, 1, sizeof text - 1, file), "reading the kernel");
    snprintf(options, sizeof options, "%s -DM=%zu -DN=%zu -DK=%zu", config->options, m, n, k);
    handle device = find_device(argv[1]);
    require(device != NULL, "finding the device");
    handle context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    handle queue = clCreateCommandQueue(context, device, 0, NULL);
    handle program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(!clBuildProgram(program, 1, &device, options, NULL, NULL), "building");
    handle kernel = clCreateKernel(program, "gemm", NULL);

    /* Small whole numbers make every sum exact, in any order. */
    const size_t sizes[] = {m * n, m * k, k * n};
    float *matrices[3];
    handle buffers[3];
    for (int i = 0; i < 3; i++) {
        matrices[i] = malloc(sizes[i] * sizeof(float));
        for (size_t j = 0; j < sizes[i]; j++) matrices[i][j] = i ? rand() % 9 - 4 : NAN;
        buffers[i] = clCreateBuffer(context, COPY_HOST_PTR, sizes[i] * 4, matrices[i], NULL);
        require(!clSetKernelArg(kernel, i, sizeof(handle), &buffers[i]), "setting an argument");
    }
    size_t local[] = {config->TILE_M / config->ITEM_M * (config->TILE_N / config->ITEM_N), 1};
    size_t global[] = {((n - 1) / config->TILE_N + 1) * local[0], (m - 1) / config->TILE_M + 1};
    float *c = matrices[0], *a = matrices[1], *b = matrices[2];
    require(!clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "launch");
    require(!clEnqueueReadBuffer(queue, buffers[0], 1, 0, m * n * 4, c, 0, NULL, NULL), "reading");

    for (size_t row = 0; row < m; row++) {
        for (size_t i = 0; i < k; i++)
            for (size_t j = 0; j < n; j++) c[row * n + j] -= a[row * k + i] * b[i * n + j];
        for (size_t j = 0; j < n; j++) require(c[row * n + j] == 0, "the product is wrong");
    }
    printf("%zu x %zu x %zu is right with configuration %d\n", m, n, k, config->index);
    return 0;
}
