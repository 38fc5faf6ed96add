find_package(Catch2 REQUIRED)

# Catch2 2 ships its main() prebuilt only in some distributions.
add_library(test_main INTERFACE)
if(TARGET Catch2::Catch2WithMain)
  target_link_libraries(test_main INTERFACE Catch2::Catch2WithMain)
else()
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(test_main INTERFACE catch_main)
endif()
target_compile_definitions(test_main INTERFACE
  CATCH_MAJOR=${Catch2_VERSION_MAJOR}
  BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  SHARED_CASES_DIR="${PROJECT_SOURCE_DIR}/../shared/cases")

# deadletter_tests(folder LINKS ... [NEEDS ...]) builds a folder's tests as one translation unit,
# because parsing the headers is most of their compile time.
function(deadletter_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;NEEDS")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  deadletter_program(${folder}_tests SOURCES ${sources} LINKS test_main ${arg_LINKS} NEEDS ${arg_NEEDS})
  if(TARGET ${folder}_tests)
    set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${folder}_tests PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang>>:-O0>)
    if(arg_NEEDS)
      add_dependencies(${folder}_tests ${arg_NEEDS})
    endif()
    add_test(NAME ${folder} COMMAND ${folder}_tests)
    set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

deadletter_tests(core LINKS deadletter::deadletter)
deadletter_tests(response LINKS deadletter::response)
deadletter_tests(examples LINKS deadletter::response PkgConfig::httplib NEEDS decide http_retry)

# It replaces operator new, so it cannot share a program with other tests.
deadletter_program(allocation_test SOURCES allocation_test.cpp LINKS test_main deadletter::deadletter)
add_test(NAME allocation COMMAND allocation_test)

add_test(NAME agent_loop COMMAND agent_loop)
set_tests_properties(agent_loop PROPERTIES PASS_REGULAR_EXPRESSION
  "succeeded.*rate_limited.*credential, permanent_error.*repair.*succeeded.*6h.*attempts_and_age")
add_test(NAME custom_classifier COMMAND custom_classifier)
set_tests_properties(custom_classifier PROPERTIES PASS_REGULAR_EXPRESSION
  "dead_letter \\(card_stolen, permanent_error\\).*backoff")

include(packaging/tests.cmake)
include(packaging/sources.cmake)
if(DEADLETTER_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
