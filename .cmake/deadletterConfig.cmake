# find_package(deadletter [COMPONENTS ...]) looks for only what the named components need.
include(CMakeFindDependencyMacro)

set(_deadletter_wanted deadletter ${deadletter_FIND_COMPONENTS})

find_dependency(fmt 9)
find_dependency(Threads)
if("response" IN_LIST _deadletter_wanted)
  find_dependency(nlohmann_json 3.11)
endif()

foreach(_deadletter_component deadletter response)
  if(_deadletter_component IN_LIST _deadletter_wanted)
    include(${CMAKE_CURRENT_LIST_DIR}/deadletter_${_deadletter_component}.cmake)
    set(deadletter_${_deadletter_component}_FOUND TRUE)
  endif()
endforeach()

foreach(_deadletter_component IN LISTS deadletter_FIND_COMPONENTS)
  if(deadletter_FIND_REQUIRED_${_deadletter_component} AND NOT deadletter_${_deadletter_component}_FOUND)
    set(deadletter_FOUND FALSE)
    set(deadletter_NOT_FOUND_MESSAGE "deadletter has no component '${_deadletter_component}'")
  endif()
endforeach()
