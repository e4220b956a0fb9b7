//go:build cu

package driver

/*
#cgo LDFLAGS: -lcuda
#cgo noescape launch
#cgo nocallback launch
#include <cuda.h>
#include <stdlib.h>

// Package cu's own launch copies 8 bytes for each parameter, and ours are structs.
static CUresult launch(CUstream stream, CUfunction f, unsigned blocks, unsigned threads, unsigned shared, int64_t* parameters, size_t size) {
	void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, parameters, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
	return cuLaunchKernel(f, blocks, 1, 1, threads, 1, 1, shared, stream, NULL, extra);
}

static CUresult load(CUmodule* module, const char* image, void* log, size_t size) {
	CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
	void* values[] = {log, (void*)size};
	return cuModuleLoadDataEx(module, image, 2, options, values);
}
*/
import "C"

import (
	"cmp"
	"errors"
	"unsafe"

	"gorgonia.org/cu"
)

const sharedOptIn = cu.DeviceAttribute(C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)

func describe(call string, code Code) error {
	var text *C.char
	C.cuGetErrorString(C.CUresult(code), &text) // which leaves no text if it does not know the code
	return &Error{Call: call, Code: code, Text: cmp.Or(C.GoString(text), "unknown error")}
}

func check(call string, result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	return describe(call, Code(result))
}

// start may be repeated, and gives the error that package cu only prints.
func start() error { return check("cuInit", C.cuInit(0)) }

func (*linked) Version() (int, error) {
	var version C.int
	err := check("cuDriverGetVersion", C.cuDriverGetVersion(&version))
	return int(version), err
}

func (*linked) AllocHost(bytes int) ([]byte, Pointer, error) {
	var first unsafe.Pointer
	if err := check("cuMemAllocHost_v2", C.cuMemAllocHost(&first, C.size_t(bytes))); err != nil {
		return nil, 0, err
	}
	return unsafe.Slice((*byte)(first), bytes), Pointer(first), nil
}

func (*linked) LoadModule(image []byte) (Module, error) {
	copied := C.CString(string(image)) // which is whole and aligned, and has a 0 after it
	defer C.free(unsafe.Pointer(copied))
	var m C.CUmodule
	var log [logBytes]byte
	err := check("cuModuleLoadDataEx", C.load(&m, copied, unsafe.Pointer(&log), logBytes))
	return as[Module](m), withLog(err, log[:])
}

func (*linked) StackBytes(f Function) (int, error) {
	var bytes C.int
	err := check("cuFuncGetAttribute", C.cuFuncGetAttribute(&bytes, C.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, as[C.CUfunction](f)))
	return int(bytes), err
}

func (*linked) Reached(e Event) (bool, error) {
	result := C.cuEventQuery(as[C.CUevent](e))
	if result == C.CUDA_ERROR_NOT_READY {
		return false, nil
	}
	return result == C.CUDA_SUCCESS, check("cuEventQuery", result)
}

func (*linked) AllowShared(f Function, bytes int) error {
	return check("cuFuncSetAttribute", C.cuFuncSetAttribute(as[C.CUfunction](f), C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

func (*linked) Launch(s Stream, f Function, grid Grid, parameters []int64) error {
	return check("cuLaunchKernel", C.launch(as[C.CUstream](s), as[C.CUfunction](f), C.uint(grid.Blocks), C.uint(grid.Threads),
		C.uint(grid.SharedBytes), (*C.int64_t)(&parameters[0]), C.size_t(8*len(parameters))))
}

func (*linked) Capture(s Stream, record func() error) (Graph, error) {
	if err := check("cuStreamBeginCapture_v2", C.cuStreamBeginCapture(as[C.CUstream](s), C.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return 0, err
	}
	var template C.CUgraph
	var graph C.CUgraphExec
	err := record()
	if ended := check("cuStreamEndCapture", C.cuStreamEndCapture(as[C.CUstream](s), &template)); ended != nil {
		return 0, cmp.Or(err, ended)
	}
	if err == nil {
		err = check("cuGraphInstantiateWithFlags", C.cuGraphInstantiateWithFlags(&graph, template, 0))
	}
	return as[Graph](graph), errors.Join(err, check("cuGraphDestroy", C.cuGraphDestroy(template)))
}

func (*linked) LaunchGraph(s Stream, g Graph) error {
	return check("cuGraphLaunch", C.cuGraphLaunch(as[C.CUgraphExec](g), as[C.CUstream](s)))
}

func (*linked) DestroyGraph(g Graph) error {
	return check("cuGraphExecDestroy", C.cuGraphExecDestroy(as[C.CUgraphExec](g)))
}
