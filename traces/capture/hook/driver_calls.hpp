#pragma once

// The driver's functions that the hook calls for its own work. In this namespace, their names never
// mean the hook's stand-ins.

#include "traces/capture/hook/hook.hpp"

namespace guardbit::capture::hook {

GUARDBIT_FROM_DRIVER(cuCtxGetCurrent);
GUARDBIT_FROM_DRIVER(cuCtxGetDevice);
GUARDBIT_FROM_DRIVER(cuCtxGetId);
GUARDBIT_FROM_DRIVER(cuCtxPopCurrent_v2);
GUARDBIT_FROM_DRIVER(cuCtxPushCurrent_v2);
GUARDBIT_FROM_DRIVER(cuDeviceGetAttribute);
GUARDBIT_FROM_DRIVER(cuDeviceGetName);
GUARDBIT_FROM_DRIVER(cuDriverGetVersion);
GUARDBIT_FROM_DRIVER(cuEventCreate);
GUARDBIT_FROM_DRIVER(cuEventDestroy_v2);
GUARDBIT_FROM_DRIVER(cuEventElapsedTime);
GUARDBIT_FROM_DRIVER(cuEventQuery);
GUARDBIT_FROM_DRIVER(cuEventRecord);
GUARDBIT_FROM_DRIVER(cuFuncGetAttribute);
GUARDBIT_FROM_DRIVER(cuFuncGetModule);
GUARDBIT_FROM_DRIVER(cuFuncGetName);
GUARDBIT_FROM_DRIVER(cuFuncGetParamInfo);
GUARDBIT_FROM_DRIVER(cuFuncSetAttribute);
GUARDBIT_FROM_DRIVER(cuGetErrorName);
GUARDBIT_FROM_DRIVER(cuGraphAddDependencies_v2);
GUARDBIT_FROM_DRIVER(cuGraphAddEventRecordNode);
GUARDBIT_FROM_DRIVER(cuGraphChildGraphNodeGetGraph);
GUARDBIT_FROM_DRIVER(cuGraphClone);
GUARDBIT_FROM_DRIVER(cuGraphDestroy);
GUARDBIT_FROM_DRIVER(cuGraphExecDestroy);
GUARDBIT_FROM_DRIVER(cuGraphGetNodes);
GUARDBIT_FROM_DRIVER(cuGraphInstantiateWithFlags);
GUARDBIT_FROM_DRIVER(cuGraphKernelNodeGetAttribute);
GUARDBIT_FROM_DRIVER(cuGraphKernelNodeGetParams_v2);
GUARDBIT_FROM_DRIVER(cuGraphKernelNodeSetParams_v2);
GUARDBIT_FROM_DRIVER(cuGraphNodeGetDependencies_v2);
GUARDBIT_FROM_DRIVER(cuGraphNodeGetType);
GUARDBIT_FROM_DRIVER(cuKernelGetFunction);
GUARDBIT_FROM_DRIVER(cuKernelGetLibrary);
GUARDBIT_FROM_DRIVER(cuKernelGetName);
GUARDBIT_FROM_DRIVER(cuLaunchHostFunc);
GUARDBIT_FROM_DRIVER(cuLaunchKernel);
GUARDBIT_FROM_DRIVER(cuLinkAddData_v2);
GUARDBIT_FROM_DRIVER(cuLinkComplete);
GUARDBIT_FROM_DRIVER(cuLinkCreate_v2);
GUARDBIT_FROM_DRIVER(cuLinkDestroy);
GUARDBIT_FROM_DRIVER(cuMemAlloc_v2);
GUARDBIT_FROM_DRIVER(cuMemFree_v2);
GUARDBIT_FROM_DRIVER(cuMemGetInfo_v2);
GUARDBIT_FROM_DRIVER(cuMemHostRegister_v2);
GUARDBIT_FROM_DRIVER(cuMemcpyDtoDAsync_v2);
GUARDBIT_FROM_DRIVER(cuMemcpyDtoHAsync_v2);
GUARDBIT_FROM_DRIVER(cuMemcpyHtoDAsync_v2);
GUARDBIT_FROM_DRIVER(cuMemsetD8Async);
GUARDBIT_FROM_DRIVER(cuModuleGetFunction);
GUARDBIT_FROM_DRIVER(cuModuleGetGlobal_v2);
GUARDBIT_FROM_DRIVER(cuModuleLoadData);
GUARDBIT_FROM_DRIVER(cuModuleLoadDataEx);
GUARDBIT_FROM_DRIVER(cuModuleUnload);
GUARDBIT_FROM_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor);
GUARDBIT_FROM_DRIVER(cuStreamCreate);
GUARDBIT_FROM_DRIVER(cuStreamDestroy_v2);
GUARDBIT_FROM_DRIVER(cuStreamGetCtx);
GUARDBIT_FROM_DRIVER(cuStreamIsCapturing);
GUARDBIT_FROM_DRIVER(cuStreamSynchronize);
GUARDBIT_FROM_DRIVER(cuThreadExchangeStreamCaptureMode);

}  // namespace guardbit::capture::hook
