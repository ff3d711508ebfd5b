# The hook is loaded into programs that bring their own libraries, so it needs only the C library.
add_library(guardbit_hook MODULE
  compilers.cpp emulation.cpp entry_points.cpp graphs.cpp images.cpp intercept.cpp nvtx.cpp
  original.cpp record.cpp stopwatch.cpp)
set_target_properties(guardbit_hook PROPERTIES UNITY_BUILD ${GUARDBIT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# It defines the driver's own names, which the other files call.
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(guardbit_hook PRIVATE guardbit_options ${CMAKE_DL_LIBS})
# Its dlsym relies on a tail call, in every build type, and a sanitiser's runtime cannot follow it.
target_compile_options(guardbit_hook PRIVATE
  -O2 -fno-sanitize=all -fvisibility=hidden -ffunction-sections -fdata-sections)
target_link_options(guardbit_hook PRIVATE
  -s -fno-sanitize=all -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,-Bsymbolic,--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
