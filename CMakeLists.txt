cmake_minimum_required(VERSION 3.23)
project(deadletter VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Retry, back off or dead-letter an AI agent's failed tool calls")

option(DEADLETTER_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(DEADLETTER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DEADLETTER_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(DEADLETTER_BUILD_FUZZERS "Build the libFuzzer targets (clang only)" OFF)
option(DEADLETTER_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(NOT TARGET fmt::fmt)
  find_package(fmt 9 REQUIRED)
endif()
find_package(Threads REQUIRED)
# The other dependencies matter only to those who link the component that needs them.
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.11 QUIET)
endif()
find_package(OpenSSL QUIET COMPONENTS Crypto)
find_package(SQLite3 QUIET)
find_package(PostgreSQL QUIET)

function(deadletter_component name)
  add_library(deadletter_${name} INTERFACE)
  add_library(deadletter::${name} ALIAS deadletter_${name})
  set_target_properties(deadletter_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(deadletter_${name} INTERFACE ${ARGN})
  if(DEADLETTER_INSTALL)
    install(TARGETS deadletter_${name} EXPORT deadletter_${name})
    install(EXPORT deadletter_${name} NAMESPACE deadletter:: DESTINATION ${package_dir})
  endif()
endfunction()

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/deadletter)
deadletter_component(deadletter fmt::fmt Threads::Threads)
deadletter_component(response deadletter::deadletter nlohmann_json::nlohmann_json)
deadletter_component(agent deadletter::response)
deadletter_component(sqs deadletter::deadletter nlohmann_json::nlohmann_json)
deadletter_component(queue deadletter::response OpenSSL::Crypto)
deadletter_component(sqlite deadletter::queue SQLite::SQLite3)
deadletter_component(postgres deadletter::queue PostgreSQL::PostgreSQL)

target_compile_features(deadletter_deadletter INTERFACE cxx_std_20)
target_include_directories(deadletter_deadletter INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(DEADLETTER_INSTALL)
  write_basic_package_version_file(deadletterConfigVersion.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES .cmake/deadletterConfig.cmake ${PROJECT_BINARY_DIR}/deadletterConfigVersion.cmake
    DESTINATION ${package_dir})
endif()

if(DEADLETTER_BUILD_EXAMPLES OR DEADLETTER_BUILD_TESTS)
  include(.cmake/development.cmake)
  add_subdirectory(examples)
endif()
if(DEADLETTER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
