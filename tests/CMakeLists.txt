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
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CMAKE_PROGRAM="${CMAKE_COMMAND}"
  SHARED_CASES_DIR="${PROJECT_SOURCE_DIR}/../shared/cases")

# Parsing and optimising the headers is most of the tests' compile time.
function(build_quickly target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
endfunction()

# deadletter_tests(folder LINKS ... [NEEDS ...] [LAUNCHER ...]) builds a folder's tests as one program.
# Those that a launcher gives a server are built only on request, which keeps a plain run short.
add_custom_target(server_tests)
function(deadletter_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;NEEDS;LAUNCHER")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  deadletter_program(${folder}_tests SOURCES ${sources} LINKS test_main ${arg_LINKS} NEEDS ${arg_NEEDS})
  if(TARGET ${folder}_tests)
    build_quickly(${folder}_tests)
    if(arg_NEEDS)
      add_dependencies(${folder}_tests ${arg_NEEDS})
    endif()
    add_test(NAME ${folder} COMMAND ${arg_LAUNCHER} $<TARGET_FILE:${folder}_tests>)
    set_tests_properties(${folder} PROPERTIES LABELS ${folder} SKIP_RETURN_CODE 77)
    if(arg_LAUNCHER)
      set_target_properties(${folder}_tests PROPERTIES EXCLUDE_FROM_ALL ON)
      add_dependencies(server_tests ${folder}_tests)
    endif()
  endif()
endfunction()

deadletter_tests(core LINKS deadletter::deadletter)
deadletter_tests(response LINKS deadletter::response)
deadletter_tests(agent LINKS deadletter::agent)
deadletter_tests(mcp LINKS deadletter::agent PkgConfig::httplib NEEDS mcp_agent
  LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/mcp/with-servers)
deadletter_tests(broker_rules LINKS deadletter::sqs deadletter::rabbitmq deadletter::redis)
deadletter_tests(examples LINKS deadletter::response PkgConfig::httplib NEEDS decide guard http_retry simulate dlq tool_worker)

deadletter_tests(monitoring LINKS deadletter::response PkgConfig::httplib NEEDS dlq tool_worker
  LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/monitoring/with-programs)

deadletter_tests(simulation LINKS deadletter::sqlite)
if(TARGET simulation_tests) # which run for weeks of virtual time
  target_compile_options(simulation_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O1>)
endif()
deadletter_tests(queue LINKS open_store)
deadletter_tests(never_twice LINKS open_store deadletter::curl PkgConfig::httplib)

# The Asio tests are built twice: with Boost.Asio beside the other adapters, and with Asio alone.
find_package(Boost 1.77 CONFIG QUIET)
find_path(ASIO_INCLUDE_DIR asio.hpp)
deadletter_tests(adapters LINKS deadletter::curl deadletter::httplib deadletter::asio Boost::headers)
if(ASIO_INCLUDE_DIR)
  deadletter_program(standalone_asio_tests SOURCES adapters/asio_test.cpp LINKS test_main deadletter::asio)
  build_quickly(standalone_asio_tests)
  target_include_directories(standalone_asio_tests SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
  # Asio 1.22 does not know that clang 19 has coroutines.
  target_compile_definitions(standalone_asio_tests PRIVATE ASIO_STANDALONE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
  add_test(NAME standalone_asio COMMAND standalone_asio_tests)
  set_tests_properties(standalone_asio PROPERTIES LABELS adapters)
endif()

# What every store must do (contract/), and what the programs must do on it (fleet/).
if(TARGET dlq AND TARGET tool_worker AND TARGET PkgConfig::httplib)
  foreach(suite contract fleet)
    file(GLOB sources CONFIGURE_DEPENDS ${suite}/*_test.cpp)
    add_library(store_${suite} OBJECT ${sources})
    target_include_directories(store_${suite} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(store_${suite} PUBLIC test_main deadletter::queue)
    build_quickly(store_${suite})
  endforeach()
  target_link_libraries(store_fleet PUBLIC open_store PkgConfig::httplib)
endif()
deadletter_tests(sqlite LINKS store_contract store_fleet NEEDS dlq tool_worker)
deadletter_tests(postgres LINKS store_contract store_fleet deadletter::postgres NEEDS dlq tool_worker
  LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/postgres/with-server)

# One program tests every broker's consumer. It links no broker's client.
deadletter_program(broker_tests SOURCES brokers/consumer_test.cpp LINKS test_main open_store PkgConfig::httplib)
if(TARGET broker_tests)
  build_quickly(broker_tests)
  set_target_properties(broker_tests PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
set(sqs_prefix ${DEADLETTER_AWS_PREFIX})
set(rabbitmq_prefix ${PROJECT_SOURCE_DIR}/build/rabbitmq)
set(redis_prefix ${PROJECT_SOURCE_DIR}/build/redis)
foreach(broker sqs rabbitmq redis)
  if(TARGET broker_tests AND TARGET ${broker}_consumer)
    add_custom_target(${broker}_tests)
    add_dependencies(${broker}_tests broker_tests ${broker}_consumer)
    add_dependencies(server_tests ${broker}_tests)
    add_test(NAME ${broker} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/brokers/with-server ${broker}
      ${${broker}_prefix} $<TARGET_FILE:broker_tests> "[all],[${broker}]")
    set_tests_properties(${broker} PROPERTIES LABELS ${broker} SKIP_RETURN_CODE 77)
  endif()
endforeach()

# It replaces operator new, so it cannot share a program with other tests.
deadletter_program(allocation_test SOURCES allocation_test.cpp LINKS test_main deadletter::deadletter)
add_test(NAME allocation COMMAND allocation_test)

if(TARGET agent_loop)
  add_test(NAME agent_loop COMMAND agent_loop)
  set_tests_properties(agent_loop PROPERTIES PASS_REGULAR_EXPRESSION
    "succeeded.*rate_limited.*credential, permanent_error.*repair.*succeeded.*6h.*attempts_and_age.*stuck.*sent: 1")
endif()
add_test(NAME custom_classifier COMMAND custom_classifier)
set_tests_properties(custom_classifier PROPERTIES PASS_REGULAR_EXPRESSION
  "dead_letter \\(card_stolen, permanent_error\\).*backoff")

if(TARGET charge_once)
  add_test(NAME charge_once COMMAND charge_once)
endif()

include(packaging/tests.cmake)
include(packaging/sources.cmake)
if(DEADLETTER_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
if(DEADLETTER_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
