# The library as it is consumed. These tests run a compiler, and carry the label "packaging".
function(packaging_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS packaging)
endfunction()

foreach(way find_package add_subdirectory fetch_content)
  packaging_test(consume_by_${way} ${CMAKE_COMMAND} -Dway=${way} -Dsource=${PROJECT_SOURCE_DIR}
    -Dwork=${CMAKE_CURRENT_BINARY_DIR}/${way} -Dcompiler=${CMAKE_CXX_COMPILER}
    "-Dprefixes=${CMAKE_PREFIX_PATH}" -P ${CMAKE_CURRENT_LIST_DIR}/consume.cmake)
endforeach()

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  return()
endif()
set(includes "$<TARGET_PROPERTY:deadletter_deadletter,INTERFACE_INCLUDE_DIRECTORIES>")
set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Wall -Wextra -Werror
  "-I$<JOIN:$<FILTER:${includes},EXCLUDE,^(/usr/include)?$>,$<SEMICOLON>-I>")

function(syntax_test name)
  add_test(NAME ${name} COMMAND "${check_syntax}" ${ARGN} COMMAND_EXPAND_LISTS)
  set_tests_properties(${name} PROPERTIES LABELS packaging)
endfunction()

function(misuse_test case complaint)
  syntax_test(misuse_${case} -DMISUSE_${case} ${CMAKE_CURRENT_LIST_DIR}/misuse.cpp)
  set_tests_properties(misuse_${case} PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
endfunction()

syntax_test(proper_use_beside_windows_macros ${CMAKE_CURRENT_LIST_DIR}/misuse.cpp)
misuse_test(policy "RetryDecider takes a policy")
misuse_test(classifier "RetryDecider takes a policy.*a classifier")
misuse_test(generic_classifier "a classifier must return")
misuse_test(unclassified_error "nothing classifies this error type")
misuse_test(constant_policy "max_attempts must be at least 1")
misuse_test(no_repeat "add .repeat = dl::Repeat::safe, keyed or unsafe")
misuse_test(mutable_classifier "callable as const")
misuse_test(generic_backoff "a backoff must")
misuse_test(backoff_without_draw "a backoff must take")
