# Builds and runs an outside project that takes the library in the given `way`, with only fmt in reach.
# Then it does the same for the policy alone, without fmt or Threads.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(options -DCMAKE_CXX_COMPILER=${compiler})
foreach(package nlohmann_json OpenSSL SQLite3 PostgreSQL Catch2 CLI11 CURL)
  list(APPEND options -DCMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
endforeach()
set(without_core -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_Threads=ON)
set(ENV{CMAKE_PREFIX_PATH} "${work}/prefix:${prefixes}")
file(REMOVE_RECURSE ${work})

if(way STREQUAL find_package)
  run(${CMAKE_COMMAND} -S ${source} -B ${work}/library ${options} ${without_core} --no-warn-unused-cli
    -DDEADLETTER_BUILD_TESTS=OFF -DDEADLETTER_BUILD_EXAMPLES=OFF)
  run(${CMAKE_COMMAND} --install ${work}/library --prefix ${work}/prefix)
  foreach(hidden nothing PostgreSQL SQLite3 OpenSSL nlohmann_json CURL HttplibForDeadletter fmt)
    run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer/components -B ${work}/without_${hidden}
      -DCMAKE_CXX_COMPILER=${compiler} -Dhidden=${hidden})
  endforeach()
elseif(way STREQUAL fetch_content)
  file(COPY ${source}/CMakeLists.txt ${source}/.cmake ${source}/include DESTINATION ${work}/origin)
  set(source ${work}/origin)
  run(git init --quiet --initial-branch=main ${source})
  run(git -C ${source} add --all)
  run(git -C ${source} -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false
    commit --quiet -m snapshot)
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${work}/build ${options}
  --no-warn-unused-cli -Dway=${way} -Dsource=${source})
run(${CMAKE_COMMAND} --build ${work}/build)
run(${work}/build/consumer)

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${work}/policy ${options} ${without_core}
  --no-warn-unused-cli -Dway=${way} -Dsource=${source} -Dpolicy_only=ON)
run(${CMAKE_COMMAND} --build ${work}/policy)
run(${work}/policy/consumer)
