find_package(benchmark REQUIRED)

deadletter_program(decision_benchmark SOURCES decision.cpp LINKS deadletter::queue benchmark::benchmark_main)
deadletter_program(aws_benchmark SOURCES peers/aws.cpp LINKS aws_sdk benchmark::benchmark_main)
deadletter_program(queue_benchmark SOURCES queue.cpp programs.cpp
  LINKS open_store deadletter::postgres PkgConfig::httplib benchmark::benchmark_main)
if(TARGET queue_benchmark)
  target_compile_definitions(queue_benchmark PRIVATE BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_dependencies(queue_benchmark decide dlq simulate tool_worker)
endif()
deadletter_program(rate_limit_benchmark SOURCES rate_limits.cpp
  LINKS deadletter::sqlite CURL::libcurl PkgConfig::httplib NEEDS tool_worker)
if(TARGET rate_limit_benchmark)
  target_compile_definitions(rate_limit_benchmark PRIVATE BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_dependencies(rate_limit_benchmark tool_worker)
endif()
add_library(first_use OBJECT first_use.cpp)
target_link_libraries(first_use PRIVATE deadletter::response)
