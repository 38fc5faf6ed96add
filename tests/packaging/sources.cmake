# Generated programs that .ci/run builds: every header alone, and the C++ in the documents.
set(all_components deadletter::sqlite deadletter::postgres deadletter::sqs deadletter::rabbitmq
  deadletter::redis deadletter::curl deadletter::httplib deadletter::asio Boost::headers)

# Linking them together also puts every header in at least two translation units.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT headers/${header}.cpp CONTENT "#include <${header}>\n")
  list(APPEND header_sources ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
endforeach()
deadletter_program(each_header SOURCES ${header_sources} packaging/consumer/main.cpp LINKS ${all_components})

# <windows.h> and <sys/user.h> define these. The libraries that we use guard against them only there.
file(CONFIGURE OUTPUT headers/macros.cpp CONTENT [[
#include <bits/stdc++.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <boost/asio.hpp>
#include <httplib.h>
#include <netdb.h>
#include <sys/user.h>
#define min(a, b) the_min_macro_was_expanded
#define max(a, b) the_max_macro_was_expanded
#include "tests/packaging/snippet_context.hpp"
]])
if(TARGET each_header)
  target_sources(each_header PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/macros.cpp)
  # The snippets' stand-ins are globals with everyday names, such as `store`.
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/headers/macros.cpp PROPERTIES COMPILE_OPTIONS -Wno-shadow)
endif()

# A snippet with a main() is compiled as it stands. Any other becomes the body of a function.
file(GLOB documents CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${documents})
set(fragments "#include \"tests/packaging/snippet_context.hpp\"\n")
set(count 0)
foreach(document IN LISTS documents)
  file(READ ${document} text)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    set(snippet "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
    math(EXPR count "${count} + 1")
    if(snippet MATCHES "int main")
      file(CONFIGURE OUTPUT snippet_${count}.cpp CONTENT "@snippet@" @ONLY)
      deadletter_program(snippet_${count} SOURCES ${CMAKE_CURRENT_BINARY_DIR}/snippet_${count}.cpp LINKS deadletter::deadletter)
      add_test(NAME snippet_${count} COMMAND snippet_${count})
    else()
      string(REGEX REPLACE "#include [^\n]*" "" snippet "${snippet}")
      string(APPEND fragments "void snippet_${count}() {\n${snippet}}\n")
    endif()
  endwhile()
endforeach()
file(CONFIGURE OUTPUT snippets.cpp CONTENT "@fragments@int main() {}\n" @ONLY)
deadletter_program(snippets SOURCES ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp LINKS ${all_components})

if(TARGET snippets AND NOT MSVC)
  target_compile_options(snippets PRIVATE -Wno-unused -Wno-shadow)
endif()

foreach(program each_header snippets)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
    target_compile_options(${program} PRIVATE -O0)
  endif()
endforeach()
