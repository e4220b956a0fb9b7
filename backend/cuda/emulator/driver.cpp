// A stand-in for libcuda.so.1, for tests alone: it runs rltrain's kernels on the host. It is built against NVIDIA's
// cuda.h, so the compiler checks its names and signatures. docs/cuda.md lists the variables that it reads.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "grid.h"
#include "guarded.h"
#include "ptx.h"

using namespace emulator;

struct CUctx_st {};

// A fatbin is compressed, so its module is tied to the source of the first kernel asked of it. A text names its kernels.
struct CUmod_st {
  std::optional<ptx::Module> text;
  std::string source, saved;  // the latter is the file that keep wrote
  std::map<const Kernel*, std::unique_ptr<CUfunc_st>> functions;
};

// A launch may have more than 48 KiB of shared memory only after cuFuncSetAttribute.
struct CUfunc_st {
  const Kernel* kernel;
  ptx::Module* text;
  std::string saved;
  size_t max_shared_bytes = 48 << 10;
};

struct Launch {
  CUfunction function;
  Grid grid;
  std::vector<char> parameters;
};

struct CUgraph_st {
  std::vector<Launch> launches;
};

struct CUgraphExec_st : CUgraph_st {};

// A lone launch waits until the host waits for it, so a missing wait reads stale memory. A graph runs at once, or
// cancelling would take as long as the host needs for all that a card would have in its queue.
struct CUstream_st {
  std::vector<Launch> pending;
  bool capturing = false, spoilt = false;
  std::vector<Launch> captured;
};

struct CUevent_st {
  bool blocking = false, polled = false;
  CUstream stream = nullptr;  // in which it has been recorded, until the host learns that it was reached
};

namespace {

constexpr char kFatbinMagic[] = "\x50\xED\x55\xBA";
constexpr int kNewestPtx = 80;  // that the oldest driver which rltrain supports can read
constexpr size_t kMaxParameterBytes = 4096, kFirstStackBytes = 1024;
constexpr int kMultiprocessors = 132, kResidentThreads = 2048;

struct Allocation {
  size_t bytes;
  bool on_host;
};

std::mutex mutex;
bool initialized;
int retained;
CUctx_st primary;
CUresult sticky;  // as on a card, a kernel's fault fails every later call
size_t allocated, stack_limit = kFirstStackBytes;
std::map<char*, Allocation> allocations;
thread_local CUcontext current;
thread_local CUstream capture;

// Live is the handles of one kind that have been made and not destroyed.
template <class T>
struct Live : std::map<T*, std::unique_ptr<T>> {
  T* make() {
    T* handle = new T();
    (*this)[handle].reset(handle);
    return handle;
  }
  CUresult destroy(T* handle) { return this->erase(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE; }
};
Live<CUmod_st> modules;
Live<CUstream_st> streams;
Live<CUevent_st> events;
Live<CUgraph_st> graphs;
Live<CUgraphExec_st> executables;

long long setting(const char* name, long long usual) {
  const char* text = getenv(name);
  return text && *text ? atoll(text) : usual;
}

int capability() { return setting("RLTRAIN_EMULATOR_CAPABILITY", 90); }

size_t total_bytes() { return setting("RLTRAIN_EMULATOR_MEMORY", 4LL << 30); }

size_t card_shared_bytes() { return std::min<size_t>(setting("RLTRAIN_EMULATOR_SHARED", kMaxSharedBytes), kMaxSharedBytes); }

size_t free_bytes() { return allocated < total_bytes() ? total_bytes() - allocated : 0; }

size_t stack_bytes() { return setting("RLTRAIN_EMULATOR_STACK", 0); }

// grow_stacks takes a stack for every thread that the card can hold, and keeps them as long as the context.
CUresult grow_stacks(size_t bytes) {
  if (bytes <= stack_limit) return CUDA_SUCCESS;
  const size_t more = (bytes - stack_limit) * kMultiprocessors * kResidentThreads;
  if (more > free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
  allocated += more, stack_limit = bytes;
  return CUDA_SUCCESS;
}

CUresult check_device(CUdevice device) {
  return !initialized ? CUDA_ERROR_NOT_INITIALIZED : device != 0 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

// A call that waits or allocates is kUnsafe while its thread captures, and spoils the capture.
enum Safety { kSafe, kUnsafe };

CUresult check_context(Safety safety) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (!current) return CUDA_ERROR_INVALID_CONTEXT;
  if (!retained) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (safety == kUnsafe && capture) {
    capture->spoilt = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  return sticky;
}

// sabotaged is whether a test has asked for the function to fail.
bool sabotaged(const char* function) {
  const char* name = getenv("RLTRAIN_EMULATOR_FAIL");
  return name && strcmp(name, function) == 0;
}

#define ENTER(check)                                  \
  const std::lock_guard<std::mutex> lock(mutex);      \
  if (sabotaged(__func__)) return CUDA_ERROR_UNKNOWN; \
  if (const CUresult refusal = (check)) return refusal

#define REQUIRE(condition, error) \
  if (!(condition)) return CUDA_ERROR_##error

bool write_text(const std::string& path, const char* mode, const char* text) {
  FILE* file = fopen(path.c_str(), mode);
  const bool written = file && (fputs(text, file) >= 0) & (fclose(file) == 0);
  if (!written) perror(path.c_str());
  return written;
}

// listing is the file in which make gpu-estimate gets every allocation and launch. Then no kernel runs.
const char* listing() {
  const char* path = getenv("RLTRAIN_EMULATOR_LIST");
  return path && *path ? path : nullptr;
}

void list(std::string line, const char* bytes = nullptr, size_t count = 0) {
  line += " ";
  for (size_t i = 0; i < 2 * count; i++) line += "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
  if (!write_text(listing(), "a", (line + "\n").c_str())) sticky = CUDA_ERROR_OPERATING_SYSTEM;
}

// An upload comes after the bytes that it takes from the host. Memory reads as 0, so that is what a download gives.
void list(const Launch& l) {
  const std::string name = l.function->kernel->name;
  for (const auto& [memory, allocation] : allocations) {
    const size_t bytes = std::min(allocation.bytes, sizeof(uint32_t) * l.grid.blocks * l.grid.threads);
    if (allocation.on_host && name == "upload") list("staged", memory, bytes);
    if (allocation.on_host && name == "download") memset(memory, 0, bytes);
  }
  std::string line = "launch " + name + " " + (l.function->text ? l.function->saved : "fatbin");
  for (const unsigned size : {l.grid.blocks, l.grid.threads, l.grid.shared_bytes}) line += " " + std::to_string(size);
  list(line, l.parameters.data(), l.parameters.size());
}

void execute(const std::vector<Launch>& launches) {
  const char* path = getenv("RLTRAIN_EMULATOR_LOG");
  const bool reversed = setting("RLTRAIN_EMULATOR_REVERSE", 0);
  std::string names;
  for (const Launch& l : launches) {
    if (sticky) break;
    if (path) names.append(l.function->kernel->name).push_back('\n');
    if (listing()) {
      list(l);
      continue;
    }
    ptx::running = l.function->text;
    if (const char* fault = run_grid(*l.function->kernel, l.grid, l.parameters.data(), reversed)) {
      fprintf(stderr, "emulator: %s, block %u: %s\n", l.function->kernel->name, blockIdx.x, fault);
      sticky = CUDA_ERROR_LAUNCH_FAILED;
    }
  }
  if (!names.empty() && *path && !write_text(path, "a", names.c_str())) sticky = CUDA_ERROR_OPERATING_SYSTEM;
}

// keep writes a module's text to the folder that a user has named, if any, so that NVIDIA's tools can be run on it.
bool keep(const ptx::Module& module, const char* text, std::string* path) {
  static int kept;
  const char* folder = getenv("RLTRAIN_EMULATOR_PTX");
  if (!folder || !*folder || module.entries.empty()) return true;
  *path = std::string(folder) + "/" + *module.entries.begin() + "-" + std::to_string(kept++) + ".ptx";
  return write_text(*path, "w", text);
}

CUresult drain(CUstream stream) {
  execute(stream->pending);
  stream->pending.clear();
  return sticky;
}

CUresult reach(CUevent event) {
  const CUstream stream = std::exchange(event->stream, nullptr);
  return streams.count(stream) ? drain(stream) : sticky;
}

// allocate poisons memory with a pattern that is NaN as a float and as a double, and -1 as an index.
CUresult allocate(char** memory, size_t bytes, bool on_host) {
  REQUIRE(bytes > 0, INVALID_VALUE);
  REQUIRE(on_host || bytes <= free_bytes(), OUT_OF_MEMORY);
  bytes = round_up(bytes, 16);
  REQUIRE(*memory = map_guarded(bytes), OUT_OF_MEMORY);
  if (listing()) list("allocation " + std::to_string(size_t(*memory)) + " " + std::to_string(bytes));
  else memset(*memory, 0xff, bytes);
  allocations[*memory] = {bytes, on_host};
  if (!on_host) allocated += bytes;
  return CUDA_SUCCESS;
}

CUresult release(char* memory, bool on_host) {
  const auto found = allocations.find(memory);
  REQUIRE(found != allocations.end() && found->second.on_host == on_host, INVALID_VALUE);
  for (const auto& stream : streams) drain(stream.first);
  unmap_guarded(memory, found->second.bytes);
  if (!on_host) allocated -= found->second.bytes;
  allocations.erase(found);
  return sticky;
}

}  // namespace

bool emulator::is_allocated(const char* memory, size_t bytes) {
  auto found = allocations.upper_bound(const_cast<char*>(memory));
  return found != allocations.begin() && (--found, lies_in(memory, bytes, found->first, found->second.bytes));
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  static const std::map<CUresult, const char*> texts = {
      {CUDA_ERROR_INVALID_VALUE, "invalid argument"},
      {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
      {CUDA_ERROR_NO_DEVICE, "no device"},
      {CUDA_ERROR_INVALID_CONTEXT, "this thread has no context"},
      {CUDA_ERROR_INVALID_IMAGE, "not an aligned fatbin"},
      {CUDA_ERROR_INVALID_PTX, "not PTX that the emulator knows, or for a newer card"},
      {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "PTX that is too new for CUDA 12.0"},
      {CUDA_ERROR_INVALID_HANDLE, "invalid handle"},
      {CUDA_ERROR_NOT_FOUND, "no such kernel"},
      {CUDA_ERROR_LAUNCH_FAILED, "a kernel failed"},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture"},
  };
  *text = texts.count(error) ? texts.at(error) : "refused by the emulator";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  ENTER(CUDA_SUCCESS);
  *version = setting("RLTRAIN_EMULATOR_VERSION", 12040);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  ENTER(flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  REQUIRE(!visible || strcmp(visible, "0") == 0 || strncmp(visible, "0,", 2) == 0, NO_DEVICE);
  initialized = true;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  ENTER(check_device(ordinal));
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  ENTER(check_device(device));
  snprintf(name, length, "emulator");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  ENTER(check_device(device));
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability() % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, kResidentThreads},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, int(card_shared_bytes())},
  };
  REQUIRE(values.count(attribute), INVALID_VALUE);
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  ENTER(check_device(device));
  *bytes = total_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  ENTER(check_device(device));
  retained++;
  *context = &primary;
  return CUDA_SUCCESS;
}

// The last release fails if anything is still alive, which a card would forgive, so that every test notices a leak.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTER(check_device(device));
  REQUIRE(retained > 0, INVALID_CONTEXT);
  if (--retained > 0) return CUDA_SUCCESS;
  const size_t leaks =
      allocations.size() + modules.size() + streams.size() + events.size() + graphs.size() + executables.size();
  if (leaks && !sticky) fprintf(stderr, "emulator: %zu allocations or handles were never freed\n", leaks);
  const bool clean = leaks == 0 || sticky;
  for (const auto& [memory, allocation] : allocations) unmap_guarded(memory, allocation.bytes);
  allocations.clear(), modules.clear(), streams.clear(), events.clear(), graphs.clear(), executables.clear();
  allocated = 0, stack_limit = kFirstStackBytes, sticky = CUDA_SUCCESS;
  return clean ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  ENTER(check_device(0));
  REQUIRE(!context || context == &primary, INVALID_CONTEXT);
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  ENTER(check_context(kSafe));
  REQUIRE(limit == CU_LIMIT_STACK_SIZE, UNSUPPORTED_LIMIT);
  *value = stack_limit;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  ENTER(check_context(kUnsafe));
  REQUIRE(limit == CU_LIMIT_STACK_SIZE && value >= stack_limit, UNSUPPORTED_LIMIT);
  return grow_stacks(value);
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  ENTER(check_context(kSafe));
  *free = free_bytes(), *total = total_bytes();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  ENTER(check_context(kUnsafe));
  char* memory = nullptr;
  const CUresult result = allocate(&memory, bytes, false);
  *pointer = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  ENTER(check_context(kUnsafe));
  return release(reinterpret_cast<char*>(pointer), false);
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  ENTER(check_context(kUnsafe));
  char* memory = nullptr;
  const CUresult result = allocate(&memory, bytes, true);
  *pointer = memory;
  return result;
}

CUresult cuMemFreeHost(void* pointer) {
  ENTER(check_context(kUnsafe));
  return release(static_cast<char*>(pointer), true);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  ENTER(check_context(kUnsafe));
  REQUIRE(image, INVALID_IMAGE);
  REQUIRE(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER && options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, INVALID_VALUE);
  const char* const bytes = static_cast<const char*>(image);
  std::optional<ptx::Module> text;
  std::string saved;
  if (strncmp(bytes, kFatbinMagic, strlen(kFatbinMagic)) == 0) {
    REQUIRE(reinterpret_cast<uintptr_t>(image) % 8 == 0, INVALID_IMAGE);
  } else {
    REQUIRE(!getenv("CUDA_DISABLE_PTX_JIT"), JIT_COMPILATION_DISABLED);
    try {
      text.emplace(bytes);
    } catch (const std::string& complaint) {
      snprintf(static_cast<char*>(values[0]), reinterpret_cast<uintptr_t>(values[1]), "%s\n", complaint.c_str());
      return CUDA_ERROR_INVALID_PTX;
    }
    REQUIRE(text->version <= kNewestPtx, UNSUPPORTED_PTX_VERSION);
    REQUIRE(text->target <= capability(), INVALID_PTX);
    REQUIRE(keep(*text, bytes, &saved), OPERATING_SYSTEM);
  }
  *module = modules.make();
  (*module)->text = std::move(text), (*module)->saved = saved;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER(check_context(kUnsafe));
  return modules.destroy(module);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  ENTER(check_context(kUnsafe));
  REQUIRE(modules.count(module), INVALID_HANDLE);
  const Kernel* kernel = find_kernel(name);
  ptx::Module* const text = module->text ? &*module->text : nullptr;
  REQUIRE(kernel && (text ? text->entries.count(name) : module->source.empty() || module->source == kernel->source), NOT_FOUND);
  module->source = kernel->source;
  std::unique_ptr<CUfunc_st>& only = module->functions[kernel];
  if (!only) only.reset(new CUfunc_st{kernel, text, module->saved});
  *function = only.get();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  ENTER(check_context(kSafe));
  REQUIRE(function, INVALID_HANDLE);
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, NOT_SUPPORTED);
  *value = stack_bytes();
  return CUDA_SUCCESS;
}

// The driver also counts a kernel's static shared memory against the limit. The emulator does not know its size.
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER(check_context(kSafe));
  REQUIRE(function, INVALID_HANDLE);
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, NOT_SUPPORTED);
  REQUIRE(value >= 0 && size_t(value) <= card_shared_bytes(), INVALID_VALUE);
  function->max_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  ENTER(check_context(kSafe));
  REQUIRE(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  *stream = streams.make();
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  ENTER(check_context(kUnsafe));
  if (streams.count(stream)) drain(stream);
  return streams.destroy(stream);
}

// Grids and blocks have one dimension here, and parameters come as one buffer.
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** pointers,
                        void** extra) {
  ENTER(check_context(kSafe));
  REQUIRE(function && streams.count(stream), INVALID_HANDLE);
  REQUIRE(blocks > 0 && blocks <= INT32_MAX && threads > 0 && threads <= kMaxThreads, INVALID_VALUE);
  REQUIRE(shared_bytes <= function->max_shared_bytes && !(pointers && extra), INVALID_VALUE);
  REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && extra, NOT_SUPPORTED);

  const char* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = static_cast<const char*>(extra[1]);
    } else {
      REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, INVALID_VALUE);
      size = *static_cast<const size_t*>(extra[1]);
    }
  }
  const Kernel* kernel = function->kernel;
  if (size != kernel->parameter_bytes) {
    fprintf(stderr, "emulator: %s takes %zu bytes of parameters, not %zu\n", kernel->name, kernel->parameter_bytes, size);
  }
  REQUIRE(buffer && size == kernel->parameter_bytes && size <= kMaxParameterBytes, INVALID_VALUE);
  (stream->capturing ? stream->captured : stream->pending)
      .push_back({function, {blocks, threads, shared_bytes}, {buffer, buffer + size}});
  return grow_stacks(stack_bytes());
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  ENTER(check_context(kSafe));
  REQUIRE(streams.count(stream), INVALID_HANDLE);
  REQUIRE(!stream->capturing, ILLEGAL_STATE);
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && !capture, NOT_SUPPORTED);
  stream->capturing = true, stream->spoilt = false, capture = stream;
  stream->captured.clear();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  ENTER(check_context(kSafe));
  REQUIRE(streams.count(stream), INVALID_HANDLE);
  REQUIRE(stream->capturing, ILLEGAL_STATE);
  REQUIRE(capture == stream, STREAM_CAPTURE_WRONG_THREAD);
  stream->capturing = false, capture = nullptr, *graph = nullptr;
  REQUIRE(!stream->spoilt, STREAM_CAPTURE_INVALIDATED);
  *graph = graphs.make();
  (*graph)->launches.swap(stream->captured);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  ENTER(check_context(kSafe));
  return graphs.destroy(graph);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  ENTER(check_context(kUnsafe));
  REQUIRE(graphs.count(graph) && flags == 0, INVALID_VALUE);
  *executable = executables.make();
  (*executable)->launches = graph->launches;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  ENTER(check_context(kSafe));
  return executables.destroy(executable);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ENTER(check_context(kUnsafe));
  REQUIRE(executables.count(executable) && streams.count(stream), INVALID_HANDLE);
  for (const Launch& l : executable->launches) REQUIRE(l.grid.shared_bytes <= l.function->max_shared_bytes, INVALID_VALUE);
  drain(stream);
  execute(executable->launches);
  return CUDA_SUCCESS;  // a card reports a kernel's fault at a later call
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  ENTER(check_context(kSafe));
  REQUIRE((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0, INVALID_VALUE);
  *event = events.make();
  (*event)->blocking = flags & CU_EVENT_BLOCKING_SYNC;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  ENTER(check_context(kSafe));
  return events.destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER(check_context(kUnsafe));
  REQUIRE(events.count(event) && streams.count(stream), INVALID_HANDLE);
  event->stream = stream, event->polled = false;
  return CUDA_SUCCESS;
}

// An event is never reached at the first poll.
CUresult cuEventQuery(CUevent event) {
  ENTER(check_context(kUnsafe));
  REQUIRE(events.count(event), INVALID_HANDLE);
  REQUIRE(!event->stream || std::exchange(event->polled, true), NOT_READY);
  return reach(event);
}

// The driver would spin for any other kind of event.
CUresult cuEventSynchronize(CUevent event) {
  ENTER(check_context(kUnsafe));
  REQUIRE(events.count(event), INVALID_HANDLE);
  REQUIRE(event->blocking, NOT_SUPPORTED);
  return reach(event);
}
