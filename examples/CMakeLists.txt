deadletter_program(agent_loop SOURCES agent_loop.cpp LINKS deadletter::agent)
deadletter_program(custom_classifier SOURCES custom_classifier.cpp LINKS deadletter::deadletter)
deadletter_program(http_retry SOURCES http_retry.cpp
  LINKS deadletter::curl CLI11::CLI11)
deadletter_program(decide SOURCES tools/decide.cpp LINKS deadletter::response CLI11::CLI11)
deadletter_program(guard SOURCES tools/guard.cpp LINKS deadletter::agent CLI11::CLI11)
deadletter_program(mcp_agent SOURCES mcp_agent.cpp LINKS deadletter::agent CLI11::CLI11)
deadletter_program(charge_once SOURCES charge_once.cpp
  LINKS deadletter::sqlite deadletter::curl PkgConfig::httplib)

# Compiled once for both programs. It knows postgresql:// URLs only if libpq was found.
if(TARGET SQLite::SQLite3 AND TARGET OpenSSL::Crypto AND TARGET nlohmann_json::nlohmann_json)
  add_library(open_store STATIC tools/support/open_store.cpp)
  target_include_directories(open_store PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(open_store PUBLIC deadletter::sqlite)
  if(TARGET PostgreSQL::PostgreSQL)
    target_link_libraries(open_store PRIVATE deadletter::postgres)
    target_compile_definitions(open_store PRIVATE WITH_POSTGRES)
  endif()
endif()
deadletter_program(dlq SOURCES tools/dlq/main.cpp LINKS open_store CLI11::CLI11)
deadletter_program(tool_worker SOURCES tools/tool_worker/main.cpp LINKS open_store deadletter::curl CLI11::CLI11)
deadletter_program(simulate SOURCES tools/simulate/main.cpp LINKS deadletter::sqlite CLI11::CLI11)

# The consumers share one loop, which is compiled once.
if(TARGET open_store AND TARGET CURL::libcurl AND TARGET CLI11::CLI11)
  add_library(consumer STATIC EXCLUDE_FROM_ALL tools/consumer/program.cpp)
  target_include_directories(consumer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(consumer PRIVATE open_store deadletter::curl CLI11::CLI11)
endif()
deadletter_program(sqs_consumer SOURCES tools/sqs_consumer/main.cpp LINKS aws_sdk deadletter::sqs consumer)
deadletter_program(rabbitmq_consumer SOURCES tools/rabbitmq_consumer/main.cpp
  LINKS PkgConfig::librabbitmq deadletter::rabbitmq consumer)
deadletter_program(redis_consumer SOURCES tools/redis_consumer/main.cpp
  LINKS PkgConfig::hiredis deadletter::redis consumer)

# The programs for operators are installed if they have been built. The others are there to be read.
foreach(program dlq tool_worker decide guard simulate sqs_consumer rabbitmq_consumer redis_consumer)
  if(DEADLETTER_INSTALL AND TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program} OPTIONAL)
  endif()
endforeach()
