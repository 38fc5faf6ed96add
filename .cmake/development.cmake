# Settings for the project's own programs. None of this reaches a user's build.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(MSVC)
  add_compile_options(/W4 /utf-8)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wold-style-cast)
endif()

find_package(CLI11 QUIET)
find_package(CURL QUIET)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
endif()

# The AWS SDK is found by hand, because a conda-forge prefix brings its own curl, OpenSSL, SQLite and
# C++ runtime. Programs compile against the system's, and those that use the SDK run on the prefix's.
set(DEADLETTER_AWS_PREFIX ${PROJECT_SOURCE_DIR}/build/aws CACHE PATH "Where else to look for the AWS SDK")
find_path(AWS_INCLUDE_DIR aws/sqs/SQSClient.h HINTS ${DEADLETTER_AWS_PREFIX}/include)
find_library(AWS_SQS_LIBRARY aws-cpp-sdk-sqs HINTS ${DEADLETTER_AWS_PREFIX}/lib)
if(AWS_INCLUDE_DIR AND AWS_SQS_LIBRARY)
  cmake_path(GET AWS_SQS_LIBRARY PARENT_PATH folder)
  add_library(aws_sdk INTERFACE)
  target_compile_options(aws_sdk INTERFACE -idirafter${AWS_INCLUDE_DIR})
  target_link_options(aws_sdk INTERFACE -L${folder} LINKER:-rpath,${folder}
    LINKER:--disable-new-dtags,--allow-shlib-undefined)
  target_link_libraries(aws_sdk INTERFACE aws-cpp-sdk-sqs aws-cpp-sdk-core aws-crt-cpp )
endif()

# deadletter_program(name SOURCES ... LINKS ... [NEEDS ...]) builds a program if every target that
# it links or needs exists, and otherwise says what is missing.
function(deadletter_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS;NEEDS")
  set(pending ${arg_LINKS} ${arg_NEEDS})
  while(pending)
    list(POP_FRONT pending target)
    if(NOT TARGET ${target})
      message(STATUS "Not building ${name}: ${target} was not found")
      return()
    elseif(target MATCHES "^deadletter::")
      get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${links})
    endif()
  endwhile()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINKS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()
