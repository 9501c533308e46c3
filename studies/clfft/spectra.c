/* Takes the spectra of many noisy recordings with clFFT, and prints their strongest tone.
 *
 *     spectra LENGTH RECORDINGS [--batch N] [--padding N] [--planar] [--in-place]
 *
 * clFFT writes a kernel for each layout of the data, which the driver compiles and caches.
 */

#define CL_TARGET_OPENCL_VERSION 120
#include <clFFT.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check((call), #call)

static void check(int status, const char *what) {
    if (status) {
        fprintf(stderr, "error %d in %s\n", status, what);
        exit(1);
    }
}

static cl_device_id first_device(void) {
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    check(!device, "the search for an OpenCL device");
    return device;
}

static float noise(void) {
    static unsigned state = 1;
    state = state * 1664525u + 1013904223u;
    return (float)(state >> 8) / (1 << 24) - 0.5f;
}

int main(int argc, char **argv) {
    check(argc < 3, "the arguments; LENGTH and RECORDINGS are needed");
    size_t length = atol(argv[1]), recordings = atol(argv[2]), batch = 1, padding = 0;
    int planar = 0, in_place = 0;
    for (int i = 3; i < argc; i++) {
        if (!strcmp(argv[i], "--batch") && i + 1 < argc) batch = atol(argv[++i]);
        else if (!strcmp(argv[i], "--padding") && i + 1 < argc) padding = atol(argv[++i]);
        else if (!strcmp(argv[i], "--planar")) planar = 1;
        else if (!strcmp(argv[i], "--in-place")) in_place = 1;
        else check(1, argv[i]);
    }
    check(!length || !batch, "the arguments; LENGTH and the batch must be positive");

    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");

    clfftSetupData setup;
    clfftPlanHandle plan;
    clfftLayout layout = planar ? CLFFT_COMPLEX_PLANAR : CLFFT_COMPLEX_INTERLEAVED;
    size_t distance = length + padding;
    CHECK(clfftInitSetupData(&setup));
    CHECK(clfftSetup(&setup));
    CHECK(clfftCreateDefaultPlan(&plan, context, CLFFT_1D, &length));
    CHECK(clfftSetLayout(plan, layout, layout));
    CHECK(clfftSetResultLocation(plan, in_place ? CLFFT_INPLACE : CLFFT_OUTOFPLACE));
    CHECK(clfftSetPlanBatchSize(plan, batch));
    CHECK(clfftSetPlanDistance(plan, distance, distance));
    CHECK(clfftBakePlan(plan, 1, &queue, NULL, NULL));

    /* Planar data has the real and the imaginary parts in two buffers, and interleaved in one. */
    size_t buffers = planar ? 2 : 1, step = planar ? 1 : 2, floats = step * batch * distance;
    size_t bytes = floats * sizeof(float);
    float *real = calloc(buffers, bytes), *imaginary = real + (planar ? floats : 1);
    float *tone = calloc(2 * length, sizeof(float));
    double *power = calloc(length, sizeof(double));
    check(!real || !tone || !power, "calloc");
    cl_mem in[2], out[2];
    for (size_t i = 0; i < buffers; i++) {
        in[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
        check(status, "clCreateBuffer");
        out[i] = in_place ? in[i] : clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
        check(status, "clCreateBuffer");
    }
    for (size_t t = 0; t < length; t++) {
        double angle = 2 * M_PI * (length / 7) * t / length;
        tone[2 * t] = 0.05 * cos(angle);
        tone[2 * t + 1] = 0.05 * sin(angle);
    }

    for (size_t done = 0; done < recordings; done += batch) {
        size_t rows = recordings - done < batch ? recordings - done : batch;
        for (size_t row = 0; row < rows; row++)
            for (size_t t = 0; t < length; t++) {
                real[step * (row * distance + t)] = tone[2 * t] + noise();
                imaginary[step * (row * distance + t)] = tone[2 * t + 1];
            }
        for (size_t i = 0; i < buffers; i++)
            CHECK(clEnqueueWriteBuffer(queue, in[i], CL_FALSE, 0, bytes, real + i * floats, 0, 0, 0));
        CHECK(clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &queue, 0, 0, 0, in, out, NULL));
        for (size_t i = 0; i < buffers; i++)
            CHECK(clEnqueueReadBuffer(queue, out[i], CL_TRUE, 0, bytes, real + i * floats, 0, 0, 0));
        for (size_t row = 0; row < rows; row++)
            for (size_t f = 0; f < length; f++) {
                size_t at = step * (row * distance + f);
                power[f] += real[at] * real[at] + imaginary[at] * imaginary[at];
            }
    }

    size_t peak = 0;
    double moment = 0;
    for (size_t f = 0; f < length; f++) {
        peak = power[f] > power[peak] ? f : peak;
        moment += f * power[f];
    }
    printf("tone %zu power %.7e moment %.7e\n", peak, power[peak], moment);
    CHECK(clfftDestroyPlan(&plan));
    CHECK(clfftTeardown());
    return 0;
}
