# Compiles HLSL with hlslc. Needs CMake 3.21.
#
#   hlslc_add_shader(<output> SOURCE <file> PROFILE <profile> [ENTRY <name>] [VARIABLE <name>]
#                    [DEFINES <name[=text]>...] [INCLUDES <folder>...] [OPTIONS <option>...])
#
# Adds a rule for one file: a C header if VARIABLE is given, and otherwise the binary. A target that lists <output>
# among its sources builds it.
#
#   hlslc_add_batch(<target> LIST <file> PACK <output> [OPTIONS <option>...])
#
# Adds a target that builds a job list into one pack. Paths in the list start at its folder.
#
# Outputs start at the current binary folder and inputs at the current source folder. Both rules run again when any
# file that the compiler read changes. Set HLSLC_EXECUTABLE if hlslc is not on the path.

include_guard(GLOBAL)
cmake_policy(VERSION 3.21)
find_program(HLSLC_EXECUTABLE hlslc REQUIRED)

macro(_hlslc_require caller)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(name ${ARGN})
    if(NOT DEFINED arg_${name})
      message(FATAL_ERROR "${caller}: ${name} is missing")
    endif()
  endforeach()
endmacro()

function(hlslc_add_shader output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;PROFILE;ENTRY;VARIABLE" "DEFINES;INCLUDES;OPTIONS")
  _hlslc_require(hlslc_add_shader SOURCE PROFILE)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  cmake_path(GET output PARENT_PATH folder)

  set(options -T "${arg_PROFILE}" ${arg_OPTIONS})
  if(DEFINED arg_ENTRY)
    list(APPEND options -E "${arg_ENTRY}")
  endif()
  foreach(define IN LISTS arg_DEFINES)
    list(APPEND options -D "${define}")
  endforeach()
  foreach(include IN LISTS arg_INCLUDES)
    cmake_path(ABSOLUTE_PATH include)
    list(APPEND options -I "${include}")
  endforeach()
  if(DEFINED arg_VARIABLE)
    list(APPEND options -Vn "${arg_VARIABLE}" -Fh "${output}")
  else()
    list(APPEND options -Fo "${output}")
  endif()

  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${HLSLC_EXECUTABLE}" ${options} -MF "${output}.d" "${arg_SOURCE}"
    DEPENDS "${arg_SOURCE}" "${HLSLC_EXECUTABLE}"
    DEPFILE "${output}.d"
    VERBATIM)
endfunction()

function(hlslc_add_batch target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LIST;PACK" "OPTIONS")
  _hlslc_require(hlslc_add_batch LIST PACK)
  cmake_path(ABSOLUTE_PATH arg_LIST)
  cmake_path(ABSOLUTE_PATH arg_PACK BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  # A pack that comes out the same keeps its time, so the stamp records that the rule has run.
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${target}.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    BYPRODUCTS "${arg_PACK}"
    COMMAND "${HLSLC_EXECUTABLE}" batch ${arg_OPTIONS} --pack "${arg_PACK}" --stamp "${stamp}" --depfile "${stamp}.d"
            "${arg_LIST}"
    DEPENDS "${arg_LIST}" "${HLSLC_EXECUTABLE}"
    DEPFILE "${stamp}.d"
    VERBATIM)
  add_custom_target("${target}" ALL DEPENDS "${stamp}")
endfunction()
