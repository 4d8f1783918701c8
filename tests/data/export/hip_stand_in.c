/* A stand-in for libamdhip64.so that hands each launch to `wavepong run`.
 *
 * WAVEPONG names the program, and STAND_IN_FOLDER a folder for its files. STAND_IN_ARGUMENTS has a letter for each
 * argument of the kernel: p for a pointer, i for an i32, f for an f32, and v for a pointer into any buffer, where
 * buffers may hold each other's addresses. The GPU takes 1 ms for a launch of the first
 * kernel that was loaded, 2 ms for the second, and 1 ms for a fill. The host takes STAND_IN_HOST_MS to queue a launch.
 * Each launch's grid is added to the file `grids`. Only the first STAND_IN_EMULATED launches are run, if that is set.
 *
 * Compiled with -include hip/hip_runtime_api.h and -DHIP_HEADERS, it is checked against HIP's own declarations.
 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef HIP_HEADERS
typedef enum { hipSuccess = 0, hipErrorInvalidValue = 1, hipErrorNotFound = 500, hipErrorNotReady = 600,
               hipErrorLaunchFailure = 719 } hipError_t;
typedef enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 } hipMemcpyKind;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
#endif

struct ihipModule_t { const char *image; size_t size; int number; };
struct ihipEvent_t { float time; };

static struct { void *start; size_t size; } buffers[64];
static int buffer_count, module_count, launch_count;
/* The host's time, and that at which the GPU will have done all that is queued. */
static float host_ms, gpu_ms;

static float enqueue(float ms) { return gpu_ms = (gpu_ms > host_ms ? gpu_ms : host_ms) + ms; }

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static size_t size_of(const void *pointer) {
  for (int i = 0; i < buffer_count; i++)
    if (buffers[i].start == pointer) return buffers[i].size;
  return 0;
}

static FILE *open_file(const char *pattern, int number, const char *mode) {
  char name[64], path[4096];
  snprintf(name, sizeof name, pattern, number);
  snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_FOLDER"), name);
  FILE *file = fopen(path, mode);
  if (!file) abort();
  return file;
}

static void save_buffer(int index, void *pointer) {
  char header[118];
  snprintf(header, sizeof header, "{'descr': '|u1', 'fortran_order': False, 'shape': (%zu,), }", size_of(pointer));
  FILE *file = open_file("%d.npy", index, "wb");
  fwrite("\x93NUMPY\x01\x00\x76\x00", 1, 10, file);
  fprintf(file, "%-117s\n", header);
  fwrite(pointer, 1, size_of(pointer), file);
  fclose(file);
}

static void load_buffer(int index, void *pointer) {
  FILE *file = open_file("out/%d.npy", index, "rb");
  fseek(file, -(long)size_of(pointer), SEEK_END);
  if (fread(pointer, 1, size_of(pointer), file) != size_of(pointer)) abort();
  fclose(file);
}

/* Each small buffer is a storage of a launch with views, under a number that no argument has. */
enum { FIRST_STORAGE = 100, LARGEST_STORAGE = 1 << 20 };

static void print_view(FILE *file, char *pointer) {
  for (int i = 0; i < buffer_count; i++)
    if ((uintptr_t)pointer - (uintptr_t)buffers[i].start < buffers[i].size)
      fprintf(file, "\"storage\": \"%d\", \"offset\": %td}", FIRST_STORAGE + i, pointer - (char *)buffers[i].start);
}

static void print_storages(FILE *file) {
  fprintf(file, "], \"storages\": [");
  for (int i = 0; i < buffer_count && buffers[i].size <= LARGEST_STORAGE; i++) {
    save_buffer(FIRST_STORAGE + i, buffers[i].start);
    fprintf(file, "%s{\"name\": \"%d\", \"file\": \"%d.npy\", \"address\": %zu, \"holds_addresses\": true}", i ? ", " : "",
            FIRST_STORAGE + i, FIRST_STORAGE + i, (size_t)buffers[i].start);
  }
}

hipError_t hipInit(unsigned flags) { return flags ? hipErrorInvalidValue : hipSuccess; }
hipError_t hipSetDevice(int device) { return device ? hipErrorInvalidValue : hipSuccess; }
hipError_t hipDeviceSynchronize(void) { return host_ms = enqueue(0), hipSuccess; }
const char *hipGetErrorString(hipError_t error) { return error == hipErrorInvalidValue ? "invalid argument" : "failure"; }

hipError_t hipMalloc(void **pointer, size_t size) {
  buffers[buffer_count].size = size;
  *pointer = buffers[buffer_count++].start = malloc(size);
  return hipSuccess;
}

hipError_t hipFree(void *pointer) { return size_of(pointer) ? hipSuccess : hipErrorInvalidValue; }

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
  if (size > size_of(kind == hipMemcpyHostToDevice ? to : kind == hipMemcpyDeviceToHost ? from : NULL))
    return hipErrorInvalidValue;
  memcpy(to, from, size);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void *to, int value, size_t size, hipStream_t stream) {
  return enqueue(1), size > size_of(to) || stream ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  const Elf64_Ehdr *elf = image;
  *module = malloc(sizeof **module);
  **module = (struct ihipModule_t){image, elf->e_shoff + elf->e_shnum * elf->e_shentsize, ++module_count};
  return memcmp(image, ELFMAG, SELFMAG) ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  char descriptor[256];
  size_t length = snprintf(descriptor, sizeof descriptor, "%s.kd", name);
  *function = (hipFunction_t)module;
  for (size_t at = 0; at + length < module->size; at++)
    if (!memcmp(module->image + at, descriptor, length + 1)) return hipSuccess;
  return hipErrorNotFound;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned threads,
                                 unsigned threads_y, unsigned threads_z, unsigned lds_bytes, hipStream_t stream,
                                 void **values, void **extra) {
  hipModule_t module = (hipModule_t)function;
  const char *kinds = getenv("STAND_IN_ARGUMENTS");
  int count = strlen(kinds);
  if (threads_y != 1 || threads_z != 1 || stream || extra || *(void **)values[count] || *(void **)values[count + 1])
    return hipErrorInvalidValue;

  host_ms += setting("STAND_IN_HOST_MS", 0);
  enqueue(module->number);
  FILE *file = open_file("grids", 0, "a");
  fprintf(file, "%u %u %u\n", x, y, z);
  fclose(file);
  if (++launch_count > setting("STAND_IN_EMULATED", INT32_MAX)) return hipSuccess;

  file = open_file("kernel.hsaco", 0, "wb");
  fwrite(module->image, 1, module->size, file);
  fclose(file);
  file = open_file("kernel.json", 0, "w");
  fprintf(file, "{\"num_warps\": %u, \"shared\": %u}", threads / 64, lds_bytes);
  fclose(file);
  file = open_file("launch.json", 0, "w");
  fprintf(file, "{\"grid\": [%u, %u, %u], \"args\": [", x, y, z);
  for (int i = 0; i < count; i++) {
    fprintf(file, "%s{\"name\": \"%d\", ", i ? ", " : "", i);
    if (kinds[i] == 'p') save_buffer(i, *(void **)values[i]), fprintf(file, "\"file\": \"%d.npy\"}", i);
    if (kinds[i] == 'v') print_view(file, *(void **)values[i]);
    if (kinds[i] == 'i') fprintf(file, "\"value\": %d}", *(int32_t *)values[i]);
    if (kinds[i] == 'f') fprintf(file, "\"value\": %.9e}", *(float *)values[i]);
  }
  if (strchr(kinds, 'v')) print_storages(file);
  fprintf(file, "]}");
  fclose(file);

  if (system("cd \"$STAND_IN_FOLDER\" && \"$WAVEPONG\" run kernel.hsaco --launch launch.json -o out"))
    return hipErrorLaunchFailure;
  for (int i = 0; i < count; i++)
    if (kinds[i] == 'p') load_buffer(i, *(void **)values[i]);
  for (int i = 0; strchr(kinds, 'v') && i < buffer_count && buffers[i].size <= LARGEST_STORAGE; i++)
    load_buffer(FIRST_STORAGE + i, buffers[i].start);
  return hipSuccess;
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned threads,
                                            unsigned threads_y, unsigned threads_z, unsigned lds_bytes,
                                            hipStream_t stream, void **values) {
  fclose(open_file("cooperative", 0, "w"));
  return hipModuleLaunchKernel(function, x, y, z, threads, threads_y, threads_z, lds_bytes, stream, values, NULL);
}

hipError_t hipEventCreate(hipEvent_t *event) { return (*event = calloc(1, sizeof **event)) ? hipSuccess : hipErrorInvalidValue; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return event->time = enqueue(0), stream ? hipErrorInvalidValue : hipSuccess; }
hipError_t hipEventQuery(hipEvent_t event) { return event->time > host_ms ? hipErrorNotReady : hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t event) { return host_ms = event->time > host_ms ? event->time : host_ms, hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t event) { return free(event), hipSuccess; }
hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop) { return *ms = stop->time - start->time, hipSuccess; }
