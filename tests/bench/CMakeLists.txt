# For programs.py.
add_executable(guardbit_twice EXCLUDE_FROM_ALL twice/main.cpp)
target_link_libraries(guardbit_twice PRIVATE guardbit_traces)

# Built on request, by ./run.sh bench.
pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
if(openblas_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  # Engines that are timed in this process get their memory as they do in guardbit.
  add_executable(guardbit_bench EXCLUDE_FROM_ALL
    ${sources} ${PROJECT_SOURCE_DIR}/sim/cli/large_pages.cpp)
  target_link_libraries(guardbit_bench PRIVATE guardbit_sim PkgConfig::openblas)
  target_compile_options(guardbit_bench PRIVATE -O1)
  target_compile_definitions(guardbit_bench PRIVATE GUARDBIT_SOURCES="${PROJECT_SOURCE_DIR}")
  add_dependencies(guardbit_bench guardbit)
endif()
