# Compiler settings of the engines, for units/CMakeLists.txt.

set_source_files_properties(engine/cpu/kernels/portable.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(engine/cpu/kernels/avx2.cpp
    PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma")
  set_source_files_properties(engine/cpu/kernels/avx512.cpp
    PROPERTIES COMPILE_OPTIONS "-O2;-mavx512bw;-mavx512dq;-mavx512vl;-mfma")
  # Here only a CPU without AVX2 runs these.
  set_source_files_properties(engine/cpu/kernels/portable.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
# The compiler vectorises the loops that copy to and from the kernels.
set_source_files_properties(engine/cpu/elements.cpp engine/cpu/packed_product.cpp
  PROPERTIES COMPILE_OPTIONS "-O3")

if(GUARDBIT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
endif()
if(NOT GUARDBIT_CUDA OR NOT CMAKE_CUDA_COMPILER OR NOT CUDAToolkit_FOUND)
  message(STATUS "Building without the CUDA engine")
  target_sources(guardbit_units PRIVATE engine/cuda/absent.cpp)
  return()
endif()

# Hopper gets machine code. Any other GPU's driver compiles the PTX on first use.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90 CACHE STRING "GPUs to compile for")
endif()
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # Debian 12's CMake does not know it.
add_library(guardbit_cuda_kernels STATIC
  engine/cuda/interpreted.cu engine/cuda/slices.cu engine/cuda/truncated.cu)
set_target_properties(guardbit_cuda_kernels PROPERTIES CUDA_STANDARD 20)
# A contracted multiply-add would change bits.
target_compile_options(guardbit_cuda_kernels PRIVATE --fmad=false --expt-relaxed-constexpr)
target_link_libraries(guardbit_cuda_kernels PRIVATE guardbit_options)

set(cuda_host engine/cuda/compiled.cpp engine/cuda/cuda_engine.cpp engine/cuda/device.cpp
  engine/cuda/exact_product.cpp engine/cuda/run.cpp)
target_sources(guardbit_units PRIVATE ${cuda_host})
set_source_files_properties(${cuda_host} PROPERTIES UNITY_GROUP cuda)
# The static runtime loads the driver when first asked, so the program starts without one.
target_link_libraries(guardbit_units PRIVATE guardbit_cuda_kernels CUDA::cudart_static)
