add_library(guardbit_fuzz_harness OBJECT harness.cpp)
target_link_libraries(guardbit_fuzz_harness PUBLIC guardbit_validate)
target_compile_options(guardbit_fuzz_harness PUBLIC -fsanitize=fuzzer)
target_link_options(guardbit_fuzz_harness PUBLIC -fsanitize=fuzzer)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE guardbit_fuzz_harness)
endforeach()
target_include_directories(text_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/validate/export/kit/model
                                               ${PROJECT_SOURCE_DIR}/units/arithmetic)
